// One visit: its clip or the recording from that moment, its snapshot, and what happened.

import { get } from "../api.js";
import { fill, html, setText } from "../dom.js";
import { teachingOf } from "../known/visit.js";
import { redraw } from "../redraw.js";
import { markSeen } from "../review/seen.js";
import { storyOf } from "../review/story.js";
import { VisitMedia } from "../review/visit-media.js";
import { address } from "../router.js";
import { now, site } from "../site.js";
import { clockText, timeOf, timeText } from "../time.js";
import { eachEvent, eachSeconds, watch } from "../watch.js";
import { button, emptyNote, heading, icon, link } from "../widgets.js";
import { happening, isTracked } from "../words.js";

const REMOVAL_SECONDS = 15; // within which it shows that an event has been removed, or a name forgotten

export function eventView({ argument: objectId, query, signal }) {
  const head = heading("Event", { back: address("events") });
  const [facts, description, steps] = [html("p", { class: "quiet" }), html("p", { class: "description" }), html("ol", { class: "steps" })];
  const at = Number(query.at);
  let [media, seen] = [];
  const shown = () => ({ camera: media.story.camera, isPerson: ["Person", "Face"].includes(media.story.label), video: media.node.querySelector("video:not([hidden])") });
  const teaching = site.role === "full" ? teachingOf(objectId, shown, () => show(visit.value), signal) : {};
  const alike = link(address("events", "", { like: objectId }), icon("search"), "More like this");
  const ofTheObject = html("section", { class: "stack" }, html("div", { class: "controls" }, teaching.buttons, alike), teaching.details);
  const columns = html("div", { class: "columns" });
  const none = emptyNote("There is no such event", "Old events are removed.");
  none.hidden = true;

  function stepOf(event) {
    const time = timeOf(event.time);
    const words = [html("time", {}, clockText(time, true)), happening(event), event.speed != null && `, at ${Math.round(event.speed)} km/h`].filter(Boolean);
    return html("li", { class: event.type === "alert" && "alert" }, button(words, () => media.playFrom(time), { class: "plain" }));
  }

  function noteSeen() {
    const latest = visit.value?.[0]?.id;
    if (!latest || latest === seen || document.hidden) return;
    seen = latest;
    markSeen(objectId);
  }

  function show(events) {
    [none.hidden, columns.hidden] = [events.length > 0, !events.length];
    if (!events.length) return;
    const story = storyOf(events);
    if (media) media.update(story);
    else {
      media = new VisitMedia(story, at > 1e9 && at < now() + 60 ? at : story.start, signal);
      fill(columns, media.node, html("aside", { class: "stack" }, facts, description, ofTheObject, steps, media.snapshot));
    }
    setText(head.querySelector("h1"), `${story.name || story.label} · ${story.camera}`);
    setText(facts, [story.name && story.label, story.plate, story.colour, timeText(story.start, true), story.length].filter(Boolean).join(" · "));
    setText(description, story.description);
    ofTheObject.hidden = !events.some(isTracked);
    redraw(steps, events.filter((event) => event.type !== "update").reverse().map(stepOf));
    noteSeen();
  }

  const visit = watch(signal, {
    what: "This event",
    read: () => get("api/events", { object_id: objectId, limit: 1000 }),
    outdated: () => [eachEvent(), eachSeconds(REMOVAL_SECONDS)()],
    drawnFrom: () => visit.value.length && storyOf(visit.value),
    show,
  });
  document.addEventListener("visibilitychange", noteSeen, { signal });
  return { title: "Event", node: html("div", { class: "stack" }, head, visit.note, none, columns) };
}
