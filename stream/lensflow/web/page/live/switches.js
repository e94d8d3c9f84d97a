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

const mayCommand = () => site.role === "full" && !site.lost;

// A control is busy until the state that follows its command has come. `fault` says if that failed.
async function command(control, fault, method, path, body) {
  [control.ariaBusy, fault.textContent] = ["true", ""];
  const error = await send(method, path, body).then(() => null, (failure) => failure);
  control.ariaBusy = null;
  await refresh();
  if (error) fault.textContent = error.unknown && !site.lost ? "The answer was lost. This shows how it is now." : error.message;
}

const faultSlot = () => html("p", { class: "fault", role: "alert" });

export function cameraSwitches(name, signal) {
  const fault = faultSlot();
  const buttons = SWITCHES.map(({ key, text, applies, title }) => {
    const flip = () => command(node, fault, "PATCH", `api/cameras/${encoded(name)}/switches`, { [key]: !cameraNamed(name).switches[key] });
    const node = button(text, flip, { title });
    follow(() => {
      const camera = cameraNamed(name);
      node.hidden = !camera?.[applies];
      node.disabled = !mayCommand();
      node.setAttribute("aria-pressed", Boolean(camera?.switches[key]));
    }, signal);
    return node;
  });
  return { buttons, fault };
}

export function modeChoice(signal) {
  const fault = faultSlot();
  const choice = select("Mode", [], "", (mode) => command(choice, fault, "PUT", "api/mode", { mode }));
  const node = html("div", { class: "stack" }, html("label", { class: "row" }, html("h2", {}, "Mode"), choice), fault);
  follow(() => {
    node.hidden = !site.cameras.some((camera) => camera.has_alerts);
    choice.disabled = !mayCommand();
    if (!choice.ariaBusy) setChoices(choice, site.modes.map((each) => [each, nameOf(each)]), site.mode);
  }, signal);
  return node;
}
