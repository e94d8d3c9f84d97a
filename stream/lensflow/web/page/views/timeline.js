// One camera's recording, to scrub, play and export.

import { every, html, setText } from "../dom.js";
import { legendItems } from "../live/details.js";
import { exportForm } from "../review/export.js";
import { RecordingPlayer } from "../review/recording-player.js";
import { Recording } from "../review/recording.js";
import { Track } from "../review/track.js";
import { VisitList } from "../review/visit-list.js";
import { address, go, setQuery } from "../router.js";
import { cameraNamed, follow, now, on, site } from "../site.js";
import { addDays, dayOf, isDay, startOf, timeText, today, zoneNote } from "../time.js";
import { emptyNote, heading, iconButton, link, select } from "../widgets.js";
import { noCameras } from "./live.js";

const LEAD_SECONDS = 2; // before an event
const KEY = [["Recorded", "var(--recorded)"], ["Motion", "var(--motion)"], ["Event", "var(--accent)"], ["Alert", "var(--bad)"]];

function notRecorded(name) {
  const maySet = site.editable && site.role === "full";
  return emptyNote(`${name} is not being recorded`, maySet ? link(address("setup", name), "Turn recording on") : "Give it “record: true” in the configuration.");
}

export function timelineView({ argument, query, signal }) {
  const name = argument || (site.cameras.find((camera) => camera.records) ?? site.cameras[0])?.name;
  if (!name) return { title: "Timeline", node: noCameras() };
  const recording = new Recording(name);
  const player = new RecordingPlayer(recording, signal, () => update());
  const track = new Track(recording, player, signal);
  const exporting = exportForm(recording, player, (span) => (track.selection = span) && track.draw());
  const spanOf = (day) => ({ camera: name, after: day, before: addDays(day, 1) });
  const asked = Number(query.at) > 1e9 && Number(query.at) < now() ? Number(query.at) : null;
  player.time = asked ?? now() - 60;
  let day = dayOf(player.time);
  const visits = new VisitList(signal, { compact: true, filters: spanOf(day), onChoose: playFrom, emptyText: "No events on this day." });
  const clock = html("b", { class: "clock" });
  const dayField = html("input", { type: "date", "aria-label": "Day", max: today(), value: day, onchange: () => isDay(dayField.value) && openDay(dayField.value) });
  const missing = notRecorded(name);
  missing.hidden = true;

  function playFrom(time) {
    if (!recording.has(time)) return false;
    player.seek(Math.max(time - LEAD_SECONDS, recording.spans.find(([, end]) => end > time)[0]));
    player.setPlaying(true);
    player.node.scrollIntoView({ block: "nearest" });
    return true;
  }

  async function load(wanted) {
    if (wanted !== day) visits.show(spanOf(wanted));
    day = wanted;
    if (dayField.value !== day) dayField.value = day;
    await recording.load(day).catch(() => {});
    missing.hidden = recording.segments.length > 0 || Boolean(cameraNamed(name)?.records) || day !== today();
    main.hidden = !missing.hidden;
    update();
  }

  async function openDay(wanted) {
    player.seek(startOf(wanted));
    await load(wanted);
    const first = recording.segmentFrom(startOf(wanted));
    if (first && dayOf(first.start) === wanted) player.seek(first.start);
  }

  function update() {
    if (signal.aborted) return;
    if (dayOf(player.time) !== day) load(dayOf(player.time));
    setText(clock, timeText(player.time, true));
    exporting.update();
    track.draw();
  }

  function jump(direction) {
    const here = player.time + LEAD_SECONDS;
    const times = recording.marks.map((mark) => mark.time);
    const time = direction > 0 ? times.find((each) => each > here + 0.5) : times.findLast((each) => each < here - 2);
    if (time && !playFrom(time)) player.seek(time);
  }

  const { transport, others } = player.controls();
  const controls = html(
    "div",
    { class: "controls transport" },
    html("div", { class: "controls" }, iconButton("previous", "Previous event", () => jump(-1)), transport, iconButton("next", "Next event", () => jump(1))),
    clock,
    html("div", { class: "controls" }, others, exporting.opener),
  );
  const zoom = html("div", { class: "controls zoom" }, iconButton("less", "Show a longer time", () => track.zoomBy(1)), iconButton("add", "Show a shorter time", () => track.zoomBy(-1)));
  const key = html("div", { class: "row" }, html("ul", { class: "legend" }, legendItems(KEY), html("li", {}, zoneNote())), zoom);
  const outlook = html("p", { class: "quiet outlook" });
  follow(() => setText(outlook, site.storage.outlooks.join(" ")), signal);
  const main = html("div", { class: "stack" }, player.node, controls, track.node, exporting.node, key, outlook);
  const cameras = select("Camera", site.cameras.map((camera) => [camera.name, camera.name]), name, (other) => go(address("timeline", other, { at: Math.round(player.time) })));
  const aside = html("aside", { class: "stack" }, html("h2", {}, "Events of the day"), visits.node);

  load(day).then(() => {
    const [start, end] = recording.spans.at(-1) ?? [];
    if (!asked && end) player.moveTo(Math.max(end - 60, start));
    player.setPlaying(!asked || recording.has(asked));
    if (!player.playing) player.open();
  });
  on("reconnected", () => load(day), signal);
  every(1000, () => location.hash.startsWith("#/timeline") && setQuery({ at: Math.round(player.time) }), signal);
  const columns = html("div", { class: "columns" }, html("div", {}, missing, main), aside);
  return { title: `Timeline of ${name}`, node: html("div", {}, heading("Timeline", { extras: [cameras, dayField] }), columns) };
}
