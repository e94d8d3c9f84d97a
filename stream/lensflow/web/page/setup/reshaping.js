// @ts-check
// Choosing, moving and reshaping finished shapes, by mouse, touch or keyboard.
//
// A corner that moves stays the same array, so that the draft can tell it from a new one.

import { svg } from "../dom.js";
import { button } from "../widgets.js";
import { centreOf, distance, distanceToSide, extentOf, isInside, shifted, sidesOf } from "./geometry.js";
import { KINDS, rounded, snapped, stepOf } from "./shapes.js";

// In pixels: how near a press has to be, and how far it has to move to be a drag.
const MOUSE = { reach: 12, slack: 3 };
const FINGER = { reach: 22, slack: 6 };
const LEAST_SIDE = 30; // pixels. The dot on a shorter side would be in the way of its corners

const pointerOf = (event) => (event.pointerType === "mouse" ? MOUSE : FINGER);
const sizeOf = ({ points }) => extentOf(points).reduce((size, [least, most]) => size * (most - least), 1);

export const dot = ([cx, cy], r, attributes = {}) => svg("g", { class: "grip", ...attributes }, svg("circle", { class: "ring", cx, cy, r: 13 }), svg("circle", { cx, cy, r }));

export class Reshaping {
  constructor(sketch) {
    this.sketch = sketch;
    this.corner = null; // the chosen one
    this.held = null;
    this.pressed = []; // the corners under the last two presses
    this.removeButton = button("Remove corner", () => this.removeCorner(), { class: "remove-corner" });
    const { surface } = sketch;
    surface.addEventListener("pointerdown", (event) => event.isPrimary && event.button === 0 && this.grab(event));
    surface.addEventListener("pointermove", (event) => event.isPrimary && (this.held ? this.drag(event) : this.hover(event)));
    surface.addEventListener("pointerup", (event) => event.isPrimary && this.release());
    surface.addEventListener("pointercancel", () => this.letGo());
    surface.addEventListener("dblclick", () => this.pressed[0] && this.pressed[0] === this.pressed[1] && this.removeCorner());
    surface.addEventListener("touchstart", (event) => this.held?.canMove && event.preventDefault(), { passive: false }); // or it scrolls
  }

  // Where a corner can be added to the chosen shape, and at which index.
  middlesOf(shape) {
    const { sketch } = this;
    if (shape !== sketch.chosen || shape.kind === "lines") return [];
    const isLong = ([a, b]) => distance(sketch.inPixels(a), sketch.inPixels(b)) >= LEAST_SIDE;
    return sidesOf(shape.points).flatMap((side, index) => (isLong(side) ? [{ point: centreOf(side), insertAt: index + 1 }] : []));
  }

  // The nearest grip, and not the topmost, since a finger covers several. Failing that, the smallest shape.
  targetOf(event) {
    const { sketch } = this;
    const [at, { reach }] = [sketch.inPixels(sketch.pointAt(event)), pointerOf(event)];
    const grips = sketch.shapes.flatMap((shape) => {
      const own = [...shape.points.map((point) => ({ point, corner: point })), ...this.middlesOf(shape), { point: centreOf(shape.points) }];
      return own.map((grip) => ({ shape, ...grip, away: distance(at, sketch.inPixels(grip.point)) }));
    });
    const rank = ({ shape, away }) => away - (shape === sketch.chosen ? reach / 2 : 0);
    const isHit = (shape) => {
      const points = shape.points.map((point) => sketch.inPixels(point));
      return isInside(at, points) || sidesOf(points).some((side) => distanceToSide(at, side) < reach / 2);
    };
    const [nearest] = grips.filter(({ away }) => away < reach).sort((a, b) => rank(a) - rank(b));
    return nearest ?? { shape: sketch.shapes.filter(isHit).sort((a, b) => sizeOf(a) - sizeOf(b))[0] };
  }

  hover(event) {
    const { shape, corner, insertAt } = this.sketch.drawing ? {} : this.targetOf(event);
    this.sketch.surface.style.cursor = insertAt ? "copy" : corner ? "pointer" : shape ? "move" : "";
  }

  grab(event) {
    const { sketch } = this;
    const target = sketch.drawing ? null : this.targetOf(event);
    this.pressed = [this.pressed[1], target?.corner];
    if (!target) return;
    const { shape, corner, insertAt, point } = target;
    // A finger that lands on a shape is scrolling the page, unless that shape has been chosen.
    const canMove = Boolean(shape && (event.pointerType === "mouse" || corner || shape === sketch.chosen));
    const before = structuredClone(corner || insertAt ? [point] : shape?.points);
    this.held = { shape, corner, insertAt, canMove, before, from: sketch.pointAt(event), isMoving: false };
    sketch.surface.setPointerCapture(event.pointerId);
  }

  drag(event) {
    const { sketch, held } = this;
    const by = sketch.pointAt(event).map((value, axis) => value - held.from[axis]);
    if (!held.canMove || (!held.isMoving && Math.hypot(...sketch.inPixels(by)) < pointerOf(event).slack)) return;
    sketch.surface.focus({ preventScroll: true }); // a grip that kept the focus would stay chosen
    held.isMoving = true;
    const places = shifted(held.before, by);
    this.edit(held.shape, held, () => {
      if (held.insertAt && !held.corner) {
        held.corner = [];
        held.shape.points.splice(held.insertAt, 0, held.corner);
      }
      this.corner = held.corner;
      if (held.corner) Object.assign(held.corner, places[0].map(snapped));
      else this.place(held.shape.points, places);
    });
  }

  release() {
    const { sketch, held } = this;
    this.letGo();
    if (!held) return;
    if (held.shape) sketch.focus(this.keyOf(held.shape, held.corner));
    else {
      sketch.surface.focus({ preventScroll: true });
      sketch.choose(null);
    }
  }

  letGo() {
    this.held = null;
  }

  place(points, places) {
    for (const [index, point] of points.entries()) Object.assign(point, places[index].map(rounded));
  }

  edit(shape, identity, change) {
    this.sketch.draft.edit(change, identity);
    this.sketch.chosen = shape;
    this.sketch.paint();
    this.sketch.onChange();
  }

  get canRemove() {
    const points = this.sketch.shapes.find((shape) => shape === this.sketch.chosen)?.points ?? [];
    return points.length > 3 && points.includes(this.corner);
  }

  removeCorner() {
    const shape = this.sketch.chosen;
    if (!this.canRemove) return;
    this.edit(shape, null, () => shape.points.splice(shape.points.indexOf(this.corner), 1));
    if (!this.sketch.surface.contains(document.activeElement)) this.sketch.focus(this.keyOf(shape));
  }

  addCornerAfter(shape, corner) {
    const index = shape.points.indexOf(corner);
    const added = centreOf(sidesOf(shape.points)[index]).map(rounded);
    this.edit(shape, null, () => shape.points.splice(index + 1, 0, added));
    this.sketch.focus(this.keyOf(shape, added));
  }

  press(event, shape, corner) {
    const [step, points] = [stepOf(event), corner ? [corner] : shape.points];
    if (step) this.edit(shape, corner ?? shape, () => this.place(points, shifted(points, step)));
    else if (corner && ["Delete", "Backspace"].includes(event.key)) this.removeCorner();
    else if (corner && event.key === " " && shape.kind !== "lines") this.addCornerAfter(shape, corner);
    else if (event.key !== " ") return;
    event.preventDefault();
  }

  // It finds a grip again once that has been painted anew.
  keyOf(shape, corner = null) {
    return `${this.sketch.shapes.indexOf(shape)} ${shape.points.indexOf(corner)}`;
  }

  // Tab stops at each shape, which chooses it, and then at its corners.
  gripsOf(shape) {
    const { sketch } = this;
    const isChosen = shape === sketch.chosen;
    const name = shape.name || `${KINDS[shape.kind].noun} ${sketch.shapes.filter(({ kind }) => kind === shape.kind).indexOf(shape) + 1}`;
    const stop = (corner, label) => ({
      role: "button",
      tabindex: !corner || isChosen ? 0 : -1,
      "aria-label": `${label}. Arrows move it.`,
      "data-grip": this.keyOf(shape, corner),
      onkeydown: (event) => this.press(event, shape, corner),
      onfocus: () => {
        if (sketch.chosen === shape && this.corner === corner) return;
        [sketch.chosen, this.corner] = [shape, corner];
        sketch.paint();
      },
    });
    const outline = svg("polygon", { class: "outline", points: shape.points.map((point) => sketch.inPixels(point)).join(" "), ...stop(null, `All of ${name}`) });
    const corners = shape.points.map((point, index) =>
      dot(sketch.inPixels(point), isChosen ? 6 : 4.5, { ...stop(point, `Corner ${index + 1} of ${name}`), class: isChosen && point === this.corner ? "grip chosen" : "grip" }));
    return [outline, ...this.middlesOf(shape).map(({ point }) => dot(sketch.inPixels(point), 3)), ...corners];
  }
}
