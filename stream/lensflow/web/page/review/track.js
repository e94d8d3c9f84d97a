// The timeline itself: it slides under a fixed playhead. Below it, the whole day is one strip.
// Each of the player's cameras has a lane in both.

import { html } from "../dom.js";
import { now } from "../site.js";
import { addDays, clockText, dayOf, localOf, shortDate, startOf, timeText } from "../time.js";

export const WIDTHS = [120, 600, 1800, 3600, 3 * 3600, 12 * 3600]; // seconds that it can show
const TICKS = [10, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 10_800, 21_600];
const TAP_PIXELS = 5;
const TOP = 20; // pixels above the lanes

export class Track {
  constructor(player, signal, zoom = 1) {
    Object.assign(this, { recordings: player.recordings, player, zoom, selection: null });
    this.near = html("canvas", { class: "near", tabindex: 0, role: "slider", "aria-label": "Time", "aria-valuemin": 0, "aria-valuemax": 86_400 });
    this.day = html("canvas", { class: "day", "aria-hidden": true });
    this.node = html("div", { class: "track", style: { "--lanes": this.recordings.length } }, this.near, this.day);
    this.near.onpointerdown = (event) => this.drag(event);
    addEventListener("keydown", (event) => this.press(event), { signal });
    this.near.addEventListener("wheel", (event) => this.turnWheel(event), { passive: false });
    this.day.onpointerdown = (event) => this.dragDay(event);
    const sizes = new ResizeObserver(() => this.draw());
    sizes.observe(this.node);
    signal.addEventListener("abort", () => sizes.disconnect());
  }

  get secondsPerPixel() {
    return WIDTHS[this.zoom] / this.near.clientWidth;
  }

  zoomBy(steps) {
    this.zoom = Math.min(Math.max(this.zoom + steps, 0), WIDTHS.length - 1);
    this.draw();
  }

  turnWheel(event) {
    event.preventDefault();
    if (Math.abs(event.deltaX) > Math.abs(event.deltaY)) this.player.seek(this.player.time + event.deltaX * this.secondsPerPixel);
    else if (event.timeStamp - (this.zoomedAt ?? 0) > 200) {
      this.zoomedAt = event.timeStamp;
      this.zoomBy(Math.sign(event.deltaY));
    }
  }

  grab(canvas, event, move, tap = () => {}) {
    let moved = false;
    canvas.setPointerCapture(event.pointerId);
    this.player.hold(true);
    canvas.onpointermove = ({ clientX }) => (moved ||= Math.abs(clientX - event.clientX) > TAP_PIXELS) && move(clientX);
    canvas.onpointerup = () => moved || tap();
    canvas.onlostpointercapture = () => {
      canvas.onpointermove = canvas.onpointerup = null;
      this.player.hold(false);
    };
  }

  drag(event) {
    const from = this.player.time;
    const tapped = from + (event.offsetX - this.near.clientWidth / 2) * this.secondsPerPixel;
    const lane = ((event.offsetY - TOP) / (this.near.clientHeight - TOP)) * this.recordings.length;
    const { marks } = this.recordings[Math.floor(lane)] ?? this.recordings[0];
    const near = [...marks.new, ...marks.alert].filter((time) => lane % 1 < 0.4 && Math.abs(time - tapped) < 8 * this.secondsPerPixel);
    const [mark] = near.sort((a, b) => Math.abs(a - tapped) - Math.abs(b - tapped));
    this.grab(this.near, event, (x) => this.player.seek(from - (x - event.clientX) * this.secondsPerPixel), () => this.player.seek(mark ? mark - 2 : tapped));
  }

  dragDay(event) {
    const [start, end] = this.daySpan();
    const { left, width } = this.day.getBoundingClientRect();
    const move = (x) => this.player.seek(start + (end - start - 1) * Math.min(Math.max((x - left) / width, 0), 1));
    this.grab(this.day, event, move);
    move(event.clientX);
  }

  // The keys act wherever the focus is, unless what has it needs them.
  press(event) {
    const { target, key } = event;
    const needsKey = target.closest?.(key === " " ? "input, select, textarea, dialog, button, summary" : "input:not([type=checkbox]), select, textarea, dialog");
    if (needsKey || !this.near.clientWidth || (target !== this.near && (key === "ArrowUp" || key === "ArrowDown"))) return;
    const step = event.shiftKey ? 60 : 5;
    const seconds = { ArrowLeft: -step, ArrowRight: step, PageDown: -600, PageUp: 600 }[event.key];
    const zoom = { "+": -1, "=": -1, ArrowUp: -1, "-": 1, ArrowDown: 1 }[event.key];
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    if (seconds) this.player.seek(this.player.time + seconds);
    else if (zoom) this.zoomBy(zoom);
    else if (event.key === " ") this.player.setPlaying(!this.player.playing);
    else return;
    event.preventDefault();
  }

  daySpan() {
    const day = dayOf(this.player.time);
    return [startOf(day), startOf(addDays(day, 1))];
  }

  draw() {
    if (!this.near.clientWidth) return;
    const { time } = this.player;
    const [half, [dayStart, dayEnd]] = [WIDTHS[this.zoom] / 2, this.daySpan()];
    this.near.setAttribute("aria-valuenow", Math.round(time - dayStart));
    if (!this.player.playing || document.activeElement !== this.near) this.near.setAttribute("aria-valuetext", timeText(time, true));
    const drawn = JSON.stringify([time, half, Math.floor(now()), this.selection, this.near.clientWidth, this.recordings.map((each) => each.loadedAt)]);
    if (drawn === this.drawn) return;
    this.drawn = drawn;
    this.paint(this.near, time - half, time + half, dayStart);
    this.paint(this.day, dayStart, dayEnd, dayStart, [time - half, time + half]);
  }

  paint(canvas, from, until, dayStart, window = null) {
    const [width, height, style] = [canvas.clientWidth, canvas.clientHeight, getComputedStyle(canvas)];
    const pen = Object.assign(canvas, { width: width * devicePixelRatio, height: height * devicePixelRatio }).getContext("2d");
    pen.scale(devicePixelRatio, devicePixelRatio);
    const x = (time) => ((time - from) / (until - from)) * width;
    const use = (name) => (pen.fillStyle = style.getPropertyValue(name));
    const bar = ([start, end], y, high) => end > from && start < until && pen.fillRect(x(start), y, Math.max(x(end) - x(start), 1.5), high);
    Object.assign(pen, { font: "11px system-ui, sans-serif", textAlign: "center" });
    const step = TICKS.find((each) => x(from + each) > 78) ?? TICKS.at(-1);
    for (let tick = dayStart + Math.ceil((from - dayStart) / step) * step; tick < until; tick += step) {
      use("--edge");
      pen.fillRect(x(tick), 16, 1, height);
      use("--quiet");
      const text = localOf(tick).endsWith("T00:00:00") ? shortDate(tick) : clockText(tick, step < 60);
      const room = pen.measureText(text).width / 2;
      if (x(tick) > room && x(tick) < width - room) pen.fillText(text, x(tick), 12);
    }
    const lane = (height - TOP) / this.recordings.length;
    for (const [index, recording] of this.recordings.entries()) {
      const [markTop, markHigh] = [TOP + index * lane, lane * 0.3];
      const [top, high] = [markTop + lane * 0.34, lane * 0.58];
      use("--edge"); // what has not been looked up is hatched
      for (let left = 0; left < width; left += 6) if (!recording.covers(from + (left / width) * (until - from))) pen.fillRect(left, top, 2, high);
      use("--recorded");
      for (const span of recording.spans) bar(span, top, high);
      use("--motion");
      for (const span of recording.motion) bar(span, top + high * 0.3, high * 0.4);
      for (const [type, times] of [["new", recording.marks.new], ["alert", recording.marks.alert]]) {
        use(type === "alert" ? "--bad" : "--accent");
        pen.beginPath();
        for (const left of new Set(times.filter((time) => time > from && time < until).map((time) => Math.round(x(time))))) {
          pen.roundRect(left - (window ? 1 : 3), markTop, window ? 2 : 6, markHigh, 3);
        }
        pen.fill();
      }
      if (window || this.recordings.length === 1) continue;
      Object.assign(pen, { textAlign: "left", textBaseline: "middle", lineWidth: 3, lineJoin: "round", strokeStyle: style.getPropertyValue("--card") });
      use("--ink");
      pen.strokeText(recording.camera, 6, top + high / 2);
      pen.fillText(recording.camera, 6, top + high / 2);
    }
    use("--shade");
    bar([now(), Math.max(until, now())], 16, height);
    use("--selection");
    if (window ?? this.selection) bar(window ?? this.selection, 16, height);
    use("--ink");
    pen.fillRect(x(this.player.time) - 1, 16, 2, height);
  }
}
