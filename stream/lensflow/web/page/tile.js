// One camera in the grid.

import { html, svg } from "./dom.js";

const SHORT_LEGEND = 5;
const CHARTS = [
  { unit: "fps", digits: 1, least: 1, about: "Frames analysed a second" },
  { unit: "ms lag", digits: 0, least: 20, about: "Latency, 95th percentile" },
  { unit: "drops/s", digits: 1, least: 2, about: "Frames left out for lack of time", bad: true },
];
const CAUSES = { starting: "Connecting…", ended: "The video has ended." };

export function causeOf({ status, cause }) {
  if (status === "online") return "";
  const text = CAUSES[cause] ?? cause ?? "offline";
  return text[0].toUpperCase() + text.slice(1);
}

export function legendItems(legend = []) {
  return legend.map(([name, colour]) => {
    const swatch = html("i");
    swatch.style.background = colour;
    return html("li", {}, swatch, name);
  });
}

function chart({ unit, digits, least, about, bad }, values) {
  const top = Math.max(least, ...values) * 1.15;
  const line = values.map((value, index) => `${(100 * index) / Math.max(values.length - 1, 1)},${23 - (22 * value) / top}`).join(" ");
  const last = values.at(-1);
  return html(
    "div",
    { class: bad && last > 0 ? "chart troubled" : "chart", title: `${about}, over the last two minutes` },
    html("b", {}, last == null ? "–" : last.toFixed(last ? digits : 0)),
    ` ${unit}`,
    svg(
      "svg",
      { viewBox: "0 0 100 24", preserveAspectRatio: "none", "aria-hidden": "true" },
      svg("polygon", { points: `0,24 ${values.length > 1 ? line : ""} 100,24` }),
      svg("polyline", { points: line }),
    ),
  );
}

export class Tile {
  constructor(name, enlarge) {
    this.canvas = html("canvas");
    this.cause = html("span", { class: "cause" });
    this.status = html("span");
    this.charts = html("div", { class: "charts" });
    this.legend = html("div");
    this.node = html(
      "article",
      { class: "tile", "aria-label": name },
      html("button", { class: "view", "aria-label": `Enlarge ${name}`, onclick: enlarge }, this.canvas, this.cause),
      html("div", { class: "about" }, html("div", { class: "row" }, html("h2", {}, name), this.status), this.charts, this.legend),
    );
  }

  update(camera) {
    this.camera = camera;
    const cause = causeOf(camera);
    this.cause.textContent = cause;
    this.cause.hidden = !cause;
    this.cause.parentElement.setAttribute("aria-description", cause);
    this.status.textContent = camera.node && !cause ? `online on ${camera.node}` : camera.status;
    this.status.className = `status ${camera.status}`;
    this.charts.replaceChildren(...CHARTS.map((kind, index) => chart(kind, camera.history.map((point) => point[index]))));
    const shown = JSON.stringify(camera.legend);
    if (shown === this.shownLegend) return;
    this.shownLegend = shown;
    const list = html("ul", { class: "legend", "aria-label": "Legend" }, ...legendItems(camera.legend));
    const long = list.children.length > SHORT_LEGEND;
    this.legend.replaceChildren(long ? html("details", {}, html("summary", {}, "Legend"), list) : list);
  }
}
