// What there is to set up: cameras, destinations and the site. Or one camera's editor.

import { encoded, urlOf } from "../api.js";
import { fill, html } from "../dom.js";
import { showStatus } from "../live/details.js";
import { address } from "../router.js";
import { armingCard } from "../settings/arming.js";
import { destinationList } from "../settings/destination-list.js";
import { firstSteps } from "../settings/first-steps.js";
import { refusedCertificates } from "../setup/certificates.js";
import { Editor } from "../setup/editor.js";
import { follow, picture, site } from "../site.js";
import { emptyNote, heading, icon, link } from "../widgets.js";
import { causeOf, counted } from "../words.js";

export const READ_ONLY = "This site is read-only. To save from the page, start lensflow with --edit.";

export const forViewingOnly = () => ({ title: "Set-up", node: emptyNote("You are signed in for viewing only", "Sign out, and sign in with the full token.") });

function cardOf(camera) {
  const { name, zones = [], lines = [], records, recording, status } = camera;
  const facts = [zones.length && counted(zones.length, "zone"), lines.length && counted(lines.length, "line"), records && !site.lost && (recording ? "Recording" : "Not recording")].filter(Boolean);
  const words = [html("span", { class: "row" }, html("b", {}, name), showStatus(html("span"), camera)), html("span", { class: "quiet" }, status === "online" ? facts.join(" · ") : causeOf(camera))];
  const thumb = html("span", { class: "thumb" }, picture(urlOf(`page/still/${encoded(name)}`, { size: 640 })));
  return html("li", {}, html("a", { class: "visit", href: address("setup", name) }, thumb, html("span", { class: "words" }, words)));
}

export function setupView({ argument: name, signal }) {
  if (site.role !== "full") return forViewingOnly();
  if (name) {
    const editor = new Editor(name, signal);
    return { title: `Set up ${name}`, node: editor.node, unsaved: () => editor.unsaved };
  }
  const list = html("ul", { class: "visits" });
  let shown;
  function draw() {
    const key = JSON.stringify(site.cameras.map((camera) => [!site.lost, camera.name, camera.status, camera.cause, camera.zones, camera.lines, camera.records, camera.recording]));
    if (key !== shown) fill(list, site.cameras.length ? site.cameras.map(cardOf) : html("li", { class: "date quiet" }, "No cameras yet."));
    shown = key;
  }
  follow(draw, signal);
  const add = site.editable && html("div", { class: "controls" }, link(address("add"), icon("add"), "Add a camera"));
  const readOnly = !site.editable && html("p", { class: "quiet" }, `${READ_ONLY} You can still draw here, and copy the YAML.`);
  const cameras = html("section", { class: "stack" }, html("h2", {}, "Cameras"), refusedCertificates(signal), list, add);
  const settings = html("a", { class: "card entry", href: address("settings") }, html("b", {}, "Site settings"), html("p", { class: "quiet" }, "Storage, the time zone, modes, and links in alerts"));
  const main = html("div", { class: "stack apart" }, readOnly, cameras, destinationList(signal));
  const side = html("div", { class: "stack" }, firstSteps(signal), armingCard(signal), settings);
  return { title: "Set-up", node: html("div", {}, heading("Set-up"), html("div", { class: "columns overview" }, main, side)) };
}
