// Draws boxes, zones and lines over a camera's own video, for the very frame that is shown.

import { nameOf } from "../words.js";

const COLOURS = { box: "#50e678", place: "#ffdc00", occupied: "#ff3c3c" }; // as in painted frames
const HELD_SECONDS = 3;
const MOST_FINDINGS = 600;

const between = (from, to, share) => from.map((value, index) => value + (to[index] - value) * share);

export class Overlay {
  constructor(canvas) {
    this.canvas = canvas;
    this.findings = []; // in order of time
  }

  add(time, found) {
    if (time < this.findings.at(-1)?.time) this.findings = [];
    if (this.findings.push({ time, ...found }) > MOST_FINDINGS) this.findings.shift();
  }

  // Frames are analysed a few times a second, so a tracked box glides from one to the next.
  at(time) {
    const index = this.findings.findLastIndex((each) => each.time <= time + 0.002);
    const [before, after] = [this.findings[index], this.findings[index + 1]];
    if (!before) return { objects: [], places: after?.places ?? [] };
    if (time - before.time > HELD_SECONDS && !after) return { objects: [], places: before.places };
    const objects = before.objects.map((object) => {
      const sighting = (findings) => object.track != null && findings?.objects.find((each) => each.track === object.track);
      const other = [after, this.findings[index - 1]].find(sighting); // one that is about to be lost goes on as it was going
      const share = other && Math.max((time - before.time) / (other.time - before.time), -1);
      return Number.isFinite(share) ? { ...object, box: between(object.box, sighting(other).box, share) } : object;
    });
    return { objects, places: before.places };
  }

  draw(time) {
    const { canvas } = this;
    const [width, height] = [canvas.clientWidth, canvas.clientHeight];
    const found = this.at(time);
    const key = JSON.stringify([found, width, height]);
    if (key === this.drawn) return;
    this.drawn = key;
    const scale = Math.min(devicePixelRatio, 2);
    Object.assign(canvas, { width: width * scale, height: height * scale });
    const pen = canvas.getContext("2d");
    pen.scale(scale, scale);
    const size = Math.min(Math.max(width / 55, 10), 14);
    Object.assign(pen, { font: `600 ${size}px system-ui, sans-serif`, textBaseline: "middle", lineJoin: "round", lineWidth: width > 700 ? 2 : 1.5 });
    const caption = (text, x, y, colour) => {
      const [wide, high] = [pen.measureText(text).width + size * 0.7, size * 1.5];
      const [left, top] = [Math.max(Math.min(x, width - wide), 0), Math.max(y - high, 0)];
      Object.assign(pen, { fillStyle: "#000000b8" }).fillRect(left, top, wide, high);
      Object.assign(pen, { fillStyle: colour }).fillText(text, left + size * 0.35, top + high / 2 + 0.5);
    };
    for (const place of found.places) {
      const points = place.points.map(([x, y]) => [x * width, y * height]);
      pen.strokeStyle = place.lit ? COLOURS.occupied : COLOURS.place;
      pen.stroke(outline(points));
      caption(place.caption, ...points.reduce((top, each) => (each[1] < top[1] ? each : top)), place.lit ? "#ffb4b4" : COLOURS.place);
    }
    pen.strokeStyle = COLOURS.box;
    for (const { box, label, kind, name, plate, score } of found.objects) {
      const [left, top, right, bottom] = box.map((value, index) => value * (index % 2 ? height : width));
      pen.strokeRect(left, top, right - left, bottom - top);
      const sureness = width > 700 && label !== "motion" ? ` ${Math.round(score * 100)}%` : "";
      if (right - left > size * 1.5) caption((name ?? nameOf(kind ?? label)) + sureness + (plate ? ` · ${plate}` : ""), left - pen.lineWidth / 2, top, COLOURS.box);
    }
  }
}

// A line gets an arrow, which shows the way that is "in".
function outline(points) {
  const path = new Path2D(`M${points.join("L")}Z`);
  if (points.length === 2) {
    const [[x0, y0], [x1, y1]] = points;
    const placed = new DOMMatrix().translate((x0 + x1) / 2, (y0 + y1) / 2).rotateFromVector(x1 - x0, y1 - y0);
    path.addPath(new Path2D("M0 0V18M-5 12L0 18L5 12"), placed);
  }
  return path;
}
