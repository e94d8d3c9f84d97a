// @ts-check
// One visit, and below it those that are like it, the most alike first.

import { get } from "../api.js";
import { arrange, html, setText } from "../dom.js";
import { follow, site } from "../site.js";
import { watch } from "../watch.js";
import { cardOf } from "./visit-card.js";

const MOST = 60;
const NOTHING = "No other visit can be compared with this one. That takes a name, a plate, or a picture in colour.";
const TITLES = ["This visit", "With the same name or plate", "In similar colours, the closest first"];

export class AlikeList {
  cards = new Map();
  titles = TITLES.map((title) => html("li", { class: "date" }, html("h2", {}, title)));

  // `memory` is that of an earlier list, to go on from.
  constructor(objectId, signal, { filters, memory }) {
    this.memory = memory ?? { filters };
    this.list = html("ol", { class: "visits" });
    this.note = html("p", { class: "quiet", role: "status" });
    this.watched = watch(signal, {
      what: "The visits",
      about: () => this.memory.filters,
      outdated: () => site.seen_changes,
      read: (asked) => Promise.all([get("api/visits", { object_id: objectId }), get("api/visits", { ...asked, like: objectId, limit: MOST })]),
      show: ([own, visits]) => {
        Object.assign(this.memory, { own, visits });
        this.render();
      },
    });
    this.node = html("div", { class: "visit-list" }, this.watched.note, this.list, this.note);
    follow(() => this.render(), signal);
  }

  show(filters) {
    if (JSON.stringify(filters) === JSON.stringify(this.memory.filters)) return;
    this.memory = { filters };
    this.render();
    this.watched.check();
  }

  render() {
    const { own = [], visits, filters } = this.memory;
    const sections = [own, ...[true, false].map((isSure) => (visits ?? []).filter(({ likeness }) => (likeness === 1) === isSure))];
    this.cards = new Map(sections.flat().map((visit) => [visit.event.object_id, cardOf(visit, this.cards.get(visit.event.object_id))]));
    const nodesOf = (some, index) => (some.length ? [this.titles[index], ...some.map((visit) => this.cards.get(visit.event.object_id).node)] : []);
    arrange(this.list, sections.flatMap(nodesOf));
    const none = Object.values(filters).some(Boolean) ? "None matches. Try fewer filters." : NOTHING;
    setText(this.note, visits?.length === 0 ? none : visits?.length >= MOST ? `These are the ${MOST} that are most alike. Choose a day or a camera for others.` : "");
  }
}
