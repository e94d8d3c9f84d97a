// @ts-check
// The settings of the whole site: storage, the time zone, the modes, and the address in alerts' links.

import { get, send } from "../api.js";
import { fill, html, setText } from "../dom.js";
import { address } from "../router.js";
import { storageNotes } from "../settings/storage.js";
import { faultSlot, field, numberOf, showFaults, textInput } from "../setup/fields.js";
import { refresh, site } from "../site.js";
import { eachSeconds, watch } from "../watch.js";
import { button, confirmed, heading, select } from "../widgets.js";
import { forViewingOnly, READ_ONLY } from "./setup.js";

const DAYS = { record_days: "Quiet video", record_event_days: "Video with motion", record_alert_days: "Video of alerts", clip_days: "Clips", event_days: "Events, snapshots" };
const SIZES = { record_megabytes: "Recordings (GB)", clip_megabytes: "Clips (GB)", snapshot_megabytes: "Snapshots (GB)" };
const LOCAL = /^\w+:\/\/(localhost|127\.[\d.]+|\[::1\])(:|\/|$)/i;
const HERE = (location.origin + location.pathname).replace(/\/$/, "");

const card = (title, ...children) => html("section", { class: "card stack" }, html("h2", {}, title), ...children);
const scaled = (value, factor) => (typeof value === "number" ? Number((value * factor).toPrecision(12)) : value);
const spaced = (zone) => zone.replaceAll("_", " ");

// One drawing of the form. What the user changes goes into `changes`, where null removes a key.
function cardsOf({ settings, in_effect: used, flagged, after_restart: waiting }, machine, changes, outlook) {
  const valueFor = (key) => (flagged.includes(key) ? used[key] : key in changes ? changes[key] : settings[key]);

  function set(key, value = null) {
    changes[key] = value;
    if (JSON.stringify(value) === JSON.stringify(settings[key] ?? null)) delete changes[key];
  }

  function own(label, key, control, help = "") {
    control.disabled = flagged.includes(key);
    const flag = control.disabled && "The program that runs lensflow sets this.";
    const later = waiting.includes(key) && "It takes effect when lensflow is next started.";
    return field(label, key === "public_url" ? ["web", key] : [key], control, flag || later || help);
  }

  function number(label, key, unit) {
    const usual = key in SIZES ? "No limit" : key in settings && key !== "event_days" ? "The default" : used[key]; // which stays as last set
    return own(label, key, textInput(scaled(valueFor(key), 1 / unit), (text) => set(key, scaled(numberOf(text), unit)), { inputmode: "decimal", placeholder: usual }));
  }

  function offer(text, control, value) {
    const take = () => {
      control.value = value;
      for (const type of ["input", "change"]) control.dispatchEvent(new Event(type, { bubbles: true }));
    };
    return !control.disabled && html("div", { class: "controls" }, button(text, take));
  }

  const numbers = (legend, labels, unit) =>
    html("fieldset", {}, html("legend", {}, legend), html("div", { class: "numbers" }, Object.entries(labels).map(([key, label]) => number(label, key, unit))));
  const ownZone = Intl.DateTimeFormat().resolvedOptions().timeZone;
  const machineZone = ["", settings.time_zone ? "The machine’s own" : `The machine’s own (${spaced(used.time_zone ?? "unnamed")})`];
  const zone = select("Time zone", [machineZone, ...machine.time_zones.map((name) => [name, spaced(name)])], valueFor("time_zone") ?? "", (name) => set("time_zone", name || null));
  const setModes = (text) => set("modes", text.trim() ? text.split(",").map((name) => name.trim()).filter(Boolean) : null);
  const modes = textInput([valueFor("modes") ?? []].flat().join(", "), setModes, { placeholder: settings.modes ? "The default" : used.modes.join(", ") });
  const reach = html("p", { class: "warning" });
  const warn = (url) => setText(reach, LOCAL.test(url) ? "A phone cannot open that address, so notifications will have no link." : "");
  const setUrl = (text) => {
    set("public_url", text.trim() || null);
    warn(text.trim());
  };
  const url = textInput(valueFor("public_url"), setUrl, { inputmode: "url", placeholder: "http://192.168.1.20:8080" });
  warn(url.value);
  return [
    card(
      "Storage",
      outlook,
      numbers("Days to keep", DAYS, 1),
      numbers("The most space to use", SIZES, 1000),
      html("p", { class: "quiet outlook" }, `Recordings go to ${machine.record_dir}. For another disk, set record_dir in the file.`),
    ),
    card(
      "Time and modes",
      own("Time zone", "time_zone", zone, "For the times on this page, the hours of alerts, and counts."),
      ownZone !== used.time_zone && machine.time_zones.includes(ownZone) && offer(`Use this browser’s: ${spaced(ownZone)}`, zone, ownZone),
      own("Modes", "modes", modes, "With commas between. An alert can be limited to some of them."),
    ),
    card(
      "Links in alerts",
      own("Address for phones", "public_url", url, "Where a phone reaches lensflow, so that a tap on a notification plays the clip."),
      reach,
      !LOCAL.test(HERE) && HERE !== used.public_url && offer(`Use this page’s: ${HERE}`, url, HERE),
      machine.only_loopback && html("p", { class: "quiet" }, "lensflow listens only on its own machine. Without a proxy there, start it with --web 0.0.0.0:8080 and a token."),
    ),
  ];
}

// A limit that is removed goes back to its default, which may be lower.
const deletesSooner = (changes, used) =>
  Object.entries(changes).some(([key, value]) => (key in DAYS && value === null) || ((key in DAYS || key in SIZES) && typeof value === "number" && value < (used[key] ?? Infinity)));

export function settingsView({ signal }) {
  if (site.role !== "full") return forViewingOnly();
  const [fields, outcome] = [html("fieldset", { class: "stack", disabled: !site.editable }), html("p", { class: "quiet", role: "status" })];
  const outlook = storageNotes(signal);
  let [changes, isBusy] = [{}, false];
  const unsaved = () => Object.keys(changes).length > 0;
  let machine;
  const read = async () => {
    machine ??= await get("page/machine");
    return get("api/settings");
  };
  const stored = watch(signal, { read, show: () => unsaved() || show(), outdated: eachSeconds(5), what: "The settings" });

  function show() {
    fill(fields, cardsOf(stored.value, machine, changes, outlook));
    form.hidden = false;
  }

  async function write() {
    const wanted = JSON.stringify(Object.values(changes));
    await stored.change(send("PATCH", "api/settings", changes), { answers: true }).catch(async (error) => {
      if (error.unknown) await stored.refresh(); // the file tells whether it was done
      if (!error.unknown || wanted !== JSON.stringify(Object.keys(changes).map((key) => stored.value.settings[key] ?? null))) throw error;
    });
    changes = {};
    show();
    refresh();
    return stored.value.after_restart.length ? "Saved. Some of it takes effect when lensflow is next started." : "Saved, and in effect";
  }

  async function save(event) {
    event.preventDefault();
    if (isBusy || !unsaved()) return isBusy || setText(outcome, "Nothing has been changed.");
    if (deletesSooner(changes, stored.value.in_effect) && !(await confirmed("Delete what no longer fits?", "Whatever is older than a new limit, or over it, is deleted at once.", "Save and delete"))) return;
    showFaults(form, []);
    setText(outcome, "Saving…");
    [isBusy, fields.disabled] = [true, true];
    const faults = await write().then((text) => setText(outcome, text), (error) => error.faults);
    [isBusy, fields.disabled] = [false, false];
    if (!faults) return;
    setText(outcome, "");
    // Such as of an alert that names a mode which has gone.
    showFaults(form, faults.map(({ key, message }) => ({ key, message: key[0] === "cameras" ? `${key.slice(1).join(", ")}: ${message}` : message })));
  }

  const bar = html("div", { class: "action-bar" }, faultSlot([]), html("div", { class: "controls" }, html("button", { class: "main" }, "Save"), outcome));
  const form = html("form", { hidden: true, onsubmit: save, oninput: () => setText(outcome, "") }, fields, site.editable && bar);
  const readOnly = !site.editable && html("p", { class: "quiet" }, READ_ONLY);
  const node = html("div", { class: "stack narrow" }, heading("Site settings", { back: address("setup") }), readOnly, stored.note, form);
  return { title: "Site settings", node, unsaved };
}
