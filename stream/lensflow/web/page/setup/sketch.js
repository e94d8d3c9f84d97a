// Drawing and reshaping on a camera's picture, by pointer or by keyboard.

import { encoded, urlOf } from "../api.js";
import { every, fill, html, setText, svg } from "../dom.js";
import { cameraNamed } from "../site.js";
import { button, confirmed, icon } from "../widgets.js";
import { capitalised, causeOf } from "../words.js";
import { KINDS, faultInPoints, freeName, rounded, turned } from "./shapes.js";

const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const CLOSING_PIXELS = 14;
const STILL_MS = 2000;
const HINTS = {
  idle: "Drag a corner to move it. Choose a shape, and drag a small dot to add a corner. Double-click a corner to remove it.",
  area: "Click each corner, and then Finish. By keyboard: arrows move, Space adds a corner, Enter finishes.",
  line: "Click its two ends. By keyboard: arrows move, and Space sets an end.",
};

const stepped = (point, { key, shiftKey }) => point.map((value, axis) => rounded(value + ARROWS[key][axis] * (shiftKey ? 0.1 : 0.01)));

export class Sketch {
  // `onChange` follows a move of points. `onAdd` is given a new shape, and whether keys drew it.
  constructor(camera, draft, signal, { onChange, onAdd }) {
    Object.assign(this, { camera, draft, onChange, onAdd, drawing: null, chosen: null, cursor: [0.5, 0.5], kinds: Object.keys(KINDS) });
    this.still = html("img", { alt: "", hidden: true });
    this.notice = html("div", { class: "notice" }, html("b"), html("span"));
    this.surface = svg("svg", { class: "sketch", tabindex: -1, role: "application", "aria-label": "Drawing area" });
    this.stage = html("div", { class: "stage" }, this.still, this.notice, this.surface);
    this.tools = html("div", { class: "controls tools" });
    this.hint = html("p", { class: "quiet hint", "aria-live": "polite" });
    this.node = html("div", { class: "stack" }, this.tools, this.stage, this.hint);
    this.listen(signal);
    this.loadStill();
    every(STILL_MS, () => this.loadStill(), signal);
  }

  listen(signal) {
    const { surface } = this;
    surface.addEventListener("keydown", (event) => this.drawing && this.press(event));
    surface.addEventListener("click", (event) => this.drawing && this.addPoint((this.cursor = this.pointAt(event)), false));
    surface.addEventListener("pointermove", (event) => {
      this.cursor = this.pointAt(event);
      if (this.dragged) this.drag(event);
      else if (this.drawing) this.paint();
    });
    for (const type of ["pointerup", "pointercancel"]) addEventListener(type, () => (this.dragged = null), { signal });
    // A touch that begins on a grip must not scroll the page.
    surface.addEventListener("touchstart", (event) => this.dragged && event.preventDefault(), { passive: false });
    const sizes = new ResizeObserver(() => this.paint());
    sizes.observe(surface);
    signal.addEventListener("abort", () => sizes.disconnect());
  }

  // As far as the draft would turn it, beyond what the running camera does.
  turnStill() {
    const { naturalWidth: width, naturalHeight: height } = this.still;
    const degrees = (this.draft.degrees - (this.stillDegrees ?? this.draft.degrees) + 360) % 360;
    this.still.dataset.rotate = degrees;
    if (width) this.stage.style.setProperty("--aspect", degrees % 180 ? height / width : width / height);
  }

  async loadStill() {
    const degrees = cameraNamed(this.camera)?.rotate;
    const next = html("img", { alt: "", src: urlOf(`page/still/${encoded(this.camera)}`, { size: 1600, at: Date.now() }) });
    if (await next.decode().then(() => true, () => false)) {
      this.still.replaceWith(next);
      this.still = next;
      this.stillDegrees = degrees;
      this.turnStill();
    }
    const camera = cameraNamed(this.camera);
    const isOnline = camera?.status === "online";
    this.notice.hidden = isOnline && !this.still.hidden;
    setText(this.notice.firstChild, this.still.hidden ? "No picture yet" : "This is an old picture");
    setText(this.notice.lastChild, camera && !isOnline ? causeOf(camera) : "");
  }

  inPixels([x, y]) {
    return [x * this.stage.clientWidth, y * this.stage.clientHeight];
  }

  pointAt({ clientX, clientY }) {
    const { left, top, width, height } = this.stage.getBoundingClientRect();
    const snapped = (value) => (value < 0.012 ? 0 : value > 0.988 ? 1 : rounded(value));
    return [snapped((clientX - left) / width), snapped((clientY - top) / height)];
  }

  choose(shape) {
    if (this.chosen === shape) return;
    this.chosen = shape;
    this.paint();
  }

  begin(kind) {
    this.drawing = { kind, points: [], name: KINDS[kind].named ? freeName(KINDS[kind].noun, this.draft.namesOf(kind)) : undefined };
    this.render();
    this.surface.focus({ preventScroll: true });
    this.stage.scrollIntoView({ block: "nearest" });
  }

  addPoint(point, byKeyboard) {
    const { kind, points } = this.drawing;
    const isAgain = (other) => other && Math.hypot(...this.inPixels([other[0] - point[0], other[1] - point[1]])) < (byKeyboard ? 1 : CLOSING_PIXELS);
    if (points.length > 2 && (isAgain(points[0]) || isAgain(points.at(-1)))) return this.finish(byKeyboard);
    if (!isAgain(points.at(-1))) points.push([...point]);
    return kind === "lines" && points.length === 2 ? this.finish(byKeyboard) : this.render();
  }

  removePoint() {
    if (!this.drawing.points.pop()) this.drawing = null;
    this.render();
  }

  // Whether it could be.
  finish(byKeyboard) {
    const shape = this.drawing;
    const fault = faultInPoints(shape);
    if (!fault) {
      Object.assign(this, { drawing: null, chosen: shape });
      this.draft.edit(({ shapes }) => shapes.push(shape));
      this.onAdd(shape, byKeyboard);
    }
    this.render(fault);
    return !fault;
  }

  async cancel() {
    if (this.drawing.points.length > 1 && !(await confirmed("Discard this drawing?", "Its corners will be lost.", "Discard", "Keep drawing"))) return;
    const index = this.kinds.indexOf(this.drawing.kind);
    this.drawing = null;
    this.render();
    this.tools.children[index]?.focus();
  }

  press(event) {
    const actions = { " ": () => this.addPoint(this.cursor, true), Enter: () => this.finish(true), Backspace: () => this.removePoint(), Escape: () => this.cancel() };
    if (event.key in actions) actions[event.key]();
    else if (event.key in ARROWS) this.paint((this.cursor = stepped(this.cursor, event)));
    else return;
    event.preventDefault();
  }

  // With `isNew`, the point is added as soon as it moves.
  grab(event, shape, index, isNew = false) {
    this.dragged = { shape, index, isNew, from: [event.clientX, event.clientY] };
    event.target.releasePointerCapture(event.pointerId); // the grip is about to be painted anew
  }

  drag(event) {
    const { dragged } = this;
    if (dragged.from && Math.hypot(event.clientX - dragged.from[0], event.clientY - dragged.from[1]) < 3) return;
    this.surface.setPointerCapture(event.pointerId);
    this.draft.edit(() => dragged.shape.points.splice(dragged.index, dragged.isNew ? 0 : 1, this.cursor), dragged);
    Object.assign(dragged, { isNew: false, from: null });
    this.moved(dragged.shape);
  }

  moved(shape) {
    this.chosen = shape;
    this.paint();
    this.onChange();
  }

  removeCorner(shape, index) {
    if (shape.points.length <= 3) return;
    this.draft.edit(() => shape.points.splice(index, 1));
    this.moved(shape);
  }

  pressOnCorner(event, shape, index) {
    if (event.key === "Delete" || event.key === "Backspace") this.removeCorner(shape, index);
    else if (event.key in ARROWS) this.moved(shape, this.draft.edit(() => (shape.points[index] = stepped(shape.points[index], event)), shape));
    else return;
    event.preventDefault();
  }

  // Whether the running camera blacks out that very area.
  isInEffect({ points }) {
    const { privacy = [], rotate = 0 } = cameraNamed(this.camera) ?? {};
    const isAt = (point, index) => turned(point, this.draft.degrees - rotate).every((value, axis) => Math.abs(value - points[index][axis]) < 0.002);
    return privacy.some((area) => area.length === points.length && area.every(isAt));
  }

  figureOf(shape) {
    const { kind, name } = shape;
    const isPending = kind === "privacy" && !this.isInEffect(shape);
    const points = shape.points.map((point) => this.inPixels(point));
    const isOpen = kind === "lines" || shape === this.drawing;
    const parts = [svg(isOpen ? "polyline" : "polygon", { class: "shape", points: points.join(" "), onclick: () => this.drawing || this.choose(shape) })];
    if (kind === "lines" && points.length === 2) {
      const [[x0, y0], [x1, y1]] = points;
      const transform = `translate(${(x0 + x1) / 2} ${(y0 + y1) / 2}) rotate(${(Math.atan2(y1 - y0, x1 - x0) * 180) / Math.PI})`;
      parts.push(svg("path", { class: "arrow", d: "M0 0V26M-7 17L0 26L7 17", transform }));
    }
    if (shape !== this.drawing && points.length) {
      const [x, y] = [0, 1].map((axis) => points.reduce((total, point) => total + point[axis], 0) / points.length);
      parts.push(svg("text", { x, y: y + (isOpen ? -10 : 4) }, KINDS[kind].named ? name : capitalised(KINDS[kind].noun) + (isPending ? ": not in effect" : "")));
    }
    return svg("g", { class: `${kind}${shape === this.chosen ? " chosen" : ""}${isPending ? " pending" : ""}` }, parts);
  }

  gripsOf(shape) {
    const points = shape.points.map((point) => this.inPixels(point));
    const grip = ([cx, cy], radius, attributes) => svg("g", { class: "grip", ...attributes }, svg("circle", { class: "reach", cx, cy, r: 16 }), svg("circle", { cx, cy, r: radius }));
    if (this.drawing) return points.map((point) => grip(point, 4, {}));
    const middles = shape === this.chosen && shape.kind !== "lines" ? points.map((point, index) => point.map((value, axis) => (value + points[(index + 1) % points.length][axis]) / 2)) : [];
    const corners = points.map((point, index) => grip(point, shape === this.chosen ? 6 : 4.5, {
      tabindex: shape === this.chosen ? 0 : null,
      role: "button",
      "aria-label": `Corner ${index + 1} of ${shape.name ?? KINDS[shape.kind].noun}. Arrows move it.`,
      "data-corner": shape === this.chosen ? index : null,
      onpointerdown: (event) => this.grab(event, shape, index),
      ondblclick: () => this.removeCorner(shape, index),
      onkeydown: (event) => this.pressOnCorner(event, shape, index),
    }));
    return [...middles.map((point, index) => grip(point, 3, { onpointerdown: (event) => this.grab(event, shape, index + 1, true) })), ...corners];
  }

  paint() {
    const { drawing, surface } = this;
    const focused = surface.contains(document.activeElement) && document.activeElement.dataset.corner;
    const shapes = [...this.draft.state.shapes, drawing].filter((shape) => shape?.points.flat().every(Number.isFinite));
    const [x, y] = this.inPixels(this.cursor);
    const guide = drawing && svg("polyline", { class: "guide", points: [...drawing.points.slice(-1), this.cursor].map((point) => this.inPixels(point)).join(" ") });
    const cross = drawing && svg("path", { class: "guide cross", d: `M${x - 9} ${y}h18M${x} ${y - 9}v18` });
    const gripped = drawing ? [drawing] : shapes.toSorted((a, b) => (a === this.chosen) - (b === this.chosen));
    fill(surface, shapes.map((shape) => this.figureOf(shape)), gripped.flatMap((shape) => this.gripsOf(shape)), guide, cross);
    if (focused) (surface.querySelector(`[data-corner="${focused}"]`) ?? surface.querySelector("[data-corner]"))?.focus({ preventScroll: true });
  }

  render(fault = "") {
    const { drawing } = this;
    const mode = drawing?.kind ?? this.kinds.join();
    if (this.tools.dataset.mode !== `${Boolean(drawing)} ${mode}`) {
      const finish = drawing?.kind !== "lines" && button("Finish", (event) => this.finish(event.detail === 0), { class: "main" });
      const whileDrawing = [finish, button("Undo corner", () => this.removePoint()), button("Cancel", () => this.cancel())];
      const add = (kind) => button([icon("add"), capitalised(KINDS[kind].noun)], () => this.begin(kind), { title: KINDS[kind].about, "aria-label": `Add ${kind === "ignore" ? "an" : "a"} ${KINDS[kind].noun}` });
      fill(this.tools, drawing ? whileDrawing : this.kinds.map(add));
      this.tools.dataset.mode = `${Boolean(drawing)} ${mode}`;
    }
    this.surface.classList.toggle("drawing", Boolean(drawing));
    this.surface.toggleAttribute("hidden", !this.kinds.length);
    this.turnStill();
    this.surface.tabIndex = drawing ? 0 : -1;
    setText(this.hint, fault || (drawing ? `${KINDS[drawing.kind].about} ${HINTS[drawing.kind === "lines" ? "line" : "area"]}` : HINTS.idle));
    this.hint.classList.toggle("fault", Boolean(fault));
    this.paint();
  }
}
