// One camera, enlarged, with its effects or its latest events.

import { fill, html, setText } from "../dom.js";
import { legendItems, rateCharts, showStatus, troubles } from "../live/details.js";
import { effectsPanel } from "../live/effects.js";
import { LivePlayer } from "../live/player.js";
import { cameraSwitches } from "../live/switches.js";
import { VisitList } from "../review/visit-list.js";
import { address } from "../router.js";
import { cameraNamed, follow, site } from "../site.js";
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
  const trouble = html("p", { class: "warning" });
  const switches = cameraSwitches(name, signal);
  const controls = html("div", { class: "controls" }, sound, boxes, fullScreenButton(player.node), html("span", { class: "spacer" }), switches.buttons, timeline, setup);
  let effects; // { node, removal }

  function showEffects(wanted) {
    if (wanted === Boolean(effects)) return;
    effects?.removal.abort();
    effects?.node.remove();
    const removal = new AbortController();
    effects = wanted ? { removal, node: effectsPanel(name, AbortSignal.any([signal, removal.signal])) } : null;
    if (wanted) aside.prepend(effects.node);
  }

  follow(() => {
    const camera = cameraNamed(name);
    showStatus(status, camera);
    showEffects(Boolean(camera?.has_effect) && site.role === "full");
    visits.hidden = Boolean(effects) && !camera.labels?.length;
    for (const each of [status, controls, trouble, legend, rates, facts]) each.hidden = !camera;
    if (!camera) return;
    setText(trouble, site.lost ? "" : troubles(camera).join(" "));
    boxes.hidden = player.node.dataset.shows !== "video" || !camera.paints;
    timeline.hidden = !camera.records;
    fill(legend, legendItems(camera.legend));
    fill(rates, rateCharts(camera));
    const models = Object.entries(camera.models).map(([model, { device }]) => `${model} on ${device}`);
    setText(facts, [...models, camera.node && `machine ${camera.node}`].filter(Boolean).join(" · "));
  }, signal);

  const main = html("div", { class: "stack enlarged" }, player.node, controls, switches.fault, legend, rates, facts);
  return { title: name, node: html("div", { class: "stack" }, heading(name, { back: address(""), extras: [status] }), trouble, html("div", { class: "columns" }, main, aside)) };
}
