// @ts-check
// The fields of each kind of destination. They change the `settings` that they are given.

import { html } from "../dom.js";
import { faultSlot, field, passwordInput, textInput } from "../setup/fields.js";
import { site } from "../site.js";
import { button, checkbox, select } from "../widgets.js";

const HIDDEN = "***";
const NTFY_SERVER = "https://ntfy.sh";
const TOPIC_LETTERS = "abcdefghijkmnpqrstuvwxyz23456789"; // none that looks like another

const randomTopic = () => `lensflow-${[...crypto.getRandomValues(new Uint8Array(16))].map((byte) => TOPIC_LETTERS[byte % 32]).join("")}`;
const listOf = (names) => [names ?? []].flat().map(String);
const onfocus = ({ target }) => target.value === HIDDEN && target.select(); // so that typing replaces it
const secretField = (settings, key, label, help) => field(label, [key], passwordInput(settings[key], (text) => Object.assign(settings, { [key]: text }), { onfocus }), help);
const textField = (settings, key, label, placeholder, help) =>
  field(label, [key], textInput(settings[key], (text) => Object.assign(settings, { [key]: text.trim() }), { placeholder }), help);

export const firstSettings = (kind) => (kind === "ntfy" ? { url: `${NTFY_SERVER}/${randomTopic()}`, format: "ntfy" } : {});

// What is wrong with it that the server would only find when it sends.
export function faultsIn(kind, { url = "" }) {
  const hasTopic = url === HIDDEN || /[^/]\/([-\w]{1,64}|\*{3})$/.test(url);
  return kind === "ntfy" && !hasTopic ? [{ key: ["url"], message: "Give the server, and a topic of up to 64 letters, digits, - and _." }] : [];
}

function ntfyFields(settings) {
  const [, oldServer = settings.url, oldTopic = HIDDEN] = /^(\w+:\/\/[^/]*)\/?(.*)$/.exec(settings.url) ?? [];
  const join = () => {
    const typed = server.value.trim().replace(/\/+$/, "");
    settings.url = typed && `${typed.includes("://") ? "" : "https://"}${typed}/${topic.value.trim()}`;
  };
  const [server, topic] = [textInput(oldServer, join, { inputmode: "url" }), textInput(oldTopic, join, { onfocus })];
  const renew = () => {
    topic.value = randomTopic();
    topic.dispatchEvent(new Event("input", { bubbles: true }));
  };
  const copy = () => {
    topic.select();
    document.execCommand("copy"); // the newer way needs HTTPS
  };
  const subscribe = "Subscribe to it in the ntfy app now: it is not shown again once saved. Whoever knows it can read your alerts.";
  return [
    field("Server", ["server"], server, "Each alert’s picture is uploaded to it. Run your own if pictures must stay at home. ntfy.sh takes 250 a day."),
    field("Topic", ["url"], topic, oldTopic === HIDDEN ? "The stored topic is not shown. If you have lost it, make a new one, and subscribe to that." : subscribe),
    html("div", { class: "controls" }, button("Copy", copy), button("Make a random topic", renew)),
    secretField(settings, "token", "Access token", "Only for a topic that needs a login."),
  ];
}

const webhookFields = (settings) => [
  textField(settings, "url", "Address", "https://example.com/hooks/lensflow", "Each event is posted to it as JSON. Its path and its login are not shown again once saved."),
  secretField(settings, "token", "Bearer token", "Only if the receiver asks for one."),
  secretField(settings, "secret", "Signing secret", "In Base64, if the receiver checks Standard Webhooks signatures."),
];

function filterFields(settings) {
  const cameras = new Set(listOf(settings.cameras));
  const choose = (name, chosen) => {
    cameras[chosen ? "add" : "delete"](name);
    settings.cameras = [...cameras];
  };
  const boxes = [...new Set([...site.cameras.map((each) => each.name), ...cameras])].map((name) => checkbox(name, cameras.has(name), (chosen) => choose(name, chosen)));
  const choices = [["alert", "Alerts"], ["all", "Every event"]];
  const types = select("What to send", choices, listOf(settings.types).join(", ") || "alert", (text) => Object.assign(settings, { types: text === "alert" ? undefined : text.split(", ") }));
  const others = ["alerts", "labels", "zones"].filter((key) => settings[key]).map((key) => `Only these ${key}: ${listOf(settings[key]).join(", ")}.`);
  return [
    field("What to send", ["types"], types, others.join(" ")),
    (boxes.length > 1 || cameras.size > 0) && html("fieldset", {}, html("legend", {}, "Only from these cameras"), html("div", { class: "controls" }, boxes), html("p", { class: "quiet" }, "With none chosen, from all."), faultSlot(["cameras"])),
  ];
}

function brokerFields(settings) {
  const url = textInput(settings.url, (text) => Object.assign(settings, { url: /:\/\/|^\s*$/.test(text) ? text.trim() : `mqtt://${text.trim()}` }), { placeholder: "192.168.1.10, or mqtts://…", inputmode: "url" });
  const discovery = checkbox("Announce the cameras to Home Assistant", !/^(false|no|off|0)$/i.test(settings.discovery), (chosen) => Object.assign(settings, { discovery: chosen }));
  return [
    field("Address", ["url"], url, "The port is 1883 unless you give one, or 8883 with mqtts://."),
    html("div", { class: "pair" }, textField(settings, "username", "Username"), secretField(settings, "password", "Password")),
    textField(settings, "prefix", "Topic prefix", "lensflow", "Give each lensflow its own."),
    html("div", { class: "slot" }, discovery, faultSlot(["discovery"])),
  ];
}

export function fieldsOf(kind, settings) {
  if (kind === "mqtt") return brokerFields(settings);
  return [...(kind === "ntfy" ? ntfyFields : webhookFields)(settings), ...filterFields(settings)];
}
