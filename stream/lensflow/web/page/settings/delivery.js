// @ts-check
// How the delivery of events to each destination fares.

import { get } from "../api.js";
import { html } from "../dom.js";
import { site } from "../site.js";
import { timeText } from "../time.js";
import { eachPoll, watch } from "../watch.js";
import { counted } from "../words.js";

export const KIND_NAMES = { ntfy: "ntfy", webhook: "Webhook", mqtt: "MQTT broker", messages: "Your MQTT messages" };

export const isBroker = (kind) => kind === "mqtt" || kind === "messages";

export const deliveryTo = (kind, name, deliveries) => deliveries.find((each) => (kind === "mqtt" ? each.kind === kind : each.name === name && !isBroker(each.kind)));

export const watchDeliveries = (signal, show) =>
  watch(signal, { read: () => get("page/deliveries"), show, outdated: eachPoll, drawnFrom: () => Boolean(site.lost), what: "The deliveries" });

function verdictOf(delivery) {
  if (site.lost) return ["neither", "Unknown"];
  if (!delivery) return ["neither", "Not in effect"];
  if (delivery.failing) return ["offline", "Failing"];
  return delivery.sent_at ? ["online", "Working"] : ["neither", "Ready"];
}

export function deliveryStatus(delivery) {
  const [kind, text] = verdictOf(delivery);
  return html("span", { class: `status ${kind}` }, text);
}

// Its last result, and what waits.
export function deliveryLines(delivery) {
  if (!delivery) return [];
  const { failing, error, error_at: failedAt, sent_at: sentAt, backlog, set_aside: setAside } = delivery;
  const sent = sentAt ? `Last event delivered: ${timeText(sentAt, true)}.` : "No delivery since the last change or restart.";
  return [
    failing && html("p", { class: "fault" }, `Failed at ${timeText(failedAt, true)}. ${error}`),
    html("p", { class: "quiet" }, sent),
    backlog > 0 && html("p", { class: "warning" }, `${counted(backlog, "event")} waiting.`),
    setAside > 0 && html("p", { class: "warning" }, `${counted(setAside, "event")} refused, and set aside.`),
  ];
}
