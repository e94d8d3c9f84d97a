// One visit: its clip or the recording from that moment, its snapshot, and what happened.

import { encoded, get, urlOf } from "../api.js";
import { fill, html, setText } from "../dom.js";
import { teachingOf } from "../known/visit.js";
import { ClipPlayer, clipsOf, fileName } from "../review/clip-player.js";
import { RecordingPlayer } from "../review/recording-player.js";
import { Recording } from "../review/recording.js";
import { storyOf } from "../review/story.js";
import { address } from "../router.js";
import { follow, now, picture, site } from "../site.js";
import { clockText, dayOf, isoOf, lengthText, timeOf, timeText } from "../time.js";
import { button, confirmed, download, emptyNote, heading, icon, link } from "../widgets.js";
import { happening, isTracked } from "../words.js";

const LEAD_SECONDS = 2;
const MARGIN_SECONDS = 5; // that are saved before and after a visit
const WHOLE_CLIP_SECONDS = 300; // of a visit, up to which its clip has all of it
const SETTLING_SECONDS = 70; // after a visit, in which its clip may yet appear or be finished

export function eventView({ argument: objectId, query, signal }) {
  const head = heading("Event", { back: address("events") });
  const [media, actions, facts, description] = [html("div"), html("div", { class: "controls" }), html("p", { class: "quiet" }), html("p", { class: "description" })];
  const [steps, snapshot] = [html("ol", { class: "steps" }), html("section", { class: "stack" })];
  const shown = () => ({ camera: story.camera, isPerson: ["Person", "Face"].includes(story.label), video: media.querySelector("video:not([hidden])") });
  const teaching = site.role === "full" ? teachingOf(objectId, shown) : {};
  const alike = link(address("events", "", { like: objectId }), icon("search"), "More like this");
  const ofTheObject = html("section", { class: "stack", hidden: true }, html("div", { class: "controls" }, teaching.buttons, alike), teaching.details);
  const columns = html("div", { class: "columns" }, html("div", { class: "stack enlarged" }, media, actions), html("aside", { class: "stack" }, facts, description, ofTheObject, steps, snapshot));
  const node = html("div", {}, head, columns);
  let [player, story, busy, seen, shownEvents, unsettled] = [];

  async function startPlayer(clips, moment) {
    const recording = new Recording(story.camera);
    await recording.load(dayOf(moment));
    if (signal.aborted) return;
    const isRecorded = recording.has(moment);
    const timeline = isRecorded && link(address("timeline", story.camera, { at: Math.round(moment - LEAD_SECONDS) }), icon("timeline"), "Open in timeline");
    // A clip may have only a part of a long visit, and the recording has all of it.
    const isInParts = story.clips.length > 1 || (story.goesOn ? now() : story.end) - story.start > WHOLE_CLIP_SECONDS;
    if (clips.length && !(isRecorded && isInParts)) {
      player = new ClipPlayer(story, clips, signal);
      fill(actions, player.saving, timeline);
    } else if (isRecorded) {
      const clock = html("b", { class: "clock" });
      player = new RecordingPlayer(recording, signal, (time) => setText(clock, clockText(time, true)));
      const { transport, others } = player.controls();
      fill(actions, transport, clock, others, button([icon("save"), "Save visit"], saveVisit), timeline);
    }
    const without = story.clips.length ? "The clip has been removed, or is not ready yet." : "There is no video of this event.";
    const still = story.snapshot && html("div", { class: "player clip" }, picture(urlOf(story.snapshot), { alt: story.label }));
    if (player || media.dataset.still !== String(story.snapshot)) fill(media, player?.node ?? html("div", { class: "stack" }, still, html("p", { class: "quiet" }, without)));
    media.dataset.still = story.snapshot;
    playFrom(moment);
  }

  async function saveVisit() {
    const [from, until] = [story.start - MARGIN_SECONDS, Math.min((story.goesOn ? now() : story.end) + MARGIN_SECONDS, now())];
    const span = new Recording(story.camera);
    await span.fetch(from, until).then((found) => span.take(found), () => {});
    const missing = until - from - span.secondsIn(from, until);
    const shortfall = story.goesOn ? "This visit is still going on." : span.segments.length && missing > MARGIN_SECONDS && `${lengthText(missing)} of this visit were not recorded.`;
    if (shortfall && !(await confirmed("Save only a part?", shortfall, "Save this part"))) return;
    download(urlOf(`cameras/${encoded(story.camera)}/recording.mp4`, { start: isoOf(from), end: isoOf(until) }));
  }

  function playFrom(time) {
    player?.seek(time - LEAD_SECONDS);
    player?.setPlaying?.(true);
  }

  function showStory(events) {
    setText(head.querySelector("h1"), `${story.name || story.label} · ${story.camera}`);
    setText(facts, [story.name && story.label, story.plate, story.colour, timeText(story.start, true), story.length].filter(Boolean).join(" · "));
    ofTheObject.hidden = !events.some(isTracked);
    setText(description, story.description);
    const step = (event, time = timeOf(event.time)) =>
      html("li", { class: event.type === "alert" && "alert" }, button([html("time", {}, clockText(time, true)), happening(event), event.speed != null && `, at ${Math.round(event.speed)} km/h`], () => playFrom(time), { class: "plain" }));
    fill(steps, events.filter((event) => event.type !== "update").reverse().map((event) => step(event)));
    if (!story.snapshot) return;
    const url = urlOf(story.snapshot);
    const whole = html("a", { class: "snapshot", href: url, target: "_blank", "aria-label": "Open the snapshot" }, picture(url));
    fill(snapshot, whole, html("a", { class: "button", href: url, download: fileName(story, story.start, "jpg") }, icon("save"), "Save snapshot"));
  }

  async function load() {
    const events = await get("api/events", { object_id: objectId, limit: 1000 });
    if (!events.length) return fill(node, head, emptyNote("There is no such event", "Old events are removed."));
    story = storyOf(events);
    if (shownEvents !== events[0].id) showStory(events);
    shownEvents = events[0].id;
    const clips = await clipsOf(story);
    if (!player) await startPlayer(clips, Number(query.at) > 1e9 && Number(query.at) < now() + 60 ? Number(query.at) : story.start);
    else if (clips.length) player.update?.(story, clips);
    return story.goesOn || now() - story.end < SETTLING_SECONDS;
  }

  follow(async () => {
    if (busy || (seen === site.latest_event && !unsettled)) return;
    [busy, seen] = [true, site.latest_event];
    unsettled = await load().catch(() => true);
    busy = false;
  }, signal);
  return { title: "Event", node };
}
