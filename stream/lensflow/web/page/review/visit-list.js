// A card for each visit, newest first. Newer ones wait behind a button whenever adding them could
// move a card from under a finger, a pointer or the focus.

import { get } from "../api.js";
import { arrange, html, setText } from "../dom.js";
import { on, site } from "../site.js";
import { dateText, today } from "../time.js";
import { button } from "../widgets.js";
import { storyOf } from "./story.js";
import { cardOf } from "./visit-card.js";

const PAGE = 30;

const idOf = (visit) => visit.event.object_id;

export class VisitList {
  // A `compact` one shows only the latest. `memory` is that of an earlier list, to go on from.
  constructor(signal, { filters = {}, compact = false, memory = null, onChoose = null, emptyText = "Nothing has happened yet." }) {
    Object.assign(this, { signal, compact, onChoose, emptyText, cards: new Map(), dates: new Map() });
    this.list = html("ol", { class: compact ? "visits compact" : "visits" });
    this.newer = button("", () => this.showNewer(true), { class: "main", hidden: true });
    this.older = button("Show older events", () => this.loadOlder(), { hidden: true });
    this.note = html("p", { class: "quiet", role: "status" });
    this.node = html("div", { class: "visit-list" }, html("div", { class: "newer" }, this.newer), this.list, this.note, this.older);
    const sight = new IntersectionObserver((changes) => changes.at(-1).isIntersecting && this.loadOlder(), { rootMargin: "400px" });
    if (!compact) sight.observe(this.older);
    signal.addEventListener("abort", () => sight.disconnect());
    on("state", () => this.refresh(), signal);
    this.show(filters, memory);
  }

  show(filters, memory = null) {
    this.memory = memory ?? { filters, visits: [], held: [], complete: false, loaded: false, seen: null };
    this.render();
    this.refresh();
  }

  async refresh() {
    const { memory } = this;
    const seen = site.started + site.latest_event + today();
    if (memory.busy || this.signal.aborted) return;
    if (memory.seen !== seen) {
      memory.busy = true;
      try {
        await this.take(memory, await get("api/visits", { ...memory.filters, limit: PAGE }));
        Object.assign(memory, { seen, fault: "" });
      } catch (error) {
        memory.fault = error.message;
      }
      memory.busy = false;
    }
    if (memory === this.memory) this.showNewer(false);
  }

  async take(memory, latest) {
    const known = new Map(memory.visits.map((visit) => [idOf(visit), visit]));
    for (const visit of latest) Object.assign(known.get(idOf(visit)) ?? {}, visit);
    memory.held = latest.filter((visit) => !known.has(idOf(visit)));
    if (!memory.loaded) Object.assign(memory, { loaded: true, complete: latest.length < PAGE });
    const recent = new Set(latest.map(idOf));
    const open = memory.visits.filter((visit) => !recent.has(idOf(visit)) && storyOf(visit.events).goesOn);
    for (const visit of open.slice(0, 5)) {
      const events = await get("api/events", { object_id: idOf(visit), limit: 50 });
      if (events.length) visit.events = events;
    }
  }

  get mayMove() {
    const isAtTop = this.list.getBoundingClientRect().top > 0 && !this.node.closest("aside")?.scrollTop;
    const hasPointer = matchMedia("(hover: hover)").matches; // a finger gives no warning
    return this.compact && hasPointer && isAtTop && !this.node.matches(":hover, :focus-within");
  }

  showNewer(asked) {
    const { memory } = this;
    if (memory.held.length && (asked || !memory.visits.length || this.mayMove)) {
      const joinsUp = memory.held.length < PAGE; // or else more have come than were fetched
      const all = [...memory.held, ...(joinsUp ? memory.visits : [])].sort((a, b) => b.event.time.localeCompare(a.event.time));
      Object.assign(memory, { visits: this.compact ? all.slice(0, PAGE) : all, held: [], complete: memory.complete && joinsUp });
    }
    this.render();
    if (asked) this.list.querySelector("a").focus();
  }

  async loadOlder() {
    const { memory } = this;
    if (memory.paging || memory.complete || !memory.visits.length) return;
    memory.paging = true;
    try {
      const older = await get("api/visits", { ...memory.filters, before: memory.visits.at(-1).event.time, limit: PAGE });
      const known = new Set(memory.visits.map(idOf));
      memory.visits.push(...older.filter((visit) => !known.has(idOf(visit))));
      Object.assign(memory, { complete: older.length < PAGE, fault: "" });
    } catch (error) {
      memory.fault = error.message;
    }
    memory.paging = false;
    this.render();
  }

  render() {
    const { visits, held, complete, loaded, fault } = this.memory;
    this.cards = new Map(visits.map((visit) => [idOf(visit), cardOf(visit, this.cards.get(idOf(visit)), this.onChoose)]));
    const nodes = [];
    let lastDay;
    for (const { node, time, day } of this.cards.values()) {
      if (day !== lastDay && !this.compact) nodes.push(this.dateOf(day, time));
      nodes.push(node);
      lastDay = day;
    }
    arrange(this.list, nodes);
    setText(this.newer, `Show ${held.length}${held.length < PAGE ? "" : "+"} new`);
    this.newer.hidden = !held.length;
    this.older.hidden = this.compact || complete || !visits.length;
    setText(this.note, fault || (visits.length ? "" : loaded ? this.emptyText : "Loading…"));
  }

  dateOf(day, time) {
    if (!this.dates.has(day)) this.dates.set(day, html("li", { class: "date" }, html("h2")));
    setText(this.dates.get(day).firstChild, dateText(time));
    return this.dates.get(day);
  }
}
