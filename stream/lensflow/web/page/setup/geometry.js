// @ts-check
// Points, as [x, y], and the outlines that they make.

export const distance = (a, b) => Math.hypot(a[0] - b[0], a[1] - b[1]);
export const centreOf = (points) => [0, 1].map((axis) => points.reduce((total, point) => total + point[axis], 0) / points.length);
export const sidesOf = (points) => points.map((point, index) => [point, points[(index + 1) % points.length]]);

// The least and the most, along each axis.
export const extentOf = (points) => [0, 1].map((axis) => [Math.min, Math.max].map((end) => end(...points.map((point) => point[axis]))));

export function distanceToSide(point, [a, b]) {
  const along = ((point[0] - a[0]) * (b[0] - a[0]) + (point[1] - a[1]) * (b[1] - a[1])) / (distance(a, b) ** 2 || 1);
  return distance(point, a.map((value, axis) => value + (b[axis] - value) * Math.min(Math.max(along, 0), 1)));
}

export function isInside([x, y], points) {
  const isToTheRight = ([[x0, y0], [x1, y1]]) => y0 > y !== y1 > y && x < x0 + ((y - y0) * (x1 - x0)) / (y1 - y0);
  return sidesOf(points).filter(isToTheRight).length % 2 === 1;
}

// All move alike, and only as far as keeps each within 0 to 1.
export function shifted(points, by) {
  const shift = extentOf(points).map(([least, most], axis) => Math.min(Math.max(by[axis], -least), 1 - most));
  return points.map((point) => point.map((value, axis) => value + shift[axis]));
}
