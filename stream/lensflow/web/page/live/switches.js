// @ts-check
// The controls that arm a camera, switch its recording, and set the site's mode.

import { encoded, send } from "../api.js";
import { html, setText } from "../dom.js";
import { cameraNamed, follow, refresh, site } from "../site.js";
import { button, select, setChoices } from "../widgets.js";
import { nameOf } from "../words.js";

const SWITCHES = [
  { key: "alerts", text: "Alerts", applies: "has_alerts", title: "Arm or disarm this camera" },
  { key: "record", text: "Recording", applies: "saves_video", title: "Switch recordings and clips" },
  { key: "enabled", text: "Camera", applies: "name", title: "Switch this camera on or off" },
];

const NOT_SEEN = "lensflow did not answer, and does not show that change. Try again.";

const mayCommand = () => site.role === "full" && !site.lost;

// A control is busy until the state that follows its command has come. `fault` says if the command
// failed, for as long as `isDone` agrees: one whose answer was lost may have been carried out.
function commands(signal) {
  const fault = html("p", { class: "fault", role: "alert" });
  let failure = null;
  follow(() => {
    if (failure?.isDone()) failure = null;
    setText(fault, failure?.message ?? "");
  }, signal);
  async function command(control, request, isDone) {
    [control.ariaBusy, failure] = ["true", null];
    failure = await request.then(() => null, (error) => ({ isDone, message: error.unknown ? NOT_SEEN : error.message }));
    control.ariaBusy = null;
    await refresh();
  }
  return { fault, command };
}

export function cameraSwitches(name, signal) {
  const { fault, command } = commands(signal);
  const buttons = SWITCHES.map(({ key, text, applies, title }) => {
    const flip = () => {
      const wanted = !cameraNamed(name).switches[key];
      command(node, send("PATCH", `api/cameras/${encoded(name)}/switches`, { [key]: wanted }), () => cameraNamed(name)?.switches[key] === wanted);
    };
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
  const { fault, command } = commands(signal);
  const choice = select("Mode", [], "", (mode) => command(choice, send("PUT", "api/mode", { mode }), () => site.mode === mode));
  const node = html("div", { class: "stack" }, html("label", { class: "row" }, html("h2", {}, "Mode"), choice), fault);
  follow(() => {
    node.hidden = !site.cameras.some((camera) => camera.has_alerts);
    choice.disabled = !mayCommand();
    if (!choice.ariaBusy) setChoices(choice, site.modes.map((each) => [each, nameOf(each)]), site.mode);
  }, signal);
  return node;
}
