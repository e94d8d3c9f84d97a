// Drawing zones and lines over the enlarged camera, by pointer or by keyboard.

import { byId, html, svg } from "./dom.js";
import { faultInName, faultInPoints, freeName, rounded, yamlOf } from "./shapes.js";

const sketch = byId("sketch");
const HINTS = {
  idle: "Draw on the picture, and drag a point to move it. Nothing changes until you paste the YAML into the configuration.",
  zone: "Click each corner, and then Finish. An object is inside when its feet are. By keyboard: arrows move, Space adds a corner, Enter finishes.",
  line: "Click its two ends. The arrow will show which way is “in”. By keyboard: arrows move, and Space sets an end.",
};
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const CLOSING_PIXELS = 12;
const drawn = new Map(); // camera -> its shapes, kept while the page is open
let shapes = [];
let draft = null;
let cursor = [0.5, 0.5];
let dragged = null;

const inPixels = ([x, y]) => [x * sketch.clientWidth, y * sketch.clientHeight];
const path = (points) => points.map(inPixels).join(" ");
const apart = (a, b) => Math.hypot(...inPixels([a[0] - b[0], a[1] - b[1]]));

function pointAt({ clientX, clientY }) {
  const { left, top, width, height } = sketch.getBoundingClientRect();
  const snapped = (value) => (value < 0.012 ? 0 : value > 0.988 ? 1 : rounded(value));
  return [snapped((clientX - left) / width), snapped((clientY - top) / height)];
}

function arrow(points) {
  const [[x0, y0], [x1, y1]] = points.map(inPixels);
  const turn = (Math.atan2(y1 - y0, x1 - x0) * 180) / Math.PI;
  const transform = `translate(${(x0 + x1) / 2} ${(y0 + y1) / 2}) rotate(${turn})`;
  return svg("path", { class: "shape", d: "M0 0V26M-7 17L0 26L7 17", transform });
}

function* figures(shape) {
  const closed = shape.kind === "zone" && shape !== draft;
  yield svg(closed ? "polygon" : "polyline", { class: "shape", points: path(shape.points) });
  if (shape.kind === "line" && shape !== draft) yield arrow(shape.points);
  for (const point of shape.points) {
    const [cx, cy] = inPixels(point);
    yield svg("circle", { class: "handle", cx, cy, r: 5 });
    if (!draft) yield svg("circle", { class: "grip", cx, cy, r: 16, onpointerdown: () => (dragged = point) });
  }
}

function paint() {
  const guides = [];
  if (draft) {
    const [x, y] = inPixels(cursor);
    guides.push(svg("polyline", { class: "guide", points: path([...draft.points.slice(-1), cursor]) }));
    guides.push(svg("path", { class: "shape", d: `M${x - 9} ${y}h18M${x} ${y - 9}v18` }));
  }
  sketch.replaceChildren(...[...shapes, draft].filter(Boolean).flatMap((shape) => [...figures(shape)]), ...guides);
}

function report(fault = "") {
  fault ||= shapes.map((shape) => faultInName(shape, shapes) || faultInPoints(shape)).find(Boolean) ?? "";
  byId("hint").textContent = fault || HINTS[draft?.kind ?? "idle"];
  byId("hint").classList.toggle("wrong", Boolean(fault));
  byId("result").hidden = !shapes.length || Boolean(fault);
  byId("yaml").value = yamlOf(shapes);
  byId("copy").textContent = "Copy";
}

function row(shape) {
  const oninput = ({ target }) => {
    shape.name = target.value;
    target.setAttribute("aria-invalid", Boolean(faultInName(shape, shapes)));
    report();
  };
  const flip = () => {
    shape.points.reverse();
    paint();
    report();
  };
  const remove = () => {
    shapes.splice(shapes.indexOf(shape), 1);
    refresh();
    byId(`draw-${shape.kind}`).focus();
  };
  return html(
    "li",
    {},
    html("span", { class: "quiet" }, shape.kind),
    html("input", { value: shape.name, "aria-label": `Name of the ${shape.kind}`, maxlength: 60, oninput }),
    shape.kind === "line" && html("button", { onclick: flip, title: "Swap in and out" }, "Flip"),
    html("button", { onclick: remove, "aria-label": `Remove the ${shape.kind}` }, "✕"),
  );
}

function refresh() {
  for (const id of ["draw-zone", "draw-line"]) byId(id).hidden = Boolean(draft);
  for (const id of ["undo", "cancel"]) byId(id).hidden = !draft;
  byId("finish").hidden = draft?.kind !== "zone";
  sketch.classList.toggle("drawing", Boolean(draft));
  sketch.tabIndex = draft ? 0 : -1;
  byId("shapes").replaceChildren(...shapes.map(row));
  paint();
  report();
}

function begin(kind) {
  draft = { kind, name: freeName(kind, shapes), points: [] };
  refresh();
  sketch.focus();
}

function finish(byKeyboard = true) {
  const fault = draft.points.length < 2 ? "Add more points first." : faultInPoints(draft);
  if (fault) return report(fault);
  shapes.push(draft);
  draft = null;
  refresh();
  const name = byId("shapes").lastChild.querySelector("input");
  if (!byKeyboard) return; // on a phone, the focus would bring up the keyboard
  name.focus();
  name.select();
}

function add(point, byKeyboard) {
  const { kind, points } = draft;
  const again = (other) => other && apart(other, point) < (byKeyboard ? 1 : CLOSING_PIXELS);
  if (points.length > 2 && (again(points[0]) || again(points.at(-1)))) return finish(byKeyboard);
  if (!again(points.at(-1))) points.push(point);
  return kind === "line" && points.length === 2 ? finish(byKeyboard) : refresh();
}

function undo() {
  draft.points.pop();
  refresh();
}

function cancel() {
  const { kind } = draft;
  draft = null;
  refresh();
  byId(`draw-${kind}`).focus();
}

function press(event) {
  const actions = { " ": () => add([...cursor], true), Enter: finish, Backspace: undo };
  if (!draft || !(event.key in ARROWS || event.key in actions)) return;
  event.preventDefault();
  if (event.key in actions) return actions[event.key]();
  cursor = cursor.map((value, axis) => rounded(value + ARROWS[event.key][axis] * (event.shiftKey ? 0.1 : 0.01)));
  paint();
}

async function copy() {
  byId("yaml").select();
  // The clipboard's own interface is offered only on localhost and over HTTPS.
  const copied = await navigator.clipboard?.writeText(byId("yaml").value).then(() => true, () => false);
  if (copied || document.execCommand("copy")) byId("copy").textContent = "Copied";
}

export function edit({ name, zones = [], lines = [] }) {
  const configured = JSON.stringify([...zones.map((z) => ({ kind: "zone", ...z })), ...lines.map((l) => ({ kind: "line", ...l }))]);
  if (drawn.get(name)?.configured !== configured) drawn.set(name, { configured, shapes: JSON.parse(configured) });
  ({ shapes } = drawn.get(name));
  draft = null;
  refresh();
}

sketch.addEventListener("keydown", press);
sketch.addEventListener("click", (event) => draft && add((cursor = pointAt(event)).slice(), false));
sketch.addEventListener("pointerdown", (event) => dragged && sketch.setPointerCapture(event.pointerId));
sketch.addEventListener("pointermove", (event) => {
  cursor = pointAt(event);
  if (dragged) Object.assign(dragged, cursor);
  if (dragged || draft) paint();
});
sketch.addEventListener("lostpointercapture", () => {
  if (dragged) report();
  dragged = null;
});
// A touch that begins on a grip must not scroll the page.
sketch.addEventListener("touchstart", (event) => dragged && event.preventDefault(), { passive: false });
sketch.closest("dialog").addEventListener("keydown", (event) => {
  if (event.key !== "Escape" || !draft) return;
  event.preventDefault();
  cancel();
});
new ResizeObserver(paint).observe(sketch);
byId("draw-zone").onclick = () => begin("zone");
byId("draw-line").onclick = () => begin("line");
byId("finish").onclick = (event) => finish(event.detail === 0);
byId("undo").onclick = undo;
byId("cancel").onclick = cancel;
byId("copy").onclick = copy;
