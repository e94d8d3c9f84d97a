// What is told beside a live camera: its status, its legend, and its rates.

import { html, svg } from "../dom.js";
import { site } from "../site.js";
import { nameOf } from "../words.js";

const CHARTS = [
  { unit: "frames analysed a second", digits: 1, least: 1 },
  { unit: "ms until a result", digits: 0, least: 20 },
  { unit: "frames dropped a second", digits: 1, least: 2, bad: true },
];

export function showStatus(node, camera) {
  const neither = site.lost ? "Unknown" : { starting: "Connecting", "switched off": "Switched off" }[camera?.cause];
  const status = camera?.status ?? "offline";
  const disarmed = !site.lost && camera?.has_alerts && !camera.switches.alerts ? ", disarmed" : "";
  return Object.assign(node, { className: `status ${neither ? "neither" : status}`, textContent: (neither ?? nameOf(status)) + disarmed });
}

// What does not work, though the picture looks well.
export const troubles = (camera) => [
  camera.clip_source_fault && `Its recording stream gives no video: ${camera.clip_source_fault.replace(/\.$/, "")}.`,
  camera.has_alerts && !camera.alert_destinations.length && "Its alerts are shown here, and sent nowhere.",
].filter(Boolean);

export const legendItems = (legend = []) =>
  legend.map(([names, colour]) => html("li", {}, html("i", { style: { background: colour } }), names.split(", ").map(nameOf).join(", ")));

// Each of the last two minutes.
export const rateCharts = (camera) => CHARTS.map((kind, index) => chart(kind, camera.history.map((point) => point[index])));

function chart({ unit, digits, least, bad }, values) {
  const top = Math.max(least, ...values) * 1.15;
  const line = values.map((value, index) => `${(100 * index) / Math.max(values.length - 1, 1)},${23 - (22 * value) / top}`).join(" ");
  const last = site.lost ? null : values.at(-1);
  return html(
    "div",
    { class: bad && last > 0 ? "rate troubled" : "rate" },
    html("b", {}, last == null ? "–" : last.toFixed(last ? digits : 0)),
    ` ${unit}`,
    svg(
      "svg",
      { viewBox: "0 0 100 24", preserveAspectRatio: "none", "aria-hidden": true },
      svg("polygon", { points: `0,24 ${values.length > 1 ? line : ""} 100,24` }),
      svg("polyline", { points: line }),
    ),
  );
}
