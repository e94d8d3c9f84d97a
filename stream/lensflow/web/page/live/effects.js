// Switching a camera's effects on and off, and their options, which the server lists with their limits.

import { encoded, get, send } from "../api.js";
import { fill, html, setText } from "../dom.js";
import { redraw } from "../redraw.js";
import { site } from "../site.js";
import { eachPoll, watch } from "../watch.js";
import { button, select, setChoices } from "../widgets.js";
import { nameOf, pipelineName } from "../words.js";

const effectName = (name) => (name === "none" ? "No effect" : pipelineName(name));

// Gives { node, show }. `show` is given the option's value, and `set` one that the user has chosen.
function controlOf(key, { type, minimum, maximum, choices: classes, help }, set, upload) {
  const field = (...children) => html("label", { class: "field", title: help }, ...children);
  const put = (input, value) => input.value !== String(value) && (input.value = value);
  if (type === "number") {
    const output = html("span", { class: "quiet", "aria-hidden": true });
    const tell = (number) => setText(output, maximum === 1 ? `${Math.round(number * 100)}%` : `${number.toFixed(1)}×`);
    const oninput = () => {
      tell(slider.valueAsNumber);
      set(slider.valueAsNumber);
    };
    const slider = html("input", { type: "range", min: minimum, max: maximum, step: maximum === 1 ? 0.01 : 0.1, oninput });
    const show = (value) => {
      put(slider, value);
      tell(value);
    };
    return { node: field(html("span", { class: "row" }, nameOf(key), output), slider), show };
  }
  if (type === "classes") {
    const list = select(nameOf(key), [], "", (chosen) => set(chosen ? chosen.split(",") : []));
    const show = (value, own = value.join(",")) =>
      setChoices(list, [[own, value.map(nameOf).join(", ") || "The usual parts"], ...classes.filter((each) => each !== own).map((each) => [each, nameOf(each)])], own);
    return { node: field(nameOf(key), list), show };
  }
  const colour = html("input", { type: "color", oninput: () => set(colour.value) });
  const inUse = html("p", { class: "quiet" }, "A picture is in use.");
  const show = (value) => {
    put(colour, /^#/.test(value) ? value : "#000000");
    inUse.hidden = value !== "picture";
  };
  if (type !== "background") return { node: field(nameOf(key), colour), show };
  const onchange = ({ target }) => {
    if (target.files[0]) upload(target.files[0]);
    target.value = "";
  };
  return { node: html("div", { class: "stack" }, field("Background colour", colour), field("Or a picture", html("input", { type: "file", accept: "image/*", onchange })), inUse), show };
}

export function effectsPanel(camera, signal) {
  const path = `api/cameras/${encoded(camera)}/effect`;
  const [choices, options] = [html("div", { class: "effects", role: "group", "aria-label": "Effect" }), html("div", { class: "stack" })];
  const [fault, note] = [html("p", { class: "fault", role: "alert" }), html("p", { class: "quiet", role: "status" })];
  const waiting = []; // the changes that are to be sent when the server is free
  let controls = []; // each with its effect's `name`, and its `key`
  let [layout, kept] = [null, null]; // as JSON: which controls there are, and the effect that was saved
  let busy = false;
  let keepWhenFree = false;

  function layOut({ pipelines, stack }) {
    const names = JSON.stringify(pipelines);
    if (choices.dataset.names !== names) fill(choices, pipelines.map((name) => button(effectName(name), ({ currentTarget }) => toggle(name, currentTarget), { "data-name": name })));
    choices.dataset.names = names;
    const wanted = JSON.stringify(Object.entries(stack).map(([name, own]) => [name, Object.keys(own)]));
    if (wanted === layout) return false;
    const upload = (file) => request("PUT", "/background", file, "Sending the picture…");
    layout = wanted;
    controls = Object.entries(stack).flatMap(([name, own]) =>
      Object.entries(own).map(([key, option]) => ({ name, key, ...controlOf(key, option, (value) => change({ add: name, [key]: value }), upload) })));
    const groupOf = (name) => html("fieldset", { class: "stack effect", "data-key": name }, html("legend", {}, effectName(name)), controls.filter((each) => each.name === name).map((each) => each.node));
    redraw(options, [...new Set(controls.map((each) => each.name))].map(groupOf));
    return true;
  }

  // A control is left as the user has set it only while their change is on its way.
  function show() {
    if (!effect.value) return;
    const { stack } = effect.value;
    const isNew = layOut(effect.value);
    for (const each of choices.children) each.setAttribute("aria-pressed", Object.hasOwn(stack, each.dataset.name));
    if (isNew || !busy) for (const each of controls) each.show(stack[each.name][each.key].value);
    if (!busy) setText(note, kept === JSON.stringify(stack) ? "Saved. The camera will start with this effect." : "");
  }

  async function request(method, suffix, body, doing = "") {
    [busy, fault.textContent, note.textContent] = [true, "", doing];
    try {
      const { stack } = await effect.change(send(method, path + suffix, body), { answers: true });
      if (suffix === "/save") kept = JSON.stringify(stack);
    } catch (error) {
      [fault.textContent, keepWhenFree] = [error.message, false];
    }
    busy = false;
    if (waiting.length) sendNext();
    else if (keepWhenFree) keep();
    else show();
  }

  function keep() {
    keepWhenFree = busy;
    if (!busy) request("POST", "/save", undefined, "Saving…");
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

  const effect = watch(signal, { what: "The effects", read: () => get(path), outdated: eachPoll, show });
  const keeping = site.editable ? button("Keep this effect", keep) : html("p", { class: "quiet" }, "This lasts until lensflow is next started.");
  return html("section", { class: "card stack" }, html("h2", {}, "Effects"), effect.note, choices, options, fault, keeping, note);
}
