// Plays a camera's own video through Media Source Extensions, a moment behind the newest frame,
// so that the boxes for a frame have come by the time that it is shown.

import { encoded, socketTo, unpacked } from "../api.js";

const Source = window.ManagedMediaSource ?? window.MediaSource; // an iPhone has only the first
const IS_WEBKIT = navigator.vendor.startsWith("Apple"); // Safari, and every browser on iOS
const LEAST_DELAY = 0.5;
const LEAST_FRAMES = 10;
const MOST_DELAY = 8; // for a camera that sends in bursts
const MOST_WAIT_FOR_FINDINGS = 2.5;
const JUMP_SECONDS = 2;
const MOST_LAG = 0.5; // beyond the delay, before WebKit jumps
const LAG_MS = 3000; // for which it has to last
const KEPT_SECONDS = 30;
const SOUND_WAIT_MS = 2000;
const MOST_WAITING = 2000; // parts

export const canPlayOwnVideo = Boolean(Source && HTMLVideoElement.prototype.requestVideoFrameCallback);

function joined(parts) {
  const whole = new Uint8Array(parts.reduce((length, part) => length + part.length, 0));
  parts.reduce((offset, part) => whole.set(part, offset) ?? offset + part.length, 0);
  return whole;
}

class Track {
  constructor(type) {
    this.type = type;
    this.waiting = []; // of [type, bytes]; only a header has a type
    this.group = [];
  }

  // A frame is held until those that are shown before it have come too, or Firefox drops them.
  add(type, bytes, time) {
    if (this.group.length && (type || time > this.latest)) {
      this.waiting.push([null, joined(this.group)]);
      this.group = [];
    }
    if (type) this.waiting.push([type, bytes]);
    else if (this.group.push(bytes) === 1) this.latest = time;
    return this.waiting.length + this.group.length;
  }

  attach(source, onError) {
    this.buffer = source.addSourceBuffer(this.type);
    this.buffer.onerror = onError;
  }

  feed(time) {
    const { buffer, waiting } = this;
    if (!buffer || buffer.updating || !waiting.length) return;
    if (buffer.buffered.length && buffer.buffered.start(0) < time - 2 * KEPT_SECONDS) {
      buffer.remove(0, time - KEPT_SECONDS);
      return;
    }
    const [type, bytes] = waiting.shift();
    if (type && type !== this.type) buffer.changeType((this.type = type));
    buffer.appendBuffer(bytes);
  }
}

const SOUND_RETRY_MS = 60_000;
const startedAgainAt = new Map(); // by camera

export class OwnVideo {
  // `onEnd` is told "unplayable" if this browser or this stream will never do, and else "cut".
  constructor(video, camera, { quality, sound, onFindings, onSound, onEnd }) {
    Object.assign(this, { video, camera, sound, onFindings, onSound, onEnd, tracks: new Map(), delay: LEAST_DELAY, leastDelay: LEAST_DELAY, recent: [] });
    this.ending = new AbortController();
    this.source = new Source();
    this.source.onsourceopen = () => this.attach();
    Object.assign(video, { disableRemotePlayback: true, muted: !sound, src: URL.createObjectURL(this.source) });
    video.addEventListener("error", () => this.fail(), { signal: this.ending.signal });
    video.addEventListener("waiting", () => this.noteStall(), { signal: this.ending.signal });
    this.socket = socketTo(`page/video/${encoded(camera)}`, { quality, sound: sound ? 1 : null });
    this.socket.onmessage = ({ data }) => this.receive(...unpacked(data));
    this.socket.onclose = () => this.end("cut");
    if (IS_WEBKIT) this.play(); // until then, iOS loads no frames and finishes no seek
  }

  close() {
    if (this.ending.signal.aborted) return;
    this.ending.abort();
    Object.assign(this.socket, { onmessage: null, onclose: null }).close();
    URL.revokeObjectURL(this.video.src);
    this.video.removeAttribute("src");
    this.video.load();
  }

  end(why) {
    if (this.ending.signal.aborted) return;
    this.onEnd(why);
    this.close();
  }

  // Damage in a stream that has played is no reason to give up on it.
  fail() {
    this.end(this.video.played.length ? "cut" : "unplayable");
  }

  receive({ track: name, type, time, sound }, bytes) {
    if (name === "findings") return this.noteFindings(time, JSON.parse(new TextDecoder().decode(bytes)));
    if (name === "video" && !type) this.noteFrame(time);
    if (name === "unavailable") return this.end("unavailable");
    if (name === "unplayable" || (name === "video" && type && !Source.isTypeSupported(type))) return this.end("unplayable");
    if (sound) this.onSound();
    if (!this.tracks.has(name)) {
      if (!Source.isTypeSupported(type ?? "")) return null;
      if (this.attached) return this.startAgainForSound();
      this.tracks.set(name, new Track(type));
      setTimeout(() => this.attach(true), SOUND_WAIT_MS);
    }
    if (this.tracks.get(name).add(type, bytes, time) > MOST_WAITING) return this.end("cut");
    this.attach();
    return this.feed();
  }

  // The sound came too late. A camera whose sound is always late must not be cut again and again.
  startAgainForSound() {
    if (Date.now() - (startedAgainAt.get(this.camera) ?? 0) < SOUND_RETRY_MS) return;
    startedAgainAt.set(this.camera, Date.now());
    this.end("cut");
  }

  // No track can be added once one has been fed.
  attach(evenWithoutSound = false) {
    const complete = this.tracks.has("video") && (!this.sound || evenWithoutSound || this.tracks.has("sound"));
    if (this.attached || !complete || this.source.readyState !== "open") return;
    this.attached = true;
    this.source.duration = Infinity;
    for (const track of this.tracks.values()) {
      track.attach(this.source, () => this.fail());
      track.buffer.onupdateend = () => this.feed();
    }
    this.feed();
  }

  feed() {
    if (this.ending.signal.aborted) return;
    try {
      for (const track of this.tracks.values()) track.feed(this.video.currentTime);
    } catch {
      this.fail();
      return;
    }
    if ([...this.tracks.values()].every((track) => !track.waiting.length)) this.keepUp();
  }

  // Frames come in groups, and decoders hold some back. For a slow camera, that is a long time.
  noteFrame(time) {
    if (this.recent.push(time) > LEAST_FRAMES) this.recent.shift();
    this.newest = Math.max(...this.recent);
    this.leastDelay = Math.min(Math.max(this.newest - Math.min(...this.recent), LEAST_DELAY), MOST_WAIT_FOR_FINDINGS);
  }

  // A frame can be drawn on only once the findings after it have come, which takes longer on a
  // busy machine.
  noteFindings(time, found) {
    const needed = this.newest - this.analysed + 0.1;
    if (needed > this.delay && needed < MOST_WAIT_FOR_FINDINGS) this.delay = needed;
    this.analysed = time;
    this.onFindings(time, found);
  }

  noteStall() {
    if (this.video.played.length && !this.video.seeking) this.delay = Math.min(this.delay * 1.3, MOST_DELAY);
  }

  keepUp() {
    const { video } = this;
    const last = video.buffered.length - 1;
    if (last < 0 || video.seeking) return;
    const [start, end] = [video.buffered.start(last), video.buffered.end(last)];
    this.delay = Math.max(this.delay * 0.9995, this.leastDelay);
    const excess = end - video.currentTime - this.delay;
    if (video.currentTime < start || excess > JUMP_SECONDS + this.delay) {
      if (end - start >= this.delay) video.currentTime = Math.max(end - this.delay, start + 0.001);
      this.lag = null;
      return;
    }
    if (IS_WEBKIT) this.steerByJumps(excess); // since it rebuffers at each change of rate
    else this.steerByRate(excess);
  }

  steerByRate(excess) {
    if (excess > 0.3 || excess < -0.15) this.video.playbackRate = excess > 0 ? 1.1 : excess < -0.5 ? 0.75 : 0.9;
    else if (excess > -0.02 && excess < 0.15) this.video.playbackRate = 1;
    this.play();
  }

  // It waits when it is early. Since each jump shows, it jumps only over a lag that has lasted, which
  // that of a burst of frames does not.
  steerByJumps(excess) {
    if (excess < -0.3) this.video.pause();
    else if (excess > -0.05) this.play();
    const lag = excess > MOST_LAG ? { since: this.lag?.since ?? performance.now(), least: Math.min(excess, this.lag?.least ?? excess) } : null;
    const isDue = lag && performance.now() - lag.since > LAG_MS;
    if (isDue) this.video.currentTime += lag.least;
    this.lag = isDue ? null : lag;
  }

  play() {
    if (this.video.paused) this.video.play().catch(() => {}); // the player notices that nothing moves
  }
}
