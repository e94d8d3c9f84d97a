// Charts of each line and zone, heat maps, and the CSV.

import { encoded, get, urlOf } from "../api.js";
import { html, setText } from "../dom.js";
import { redraw } from "../redraw.js";
import { countChart } from "../review/count-chart.js";
import { filterSelects } from "../review/filters.js";
import { address, setQuery } from "../router.js";
import { follow, site } from "../site.js";
import { addDays, clockText, isDay, shortDate, startOf, today, zoneNote } from "../time.js";
import { eachEvent, eachSeconds, watch } from "../watch.js";
import { emptyNote, heading, icon, link, select } from "../widgets.js";

const LENGTHS = [["1", "One day"], ["7", "7 days"], ["30", "30 days"], ["90", "90 days"]];
const REFRESH_SECONDS = 15;

function spanOf({ day, days }) {
  const last = isDay(day) ? day : today();
  const length = LENGTHS.some(([each]) => each === days) ? Number(days) : 1;
  return { after: addDays(last, 1 - length), before: addDays(last, 1), by: length > 1 ? "day" : "hour" };
}

function periodsOf({ after, before, by }) {
  const periods = [];
  if (by === "hour") for (let start = startOf(after); start < startOf(before); start += 3600) periods.push({ start, text: clockText(start) });
  else for (let day = after; day < before; day = addDays(day, 1)) periods.push({ start: startOf(day), text: shortDate(startOf(day)) });
  return periods;
}

// Those that are configured, even with nothing counted, and those that once were.
function placesOf(cameras, rows) {
  const places = new Map();
  const placeOf = ({ camera, line, zone }) => {
    const key = JSON.stringify([camera, line, zone]);
    if (!places.has(key)) places.set(key, { camera, line, zone, rows: [] });
    return places.get(key);
  };
  for (const { name: camera, lines = [], zones = [] } of cameras) {
    for (const { name } of lines) placeOf({ camera, line: name });
    for (const { name } of zones) placeOf({ camera, zone: name });
  }
  for (const row of rows) placeOf(row).rows.push(row);
  return [...places.values()];
}

// Of the cameras in which something has come and gone. Each is painted again only when something more has.
function heatMaps(cameras, filters, signal) {
  const node = html("div", { class: "charts" });
  const pathOf = (name) => `cameras/${encoded(name)}/heatmap.jpg`;
  const painted = new Map(); // camera -> { key, image }

  async function read(name, span) {
    const [end] = await get("api/events", { camera: name, type: "end", ...span, limit: 1 });
    const key = JSON.stringify([name, span, end?.id]);
    if (end && painted.get(name)?.key !== key) {
      const src = URL.createObjectURL(await get(pathOf(name), span));
      const image = html("img", { alt: `Heat map of ${name}`, src });
      await image.decode().catch(() => {});
      URL.revokeObjectURL(src);
      painted.set(name, { key, image });
    }
    return end && { name, ...painted.get(name) };
  }

  function card({ name, image }, span) {
    const title = html("div", { class: "row" }, html("h2", {}, "Where things went"), html("span", { class: "quiet" }, `Heat map · ${name}`));
    const scale = html("p", { class: "quiet heat-scale" }, "Seldom", html("i"), "Most often");
    return html("section", { class: "card stack" }, title, html("a", { class: "snapshot", href: urlOf(pathOf(name), span), target: "_blank" }, image), scale);
  }

  const { note, check } = watch(signal, {
    what: "The heat maps",
    about: () => {
      const { after, before, label } = filters();
      return { names: cameras().map((camera) => camera.name), span: { after, before, label } };
    },
    outdated: eachSeconds(REFRESH_SECONDS),
    read: ({ names, span }) => Promise.all(names.map((name) => read(name, span))),
    show: (maps, { span }) => redraw(node, maps.filter(Boolean).map((each) => card(each, span))),
    clear: () => redraw(node),
  });
  return { node, note, check };
}

export function countsView({ query, signal }) {
  const [charts, dayLabel, zone] = [html("div", { class: "charts" }), html("span"), html("span", { class: "quiet" })];
  const csv = html("a", { class: "button", download: "" }, icon("save"), "Save as CSV");
  const cameras = () => site.cameras.filter((camera) => !query.camera || camera.name === query.camera);
  const filters = () => ({ camera: query.camera, label: query.label, ...spanOf(query) });

  function showCharts(rows, asked) {
    const [places, periods] = [placesOf(cameras(), rows), periodsOf(asked)];
    const draw = site.role === "full" && link(address("setup", query.camera), "Draw one");
    redraw(charts, places.length ? places.map((place) => countChart(place, periods)) : emptyNote("Nothing is counted yet", "Counts come from lines that are crossed, and zones that are entered.", draw));
  }

  const counts = watch(signal, {
    what: "The counts",
    about: filters,
    outdated: () => [filters().by === "hour" && eachEvent(), eachSeconds(REFRESH_SECONDS)()], // many days cost too much for each event
    drawnFrom: () => placesOf(cameras(), []),
    read: (asked) => get("api/counts", asked),
    show: showCharts,
    clear: () => redraw(charts),
  });
  const maps = heatMaps(cameras, filters, signal);

  // With no day chosen it is today, which midnight changes. A date that is being typed is left alone.
  function showFilters() {
    const [last, isTyped] = [addDays(filters().before, -1), document.activeElement === day && !isDay(day.value)];
    if (day.max !== today()) day.max = today();
    if (day.value !== last && !isTyped) day.value = last;
    csv.href = urlOf("api/counts", { ...filters(), format: "csv" });
    setText(dayLabel, filters().by === "day" ? "Up to" : "Day");
    setText(zone, zoneNote());
  }

  function change(changes = {}) {
    setQuery(Object.assign(query, changes));
    showFilters();
    counts.check();
    maps.check();
  }

  const day = html("input", { type: "date", onchange: () => isDay(day.value) && change({ day: day.value === today() ? "" : day.value }), onblur: () => day.value || change({ day: "" }) });
  const chosen = LENGTHS.some(([each]) => each === query.days) ? query.days : "1";
  const length = select("Length", LENGTHS, chosen, (days) => change({ days }));
  const controls = html("div", { class: "controls filters" }, filterSelects(["camera", "label"], query, change, signal), length, html("label", { class: "inline" }, dayLabel, day));
  follow(showFilters, signal);
  return { title: "Counts", node: html("div", { class: "stack" }, heading("Counts", { extras: [zone, csv] }), controls, counts.note, charts, maps.note, maps.node) };
}
