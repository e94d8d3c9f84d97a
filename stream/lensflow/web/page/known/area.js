// @ts-check
// A rectangle on a picture, which is drawn by pointer or moved by keyboard.

import { html } from "../dom.js";
import { placeOf } from "./examples.js";

const LEAST = 0.03; // of the picture, each way
const STEP = 0.02;
const ARROWS = { ArrowLeft: [0, -STEP], ArrowRight: [0, STEP], ArrowUp: [1, -STEP], ArrowDown: [1, STEP] };
const KEYS = "By keyboard: arrows move it, and with Shift they resize it.";

const within = (value, least, most) => Math.round(1000 * Math.min(Math.max(value, least), most)) / 1000;

export class AreaPicker {
  constructor(hint) {
    this.box = null; // left, top, right and bottom
    this.from = null; // where a drag began
    this.still = html("img", { alt: "", hidden: true });
    this.area = html("i", { class: "area", hidden: true });
    this.stage = html("div", { class: "stage picker", tabindex: 0, role: "application", "aria-label": "Drawing area", "aria-describedby": "area-hint" }, this.still, this.area);
    this.node = html("div", { class: "stack" }, this.stage, html("p", { class: "quiet", id: "area-hint" }, `${hint} ${KEYS}`));
    this.stage.onkeydown = (event) => this.press(event);
    this.stage.onpointerdown = (event) => {
      this.stage.setPointerCapture(event.pointerId);
      this.from = this.pointAt(event);
    };
    this.stage.onpointermove = (event) => this.from && this.dragTo(this.pointAt(event));
    this.stage.onlostpointercapture = () => {
      this.from = null;
    };
  }

  async show(blob) {
    const next = html("img", { alt: "", src: URL.createObjectURL(blob) });
    const isPicture = await next.decode().then(() => true, () => false);
    URL.revokeObjectURL(next.src);
    if (!isPicture) return;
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
