// @ts-check
// Leads a new site through a camera, an alert and a destination, until it has all three.

import { html } from "../dom.js";
import { redraw } from "../redraw.js";
import { address } from "../router.js";
import { follow, site } from "../site.js";
import { destinationAddress } from "./destination-list.js";

function stepsOf(cameras) {
  return [
    { text: "Add a camera", about: "One that is found on your network, or any by its address.", done: cameras.length > 0, href: address("add") },
    { text: "Add an alert", about: "Say what matters, such as a person at the door.", done: cameras.some((each) => each.has_alerts), href: cameras[0] && address("setup", cameras[0].name) },
    { text: "Send alerts to your phone", about: "With the ntfy app. A webhook or an MQTT broker will do too.", done: cameras.some((each) => each.alert_destinations?.length), href: destinationAddress("ntfy") },
  ];
}

function itemOf({ text, about, done, href }, index, isNext) {
  const mark = html("span", { class: done ? "mark done" : "mark", role: "img", "aria-label": done ? "Done" : `Step ${index + 1}` }, done ? "✓" : index + 1);
  const title = isNext ? html("a", { class: "button main", href }, text) : html("b", {}, text);
  return html("li", {}, mark, html("div", {}, title, !done && html("p", { class: "quiet" }, about)));
}

export function firstSteps(signal) {
  const list = html("ol", { class: "first-steps" });
  const node = html("section", { class: "card stack" }, html("h2", {}, "Get an alert on your phone"), list);
  let shown = "";
  follow(() => {
    const steps = stepsOf(site.cameras);
    const next = steps.findIndex((step) => !step.done);
    node.hidden = next < 0 || !site.editable || site.role !== "full";
    if (JSON.stringify(steps) !== shown) redraw(list, steps.map((step, index) => itemOf(step, index, index === next)));
    shown = JSON.stringify(steps);
  }, signal);
  return node;
}
