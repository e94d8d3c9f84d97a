// All events, with a search and filters; or with `like`, the visits that are like one.

import { html } from "../dom.js";
import { AlikeList } from "../review/alike-list.js";
import { filterSelects } from "../review/filters.js";
import { VisitList } from "../review/visit-list.js";
import { address, setQuery } from "../router.js";
import { addDays, isDay, today, zoneNote } from "../time.js";
import { button, checkbox, heading } from "../widgets.js";

const TYPING_MS = 300;

let remembered; // so that Back returns to the same place in a long list

function filtersOf({ camera, label, zone, day, alerts, q = "" }) {
  const span = isDay(day) ? { after: day, before: addDays(day, 1) } : {};
  const words = /[\p{L}\p{N}]/u.test(q) ? q.trim() : null;
  return { q: words, camera: camera || null, label: label || null, zone: zone || null, type: alerts ? "alert" : null, ...span };
}

// It searches at a pause in typing, or at Enter, which also puts a phone's keyboard away.
function searchBox(value, search, signal) {
  let timer;
  const later = () => {
    clearTimeout(timer);
    timer = setTimeout(() => signal.aborted || search(box.value), TYPING_MS);
  };
  const onkeydown = ({ key, isComposing }) => {
    if (key !== "Enter" || isComposing) return;
    search(box.value);
    if (matchMedia("(hover: none)").matches) box.blur();
  };
  const box = html("input", { type: "search", value, maxlength: 200, "aria-label": "Search", placeholder: "Search: red van, a name, a plate", oninput: later, onkeydown });
  return box;
}

export function eventsView({ query, signal, returning }) {
  const filters = filtersOf(query);
  const keyOf = (shown) => JSON.stringify([query.like, shown]);
  const memory = returning && remembered?.key === keyOf(filters) ? remembered.memory : null;
  const emptyText = "No events match. Try other words, another day, or fewer filters.";
  const list = query.like ? new AlikeList(query.like, { filters, memory }) : new VisitList(signal, { filters, memory, emptyText });
  signal.addEventListener("abort", () => (remembered = { key: keyOf(list.memory.filters), memory: list.memory }));
  const change = (changes = {}) => {
    setQuery(Object.assign(query, changes));
    anyDay.hidden = !query.day;
    list.show(filtersOf(query));
  };
  const day = html("input", { type: "date", value: query.day ?? "", max: today(), onchange: () => change({ day: day.value }) });
  const anyDay = button("Any day", () => change({ day: (day.value = "") }), { class: "plain", hidden: !query.day });
  const alerts = checkbox("Alerts only", Boolean(query.alerts), (wanted) => change({ alerts: wanted ? 1 : "" }));
  const search = !query.like && searchBox(query.q ?? "", (q) => q !== (query.q ?? "") && change({ q }), signal);
  const controls = html("div", { class: "controls filters" }, search, filterSelects(["camera", "label", "zone"], query, change, signal), html("label", { class: "inline" }, "Day", day), anyDay, alerts);
  const [title, back] = query.like ? ["More like this", address("event", query.like)] : ["Events", ""];
  return { title, node: html("div", { class: "stack" }, heading(title, { back, extras: [html("span", { class: "quiet" }, zoneNote())] }), controls, list.node) };
}
