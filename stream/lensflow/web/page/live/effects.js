// Switching a camera's effects on and off, and their options, which the server lists with their limits.

import { encoded, get, send } from "../api.js";
import { every, fill, html } from "../dom.js";
import { site } from "../site.js";
import { button, select } from "../widgets.js";
import { nameOf, pipelineName } from "../words.js";

const POLL_MS = 3000; // it can be changed elsewhere too

const effectName = (name) => (name === "none" ? "No effect" : pipelineName(name));

export function effectsPanel(camera, signal) {
  const path = `api/cameras/${encoded(camera)}/effect`;
  const [choices, options] = [html("div", { class: "effects", role: "group", "aria-label": "Effect" }), html("div", { class: "stack" })];
  const [fault, note] = [html("p", { class: "fault", role: "alert" }), html("p", { class: "quiet", role: "status" })];
  let shown;
  const waiting = []; // the changes that are to be sent when the server is free
  let busy = false;
  let keepWhenFree = false;
  let turn = 0;

  function show(effect, { keepControls = false } = {}) {
    if (JSON.stringify(effect) === JSON.stringify(shown)) return;
    if (!choices.children.length) fill(choices, effect.pipelines.map((name) => button(effectName(name), ({ currentTarget }) => toggle(name, currentTarget), { "data-name": name })));
    for (const each of choices.children) each.setAttribute("aria-pressed", Object.hasOwn(effect.stack, each.dataset.name));
    if (!keepControls || effect.pipeline !== shown?.pipeline) fill(options, Object.entries(effect.stack).map(([name, own]) => controlsOf(name, own)).filter(Boolean));
    shown = effect;
  }

  async function request(method, suffix, body, doing = "") {
    [busy, fault.textContent, note.textContent] = [true, "", doing];
    turn += 1;
    try {
      show(await send(method, path + suffix, body), { keepControls: method === "PATCH" });
      note.textContent = suffix === "/save" ? "Saved. The camera will start with this effect." : "";
    } catch (error) {
      [fault.textContent, note.textContent, shown, keepWhenFree] = [error.message, "", null, false];
    }
    busy = false;
    if (waiting.length) sendNext();
    else if (keepWhenFree) keep();
  }

  function keep() {
    keepWhenFree = busy;
    if (!busy) request("POST", "/save");
  }

  const toggle = (name, pressed) => change(pressed.getAttribute("aria-pressed") === "true" ? { remove: name } : { add: name }, `Switching: ${effectName(name)}…`);

  // Changes to one effect that pile up, as a slider's do, are sent as one.
  function change(body, doing = "") {
    const last = waiting.at(-1);
    if (body.add && last?.body.add === body.add) Object.assign(last.body, body);
    else waiting.push({ body, doing });
    if (!busy) sendNext();
  }

  function sendNext() {
    const { body, doing } = waiting.shift();
    request("PATCH", "", body, doing);
  }

  function controlsOf(name, own) {
    const controls = Object.entries(own).map(([key, option]) => control(key, option, (value) => change({ add: name, [key]: value })));
    return controls.length > 0 && html("fieldset", { class: "stack effect" }, html("legend", {}, effectName(name)), ...controls);
  }

  function control(key, { type, value, minimum, maximum, choices: classes, help }, set) {
    const field = (...children) => html("label", { class: "field", title: help }, ...children);
    const colour = () => html("input", { type: "color", value: /^#/.test(value) ? value : "#000000", oninput: ({ target }) => set(target.value) });
    if (type === "number") {
      const text = (number) => (maximum === 1 ? `${Math.round(number * 100)}%` : `${number.toFixed(1)}×`);
      const output = html("span", { class: "quiet", "aria-hidden": true }, text(value));
      const oninput = ({ target }) => {
        output.textContent = text(target.valueAsNumber);
        set(target.valueAsNumber);
      };
      const slider = html("input", { type: "range", min: minimum, max: maximum, step: maximum === 1 ? 0.01 : 0.1, value, oninput });
      return field(html("span", { class: "row" }, nameOf(key), output), slider);
    }
    if (type === "classes") {
      const own = value.join(",");
      const listed = [[own, value.map(nameOf).join(", ") || "The usual parts"], ...classes.filter((each) => each !== own).map((each) => [each, nameOf(each)])];
      return field(nameOf(key), select(nameOf(key), listed, own, (chosen) => set(chosen ? chosen.split(",") : [])));
    }
    if (type !== "background") return field(nameOf(key), colour());
    const onchange = ({ target }) => target.files[0] && request("PUT", "/background", target.files[0], "Sending the picture…");
    return html("div", { class: "stack" }, field("Background colour", colour()), field("Or a picture", html("input", { type: "file", accept: "image/*", onchange })));
  }

  async function load() {
    const before = turn;
    const effect = !busy && (await get(path).catch(() => null));
    if (effect && before === turn && !options.matches(":focus-within")) show(effect);
  }

  load();
  every(POLL_MS, load, signal);
  const keeping = site.editable ? button("Keep this effect", keep) : html("p", { class: "quiet" }, "This lasts until lensflow is next started.");
  return html("section", { class: "card stack" }, html("h2", {}, "Effects"), choices, options, fault, keeping, note);
}
