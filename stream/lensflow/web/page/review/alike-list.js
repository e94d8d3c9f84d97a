// @ts-check
// One visit, and below it those that are like it, the most alike first.

import { get } from "../api.js";
import { fill, html, setText } from "../dom.js";
import { cardOf } from "./visit-card.js";

const MOST = 60;
const NOTHING = "No other visit can be compared with this one. That takes a name, a plate, or a picture in colour.";

export class AlikeList {
  // `memory` is that of an earlier list, to go on from.
  constructor(objectId, { filters, memory }) {
    this.objectId = objectId;
    this.list = html("ol", { class: "visits" });
    this.note = html("p", { class: "quiet", role: "status" });
    this.node = html("div", { class: "visit-list" }, this.list, this.note);
    this.show(filters, memory);
  }

  async show(filters, earlier = null) {
    const memory = earlier ?? { filters };
    this.memory = memory;
    if (!memory.visits) {
      setText(this.note, "Loading…");
      try {
        [memory.own, memory.visits] = await Promise.all([
          get("api/events", { object_id: this.objectId, limit: 50 }),
          get("api/visits", { ...filters, like: this.objectId, limit: MOST }),
        ]);
      } catch (error) {
        memory.fault = error.message;
      }
    }
    if (memory === this.memory) this.render();
  }

  render() {
    const { own, visits, fault, filters } = this.memory;
    const section = (title, some) => (some.length ? [html("li", { class: "date" }, html("h2", {}, title)), ...some.map((visit) => cardOf(visit).node)] : []);
    const having = (isSure) => (visits ?? []).filter(({ likeness }) => (likeness === 1) === isSure);
    fill(
      this.list,
      ...section("This visit", own?.length ? [{ event: own.at(-1), events: own }] : []),
      ...section("With the same name or plate", having(true)),
      ...section("In similar colours, the closest first", having(false)),
    );
    const isFiltered = Object.values(filters).some(Boolean);
    setText(this.note, visits ? (visits.length ? "" : isFiltered ? "None matches. Try fewer filters." : NOTHING) : fault);
  }
}
