// The parts of a camera's form. Each is given the editor: its `draft` and `sketch`, what the
// pipeline `has`, and `edit`, `restructure` and `checked`.

import { html } from "../dom.js";
import { cameraNamed, site } from "../site.js";
import { button, checkbox, icon, iconButton, select } from "../widgets.js";
import { capitalised, nameOf, pipelineChoices, pipelineName } from "../words.js";
import { isOn, listOf } from "./draft.js";
import { faultSlot, field, numberOf, passwordInput, textInput } from "./fields.js";
import { KINDS, freeName } from "./shapes.js";

const DAYS = ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"];
const RULE_FIELDS = ["name", "labels", "zones", "lines", "direction", "hours", "days", "modes", "dwell", "cooldown"];
const ROTATIONS = [["0", "No"], ["90", "A quarter turn clockwise"], ["180", "Upside down"], ["270", "A quarter turn anticlockwise"]];

const section = (title, ...children) => html("section", { class: "card stack" }, html("h2", {}, title), ...children);
const idleWarning = (what) => html("p", { class: "warning" }, `With the present choice of “What to do”, ${what} do nothing.`);
const keptNote = (keys) => keys.length > 0 && html("p", { class: "quiet" }, `Also set in the file, and kept: ${keys.join(", ")}.`);
const pair = (...fields) => html("div", { class: "pair" }, fields);
const numberInput = (value, change, attributes) => textInput(value, (text, input) => change(numberOf(text), input), { inputmode: "decimal", ...attributes });

function nameField(editor, item, label, rename) {
  const kind = item.kind ?? "alerts";
  const node = field(label, [kind, item.name.trim()], textInput(item.name, (name, input) => {
    node.lastChild.dataset.key = JSON.stringify([kind, name.trim()]);
    editor.edit(() => rename(name), input);
  }, { maxlength: 60 }));
  return editor.checked(node, item);
}

function shapeRow(editor, shape) {
  const { draft, sketch } = editor;
  const { kind } = shape;
  const { noun, named } = KINDS[kind];
  const remove = () => editor.restructure(({ shapes }) => shapes.splice(shapes.indexOf(shape), 1));
  const rename = (name) => { // the alerts that name it go along
    const [before, isFree] = [shape.known ?? shape.name.trim(), !draft.namesOf(kind, shape).includes(name.trim())];
    Object.assign(shape, { name, known: isFree ? name.trim() : before });
    for (const alert of draft.state.alerts) alert[kind] = alert[kind].map((each) => (each === before ? shape.known : each));
  };
  const index = draft.state.shapes.filter((each) => each.kind === kind).indexOf(shape);
  const title = named ? nameField(editor, shape, `Name of the ${noun}`, rename) : editor.checked(html("div", { class: "slot" }, html("b", {}, `${capitalised(noun)} ${index + 1}`), faultSlot([kind, index])), shape);
  const dwell = numberInput(shape.dwell, (value, input) => editor.edit(() => (shape.dwell = value), input), { placeholder: 0 });
  const choose = () => sketch.choose(shape);
  return html(
    "li",
    { class: `shape-row ${kind}`, onfocusin: choose, onclick: choose, onchange: () => editor.renderAlerts() },
    title,
    kind === "zones" && html("label", { class: "field short", title: "Seconds for which something has to stay, before it counts as inside" }, "Stay (s)", dwell),
    kind === "lines" && button("Flip", () => editor.restructure(() => shape.points.reverse()), { title: "Swap in and out" }),
    iconButton("remove", `Remove the ${noun}`, remove),
  );
}

export function shapesSection(editor) {
  const rows = editor.draft.state.shapes.map((shape) => shapeRow(editor, shape));
  const none = html("p", { class: "quiet" }, editor.sketch.kinds.length ? "None yet. Choose a kind at the picture, and draw on it." : "The picture is following the speaker, so nothing can be drawn on it. Choose another effect first.");
  const idle = Object.keys(KINDS).filter((kind) => kind !== "privacy" && !editor.has(kind) && editor.draft.namesOf(kind).length);
  const warning = idle.length > 0 && idleWarning(idle.map((kind) => `${KINDS[kind].noun}s`).join(" and "));
  return section("Zones, lines and masks", warning, rows.length ? html("ul", { class: "stack" }, rows) : none, Object.keys(KINDS).map((kind) => faultSlot([kind])));
}

function alertCard(editor, alert) {
  const key = (part) => ["alerts", alert.name.trim(), part];
  const set = (part) => (value, input) => editor.edit(() => (alert[part] = value), input);
  const list = (part, placeholder) => textInput(alert[part].join(", "), (text, input) => set(part)(listOf(text), input), { placeholder });
  const toggle = (part, name) => (wanted) => editor.restructure(() => {
    alert[part] = [...alert[part].filter((each) => each !== name), ...(wanted ? [name] : [])];
    if (!alert.lines.length) delete alert.direction;
  });
  const places = ["zones", "lines"].flatMap((kind) =>
    [...new Set([...editor.draft.namesOf(kind).map((name) => name.trim()), ...alert[kind]])].map((name) => checkbox(`${kind === "zones" ? "In" : "Crossing"} ${name}`, alert[kind].includes(name), toggle(kind, name))));
  const chosenDays = DAYS.filter((day) => alert.days.some((each) => day.startsWith(each.toLowerCase())));
  const days = DAYS.map((day) => checkbox(capitalised(day.slice(0, 3)), chosenDays.includes(day), (wanted) =>
    editor.restructure(() => (alert.days = DAYS.filter((each) => (each === day ? wanted : chosenDays.includes(each))).map((each) => each.slice(0, 3))))));
  const modes = Object(site).modes.map((mode) => checkbox(nameOf(mode), alert.modes.includes(mode), toggle("modes", mode)));
  const others = Object.keys(alert).filter((part) => !RULE_FIELDS.includes(part));
  const group = (legend, boxes) => boxes.length > 0 && html("fieldset", {}, html("legend", {}, legend), html("div", { class: "controls" }, boxes));
  const ways = [["", "Either way"], ["in", "Going in"], ["out", "Going out"]];
  return html(
    "li",
    { class: "stack alert-rule" },
    html("div", { class: "shape-row" }, nameField(editor, alert, "Name of the alert", (name) => (alert.name = name)), iconButton("remove", "Remove the alert", () => editor.restructure(({ alerts }) => alerts.splice(alerts.indexOf(alert), 1)))),
    field("For", key("labels"), list("labels", "Anything, or: person, car")),
    group("Where (with none, anywhere)", places),
    alert.lines.length > 0 && field("Direction", key("direction"), select("Direction", ways, alert.direction ?? "", (value) => set("direction")(value || undefined))),
    field("Hours", key("hours"), list("hours", "All day, or: 22:00-06:00")),
    group("Days (with none, every day)", days),
    group("Modes (with none, in every mode)", modes),
    pair(
      field("After staying (s)", key("dwell"), numberInput(alert.dwell, set("dwell"), { placeholder: alert.faults || "max_count" in alert ? 30 : 0 })),
      field("Then quiet for (s)", key("cooldown"), numberInput(alert.cooldown, set("cooldown"), { placeholder: 30 })),
    ),
    keptNote(others),
  );
}

export function alertsSection(editor) {
  const { draft } = editor;
  const fresh = () => ({ name: freeName("alert", draft.namesOf("alerts")), labels: [], zones: [], lines: [], hours: [], days: [], modes: [] });
  const add = button([icon("add"), "Add an alert"], () => editor.restructure(({ alerts }) => alerts.push(fresh())));
  const about = html("p", { class: "quiet" }, "An alert is marked in the events, and is sent to the site’s webhooks and to MQTT.");
  const node = section("Alerts", !editor.has("alerts") && idleWarning("alerts"), draft.state.alerts.length ? html("ul", { class: "stack" }, draft.state.alerts.map((alert) => alertCard(editor, alert))) : about, faultSlot(["alerts"]), add);
  return Object.assign(node, { hidden: !editor.has("alerts") && !draft.state.alerts.length });
}

// Sets a plain key. An emptied one is removed, and so inherited again.
const setter = (editor, key) => (value, input) => editor.edit(({ values }) => {
  if (value === undefined || value.length === 0) delete values[key];
  else values[key] = value;
}, input);

export function analysisSection(editor, pipelines) {
  const { draft } = editor;
  const { values } = draft.state;
  const choose = (key) => (value) => editor.restructure(() => (values[key] = value));
  const chosen = String(draft.value("pipeline") ?? "face-parsing");
  const pipeline = select("What to do", [...new Map([...pipelineChoices(pipelines), [chosen, pipelineName(chosen)]])], chosen, choose("pipeline"));
  const number = (label, key, usual) => field(label, [key], numberInput(values[key], setter(editor, key), { placeholder: draft.defaults[key] ?? usual }));
  const labels = textInput(listOf(values.labels).join(", "), (text, input) => setter(editor, "labels")(listOf(text), input), { placeholder: listOf(draft.defaults.labels).join(", ") || "Everything, or: person, car, dog" });
  const idle = ["zones", "lines", "alerts"].filter((kind) => !editor.has(kind) && draft.namesOf(kind).length);
  const toggle = (text, key, isSet) => html("div", { class: "slot" }, checkbox(text, isSet, choose(key)), faultSlot([key]));
  return section(
    "Detecting and recording",
    field("What to do", ["pipeline"], pipeline),
    idle.length > 0 && idleWarning("this camera’s zones, lines and alerts"),
    editor.has("labels") && editor.has("zones") && field("Look for", ["labels"], labels),
    pair(number("Frames a second", "fps", "Usual"), editor.has("min_score") && number("Least score (0 to 1)", "min_score", "Usual")),
    toggle("Record all the time", "record", isOn(draft.value("record"))),
    editor.has("zones") && toggle("Keep a clip of each event", "clips", isOn(draft.value("clips") ?? Boolean(draft.value("clip_source")))),
  );
}

export function connectionSection(editor, name) {
  const { draft } = editor;
  const { values } = draft.state;
  const text = (label, key, help) => field(label, [key], textInput(values[key], setter(editor, key), { placeholder: draft.defaults[key] }), help);
  const isStored = draft.value("password") === "***";
  const typed = (password, input) => editor.edit(() => (values.password = password || draft.stored.settings.password), input);
  const password = passwordInput(values.password === "***" ? "" : values.password, typed, { placeholder: isStored ? "Unchanged" : "" });
  const forget = isStored && button("Use no password", () => editor.restructure(() => (values.password = "password" in draft.defaults ? "" : undefined)), { class: "plain" });
  const { locked } = draft.stored;
  const node = section(
    "Connection",
    text("Address", "source"),
    pair(text("Username", "username"), field("Password", ["password"], password)),
    forget,
    text("Address of the stream to record", "clip_source", "Optional: the camera’s main stream, for sharper recordings and enlarged view."),
    field("Turn the picture", ["rotate"], select("Turn the picture", ROTATIONS, String(draft.degrees), (degrees) => editor.restructure(() => draft.turnTo(Number(degrees))))),
    keptNote(locked),
  );
  if (cameraNamed(name)?.status === "offline") node.classList.add("first");
  return node;
}
