// The counts of one line or zone, as bars and as a table.

import { html } from "../dom.js";
import { legendItems } from "../live/details.js";
import { lengthText, timeOf } from "../time.js";

const MOST_LABELS = 4;
const LINE_SERIES = [{ name: "In", direction: "in", colour: "var(--accent)" }, { name: "Out", direction: "out", colour: "var(--motion)" }];
const ZONE_SERIES = [{ name: "Entries", colour: "var(--accent)" }];

const sum = (values) => values.reduce((total, each) => total + each, 0);

// The least of 2, 4, 6, 8, 10, 20… that is no smaller, so that half of it is whole too.
function roundedUp(value) {
  const unit = 10 ** Math.max(Math.ceil(Math.log10(value)) - 1, 0);
  return Math.max(Math.ceil(value / unit / 2), 1) * 2 * unit;
}

function meanOf(rows, key) {
  const measured = rows.filter((row) => row[key] != null);
  const weight = (row) => Math.max(row.count, 1);
  return measured.length ? sum(measured.map((row) => row[key] * weight(row))) / sum(measured.map(weight)) : null;
}

// `periods` are { start, text }, in order.
export function countChart({ camera, line, zone, rows }, periods) {
  const series = line ? LINE_SERIES : ZONE_SERIES;
  const counts = periods.map(() => series.map(() => 0));
  for (const row of rows) {
    const period = counts[periods.findLastIndex(({ start }) => start <= timeOf(row.time))];
    if (period) period[series.findIndex((each) => each.direction === row.direction)] += row.count;
  }
  const top = roundedUp(Math.max(...counts.flat(), 1));
  const everyNth = Math.ceil(periods.length / MOST_LABELS);
  const columns = periods.map(({ text }, index) => html(
    "div",
    { class: "period", title: `${text}: ${series.map(({ name }, n) => `${name} ${counts[index][n]}`).join(", ")}` },
    series.map(({ colour }, n) => html("i", { style: { height: `${(100 * counts[index][n]) / top}%`, background: colour } })),
    index % everyNth === 0 && html("span", {}, text),
  ));
  const [dwell, speed] = [meanOf(rows, "dwell"), meanOf(rows, "speed")];
  const figures = [
    ...series.map(({ name }, n) => {
      const total = sum(counts.map((each) => each[n]));
      return [total.toLocaleString(), total === 1 && name === "Entries" ? "entry" : name.toLowerCase()];
    }),
    dwell != null && [lengthText(dwell), "average stay"],
    speed != null && [`${Math.round(speed)} km/h`, "average speed"],
  ];
  const tableRow = (tag, cells) => html("tr", {}, cells.map((cell) => html(tag, {}, String(cell))));
  const table = html("table", {}, tableRow("th", ["From", ...series.map((each) => each.name)]), periods.map(({ text }, index) => sum(counts[index]) > 0 && tableRow("td", [text, ...counts[index]])));
  return html(
    "section",
    { class: "card stack count-chart", "data-key": JSON.stringify([camera, line, zone]) },
    html("div", { class: "row" }, html("h2", {}, line ?? zone), html("span", { class: "quiet" }, `${line ? "Line" : "Zone"} · ${camera}`)),
    html("p", { class: "figures" }, figures.filter(Boolean).map(([figure, text]) => html("span", {}, html("b", {}, figure), ` ${text}`))),
    html("div", { class: "plot", "aria-hidden": true }, html("div", { class: "axis" }, [top, top / 2, 0].map((each) => html("span", {}, each.toLocaleString()))), html("div", { class: "bars" }, columns)),
    html("div", { class: "row top" }, html("details", {}, html("summary", {}, "As a table"), table), line && html("ul", { class: "legend" }, legendItems(series.map(({ name, colour }) => [name, colour])))),
  );
}
