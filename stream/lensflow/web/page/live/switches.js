// @ts-check
// The controls that arm a camera, switch its recording, and set the site's mode.

import { encoded, send } from "../api.js";
import { html } from "../dom.js";
import { cameraNamed, follow, refresh, site } from "../site.js";
import { button, select, setChoices } from "../widgets.js";
import { nameOf } from "../words.js";

const SWITCHES = [
  { key: "alerts", text: "Alerts", applies: "has_alerts", title: "Arm or disarm this camera" },
  { key: "record", text: "Recording", applies: "saves_video", title: "Switch recordings and clips" },
  { key: "enabled", text: "Camera", applies: "name", title: "Switch this camera on or off" },
];

const mayCommand = () => Object(site).role === "full";

// The next state shows what has come of it, and that the server is lost if it is.
const command = (method, path, body) => send(method, path, body).then(refresh, refresh);

export function cameraSwitches(name, signal) {
  return SWITCHES.map(({ key, text, applies, title }) => {
    const flip = () => command("PATCH", `api/cameras/${encoded(name)}/switches`, { [key]: !cameraNamed(name).switches[key] });
    const node = button(text, flip, { title });
    follow(() => {
      const camera = cameraNamed(name);
      node.hidden = !camera?.[applies];
      node.disabled = !mayCommand();
      node.setAttribute("aria-pressed", Boolean(camera?.switches[key]));
    }, signal);
    return node;
  });
}

export function modeChoice(signal) {
  const choice = select("Mode", [], "", (mode) => command("PUT", "api/mode", { mode }));
  const node = html("label", { class: "row" }, html("h2", {}, "Mode"), choice);
  follow(() => {
    const { mode, modes = [] } = Object(site);
    node.hidden = !site.cameras.some((camera) => camera.has_alerts);
    choice.disabled = !mayCommand();
    setChoices(choice, modes.map((each) => [each, nameOf(each)]), mode);
  }, signal);
  return node;
}
