// @ts-check
// A rectangle on a camera's present picture, which is drawn by pointer or moved by keyboard.

import { encoded, urlOf } from "../api.js";
import { every, html } from "../dom.js";
import { placeOf } from "./examples.js";

const STILL_MS = 1000;
const LEAST = 0.03; // of the picture, each way
const STEP = 0.02;
const ARROWS = { ArrowLeft: [0, -STEP], ArrowRight: [0, STEP], ArrowUp: [1, -STEP], ArrowDown: [1, STEP] };
const HINT = "Drag a rectangle closely around the door, or whatever changes. By keyboard: arrows move it, and with Shift they resize it.";

const within = (value, least, most) => Math.round(1000 * Math.min(Math.max(value, least), most)) / 1000;

export class AreaPicker {
  constructor(camera, signal) {
    this.camera = camera;
    this.box = null; // left, top, right and bottom
    this.from = null; // where a drag began
    this.still = html("img", { alt: "", hidden: true });
    this.area = html("i", { class: "area", hidden: true });
    this.stage = html("div", { class: "stage picker", tabindex: 0, role: "application", "aria-label": "The sensor's area", "aria-describedby": "area-hint" }, this.still, this.area);
    this.node = html("div", { class: "stack" }, this.stage, html("p", { class: "quiet", id: "area-hint" }, HINT));
    this.stage.onkeydown = (event) => this.press(event);
    this.stage.onpointerdown = (event) => {
      this.stage.setPointerCapture(event.pointerId);
      this.from = this.pointAt(event);
    };
    this.stage.onpointermove = (event) => this.from && this.dragTo(this.pointAt(event));
    this.stage.onlostpointercapture = () => {
      this.from = null;
    };
    every(STILL_MS, () => this.loadStill(), signal);
    this.loadStill();
  }

  async loadStill() {
    const next = html("img", { alt: "", src: urlOf(`page/still/${encoded(this.camera)}`, { size: 1280, at: Date.now() }) });
    if (!(await next.decode().then(() => true, () => false))) return;
    this.still.replaceWith(next);
    this.still = next;
    this.stage.style.setProperty("--aspect", next.naturalWidth / next.naturalHeight);
  }

  set(box) {
    this.box = box;
    this.area.hidden = !box;
    if (box) Object.assign(this.area.style, placeOf(box));
  }

  pointAt({ clientX, clientY }) {
    const { left, top, width, height } = this.stage.getBoundingClientRect();
    return [within((clientX - left) / width, 0, 1), within((clientY - top) / height, 0, 1)];
  }

  dragTo(point) {
    const [[x, y], [fromX, fromY]] = [point, this.from];
    if (Math.min(Math.abs(x - fromX), Math.abs(y - fromY)) >= LEAST) this.set([Math.min(x, fromX), Math.min(y, fromY), Math.max(x, fromX), Math.max(y, fromY)]);
  }

  press(event) {
    if (!Object.hasOwn(ARROWS, event.key)) return;
    event.preventDefault();
    const [axis, step] = ARROWS[event.key];
    const box = [...(this.box ?? [0.3, 0.3, 0.7, 0.7])];
    const length = box[axis + 2] - box[axis];
    if (!event.shiftKey) box[axis] = within(box[axis] + step, 0, 1 - length);
    box[axis + 2] = within(box[axis] + length + (event.shiftKey ? step : 0), box[axis] + LEAST, 1);
    this.set(box);
  }
}
