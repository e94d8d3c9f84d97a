// @ts-check
// How many days each disk holds, and why any is not being written.

import { fill, html } from "../dom.js";
import { follow, site } from "../site.js";

export function storageNotes(signal) {
  const node = html("div", { class: "stack tight outlook" });
  let shown = "";
  follow(() => {
    const { faults, outlooks } = site.storage;
    const instead = site.cameras.some((camera) => camera.saves_video) ? "Looking at the disks…" : "No camera saves video yet.";
    if (JSON.stringify([site.storage, instead]) === shown) return;
    shown = JSON.stringify([site.storage, instead]);
    const nothing = !faults.length && !outlooks.length && html("p", { class: "quiet" }, instead);
    fill(node, faults.map((text) => html("p", { class: "fault" }, text)), outlooks.map((text) => html("p", {}, text)), nothing);
  }, signal);
  return node;
}
