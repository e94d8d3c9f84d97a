// @ts-check
// One visit in a list.

import { urlOf } from "../api.js";
import { fill, html } from "../dom.js";
import { address } from "../router.js";
import { picture, site } from "../site.js";
import { dayOf, timeOf, timeText, today } from "../time.js";
import { icon } from "../widgets.js";
import { capitalised } from "../words.js";
import { storyOf } from "./story.js";

// Gives { node, time, day }. An `earlier` card of the same visit is brought up to date.
export function cardOf(visit, earlier = null, onChoose = null) {
  const story = storyOf(visit.events);
  const key = JSON.stringify([visit.event.id, visit.seen, story, site.time_zone, today()]);
  const card = earlier ?? { node: html("li", {}, html("a", { class: "visit" }, html("span", { class: "thumb" }), html("span", { class: "words" }))) };
  if (card.key === key) return card;
  const time = timeOf(visit.event.time);
  const [anchor, thumb, words] = [card.node.firstChild, ...card.node.firstChild.children];
  anchor.href = address("event", visit.event.object_id, { at: time });
  anchor.onclick = onChoose && ((event) => !(event.ctrlKey || event.metaKey || event.shiftKey) && onChoose(visit, time) ? event.preventDefault() : undefined);
  anchor.classList.toggle("not-seen", !visit.seen);
  if (card.snapshot !== story.snapshot + story.clips.length) {
    fill(thumb, story.snapshot ? picture(urlOf(story.snapshot), {}, "Snapshot removed") : html("span", { class: "quiet gone" }, "No snapshot"), story.clips.length > 0 && html("span", { class: "has-clip", title: "Has a clip" }, icon("play")));
  }
  fill(
    words,
    html("span", { class: "row" }, html("b", {}, story.name || story.label), !visit.seen && html("span", { class: "badge unseen-mark" }, "Unseen"), story.plate && html("span", { class: "plate" }, story.plate), story.alerts.length > 0 && html("span", { class: "badge" }, "Alert")),
    html("span", { class: "where" }, [story.camera, ...story.places].join(" · ")),
    html("span", { class: "quiet when" }, [timeText(time), story.length].filter(Boolean).join(" · ")),
    html("span", { class: "told" }, [capitalised(story.colour), story.description].filter(Boolean).join(" · ")),
  );
  return Object.assign(card, { key, time, day: dayOf(time), snapshot: story.snapshot + story.clips.length });
}
