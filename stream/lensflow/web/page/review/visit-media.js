// @ts-check
// What is still kept of one visit: its clips or its part of the recording, and its snapshot.

import { encoded, exists, urlOf } from "../api.js";
import { fill, html, setText } from "../dom.js";
import { redraw } from "../redraw.js";
import { address } from "../router.js";
import { now, picture } from "../site.js";
import { clockText, isoOf, lengthText } from "../time.js";
import { eachSeconds, watch } from "../watch.js";
import { button, confirmed, download, icon, link } from "../widgets.js";
import { ClipPlayer, clipsOf, fileName } from "./clip-player.js";
import { Recording } from "./recording.js";
import { RecordingPlayer } from "./recording-player.js";

const LEAD_SECONDS = 2;
const MARGIN_SECONDS = 5; // that are saved before and after a visit
const WHOLE_CLIP_SECONDS = 300; // of a visit, up to which its clip has all of it
const SETTLING_SECONDS = 70; // after a visit, in which its clip may yet appear or be finished
const LONGEST_SECONDS = 2 * 86_400 - 1; // that can be saved at once

const endOf = (story) => (story.inView ? now() : story.end);
const isSettling = (story) => now() - endOf(story) < SETTLING_SECONDS;

async function recorded(camera, from, until) {
  const span = new Recording(camera);
  span.take(await span.fetch(from, until));
  return span;
}

export class VisitMedia {
  // It plays from just before `moment`.
  constructor(story, moment, signal) {
    this.story = story;
    this.moment = moment;
    this.signal = signal;
    /** @type {any} */
    this.playing = null; // { source, player, stop, controls }
    this.screen = html("div");
    this.actions = html("div", { class: "controls" });
    this.note = html("p", { class: "quiet", role: "status" });
    this.fault = html("p", { class: "fault", role: "alert" });
    this.snapshot = html("section", { class: "stack" });
    this.files = watch(signal, {
      what: "Its video and snapshot",
      read: () => this.read(),
      outdated: () => [this.story.snapshot, this.story.clips, eachSeconds(isSettling(this.story) ? 2 : 15)()],
      show: (files) => this.show(files),
    });
    this.node = html("div", { class: "stack enlarged" }, this.screen, this.actions, this.note, this.fault, this.files.note);
  }

  update(story) {
    this.story = story;
    if (this.playing?.player instanceof ClipPlayer) this.playing.player.update(story);
    this.files.check();
  }

  async read() {
    const { story, moment } = this;
    const [from, until] = [moment - LEAD_SECONDS, Math.min(Math.max(endOf(story), moment + 1), moment + WHOLE_CLIP_SECONDS)];
    const [clips, hasSnapshot, span] = await Promise.all([clipsOf(story), story.snapshot && exists(urlOf(story.snapshot)), recorded(story.camera, from, until)]);
    const isRecorded = span.secondsIn(moment, until) > 0;
    // A clip may have only a part of a long visit, and the recording has all of it.
    const isInParts = story.clips.length > 1 || endOf(story) - story.start > WHOLE_CLIP_SECONDS;
    const possible = [clips.length > 0 && "clips", isRecorded && "recording"].filter(Boolean);
    const source = possible.find((each) => each === this.playing?.source) ?? possible.at(isInParts ? -1 : 0);
    const clipNote = story.clips.length > 0 && !clips.length ? `The clip ${isSettling(story) ? "is not ready yet, or " : ""}has been removed.` : "";
    return { source, clips, isRecorded, isInParts, clipNote, snapshot: hasSnapshot ? story.snapshot : null, hadSnapshot: Boolean(story.snapshot) };
  }

  show({ source, clips, isRecorded, isInParts, clipNote, snapshot, hadSnapshot }) {
    const { story } = this;
    const url = snapshot && urlOf(snapshot);
    if (this.playing && source !== this.playing.source) {
      this.playing.stop.abort();
      this.playing = null;
    }
    if (!source) fill(this.screen, url && html("div", { class: "player clip" }, picture(url, { alt: story.label })));
    else if (!this.playing) this.start(source, clips);
    else if (source === "clips") this.playing.player.update(story, clips);
    setText(this.note, source ? clipNote && `${clipNote} This is the recording.` : clipNote || "There is no video of this event.");
    this.screen.hidden = !source && !url;
    this.actions.hidden = !source;
    const save = isRecorded && (source === "recording" || isInParts) && button([icon("save"), "Save visit"], () => this.save());
    const timeline = isRecorded && link(address("timeline", story.camera, { at: Math.round(this.moment - LEAD_SECONDS) }), icon("timeline"), "Open in timeline");
    redraw(this.actions, ...(this.playing?.controls ?? []), save, timeline);
    if (!url) redraw(this.snapshot, hadSnapshot && html("p", { class: "quiet" }, "The snapshot has been removed."));
    else if (this.snapshot.querySelector("a")?.href !== url) {
      const whole = html("a", { class: "snapshot", href: url, target: "_blank", "aria-label": "Open the snapshot" }, picture(url));
      redraw(this.snapshot, whole, html("a", { class: "button", href: url, download: fileName(story, story.start, "jpg") }, icon("save"), "Save snapshot"));
    }
  }

  start(source, clips) {
    const stop = new AbortController();
    const signal = AbortSignal.any([this.signal, stop.signal]);
    if (source === "clips") {
      const player = new ClipPlayer(this.story, clips, signal, this.files.refresh);
      this.playing = { source, stop, player, controls: [player.saving] };
    } else {
      const clock = html("b", { class: "clock" });
      const player = new RecordingPlayer(new Recording(this.story.camera), signal, (time) => setText(clock, clockText(time, true)), { time: this.moment });
      const { transport, others } = player.controls();
      this.playing = { source, stop, player, controls: [transport, clock, others] };
    }
    fill(this.screen, this.playing.player.node);
    this.playFrom(this.moment);
  }

  playFrom(time) {
    this.playing?.player.seek(time - LEAD_SECONDS);
    this.playing?.player.setPlaying?.(true);
  }

  async save() {
    const { story } = this;
    const [from, end] = [story.start - MARGIN_SECONDS, Math.min(endOf(story) + MARGIN_SECONDS, now())];
    const until = Math.min(end, from + LONGEST_SECONDS);
    setText(this.fault, "");
    const span = await recorded(story.camera, from, until).catch((error) => setText(this.fault, error.message));
    if (!span) return;
    if (!span.secondsIn(from, until)) return setText(this.fault, "The recording of this visit has been removed.");
    const [first, last] = [story.start, Math.min(endOf(story), until)];
    const missing = last - first - span.secondsIn(first, last);
    const shortfalls = [story.inView && "This visit is still going on.", until < end && "Only its first two days can be saved at once.", !story.inView && missing > LEAD_SECONDS && `${lengthText(missing)} of this visit were not recorded.`];
    const shortfall = shortfalls.filter(Boolean).join(" ");
    if (shortfall && !(await confirmed("Save only a part?", shortfall, "Save this part"))) return;
    download(urlOf(`cameras/${encoded(story.camera)}/recording.mp4`, { start: isoOf(from), end: isoOf(until) }));
  }
}
