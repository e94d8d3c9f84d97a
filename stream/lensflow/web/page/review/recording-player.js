// @ts-check
// Plays the recordings of one camera or several by one clock, which goes as fast as the slowest of them.

import { every, html } from "../dom.js";
import { now } from "../site.js";
import { dayOf, startOf } from "../time.js";
import { button, fullScreenButton, iconButton, select, setIcon } from "../widgets.js";
import { RecordingScreen } from "./recording-screen.js";

export const SPEEDS = [0.5, 1, 2, 4, 8];

export class RecordingPlayer {
  playing = false;
  held = false;
  muted = true;
  sought = true; // and not played since

  // It takes a Recording, or a list of them, of which the first is heard. `onTime` learns of each step.
  constructor(recordings, signal, onTime = (_time) => {}, { time = NaN, speed = 1 } = {}) {
    this.recordings = [recordings].flat();
    const [{ day }] = this.recordings;
    this.time = time || (day ? startOf(day) : now());
    this.speed = speed;
    this.signal = signal;
    this.onTime = onTime;
    this.screens = this.recordings.map((recording) => new RecordingScreen(recording, this, signal));
    const named = ({ node, recording }) => html("figure", {}, node, html("figcaption", {}, recording.camera));
    this.node = this.screens.length > 1 ? html("div", { class: "screens", "data-count": this.screens.length }, this.screens.map(named)) : this.screens[0].node;
    this.playButton = iconButton("play", "Play", () => this.setPlaying(!this.playing));
    this.playButton.classList.add("main");
    every(100, () => this.step(), signal);
  }

  get running() {
    return this.playing && !this.held;
  }

  // Whether the clock's day has been looked up, for all the cameras for which it can be.
  get isKnown() {
    const lacking = this.screens.filter(({ recording }) => recording.day !== dayOf(this.time));
    return lacking.length < this.screens.length && lacking.every(({ listing }) => listing.error);
  }

  controls() {
    const sound = iconButton("muted", "Turn the sound on", () => {
      this.muted = !this.muted;
      setIcon(sound, this.muted ? "muted" : "sound", `Turn the sound ${this.muted ? "on" : "off"}`);
      this.step();
    });
    const jump = (text, label, seconds) => button(text, () => this.seek(this.time + seconds), { "aria-label": label, title: label });
    const speed = select("Speed", SPEEDS.map((each) => [String(each), `${each}×`]), String(this.speed), (value) => {
      this.speed = Number(value);
      this.step();
    });
    return {
      transport: [jump("−10", "Back 10 seconds", -10), this.playButton, jump("+10", "Forward 10 seconds", 10)],
      others: [speed, sound, fullScreenButton(this.node)],
    };
  }

  setPlaying(playing) {
    this.playing = playing;
    setIcon(this.playButton, playing ? "pause" : "play", playing ? "Pause" : "Play");
    this.step();
  }

  // While it is held, as by a finger on the timeline, it shows pictures and does not play.
  hold(held) {
    this.held = held;
    this.step();
  }

  seek(time) {
    this.time = Math.min(time, now());
    this.sought = true;
    for (const screen of this.screens) screen.seek();
    this.step();
  }

  step() {
    if (this.signal.aborted) return;
    for (const screen of this.screens) screen.look();
    if (this.running) this.advance();
    if (dayOf(this.time) !== this.day) for (const screen of this.screens) screen.listing.check();
    this.day = dayOf(this.time);
    for (const screen of this.screens) screen.follow(this.muted || screen !== this.screens[0]);
    this.onTime(this.time);
  }

  // A gap that all cameras have is skipped, but never out of a day that has just been chosen.
  advance() {
    const paces = this.screens.filter((screen) => screen.setsPace).map((screen) => screen.position);
    if (paces.length) {
      this.sought &&= Math.min(...paces) < this.time + 0.01;
      this.time = Math.max(this.time, Math.min(...paces));
    } else if (this.screens.every(({ state }) => state === "gap" || state === "unlisted")) {
      const starts = this.screens.map(({ state, recording, wanted }) => (state === "gap" && recording.segmentFrom(wanted)?.start) || Infinity);
      const next = Math.min(...starts);
      if (next < Infinity && (!this.sought || dayOf(next) === dayOf(this.time))) this.time = Math.max(this.time, next);
    }
  }
}
