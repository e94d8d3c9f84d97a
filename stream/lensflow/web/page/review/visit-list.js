// @ts-check
// A card for each visit, newest first. Newer ones wait behind a button whenever adding them could
// move a card from under a finger, a pointer or the focus.

import { get } from "../api.js";
import { arrange, html, setText } from "../dom.js";
import { follow, site } from "../site.js";
import { dateText } from "../time.js";
import { watch } from "../watch.js";
import { button } from "../widgets.js";
import { storyOf } from "./story.js";
import { cardOf } from "./visit-card.js";

const PAGE = 30;
const LARGEST_PAGE = 200;
const OPEN_AT_ONCE = 5; // older visits that still go on, and are asked about one by one

const idOf = (visit) => visit.event.object_id;
const newestFirst = (a, b) => b.event.time.localeCompare(a.event.time);

// `filters.camera` may be a list. As on the server, visits of one moment are never split.
async function pageOf(filters, limit, before = filters.before) {
  const pages = await Promise.all([filters.camera].flat().map((camera) => get("api/visits", { ...filters, camera, before, limit })));
  const all = pages.flat().sort(newestFirst);
  return all.filter((visit, index) => index < limit || visit.event.time === all[limit - 1].event.time);
}

export class VisitList {
  cards = new Map();
  dates = new Map();

  // A `compact` one shows only the latest, unless it is `paged`. `memory` is that of an earlier list, to go on from.
  constructor(signal, { filters = {}, compact = false, paged = !compact, memory = null, onChoose = null, emptyText = "Nothing has happened yet." }) {
    this.options = { compact, paged, onChoose, emptyText };
    this.list = html("ol", { class: compact ? "visits compact" : "visits" });
    this.newer = button("", () => this.showNewer(true), { class: "main", hidden: true });
    this.older = button("Show older events", () => this.loadOlder(), { hidden: true });
    this.note = html("p", { class: "quiet", role: "status" });
    this.memory = memory ?? memoryFor(filters);
    this.memory.version &&= "earlier"; // so that all of it is read again: a name may have been forgotten meanwhile
    this.watched = watch(signal, {
      what: "The events",
      about: () => this.memory.filters,
      outdated: () => [site.latest_event, site.seen_changes],
      read: () => read(this.memory),
      show: (found) => this.take(found),
    });
    this.node = html("div", { class: "visit-list" }, html("div", { class: "newer" }, this.newer), this.watched.note, this.list, this.note, this.older);
    const sight = new IntersectionObserver((changes) => changes.at(-1).isIntersecting && this.loadOlder(), { rootMargin: "400px" });
    if (!compact) sight.observe(this.older);
    signal.addEventListener("abort", () => sight.disconnect());
    follow(() => this.showNewer(false), signal);
  }

  show(filters) {
    if (JSON.stringify(filters) === JSON.stringify(this.memory.filters)) return;
    this.memory = memoryFor(filters);
    this.render();
    this.watched.check();
  }

  // A visit that has been seen stays in a list of the unseen, so that nothing moves. One that has expired goes.
  take({ latest, again, since, version }) {
    const { memory } = this;
    const found = new Map([...again, ...latest].map((visit) => [idOf(visit), visit]));
    const isMissing = (visit) => visit.event.time > since && !found.has(idOf(visit));
    if (!memory.filters.unseen) memory.visits = memory.visits.filter((visit) => !isMissing(visit));
    for (const visit of memory.visits) {
      const { events = visit.events, seen = visit.seen || isMissing(visit) } = found.get(idOf(visit)) ?? {};
      Object.assign(visit, { events, seen });
    }
    const known = new Set(memory.visits.map(idOf));
    const oldest = memory.complete ? "" : (memory.visits.at(-1)?.event.time ?? "");
    memory.held = latest.filter((visit) => !known.has(idOf(visit)) && visit.event.time >= oldest);
    memory.joinsUp = latest.length < PAGE || memory.held.length < latest.length; // or else more have come than were fetched
    if (!memory.visits.length) memory.complete = latest.length < PAGE;
    memory.version = version;
    this.showNewer(false);
  }

  get mayMove() {
    const isAtTop = this.list.getBoundingClientRect().top > 0 && !this.node.closest("aside")?.scrollTop;
    const hasPointer = matchMedia("(hover: hover)").matches; // a finger gives no warning
    return this.options.compact && hasPointer && isAtTop && !this.node.matches(":hover, :focus-within");
  }

  showNewer(asked) {
    const { memory } = this;
    if (memory.held.length && (asked || !memory.visits.length || this.mayMove)) {
      const joinsUp = memory.joinsUp || !memory.visits.length;
      const all = [...memory.held, ...(joinsUp ? memory.visits : [])].sort(newestFirst);
      Object.assign(memory, { visits: this.options.paged ? all : all.slice(0, PAGE), held: [], complete: memory.complete && joinsUp });
    }
    this.render();
    if (asked) this.list.querySelector("a")?.focus();
  }

  async loadOlder() {
    const { memory } = this;
    if (memory.paging || memory.complete || !memory.visits.length) return;
    Object.assign(memory, { paging: true, fault: "" });
    this.render();
    const last = memory.visits.at(-1);
    try {
      const older = await pageOf(memory.filters, PAGE, last.event.time);
      const known = new Set(memory.visits.map(idOf));
      if (last === memory.visits.at(-1)) {
        memory.visits.push(...older.filter((visit) => !known.has(idOf(visit))));
        memory.complete = older.length < PAGE;
      }
    } catch (error) {
      memory.fault = `The older events could not be read. ${error.message}`;
    }
    memory.paging = false;
    this.render();
  }

  render() {
    const { visits, held, joinsUp, complete, version, paging, fault } = this.memory;
    const { compact, paged, onChoose, emptyText } = this.options;
    this.cards = new Map(visits.map((visit) => [idOf(visit), cardOf(visit, this.cards.get(idOf(visit)), onChoose)]));
    const nodes = [];
    let lastDay;
    for (const { node, time, day } of this.cards.values()) {
      if (day !== lastDay && !compact) nodes.push(this.dateOf(day, time));
      nodes.push(node);
      lastDay = day;
    }
    arrange(this.list, nodes);
    setText(this.newer, `Show ${held.length}${joinsUp ? "" : "+"} new`);
    this.newer.hidden = !held.length;
    this.older.hidden = !paged || complete || !visits.length;
    setText(this.older, paging ? "Loading…" : "Show older events");
    setText(this.note, fault || (version && !visits.length && !this.watched.error ? emptyText : ""));
  }

  dateOf(day, time) {
    if (!this.dates.has(day)) this.dates.set(day, html("li", { class: "date" }, html("h2")));
    setText(this.dates.get(day).firstChild, dateText(time));
    return this.dates.get(day);
  }
}

const memoryFor = (filters) => ({ filters, visits: [], held: [], joinsUp: true, complete: false, version: "", paging: false, fault: "" });

// The `latest` page, and `again` those older visits that may have changed. All that began after `since` are among them.
async function read({ filters, visits, version: before }) {
  const version = JSON.stringify([site.started, site.seen_changes, site.time_zone]);
  const latest = await pageOf(filters, PAGE);
  const again = [];
  const endOf = (page, limit) => (page.length < limit ? "" : page.at(-1).event.time);
  let since = endOf(latest, PAGE);
  const unchecked = () => visits.filter((visit) => visit.event.time < since).length;
  while (version !== before && unchecked()) {
    const limit = Math.min(unchecked() + PAGE, LARGEST_PAGE);
    const page = await pageOf(filters, limit, since);
    again.push(...page);
    since = endOf(page, limit);
  }
  const open = visits.filter((visit) => visit.event.time < since && storyOf(visit.events).goesOn).slice(0, OPEN_AT_ONCE);
  again.push(...(await Promise.all(open.map((visit) => get("api/visits", { object_id: idOf(visit) })))).flat());
  return { latest, again, since, version };
}
