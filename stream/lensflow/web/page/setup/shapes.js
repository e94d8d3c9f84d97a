// The kinds of shape, and the rules that the configuration has for them.

import { sidesOf } from "./geometry.js";

const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

export const KINDS = {
  zones: { noun: "zone", named: true, about: "Counts what enters it, and can set off an alert. An object is inside when its feet are." },
  lines: { noun: "line", named: true, about: "Counts what crosses it. The arrow shows which way is “in”." },
  ignore: { noun: "ignored area", about: "In an ignored area, motion does not count, nor does an object whose feet are there, so cover the ground of a busy road. The area is still shown and recorded." },
  privacy: { noun: "privacy mask", about: "Blacks that part out everywhere: live, in snapshots and in recordings." },
};

const side = (a, b, c) => (b[0] - a[0]) * (c[1] - a[1]) - (b[1] - a[1]) * (c[0] - a[0]);
const splits = ([a, b], [c, d]) => side(a, b, c) * side(a, b, d) < 0;

export const rounded = (value) => Math.round(Math.min(Math.max(value, 0), 1) * 1000) / 1000;

export const snapped = (value) => (value < 0.012 ? 0 : value > 0.988 ? 1 : rounded(value));

// How far a key moves something, if it is an arrow.
export const stepOf = ({ key, shiftKey }) => ARROWS[key]?.map((way) => way * (shiftKey ? 0.1 : 0.01));

// Where a point is once the picture has been turned clockwise.
export const turned = (point, degrees) => (degrees % 360 ? turned([rounded(1 - point[1]), Number(point[0])], (degrees + 270) % 360) : point);

export function faultInPoints({ kind, points }) {
  if (kind === "lines") return points.length < 2 || String(points[0]) === String(points[1]) ? "A line needs two different points." : "";
  if (points.length < 3) return "An area needs at least three corners.";
  if (points.every((b) => points.every((c) => Math.abs(side(points[0], b, c)) < 1e-5))) return "The corners lie on one line.";
  const sides = sidesOf(points);
  const crossed = sides.some((one) => sides.some((other) => splits(one, other) && splits(other, one)));
  return crossed ? "The sides cross. Go around the area in order." : "";
}

export function faultInName(typed, otherNames) {
  const name = typed.trim();
  if (!name.replaceAll(".", "") || name.length > 60 || /[/\\+#\p{Cc}\p{Cs}]/u.test(name)) {
    return "A name needs 1 to 60 characters, and none of / \\ + #.";
  }
  return otherNames.some((other) => other.trim() === name) ? "That name is taken. Choose another." : "";
}

export function freeName(noun, names) {
  let number = 1;
  while (names.includes(`${noun}${number}`)) number += 1;
  return `${noun}${number}`;
}
