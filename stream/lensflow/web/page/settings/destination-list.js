// @ts-check
// The destinations in the file, each with its last result, and the ways to add one.

import { get } from "../api.js";
import { html } from "../dom.js";
import { redraw } from "../redraw.js";
import { address } from "../router.js";
import { site } from "../site.js";
import { eachSeconds, watch } from "../watch.js";
import { icon, link } from "../widgets.js";
import { deliveryLines, deliveryStatus, deliveryTo, isBroker, KIND_NAMES, watchDeliveries } from "./delivery.js";

export const AFTER_RESTART = "This is in the file, and takes effect when lensflow is next started.";

export const kindOf = (settings) => (String(settings.format).toLowerCase() === "ntfy" ? "ntfy" : "webhook");

export const destinationAddress = (kind, name = "") => (isBroker(kind) ? address("broker") : address("webhook", name, name ? {} : { kind }));

function rowOf({ kind, name, url, waits }, deliveries) {
  const delivery = deliveries && deliveryTo(kind, name, deliveries);
  const title = html("div", { class: "row" }, html("b", {}, name), deliveries && deliveryStatus(delivery));
  const about = html("p", { class: "quiet" }, [kind !== "mqtt" && KIND_NAMES[kind], url].filter(Boolean).join(" · "));
  return html("li", {}, html("a", { class: "card entry", href: destinationAddress(kind, name) }, title, about, waits && html("p", { class: "warning" }, AFTER_RESTART), deliveryLines(delivery)));
}

export function destinationList(signal) {
  const [list, ways] = [html("ul", { class: "entries" }), html("div", { class: "controls" })];
  const deliveries = watchDeliveries(signal, show);
  const stored = watch(signal, { read: () => get("api/destinations"), show, outdated: eachSeconds(5), what: "The destinations" });

  function show() {
    if (!stored.value) return;
    const { webhooks, mqtt, flagged } = stored.value;
    const all = Object.entries(webhooks).map(([name, { settings, in_effect }]) => ({ kind: kindOf(settings), name, url: settings.url, waits: !in_effect }));
    if (mqtt || flagged.length) all.push({ kind: "mqtt", name: KIND_NAMES.mqtt, url: flagged.length ? "Given with --mqtt" : mqtt.settings.url, waits: !flagged.length && !mqtt.in_effect });
    const rows = all.map((each) => rowOf(each, deliveries.value));
    redraw(list, rows.length ? rows : html("li", { class: "quiet" }, "None yet, so alerts show only on this page."));
    const add = (kind, text) => link(destinationAddress(kind), icon("add"), text);
    redraw(ways, site.editable && [add("ntfy", "Add a phone"), add("webhook", "Add a webhook"), !mqtt && !flagged.length && add("mqtt", "Add an MQTT broker")]);
  }

  return html("section", { class: "stack" }, html("h2", {}, "Where alerts go"), stored.note, list, ways);
}
