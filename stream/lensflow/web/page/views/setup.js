// The list of cameras to set up, or one camera's editor.

import { encoded, urlOf } from "../api.js";
import { fill, html } from "../dom.js";
import { showStatus } from "../live/details.js";
import { address } from "../router.js";
import { refusedCertificates } from "../setup/certificates.js";
import { Editor } from "../setup/editor.js";
import { follow, picture, site } from "../site.js";
import { emptyNote, heading, icon } from "../widgets.js";
import { causeOf, counted } from "../words.js";

export const forViewingOnly = () => ({ title: "Set-up", node: emptyNote("You are signed in for viewing only", "Sign out, and sign in with the full token.") });

function cardOf(camera) {
  const { name, zones = [], lines = [], records, status } = camera;
  const facts = [zones.length && counted(zones.length, "zone"), lines.length && counted(lines.length, "line"), records && "Recording"].filter(Boolean);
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
  follow(() => {
    const key = JSON.stringify(site.cameras.map((camera) => [camera.name, camera.status, camera.cause, camera.zones, camera.lines, camera.records]));
    if (key !== shown) fill(list, site.cameras.length ? site.cameras.map(cardOf) : html("li", { class: "date" }, emptyNote("No cameras yet")));
    shown = key;
  }, signal);
  const add = site.editable && html("a", { class: "button main", href: address("add") }, icon("add"), "Add a camera");
  const readOnly = !site.editable && html("p", { class: "quiet" }, "This site is read-only: you can draw here, and copy the YAML. To save from the page, start lensflow with --edit.");
  return { title: "Set-up", node: html("div", { class: "stack" }, heading("Set-up", { extras: [add] }), readOnly, refusedCertificates(signal), list) };
}
