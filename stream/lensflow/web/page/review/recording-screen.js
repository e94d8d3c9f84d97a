// @ts-check
// One camera's picture at the time of a RecordingPlayer's clock, or the reason why there is none.
// It plays one segment after another, and the next waits in a second video element.

import { encoded, exists, urlOf } from "../api.js";
import { html, setText } from "../dom.js";
import { cameraNamed, isOnline, now, site } from "../site.js";
import { dayOf, isoOf } from "../time.js";
import { eachSeconds, watch } from "../watch.js";
import { GAP_SECONDS } from "./recording.js";

const TYPES = { h264: "avc1.640028", hevc: "hvc1.1.6.L123.B0", vp9: "vp09.00.40.08", av1: "av01.0.08M.08" };
const SETTLE_MS = 120; // of scrubbing, before another file is fetched
const RETRY_MS = 2000;
// How long it may be stuck before it says so, before other cameras go on without it, and before it starts again.
const [TELL_MS, WAIT_MS, GIVE_UP_MS] = [600, 4000, 60_000];
const EDGE_SECONDS = 30; // before now, within which more is to come
const PRELOAD_SECONDS = 6; // and no sooner, since a browser has only six connections for all cameras
const CONVERTED_SECONDS = 120;
const NOTICES = {
  unknown: "Loading…",
  unlisted: "The recording could not be looked up. Trying again…",
  gap: "Nothing was recorded at this time.",
  edge: "Caught up with the present. Waiting for more…",
  failed: "This part could not be loaded. Trying again…",
};

const isGrowing = (segment) => segment.open && now() - segment.end < 10;

export class RecordingScreen {
  /** @type {"video" | keyof typeof NOTICES} */
  state = "unknown";
  current = null; // the file that is shown: { start, end, url, growing, converted }
  opening = null; // the one that is being fetched: { time, converted, cancel }
  reached = 0; // the end of the last that was played
  notBefore = 0;
  movedAt = performance.now();
  lastPosition = 0;
  isAhead = false;
  failed = false;
  suspect = null; // the address that last would not play
  refused = new Set(); // codecs
  played = new Set();

  constructor(recording, clock, signal) {
    this.recording = recording;
    this.clock = clock;
    this.shown = this.newVideo();
    this.spare = this.newVideo();
    this.spare.hidden = true;
    this.notice = html("div", { class: "notice", hidden: true }, html("b"));
    this.node = html("div", { class: "player recorded", "data-camera": recording.camera }, this.shown, this.spare, this.notice);
    this.listing = watch(signal, {
      what: `The timeline of ${recording.camera}`,
      about: () => dayOf(clock.time),
      read: (day) => recording.update(day),
      outdated: eachSeconds(3),
      show: () => clock.step(),
    });
    signal.addEventListener("abort", () => {
      this.drop();
      [this.shown, this.spare].forEach(unload);
    });
  }

  get position() {
    return this.current ? this.current.start + this.shown.currentTime : (this.opening?.time ?? this.wanted);
  }

  get wanted() {
    return Math.max(this.clock.time, this.reached);
  }

  // Whether the clock should wait for it.
  get setsPace() {
    return this.state === "video" && performance.now() - this.movedAt < WAIT_MS;
  }

  newVideo() {
    const video = html("video", { playsinline: true, preload: "auto" });
    video.onended = () => this.clock.step();
    video.ontimeupdate = () => document.hidden && this.clock.step();
    video.addEventListener("error", () => video === this.shown && this.current && this.giveUp(this.current));
    return video;
  }

  // The clock has been set.
  seek() {
    const { current, shown } = this;
    const offset = current && !current.converted ? this.clock.time - current.start : -1;
    this.reached = 0;
    if (this.state !== "video" || performance.now() - this.movedAt > WAIT_MS || current) this.movedAt = performance.now();
    if (offset >= 0 && offset < shown.duration - 0.05) {
      shown.currentTime = offset;
      this.lastPosition = this.position;
    } else {
      if (current || this.opening || this.failed) this.notBefore = performance.now() + SETTLE_MS;
      this.drop();
    }
  }

  drop() {
    this.opening?.cancel.abort();
    if (this.current?.converted) unload(this.shown); // or the server would go on converting
    this.current = this.opening = null;
    this.shown.pause();
  }

  // Finds what it has at the clock's time, and begins to fetch it.
  look() {
    if (this.current && this.shown.ended && !this.shown.seeking) this.finish();
    if (this.current || this.opening) return;
    const segment = this.recording.segmentFrom(this.wanted);
    const state = this.stateWith(segment);
    if (state === "video" && this.state !== "video") this.movedAt = performance.now();
    this.state = state === "video" && this.failed ? "failed" : state;
    if (state === "video" && performance.now() >= this.notBefore) this.open(segment);
  }

  stateWith(segment) {
    const { recording, wanted } = this;
    const isCut = Boolean(this.listing.error || site.lost);
    if (!recording.covers(wanted)) return isCut ? "unlisted" : "unknown";
    const isAtEdge = segment && isGrowing(segment) && segment.end - wanted < 2;
    if (segment && !isAtEdge) return segment.start - wanted > GAP_SECONDS ? "gap" : "video";
    if (recording.loadedAt - wanted > EDGE_SECONDS) return "gap";
    if (isCut) return "unlisted";
    const camera = cameraNamed(recording.camera);
    return isOnline(recording.camera) && camera.records && camera.switches?.record !== false ? "edge" : "gap";
  }

  finish() {
    const { growing, start, end } = this.current;
    this.reached = growing ? start + this.shown.duration : end;
    if (growing && this.reached < this.current.from + 0.5) this.notBefore = performance.now() + RETRY_MS;
    if (growing) this.listing.refresh();
    this.current = null;
  }

  // Keeps to the clock by waiting for it. Safari rebuffers at each change of rate, so that stays as it is.
  follow(muted) {
    const { time, running, speed } = this.clock;
    const { current, shown, position } = this;
    const slack = 0.1 + 0.1 * speed;
    const isLate = time - position > 1 + 2 * slack;
    this.isAhead = position - time > (this.isAhead ? slack / 3 : slack);
    const plays = Boolean(current) && running && !this.isAhead;
    if (current && !shown.seeking && (!plays || position !== this.lastPosition)) this.movedAt = performance.now();
    this.lastPosition = position;
    shown.muted = muted;
    for (const video of [shown, this.spare]) {
      if (video.defaultPlaybackRate !== speed) video.defaultPlaybackRate = speed; // with which a new file begins
      if (video.playbackRate !== speed) video.playbackRate = speed;
    }
    if (!plays) shown.pause();
    else if (shown.paused) shown.play().catch(({ name }) => name === "NotAllowedError" && this.clock.setPlaying(false));
    const stuck = this.state === "video" ? performance.now() - this.movedAt : 0;
    const loading = (current ?? this.opening)?.converted ? "Converting for this browser…" : "Loading…";
    this.tell(NOTICES[this.state] ?? (stuck > TELL_MS || isLate || (!current && this.notice.textContent) ? loading : ""));
    if (stuck > GIVE_UP_MS) this.fail();
    else if (current && isLate && (time > current.end || (!current.converted && stuck < TELL_MS))) this.seek();
    else if (current && shown.readyState >= shown.HAVE_CURRENT_DATA) this.played.add(current.codec);
    this.preload();
  }

  preload() {
    const { current, recording, spare } = this;
    if (!current || current.converted || spare.src || current.end - this.position > PRELOAD_SECONDS * this.clock.speed) return;
    const next = recording.segmentFrom(current.end);
    if (next && !next.open) spare.src = this.urlOf(next);
  }

  urlOf(segment) {
    return urlOf(`page/segment/${encoded(this.recording.camera)}/${segment.start}`);
  }

  // What this browser cannot play, the server converts.
  sourceOf(segment, from) {
    if (!this.refused.has(segment.codec) && this.spare.canPlayType(`video/mp4; codecs="${TYPES[segment.codec]}"`)) {
      return { ...segment, segment, from, url: this.urlOf(segment), growing: isGrowing(segment) };
    }
    const end = Math.min(this.recording.spans.find(([, until]) => until > from)[1], from + CONVERTED_SECONDS);
    const url = urlOf(`cameras/${encoded(this.recording.camera)}/recording.mp4`, { start: isoOf(from), end: isoOf(end), codec: "h264" });
    return { segment, start: from, end, url, converted: true };
  }

  async open(segment) {
    const source = this.sourceOf(segment, Math.max(this.wanted, segment.start));
    const opening = { time: Math.max(this.wanted, segment.start), converted: source.converted, cancel: new AbortController() };
    this.opening = opening;
    const isLoaded = await load(this.spare, source, opening.cancel.signal).catch(() => false);
    if (opening !== this.opening) return;
    if (!isLoaded) return this.giveUp(source);
    [this.shown, this.spare] = [this.spare, this.shown];
    [this.shown.hidden, this.spare.hidden] = [false, true];
    unload(this.spare);
    Object.assign(this, { current: source, opening: null, failed: false, state: "video", movedAt: performance.now() });
    // Even to its start: until it is sought, a paused video has no picture on iOS, and a preloaded one sticks in WebKit.
    if (!source.converted) this.shown.currentTime = Math.max(this.wanted - source.start, 0.001);
    this.lastPosition = this.position;
    this.node.style.setProperty("--aspect", this.shown.videoWidth / this.shown.videoHeight);
    this.clock.step();
  }

  // A browser reports a cut, a removed file, a damaged one and a strange codec in much the same way.
  async giveUp({ segment, converted, growing, url }) {
    const video = this.current ? this.shown : this.spare;
    const isUnplayable = !converted && !growing && (video.error ? video.error.code !== MediaError.MEDIA_ERR_NETWORK : video.readyState > 0);
    const asking = { time: this.position, cancel: new AbortController() };
    this.drop();
    this.opening = asking;
    const isThere = await exists(this.urlOf(segment)).catch(() => null);
    if (asking !== this.opening) return;
    const isAgain = this.suspect === url; // once, it may have been a cut that is over
    this.suspect = url;
    this.drop();
    unload(this.spare);
    if (isThere === false) {
      this.recording.outdate();
      this.listing.refresh();
    }
    if (!isThere || !isUnplayable) this.fail();
    else if (isAgain && this.played.has(segment.codec)) this.reached = segment.end; // so this file is damaged
    else if (isAgain) this.refused.add(segment.codec);
  }

  fail() {
    this.drop();
    unload(this.spare);
    Object.assign(this, { failed: true, state: "failed", suspect: null, notBefore: performance.now() + RETRY_MS });
  }

  tell(text) {
    setText(this.notice.firstChild, text);
    this.notice.hidden = !text;
    this.node.classList.toggle("stopped", Boolean(text));
  }
}

// Whether it has a picture. An unfinished file has no ranges, so it is fetched whole.
async function load(video, { url, open }, signal) {
  let address = url;
  if (open) {
    unload(video);
    const response = await fetch(url, { signal });
    if (!response.ok) return false;
    address = URL.createObjectURL(await response.blob());
  }
  if (video.src !== address || video.error) {
    unload(video);
    video.src = address;
  }
  // iOS loads no more than this before play().
  if (video.readyState < video.HAVE_METADATA) await new Promise((resolve) => Object.assign(video, { onloadedmetadata: resolve, onerror: resolve }));
  return video.videoWidth > 0;
}

function unload(video) {
  URL.revokeObjectURL(video.src);
  video.removeAttribute("src");
  video.load();
}
