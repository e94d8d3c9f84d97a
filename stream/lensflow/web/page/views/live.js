// All cameras, with the latest events beside them.

import { arrange, html } from "../dom.js";
import { showStatus } from "../live/details.js";
import { LivePlayer } from "../live/player.js";
import { modeChoice } from "../live/switches.js";
import { VisitList } from "../review/visit-list.js";
import { address } from "../router.js";
import { firstSteps } from "../settings/first-steps.js";
import { cameraNamed, follow, site } from "../site.js";
import { emptyNote, icon } from "../widgets.js";

function tileOf(name, viewSignal) {
  const removal = new AbortController();
  const player = new LivePlayer(name, AbortSignal.any([viewSignal, removal.signal]));
  const status = html("span");
  const node = html("a", { class: "tile", href: address("camera", name) }, player.node, html("div", { class: "row" }, html("h2", {}, name), status));
  return { node, status, removal };
}

export function noCameras() {
  const mayAdd = site.editable && site.role === "full";
  return emptyNote("No cameras yet", mayAdd && html("a", { class: "button main", href: address("add") }, icon("add"), "Add a camera"));
}

export function liveView({ signal }) {
  const tiles = new Map();
  const grid = html("section", { class: "grid", "aria-label": "Cameras" });
  const steps = firstSteps(signal);
  const empty = noCameras();
  const visits = new VisitList(signal, { compact: true });
  const title = html("div", { class: "row" }, html("h2", {}, "Recent events"), html("a", { href: address("events") }, "All events"));
  const aside = html("aside", { class: "stack" });
  const beside = [modeChoice(signal), title, visits.node];

  follow(() => {
    const names = site.cameras.map((camera) => camera.name);
    for (const name of [...tiles.keys()].filter((each) => !names.includes(each))) {
      tiles.get(name).removal.abort();
      tiles.delete(name);
    }
    for (const name of names.filter((each) => !tiles.has(each))) tiles.set(name, tileOf(name, signal));
    arrange(aside, names.length || steps.hidden ? [steps, ...beside] : beside);
    arrange(grid, names.length ? names.map((name) => tiles.get(name).node) : [steps.hidden ? empty : steps]);
    grid.style.setProperty("--columns", Math.min(Math.ceil(Math.sqrt(names.length)), 5) || 1);
    tiles.forEach(({ status }, name) => showStatus(status, cameraNamed(name)));
  }, signal);
  return { title: "Live", node: html("div", { class: "columns" }, html("h1", { class: "unseen" }, "Live"), grid, aside) };
}
