// What one object's events tell together.

import { lessons } from "../known/lessons.js";
import { cameraNamed, isOnline, site } from "../site.js";
import { lengthText, timeOf } from "../time.js";
import { isTracked, nameOf } from "../words.js";

// An alert's addresses are whole and signed, for a phone. The page needs only their paths.
const pathOf = (url) => url.split("?")[0].split("/").slice(-3).join("/");

const distinct = (values) => [...new Set(values.filter(Boolean))];

// `events` are newest first.
export function storyOf(events) {
  const [last] = events;
  const latest = (key) => events.find((event) => event[key] != null)?.[key];
  const end = events.find((event) => event.type === "end");
  // A step's own event need not be about an object, and the first release left some without an end.
  const wasLeftOpen = last.time < site.started && !last.stationary;
  const goesOn = !end && !wasLeftOpen && events.some(isTracked) && Boolean(cameraNamed(last.camera));
  const inView = goesOn && isOnline(last.camera);
  const picture = events.find((event) => event.snapshot_url && !event.description) ?? last;
  return {
    camera: last.camera,
    label: nameOf(last.label),
    name: String(lessons.get(last.object_id)?.name || (latest("name") ?? "")),
    plate: String(latest("plate") ?? ""),
    colour: String(latest("colour") ?? ""),
    start: timeOf(events.at(-1).time),
    end: timeOf((end ?? last).time),
    goesOn, // it has had no end, though its camera may have stopped
    inView,
    length: inView ? "In view" : goesOn ? !site.lost && "Camera offline" : end?.duration != null && lengthText(end.duration),
    places: distinct(events.map((event) => event.zone ?? event.line)).reverse(),
    alerts: distinct(events.map((event) => event.alert)),
    description: latest("description") ?? "",
    snapshot: picture.snapshot_url && pathOf(picture.snapshot_url),
    clips: distinct(events.map((event) => event.clip_url && pathOf(event.clip_url)).reverse()),
  };
}
