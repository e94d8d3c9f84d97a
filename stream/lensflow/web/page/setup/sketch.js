// A camera's picture with its shapes, and drawing new ones by pointer or by keyboard.

import { encoded, urlOf } from "../api.js";
import { fill, html, setText, svg } from "../dom.js";
import { cameraNamed } from "../site.js";
import { eachSeconds, watch } from "../watch.js";
import { button, confirmed, icon } from "../widgets.js";
import { capitalised, causeOf } from "../words.js";
import { centreOf, distance } from "./geometry.js";
import { Reshaping, dot } from "./reshaping.js";
import { KINDS, faultInPoints, freeName, rounded, snapped, stepOf, turned } from "./shapes.js";

const SAME_PIXELS = 4; // a second press on one corner
const CLOSING_PIXELS = 14; // a press that may be meant for the first corner
const STILL_SECONDS = 2;
const STILL_WAIT_MS = 20_000;
const HINTS = {
  idle: "Choose a shape, and drag it, a corner, or a small dot to add a corner.",
  area: "Press each corner, and then Finish.",
  line: "Press its two ends.",
};
const KEYS = {
  idle: "By keyboard: Tab chooses, arrows move, Space adds a corner, and Delete removes one.",
  area: "By keyboard: arrows move, Space adds a corner, Enter finishes.",
  line: "By keyboard: arrows move, and Space sets an end.",
};

export class Sketch {
  // `onChange` follows a move of points. `onAdd` is given a new shape, and whether keys drew it.
  constructor(camera, draft, signal, { onChange, onAdd }) {
    Object.assign(this, { camera, draft, onChange, onAdd, drawing: null, chosen: null, cursor: [0.5, 0.5], kinds: Object.keys(KINDS) });
    this.still = html("img", { alt: "", hidden: true });
    this.notice = html("div", { class: "notice" }, html("b"), html("span"));
    this.surface = svg("svg", { class: "sketch", tabindex: -1, role: "application", "aria-label": "Drawing area" });
    this.layer = svg("g");
    this.surface.append(svg("rect", { class: "ground", width: "100%", height: "100%" }), this.layer);
    this.reshaping = new Reshaping(this);
    this.stage = html("div", { class: "stage" }, this.still, this.notice, this.surface);
    this.tools = html("div", { class: "controls tools" });
    this.hint = html("p", { class: "quiet hint", "aria-live": "polite" });
    this.node = html("div", { class: "stack sketch-pane" }, this.tools, this.stage, html("div", { class: "sketch-help" }, this.reshaping.removeButton, this.hint));
    this.listen(signal);
    watch(signal, { read: () => this.loadStill(), outdated: eachSeconds(STILL_SECONDS) });
  }

  // Those that can be painted.
  get shapes() {
    return this.draft.state.shapes.filter(({ points }) => points.length && points.flat().every(Number.isFinite));
  }

  listen(signal) {
    const { surface } = this;
    const aim = (event) => (this.cursor = this.pointAt(event).map(snapped));
    surface.addEventListener("keydown", (event) => this.drawing && this.press(event));
    surface.addEventListener("pointerdown", (event) => (this.pointer = event.pointerType)); // Safari calls every click the mouse's
    surface.addEventListener("click", (event) => this.drawing && this.addPoint(aim(event), this.pointer));
    surface.addEventListener("pointermove", (event) => aim(event) && this.drawing && this.paint());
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
    const givenUp = new Promise((resolve) => setTimeout(resolve, STILL_WAIT_MS, false));
    const isFresh = await Promise.race([next.decode().then(() => true, () => false), givenUp]);
    if (isFresh) {
      this.still.replaceWith(next);
      this.still = next;
      this.stillDegrees = degrees;
      this.turnStill();
    }
    const camera = cameraNamed(this.camera);
    const isOnline = camera?.status === "online";
    this.notice.hidden = isOnline && isFresh;
    setText(this.notice.firstChild, this.still.hidden ? "No picture yet" : "This is an old picture");
    setText(this.notice.lastChild, camera && !isOnline ? causeOf(camera) : "");
  }

  inPixels([x, y]) {
    return [x * this.stage.clientWidth, y * this.stage.clientHeight];
  }

  pointAt({ clientX, clientY }) {
    const { left, top, width, height } = this.stage.getBoundingClientRect();
    return [(clientX - left) / width, (clientY - top) / height];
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
    for (const part of [this.stage, this.tools]) part.scrollIntoView({ block: "nearest" });
  }

  // `by` is "keyboard", or the kind of pointer. A thin area has corners that are closer together than a
  // finger is wide, so only a mouse closes an area from further off, and only where no side is short.
  addPoint(point, by) {
    const { kind, points } = this.drawing;
    const [corners, at, byKeyboard] = [points.map((each) => this.inPixels(each)), this.inPixels(point), by === "keyboard"];
    const same = byKeyboard ? 1 : SAME_PIXELS;
    const closing = by === "mouse" ? Math.min(CLOSING_PIXELS, ...corners.slice(1).map((corner, index) => distance(corner, corners[index]) / 4)) : 0;
    const isAgain = corners.length > 0 && distance(at, corners.at(-1)) < same;
    if (corners.length > 2 && (isAgain || distance(at, corners[0]) < Math.max(same, closing))) return this.finish(byKeyboard);
    if (!isAgain) points.push([...point]);
    return kind === "lines" && points.length === 2 ? this.finish(byKeyboard) : this.render();
  }

  removePoint() {
    if (!this.drawing.points.pop()) this.drawing = null;
    this.render();
  }

  // Whether it could be.
  finish(byKeyboard) {
    const shape = this.drawing;
    const { kind, points } = shape;
    // A press that just missed the first corner can make the sides cross, too finely to be seen.
    const isClosing = points.length > 4 && distance(this.inPixels(points[0]), this.inPixels(points.at(-1))) < CLOSING_PIXELS;
    if (isClosing && faultInPoints(shape) && !faultInPoints({ kind, points: points.slice(0, -1) })) points.pop();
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
    const actions = { " ": () => this.addPoint(this.cursor, "keyboard"), Enter: () => this.finish(true), Backspace: () => this.removePoint(), Escape: () => this.cancel() };
    if (event.key in actions) actions[event.key]();
    else if (stepOf(event)) this.paint((this.cursor = stepOf(event).map((step, axis) => rounded(this.cursor[axis] + step))));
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
    const parts = [svg(isOpen ? "polyline" : "polygon", { class: "shape", points: points.join(" ") })];
    if (kind === "lines" && points.length === 2) {
      const [[x0, y0], [x1, y1]] = points;
      const transform = `translate(${(x0 + x1) / 2} ${(y0 + y1) / 2}) rotate(${(Math.atan2(y1 - y0, x1 - x0) * 180) / Math.PI})`;
      parts.push(svg("path", { class: "arrow", d: "M0 0V26M-7 17L0 26L7 17", transform }));
    }
    if (shape !== this.drawing && points.length) {
      const [x, y] = centreOf(points);
      const label = KINDS[kind].named ? name : capitalised(KINDS[kind].noun) + (isPending ? ": not in effect" : "");
      const margin = 4 * String(label).length; // about half its width
      parts.push(svg("text", { x: Math.max(Math.min(x, this.stage.clientWidth - margin), margin), y: Math.max(y + (isOpen ? -10 : 4), 13) }, label));
    }
    return svg("g", { class: `${kind}${shape === this.chosen ? " chosen" : ""}${isPending ? " pending" : ""}` }, parts);
  }

  // Failing that grip, its shape or the picture takes the focus.
  focus(key) {
    const grip = (wanted) => this.layer.querySelector(`[data-grip="${wanted}"]`);
    (grip(key) ?? grip(key.replace(/ .*/, " -1")) ?? this.surface).focus({ preventScroll: true });
  }

  paint() {
    const { drawing, shapes, reshaping } = this;
    const focused = this.layer.contains(document.activeElement) && document.activeElement.dataset.grip;
    const [x, y] = this.inPixels(this.cursor);
    const guide = drawing && svg("polyline", { class: "guide", points: [...drawing.points.slice(-1), this.cursor].map((point) => this.inPixels(point)).join(" ") });
    const cross = drawing && svg("path", { class: "guide cross", d: `M${x - 9} ${y}h18M${x} ${y - 9}v18` });
    const grips = drawing ? drawing.points.map((point) => dot(this.inPixels(point), 4)) : shapes.flatMap((shape) => reshaping.gripsOf(shape));
    fill(this.layer, shapes.map((shape) => this.figureOf(shape)), drawing && this.figureOf(drawing), grips, guide, cross);
    Object.assign(reshaping.removeButton, { hidden: Boolean(drawing) || !this.kinds.length, disabled: !reshaping.canRemove });
    if (focused) this.focus(focused);
  }

  render(fault = "") {
    const { drawing } = this;
    this.reshaping.letGo();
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
    const task = drawing ? (drawing.kind === "lines" ? "line" : "area") : "idle";
    const hints = [drawing && KINDS[drawing.kind].about, HINTS[task], matchMedia("(any-hover: hover)").matches && KEYS[task]];
    setText(this.hint, fault || hints.filter(Boolean).join(" "));
    this.hint.classList.toggle("fault", Boolean(fault));
    this.paint();
  }
}
