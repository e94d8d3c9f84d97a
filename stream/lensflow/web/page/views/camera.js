// One camera, enlarged, with its effects or its latest events.

import { fill, html } from "../dom.js";
import { legendItems, rateCharts, showStatus } from "../live/details.js";
import { effectsPanel } from "../live/effects.js";
import { LivePlayer } from "../live/player.js";
import { cameraSwitches } from "../live/switches.js";
import { VisitList } from "../review/visit-list.js";
import { address } from "../router.js";
import { cameraNamed, follow, on, site } from "../site.js";
import { button, fullScreenButton, heading, icon, iconButton, link, setIcon } from "../widgets.js";

export function cameraView({ argument: name, signal }) {
  const player = new LivePlayer(name, signal, { best: true, onSound: () => (sound.hidden = false) });
  const sound = iconButton("muted", "Turn the sound on", () => {
    player.setSound(!player.sound);
    setIcon(sound, player.sound ? "sound" : "muted", `Turn the sound ${player.sound ? "off" : "on"}`);
  });
  sound.hidden = true;
  const boxes = button("Boxes", () => boxes.setAttribute("aria-pressed", !player.node.classList.toggle("bare")), { "aria-pressed": true, title: "Show boxes, zones and lines" });
  const timeline = link(address("timeline", name), icon("timeline"), "Timeline");
  const setup = site.role === "full" && link(address("setup", name), icon("setup"), "Set up");
  const [status, legend, rates, facts] = [html("span"), html("ul", { class: "legend", "aria-label": "Legend" }), html("div", { class: "rates" }), html("p", { class: "quiet" })];
  const more = html("div", { class: "row" }, html("h2", {}, "Recent events"), html("a", { href: address("events", "", { camera: name }) }, "All events"));
  const visits = html("section", { class: "stack" }, more, new VisitList(signal, { compact: true, filters: { camera: name } }).node);
  const aside = html("aside", { class: "stack" }, visits);
  let effects;

  follow(() => {
    const camera = cameraNamed(name);
    showStatus(status, camera);
    if (!camera) return;
    if (camera.has_effect && site.role === "full" && !effects) aside.prepend((effects = effectsPanel(name, signal)));
    visits.hidden = Boolean(effects) && !camera.labels?.length;
    boxes.hidden = player.node.dataset.shows !== "video" || !camera.paints;
    timeline.hidden = !camera.records;
    fill(legend, legendItems(camera.legend));
    fill(rates, rateCharts(camera));
    const models = Object.entries(camera.models).map(([model, { device }]) => `${model} on ${device}`);
    facts.textContent = [...models, camera.node && `machine ${camera.node}`].filter(Boolean).join(" · ");
  }, signal);
  on("lost", () => showStatus(status), signal);

  const controls = html("div", { class: "controls" }, sound, boxes, fullScreenButton(player.node), html("span", { class: "spacer" }), cameraSwitches(name, signal), timeline, setup);
  const main = html("div", { class: "stack enlarged" }, player.node, controls, legend, rates, facts);
  return { title: name, node: html("div", {}, heading(name, { back: address(""), extras: [status] }), html("div", { class: "columns" }, main, aside)) };
}
