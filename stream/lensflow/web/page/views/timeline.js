// The recording of one camera, or of several in step, to scrub, play and export.

import { every, html, setText } from "../dom.js";
import { legendItems } from "../live/details.js";
import { exportForm } from "../review/export.js";
import { listMemory } from "../review/list-memory.js";
import { RecordingPlayer, SPEEDS } from "../review/recording-player.js";
import { Recording } from "../review/recording.js";
import { markSeen } from "../review/seen.js";
import { Track, WIDTHS } from "../review/track.js";
import { VisitList } from "../review/visit-list.js";
import { address, go, setQuery } from "../router.js";
import { cameraNamed, follow, now, site } from "../site.js";
import { addDays, dayOf, isDay, startOf, timeText, today, zoneNote } from "../time.js";
import { checkbox, emptyNote, heading, iconButton, link, select, setChoices } from "../widgets.js";
import { noCameras } from "./live.js";

const LEAD_SECONDS = 2; // before an event
const MOST_CAMERAS = 4; // a browser has six connections to a server
const KEY = [["Recorded", "var(--recorded)"], ["Motion", "var(--motion)"], ["Event", "var(--accent)"], ["Alert", "var(--bad)"]];

function notRecorded(name) {
  const maySet = site.editable && site.role === "full";
  return emptyNote(`${name} is not being recorded`, maySet ? link(address("setup", name), "Turn recording on") : "Give it “record: true” in the configuration.");
}

// A box for each other camera that is recorded. `choose` is given the names of all that are then wanted.
function besideBoxes(names, choose, signal) {
  const node = html("div", { class: "controls beside", role: "group", "aria-label": "Play alongside" });
  let offered;
  follow(() => {
    const others = [...new Set([...site.cameras.filter((camera) => camera.records).map((camera) => camera.name), ...names])].filter((name) => name !== names[0]);
    if (offered === (offered = JSON.stringify(others))) return;
    const boxes = others.map((name) => checkbox(name, names.includes(name), (wanted) => choose(wanted ? [...names, name] : names.filter((each) => each !== name))));
    const isFull = names.length >= MOST_CAMERAS && others.length >= MOST_CAMERAS;
    for (const { firstChild: box } of boxes) box.disabled = isFull && !box.checked;
    node.replaceChildren(html("h2", {}, `Play alongside${isFull ? ` (${MOST_CAMERAS} in all, at most)` : ""}`), ...boxes);
    node.hidden = !others.length;
  }, signal);
  return node;
}

export function timelineView({ argument, query, signal, returning }) {
  const name = argument || (site.cameras.find((camera) => camera.records) ?? site.cameras[0])?.name;
  if (!name) return { title: "Timeline", node: noCameras() };
  const names = [...new Set([name, ...(query.with?.split("/") ?? [])].filter(Boolean))].slice(0, MOST_CAMERAS); // no name has a slash
  const recordings = names.map((each) => new Recording(each));
  const asked = Number(query.at) > 1e9 ? Math.min(Number(query.at), now()) : null;
  const speed = SPEEDS.find((each) => each === Number(query.speed));
  const player = new RecordingPlayer(recordings, signal, () => update(), { time: asked ?? now() - 60, speed });
  const track = new Track(player, signal, WIDTHS.includes(Number(query.width)) ? WIDTHS.indexOf(Number(query.width)) : undefined);
  const exporting = exportForm(player, signal, (span) => (track.selection = span));
  const spanOf = (day) => ({ camera: names, after: day, before: addDays(day, 1) });
  let day = dayOf(player.time);
  const memory = listMemory("timeline", spanOf(day), returning, signal, () => visits.memory);
  const visits = new VisitList(signal, { compact: true, paged: true, filters: spanOf(day), memory, onChoose: playVisit, emptyText: "No events on this day." });
  const clock = html("b", { class: "clock" });
  const dayField = html("input", { type: "date", "aria-label": "Day", value: day, onchange: () => isDay(dayField.value) && openDay(dayField.value) });
  const missing = notRecorded(name);
  missing.hidden = true;
  let next = { time: player.time, action: begin }; // what is done once the recording is known there, unless the user has moved on

  function begin() {
    const [start, end] = recordings.flatMap((each) => each.spans).sort((a, b) => a[1] - b[1]).at(-1) ?? [];
    if (!asked && end) player.seek(Math.max(end - 60, start));
    if (!asked || (!query.paused && recordings.some((each) => each.has(asked + 0.5)))) player.setPlaying(true);
  }

  function playFrom(time, among = recordings) {
    const span = among.flatMap((each) => each.spans).find(([start, end]) => start <= time && time < end);
    if (!span) return false;
    player.seek(Math.max(time - LEAD_SECONDS, span[0]));
    player.setPlaying(true);
    player.node.scrollIntoView({ block: "nearest" });
    return true;
  }

  function playVisit({ event }, time) {
    const isPlayed = playFrom(time, recordings.filter((each) => recordings.length === 1 || each.camera === event.camera));
    if (isPlayed) markSeen(event.object_id);
    return isPlayed;
  }

  function openDay(wanted) {
    function action() {
      const first = Math.min(...recordings.map((each) => each.segmentFrom(player.time)?.start ?? Infinity));
      if (first > player.time && first < startOf(addDays(wanted, 1))) player.seek(first);
    }
    next = { time: startOf(wanted), action };
    player.seek(startOf(wanted));
    dayField.value = day; // which is today, if a later one was typed
  }

  function update() {
    if (next && (next.time !== player.time || player.isKnown)) {
      const { time, action } = next;
      next = null;
      if (time === player.time) action();
    }
    if (dayOf(player.time) !== day) {
      day = dayOf(player.time);
      if (dayField.value !== day) dayField.value = day;
      visits.show(spanOf(day));
    }
    const [only] = recordings;
    missing.hidden = names.length > 1 || !only.covers(player.time) || only.segments.length > 0 || Boolean(cameraNamed(name)?.records) || day !== today();
    main.hidden = !missing.hidden;
    setText(clock, timeText(player.time, true));
    exporting.update();
    track.draw();
  }

  function jump(direction) {
    const here = player.time + LEAD_SECONDS;
    const times = recordings.flatMap(({ marks }) => [...marks.new, ...marks.alert]).sort((a, b) => a - b);
    const time = direction > 0 ? times.find((each) => each > here + 0.5) : times.findLast((each) => each < here - 2);
    if (time && !playFrom(time)) player.seek(time);
  }

  // All that the address carries, so that Back, a reload and a link come to the same place.
  function place([, ...others] = names) {
    const isPaused = next?.action === begin ? query.paused : !player.playing;
    const at = next?.action === begin ? query.at : Math.floor(player.time * 10) / 10;
    return { at, with: others.join("/"), speed: player.speed === 1 ? "" : player.speed, width: track.zoom === 1 ? "" : WIDTHS[track.zoom], paused: isPaused ? 1 : "" };
  }

  const ownPath = location.hash.split("?")[0];
  const notePlace = () => location.hash.split("?")[0] === ownPath && setQuery(place());
  const show = (wanted) => go(address("timeline", wanted[0], place(wanted)));
  const { transport, others } = player.controls();
  const controls = html(
    "div",
    { class: "controls transport" },
    html("div", { class: "controls" }, iconButton("previous", "Previous event", () => jump(-1)), transport, iconButton("next", "Next event", () => jump(1))),
    clock,
    html("div", { class: "controls" }, others, exporting.opener),
  );
  const zoom = html("div", { class: "controls zoom" }, iconButton("less", "Show a longer time", () => track.zoomBy(1)), iconButton("add", "Show a shorter time", () => track.zoomBy(-1)));
  const [zone, outlook] = [html("li"), html("p", { class: "quiet outlook" })];
  const key = html("div", { class: "row" }, html("ul", { class: "legend" }, legendItems(KEY), zone), zoom);
  const faults = html("div", { class: "listings" }, player.screens.map(({ listing }) => listing.note));
  const main = html("div", { class: "stack" }, player.node, controls, track.node, faults, exporting.node, key, outlook);
  const cameras = select("Camera", [], name, (other) => show([other, ...names.slice(1).map((each) => (each === other ? name : each))]));
  const aside = html("aside", { class: "stack" }, besideBoxes(names, show, signal), html("h2", {}, "Events of the day"), visits.node);
  follow(() => {
    if (cameras !== document.activeElement) setChoices(cameras, site.cameras.map((camera) => [camera.name, camera.name]));
    if (dayField.max !== today()) dayField.max = today();
    setText(zone, zoneNote());
    setText(outlook, site.storage.outlooks.join(" "));
  }, signal);
  every(1000, notePlace, signal);
  addEventListener("click", ({ target }) => target.closest?.("a") && notePlace(), { signal, capture: true });
  const columns = html("div", { class: "columns" }, html("div", {}, missing, main), aside);
  return { title: `Timeline of ${names.join(", ")}`, node: html("div", { class: "timeline" }, heading("Timeline", { extras: [cameras, dayField] }), columns) };
}
