// @ts-check
// The site's mode, and which cameras are armed, in one place.

import { fill, html, setText } from "../dom.js";
import { cameraSwitches, modeChoice } from "../live/switches.js";
import { cameraNamed, follow, site } from "../site.js";

function rowOf(name, signal) {
  const { buttons, fault } = cameraSwitches(name, signal);
  const state = html("span", { class: "quiet" });
  follow(() => setText(state, site.lost ? "" : cameraNamed(name)?.switches.alerts ? "Armed" : "Disarmed"), signal);
  return html("li", {}, html("div", { class: "row", role: "group", "aria-label": name }, html("span", { class: "name" }, name), state, buttons[0]), fault);
}

export function armingCard(signal) {
  const list = html("ul", { class: "stack tight" });
  const about = html("p", { class: "quiet" }, "A disarmed camera raises no alerts. An alert can also be limited to some modes.");
  const node = html("section", { class: "card stack" }, html("h2", {}, "Arming"), modeChoice(signal), list, about);
  let [shown, rows] = ["", new AbortController()];
  follow(() => {
    const names = site.cameras.filter((camera) => camera.has_alerts).map((camera) => camera.name);
    node.hidden = !names.length;
    if (JSON.stringify(names) === shown) return;
    rows.abort();
    [shown, rows] = [JSON.stringify(names), new AbortController()];
    fill(list, names.map((name) => rowOf(name, rows.signal)));
  }, signal);
  signal.addEventListener("abort", () => rows.abort());
  return node;
}
