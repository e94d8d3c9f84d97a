// @ts-check
// Whether all is well: each camera, the disks, and each destination.

import { send } from "../api.js";
import { html, setText } from "../dom.js";
import { showStatus } from "../live/details.js";
import { redraw } from "../redraw.js";
import { address } from "../router.js";
import { armingCard } from "../settings/arming.js";
import { deliveryLines, deliveryStatus, isBroker, KIND_NAMES, watchDeliveries } from "../settings/delivery.js";
import { destinationAddress } from "../settings/destination-list.js";
import { firstSteps } from "../settings/first-steps.js";
import { storageNotes } from "../settings/storage.js";
import { follow, site } from "../site.js";
import { timeText } from "../time.js";
import { button, heading } from "../widgets.js";
import { capitalised, causeOf, counted } from "../words.js";

const section = (title, ...children) => html("section", { class: "stack", "aria-label": title }, html("h2", {}, title), ...children);
const line = (kind, text) => text && html("p", { class: kind }, text);

function recordingOf({ records, saves_video: savesVideo, switches, recording, status }) {
  if (!savesVideo) return ["Not set up"];
  if (!switches.record) return ["Switched off"];
  if (!records) return ["Clips only"];
  return recording ? ["Recording"] : ["Not recording", status === "online" && "warning"];
}

function alertsOf({ has_alerts: hasAlerts, switches, alert_destinations: destinations }) {
  if (!hasAlerts) return ["None set up"];
  if (!switches.alerts) return ["Disarmed"];
  return destinations?.length ? ["Armed"] : ["Armed, but sent nowhere", "warning"];
}

function factsOf(camera) {
  const { status, since, fps, decoded, dropped, failed, reconnects } = camera;
  const share = dropped ? ` (${((100 * dropped) / decoded).toLocaleString(undefined, { maximumSignificantDigits: 2 })}%)` : "";
  return [
    [`${capitalised(status)} since`, timeText(since, true)],
    status === "online" && ["Frames analysed", `${fps.toFixed(1)} a second`],
    ["Frames dropped", dropped.toLocaleString() + share],
    failed > 0 && ["Frames failed", failed.toLocaleString(), "warning"],
    reconnects > 0 && ["Reconnected", counted(reconnects, "time")],
    ["Video", ...recordingOf(camera)],
    ["Alerts", ...alertsOf(camera)],
  ].filter(Boolean);
}

function cameraCard(camera) {
  const { name, status, switches, clip_source_fault: fault } = camera;
  const title = html("div", { class: "row" }, html("a", { href: address("camera", name) }, html("b", {}, name)), showStatus(html("span"), camera));
  const facts = factsOf(camera).flatMap(([term, text, kind]) => [html("dt", {}, term), html("dd", { class: kind }, text)]);
  const known = [line("fault", status !== "online" && switches.enabled && causeOf(camera)), line("fault", fault && `Its recording stream: ${fault}`), html("dl", { class: "facts" }, facts)];
  return html("li", { class: "card entry", "data-key": name }, title, !site.lost && known);
}

function deliveryCard(delivery) {
  const { kind, name } = delivery;
  const text = html("b", {}, isBroker(kind) ? KIND_NAMES[kind] : name);
  const title = html("div", { class: "row" }, site.role === "full" ? html("a", { href: destinationAddress(kind, name) }, text) : text, deliveryStatus(delivery));
  const earlier = !delivery.failing && delivery.error && `Last failed at ${timeText(delivery.error_at, true)}. ${delivery.error}`;
  return html("li", { class: "card entry", "data-key": `${kind} ${name}` }, title, deliveryLines(delivery), line("quiet", earlier));
}

function destinations(signal) {
  const [list, outcome] = [html("ul", { class: "entries" }), html("p", { class: "quiet", role: "status" })];
  const resend = () =>
    deliveries.change(send("POST", "api/set-aside/resend")).then(
      ({ events }) => setText(outcome, `${counted(events, "event")} given another try.`),
      (error) => setText(outcome, error.message),
    );
  const again = html("div", { class: "controls", hidden: true }, button("Send the refused events again", resend));
  const deliveries = watchDeliveries(signal, (all) => {
    redraw(list, all.length ? all.map(deliveryCard) : html("li", { class: "quiet" }, "None, so alerts show only on this page."));
    again.hidden = site.role !== "full" || !all.some((each) => each.set_aside);
  });
  return section("Destinations", deliveries.note, list, again, outcome);
}

export function healthView({ signal }) {
  const cameras = html("ul", { class: "entries" });
  follow(() => redraw(cameras, site.cameras.length ? site.cameras.map(cameraCard) : html("li", { class: "quiet" }, "No cameras yet.")), signal);
  const change = site.role === "full" && html("p", {}, html("a", { href: address("settings") }, "Change what is kept"));
  const disks = section("Disks", html("div", { class: "card stack tight" }, storageNotes(signal), change));
  const main = html("div", { class: "stack apart" }, section("Cameras", cameras), destinations(signal), disks);
  const side = html("div", { class: "stack" }, firstSteps(signal), armingCard(signal));
  return { title: "Health", node: html("div", {}, heading("Health"), html("div", { class: "columns overview" }, main, side)) };
}
