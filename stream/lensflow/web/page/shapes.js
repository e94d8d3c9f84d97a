// Zones and lines as data: the rules that the configuration has for them, and their YAML.

const side = (a, b, c) => (b[0] - a[0]) * (c[1] - a[1]) - (b[1] - a[1]) * (c[0] - a[0]);
const splits = ([a, b], [c, d]) => side(a, b, c) * side(a, b, d) < 0;

export const rounded = (value) => Math.round(Math.min(Math.max(value, 0), 1) * 1000) / 1000;

export function faultInPoints({ kind, points }) {
  if (kind === "line") return String(points[0]) === String(points[1]) ? "A line needs two different points." : "";
  if (points.length < 3) return "A zone needs at least three corners.";
  if (points.every((b) => points.every((c) => Math.abs(side(points[0], b, c)) < 1e-5))) return "The corners lie on one line.";
  const sides = points.map((point, index) => [point, points[(index + 1) % points.length]]);
  const crossed = sides.some((one) => sides.some((other) => splits(one, other) && splits(other, one)));
  return crossed ? "The sides cross. Go around the area in order." : "";
}

export function faultInName(shape, shapes) {
  const name = shape.name.trim();
  if (!name.replaceAll(".", "") || name.length > 60 || /[/\\+#\p{Cc}\p{Cs}]/u.test(name)) {
    return "A name needs 1 to 60 characters, and none of / \\ + #.";
  }
  const twin = shapes.some((other) => other !== shape && other.kind === shape.kind && other.name.trim() === name);
  return twin ? `Two ${shape.kind}s have that name.` : "";
}

export function freeName(kind, shapes) {
  let number = 1;
  while (shapes.some((shape) => shape.name === `${kind}${number}`)) number += 1;
  return `${kind}${number}`;
}

const key = (name) => (/^[a-z]\w*$/i.test(name) && !/^null$/i.test(name) ? name : JSON.stringify(name));

export function yamlOf(shapes) {
  const lines = [];
  for (const kind of ["zone", "line"]) {
    const own = shapes.filter((shape) => shape.kind === kind);
    if (own.length) lines.push(`    ${kind}s:`);
    for (const { name, points, dwell } of own) {
      const list = `[${points.map((point) => `[${point.join(", ")}]`).join(", ")}]`;
      lines.push(`      ${key(name.trim())}: ${dwell ? `{points: ${list}, dwell: ${dwell}}` : list}`);
    }
  }
  return `${lines.join("\n")}\n`;
}
