// The parts of a camera's form. Each is given the editor: its `draft` and `sketch`, what the
// pipeline `has`, and `edit`, `restructure` and `checked`.

import { html } from "../dom.js";
import { cameraNamed, site } from "../site.js";
import { button, checkbox, icon, iconButton, select } from "../widgets.js";
import { capitalised, nameOf, pipelineChoices, pipelineName } from "../words.js";
import { ALERT_LISTS, PLACE_KINDS, listOf } from "./camera-state.js";
import { isOn } from "./draft.js";
import { faultSlot, field, numberOf, passwordInput, textInput } from "./fields.js";
import { picker } from "./picker.js";
import { KINDS, freeName } from "./shapes.js";

const DAYS = ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"];
const RULE_FIELDS = ["id", "name", ...ALERT_LISTS, "direction", "dwell", "cooldown"];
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
  const rename = (name) => (shape.name = name);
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
  const ignoring = editor.draft.namesOf("ignore").length > 0 && html("p", { class: "quiet" }, KINDS.ignore.about);
  return section("Zones, lines and masks", warning, rows.length ? html("ul", { class: "stack" }, rows) : none, ignoring, Object.keys(KINDS).map((kind) => faultSlot([kind])));
}

const asChoices = (names) => names.map((name) => [name, name]);

function alertCard(editor, alert) {
  const { draft } = editor;
  const key = (part) => ["alerts", alert.name.trim(), part];
  const set = (part) => (value, input) => editor.edit(() => (alert[part] = value), input);
  const list = (part, placeholder) => textInput(alert[part].join(", "), (text, input) => set(part)(listOf(text), input), { placeholder });
  const toggle = (part, name) => (wanted) => editor.restructure(() => {
    alert[part] = [...alert[part].filter((each) => each !== name), ...(wanted ? [name] : [])];
    if (!alert.lines.length) delete alert.direction;
  });
  const places = PLACE_KINDS.flatMap((kind) => {
    const ids = draft.state.shapes.filter((shape) => shape.kind === kind).map((shape) => shape.id);
    const textOf = (id) => `${kind === "zones" ? "In" : "Crossing"} ${draft.names.get(id)?.trim() ?? id}${draft.isRemoved(id) ? " (removed)" : ""}`;
    return [...new Set([...ids, ...alert[kind]])].map((id) => checkbox(textOf(id), alert[kind].includes(id), toggle(kind, id)));
  });
  const pick = (label, part, none, choices) => picker(label, key(part), { chosen: alert[part], choices, none, change: set(part) });
  const labels = () => {
    const sought = listOf(draft.value("labels"));
    return asChoices(sought.length && !sought.includes("all") && editor.has("labels") ? sought : editor.labels);
  };
  const names = () => (editor.knownNames.length ? [["all", "Anyone who is known"], ...asChoices(editor.knownNames)] : []);
  const chosenDays = DAYS.filter((day) => alert.days.some((each) => day.startsWith(each.toLowerCase())));
  const days = DAYS.map((day) => checkbox(capitalised(day.slice(0, 3)), chosenDays.includes(day), (wanted) =>
    editor.restructure(() => (alert.days = DAYS.filter((each) => (each === day ? wanted : chosenDays.includes(each))).map((each) => each.slice(0, 3))))));
  const modes = [...new Set([...Object(site).modes, ...alert.modes])].map((mode) => checkbox(nameOf(mode), alert.modes.includes(mode), toggle("modes", mode)));
  const others = Object.keys(alert).filter((part) => !RULE_FIELDS.includes(part));
  const group = (legend, boxes) => boxes.length > 0 && html("fieldset", {}, html("legend", {}, legend), html("div", { class: "controls" }, boxes));
  const ways = [["", "Either way"], ["in", "Going in"], ["out", "Going out"]];
  return html(
    "li",
    { class: "stack alert-rule" },
    html("div", { class: "shape-row" }, nameField(editor, alert, "Name of the alert", (name) => (alert.name = name)), iconButton("remove", "Remove the alert", () => editor.restructure(({ alerts }) => alerts.splice(alerts.indexOf(alert), 1)))),
    alert.types ? field("For", key("labels"), list("labels", "Anything")) : pick("For", "labels", "Anything", labels), // a trigger has any label
    pick("Only if recognised as", "names", "Anyone, known or not", names),
    pick("Not if recognised as", "except_names", "No exceptions", names),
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
  const fresh = () => ({ name: freeName("alert", draft.namesOf("alerts")), ...Object.fromEntries(ALERT_LISTS.map((key) => [key, []])) });
  const add = button([icon("add"), "Add an alert"], () => editor.restructure(({ alerts }) => alerts.push(fresh())));
  const about = html("p", { class: "quiet" }, "An alert is marked in the events, and is sent to the site’s webhooks and to MQTT.");
  const node = section("Alerts", !editor.has("alerts") && idleWarning("alerts"), draft.state.alerts.length > 0 && editor.destinationNote, draft.state.alerts.length ? html("ul", { class: "stack" }, draft.state.alerts.map((alert) => alertCard(editor, alert))) : about, faultSlot(["alerts"]), add);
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
  const none = listOf(draft.defaults.labels).join(", ") || "Whatever it usually finds";
  const labels = picker("Look for", ["labels"], { chosen: listOf(values.labels), choices: () => asChoices(editor.labels), none, change: setter(editor, "labels") });
  const idle = ["zones", "lines", "alerts"].filter((kind) => !editor.has(kind) && draft.namesOf(kind).length);
  const toggle = (text, key, isSet) => html("div", { class: "slot" }, checkbox(text, isSet, choose(key)), faultSlot([key]));
  return section(
    "Detecting and recording",
    field("What to do", ["pipeline"], pipeline),
    idle.length > 0 && idleWarning("this camera’s zones, lines and alerts"),
    editor.has("labels") && editor.has("zones") && labels,
    pair(number("Frames a second", "fps", "Usual"), editor.has("min_score") && number("Least score (0 to 1)", "min_score", "Usual")),
    toggle("Record all the time", "record", isOn(draft.value("record"))),
    editor.has("zones") && toggle("Keep a clip of each event", "clips", isOn(draft.value("clips") ?? Boolean(draft.value("clip_source")))),
    toggle("Leave out the sound, live and in recordings", "mute", isOn(draft.value("mute"))),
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
    text("Address", "source", "Its IP address, or a stream’s, such as rtsp://192.168.1.20/stream2."),
    pair(text("Username", "username"), field("Password", ["password"], password)),
    forget,
    text("Address of the stream to record", "clip_source", "Optional: the camera’s main stream, for sharper recordings and enlarged view."),
    editor.recordingFault,
    field("Turn the picture", ["rotate"], select("Turn the picture", ROTATIONS, String(draft.degrees), (degrees) => editor.restructure(() => draft.turnTo(Number(degrees))))),
    keptNote(locked),
  );
  if (cameraNamed(name)?.status === "offline" || cameraNamed(name)?.clip_source_fault) node.classList.add("first");
  return node;
}

export function nameSection(editor) {
  const input = textInput(editor.newName ?? editor.name, (name) => editor.rename(name.trim()), { maxlength: 60 });
  const help = "Under a new name it keeps its events, recordings and examples. Its MQTT topics, and so its entities in Home Assistant, change.";
  return section("This camera", field("Name of the camera", ["name"], input, help), button("Remove this camera", () => editor.remove(), { class: "danger" }));
}
