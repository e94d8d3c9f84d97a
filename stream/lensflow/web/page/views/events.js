// All events, with a search and filters; or with `like`, the visits that are like one.

import { html, setText } from "../dom.js";
import { AlikeList } from "../review/alike-list.js";
import { filterSelects } from "../review/filters.js";
import { listMemory } from "../review/list-memory.js";
import { unseenBar } from "../review/seen.js";
import { VisitList } from "../review/visit-list.js";
import { address, setQuery } from "../router.js";
import { follow } from "../site.js";
import { addDays, isDay, today, zoneNote } from "../time.js";
import { button, checkbox, heading } from "../widgets.js";

const TYPING_MS = 300;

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
  const shown = () => ({ ...filtersOf(query), unseen: query.unseen && !query.like ? true : null });
  const options = { filters: shown(), memory: listMemory(query.like, shown(), returning, signal, () => list.memory) };
  const emptyText = "No events match. Try other words, another day, or fewer filters.";
  const list = query.like ? new AlikeList(query.like, signal, options) : new VisitList(signal, { ...options, emptyText });
  const unseen = query.like ? null : unseenBar(() => filtersOf(query), signal);
  const change = (changes = {}) => {
    setQuery(Object.assign(query, changes));
    anyDay.hidden = !query.day;
    list.show(shown());
    unseen?.check();
  };
  const day = html("input", { type: "date", value: query.day ?? "", onchange: () => change({ day: day.value }) });
  const anyDay = button("Any day", () => change({ day: (day.value = "") }), { class: "plain", hidden: !query.day });
  const only = (text, key) => checkbox(text, Boolean(query[key]), (wanted) => change({ [key]: wanted ? 1 : "" }));
  const search = !query.like && searchBox(query.q ?? "", (q) => q !== (query.q ?? "") && change({ q }), signal);
  const selects = filterSelects(["camera", "label", "zone"], query, change, signal);
  const boxes = html("div", { class: "controls wide" }, only("Alerts only", "alerts"), unseen && only("Unseen only", "unseen"));
  const controls = html("div", { class: "controls filters" }, search, selects, html("label", { class: "inline" }, "Day", day), anyDay, boxes);
  const zone = html("span", { class: "quiet" });
  follow(() => {
    if (day.max !== today()) day.max = today();
    setText(zone, zoneNote());
  }, signal);
  const [title, back] = query.like ? ["More like this", address("event", query.like)] : ["Events", ""];
  return { title, node: html("div", { class: "stack" }, heading(title, { back, extras: [zone] }), controls, unseen?.node, list.node) };
}
