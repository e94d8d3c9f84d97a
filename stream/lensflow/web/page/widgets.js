// The small controls that several views have.

import { fill, html, svg } from "./dom.js";

const ICONS = {
  live: "M3 7h12v10H3zM15 10.5 21 7v10l-6-3.5",
  events: "M6 16V11a6 6 0 0 1 12 0v5l2 2H4zM10 21h4",
  timeline: "M12 3a9 9 0 1 0 0 18 9 9 0 0 0 0-18zM12 7v5l3 2",
  counts: "M5 20V11M12 20V4M19 20v-6",
  known: "M12 4a4 4 0 1 0 0 8 4 4 0 0 0 0-8zM4.5 20a7.5 5.5 0 0 1 15 0",
  setup: "M4 7h8M16 7h4M4 17h3M11 17h9M14 5v4M9 15v4",
  health: "M3 12h4l2.5-6 5 12 2.5-6h4",
  play: "M7 5v14l12-7z",
  pause: "M8 5v14M16 5v14",
  previous: "M6 5v14M19 5v14l-9-7z",
  next: "M18 5v14M5 5v14l9-7z",
  sound: "M4 9v6h4l5 4V5L8 9zM16.5 9a4 4 0 0 1 0 6M19 6a8 8 0 0 1 0 12",
  muted: "M4 9v6h4l5 4V5L8 9zM17 10l4 4M21 10l-4 4",
  enlarge: "M4 9V4h5M20 9V4h-5M4 15v5h5M20 15v5h-5",
  save: "M12 4v11M7 10l5 5 5-5M5 20h14",
  back: "M15 5l-7 7 7 7",
  undo: "M8 5 4 9l4 4M4 9h10a5 5 0 0 1 0 10h-4",
  redo: "M16 5l4 4-4 4M20 9H10a5 5 0 0 0 0 10h4",
  remove: "M6 6l12 12M18 6 6 18",
  add: "M12 5v14M5 12h14",
  less: "M5 12h14",
  search: "M10.5 4a6.5 6.5 0 1 0 0 13 6.5 6.5 0 0 0 0-13zM15.5 15.5 20 20",
};

export const icon = (name) => svg("svg", { class: "icon", viewBox: "0 0 24 24", "aria-hidden": true }, svg("path", { d: ICONS[name] }));

export const button = (text, onclick, attributes = {}) => html("button", { type: "button", onclick, ...attributes }, text);

export function setIcon(node, name, label) {
  if (node.title === label) return node;
  fill(node, icon(name));
  node.setAttribute("aria-label", label);
  return Object.assign(node, { title: label });
}

export const iconButton = (name, label, onclick) => setIcon(button("", onclick, { class: "square" }), name, label);

export const link = (href, ...children) => html("a", { class: "button", href }, ...children);

// `choices` are [value, text]. A value that is not among them is still offered.
export function setChoices(node, choices, value = node.value) {
  const all = choices.some(([each]) => each === value) ? choices : [...choices, [value, value]];
  if (node.dataset.choices !== JSON.stringify(all)) fill(node, all.map(([each, text]) => new Option(text, each)));
  node.dataset.choices = JSON.stringify(all);
  if (node.value !== value) node.value = value; // which would move the choice in an open list
  return node;
}

export const select = (label, choices, value, choose) =>
  setChoices(html("select", { "aria-label": label, onchange: ({ target }) => choose(target.value) }), choices, value);

export const checkbox = (text, checked, choose) =>
  html("label", { class: "check" }, html("input", { type: "checkbox", checked, onchange: ({ target }) => choose(target.checked) }), text);

export const emptyNote = (title, ...more) => html("div", { class: "empty" }, html("h2", {}, title), ...more.map((each) => each && html("p", {}, each)));

// To the view that this one was opened from, as it was left. Without one, the link is followed.
function goBack(event) {
  if (!history.state?.back || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  history.go(-history.state.back);
}

export const heading = (title, { back = "", extras = [] } = {}) =>
  html(
    "div",
    { class: "heading" },
    back && html("a", { class: "button square plain", href: back, "aria-label": "Back", onclick: goBack }, icon("back")),
    html("h1", {}, title),
    html("div", { class: "controls" }, extras),
  );

export function fullScreenButton(target) {
  const toggle = () => (document.fullscreenElement ? document.exitFullscreen() : target.requestFullscreen());
  return document.fullscreenEnabled && iconButton("enlarge", "Full screen", toggle);
}

// Resolves to whether the user went ahead.
export function confirmed(title, text, yes, no = "Cancel") {
  const dialog = html(
    "dialog",
    { class: "card stack", "aria-label": title },
    html("h2", {}, title),
    text instanceof Node ? text : html("p", {}, text),
    html("div", { class: "controls end" }, button(no, () => dialog.close(), { autofocus: true }), button(yes, () => dialog.close("yes"), { class: "main" })),
  );
  document.body.append(dialog);
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.onclose = () => {
      dialog.remove();
      resolve(dialog.returnValue === "yes");
    };
  });
}

export const download = (href, name = "") => html("a", { href, download: name }).click();
