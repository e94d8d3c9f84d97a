// @ts-check
// Adding, changing, testing and removing a phone, a webhook or the broker.

import { encoded, get, send } from "../api.js";
import { fill, html, setText } from "../dom.js";
import { redraw } from "../redraw.js";
import { address, go } from "../router.js";
import { deliveryLines, deliveryStatus, deliveryTo, KIND_NAMES, watchDeliveries } from "../settings/delivery.js";
import { faultsIn, fieldsOf, firstSettings } from "../settings/destination-fields.js";
import { AFTER_RESTART, kindOf } from "../settings/destination-list.js";
import { faultSlot, field, showFaults, textInput } from "../setup/fields.js";
import { faultInName, freeName } from "../setup/shapes.js";
import { refresh, site } from "../site.js";
import { watch } from "../watch.js";
import { button, confirmed, emptyNote, heading } from "../widgets.js";
import { forViewingOnly, READ_ONLY } from "./setup.js";

const TITLES = { ntfy: "Add a phone", webhook: "Add a webhook" };
const CHANGED = "It has been changed elsewhere, so nothing was saved. Reload the page to see how it is now.";
const NTFY_STEPS = "Install the ntfy app on the phone, and subscribe to the topic below. Then send a test.";

class DestinationForm {
  // `stored` is null for a new one. `taken` are the names of the webhooks.
  constructor({ kind, name, stored, taken, flagged }) {
    this.kind = kind;
    this.stored = stored;
    this.taken = taken;
    this.settings = structuredClone(stored?.settings ?? firstSettings(kind));
    this.untouched = JSON.stringify(this.settings);
    this.name = textInput(name || (kind === "ntfy" && !taken.includes("phone") ? "phone" : freeName(kind === "ntfy" ? "phone" : "webhook", taken)), () => {}, { maxlength: 60 });
    this.outcome = html("p", { role: "status" });
    this.isBusy = false;
    this.flagged = flagged;
    const locked = stored?.locked.length > 0 && `The file also gives it ${stored.locked.join(", ")}, which is kept.`;
    const why = flagged ? "lensflow was started with --mqtt, which overrides this. Start it without." : !site.editable && READ_ONLY;
    const notes = [why, kind === "ntfy" && !stored && NTFY_STEPS, locked].map((text) => text && html("p", { class: "quiet" }, text));
    const fields = [!stored && kind !== "mqtt" && field("Name", ["name"], this.name), ...fieldsOf(kind, this.settings)];
    const actions = [
      button("Send a test", () => this.attempt("Sending…", () => this.test())),
      !flagged && html("button", { class: "main" }, "Save"),
      !flagged && stored && [html("span", { class: "spacer" }), button("Remove", () => this.remove(), { class: "danger" })],
    ];
    const onsubmit = (event) => {
      event.preventDefault();
      this.attempt("Saving…", () => this.save());
    };
    this.node = html(
      "form",
      { class: "card stack", onsubmit, oninput: () => this.isBusy || this.tell("") },
      notes,
      stored && !stored.in_effect && !flagged && html("p", { class: "warning" }, AFTER_RESTART),
      !flagged && html("fieldset", { class: "stack", disabled: !site.editable }, fields),
      faultSlot([]),
      site.editable && html("div", { class: "controls" }, actions.flat()),
      this.outcome,
    );
  }

  get unsaved() {
    return JSON.stringify(this.settings) !== this.untouched;
  }

  get path() {
    return this.kind === "mqtt" ? "api/mqtt" : `api/webhooks/${encoded(this.name.value.trim())}`;
  }

  get condition() {
    return this.stored ? { "If-Match": `"${this.stored.version}"` } : { "If-None-Match": "*" };
  }

  tell(text, kind = "quiet") {
    this.outcome.className = kind;
    setText(this.outcome, text);
    if (text) this.outcome.scrollIntoView({ block: "nearest" });
  }

  async attempt(doing, action) {
    if (this.isBusy) return;
    this.isBusy = true;
    showFaults(this.node, []);
    this.tell(doing);
    await action().catch((error) => {
      this.tell("");
      showFaults(this.node, error.status === 412 ? [{ key: this.stored ? [] : ["name"], message: this.stored || this.kind === "mqtt" ? CHANGED : "That name is taken. Choose another." }] : error.faults);
    });
    this.isBusy = false;
  }

  check() {
    const message = !this.stored && this.kind !== "mqtt" && faultInName(this.name.value, this.taken);
    const faults = message ? [{ key: ["name"], message }] : faultsIn(this.kind, this.settings);
    if (faults.length) throw Object.assign(new Error(), { faults });
  }

  async test() {
    this.check();
    const { taken, message } = await send("POST", `${this.path}/test`, this.flagged ? {} : { url: "", ...this.settings });
    this.tell(taken ? `${message}${this.unsaved || !(this.stored || this.flagged) ? " It is not saved yet." : ""}` : `The test failed. ${message}`, taken ? "good" : "fault");
  }

  // If the answer is lost, the file tells whether it was done.
  async write(request, isDone) {
    await request.catch(async (error) => {
      const all = error.unknown && (await get("api/destinations").catch(() => null));
      if (!(all && isDone(this.kind === "mqtt" ? all.mqtt : all.webhooks[this.name.value.trim()]))) throw error;
    });
    this.untouched = JSON.stringify(this.settings);
    await refresh();
    if (this.node.isConnected) go(address("setup"));
  }

  async save() {
    this.check();
    await this.write(send("PUT", this.path, this.settings, this.condition), (found) => found && found.version !== this.stored?.version);
  }

  async remove() {
    const name = this.kind === "mqtt" ? "the broker" : this.name.value;
    if (!(await confirmed(`Remove ${name}?`, "Nothing more is sent to it, and its address and secrets are taken out of the file.", "Remove"))) return;
    await this.attempt("Removing…", () => this.write(send("DELETE", this.path, undefined, this.condition), (found) => !found));
  }
}

function destinationView(kind, name, signal) {
  if (site.role !== "full") return forViewingOnly();
  const title = kind === "mqtt" ? KIND_NAMES.mqtt : name || TITLES[kind];
  const [body, last] = [html("div"), html("section", { class: "card stack tight", hidden: true })];
  let form;
  const listed = watch(signal, {
    read: () => get("api/destinations"),
    what: "The destination",
    show({ webhooks, mqtt, flagged }) {
      if (form?.unsaved || (form && !form.stored)) return;
      const stored = kind === "mqtt" ? mqtt : Object.hasOwn(webhooks, name) ? webhooks[name] : null;
      if (name && !stored) return fill(body, emptyNote("There is no such destination"));
      form = new DestinationForm({ kind: name ? kindOf(stored.settings) : kind, name, stored, taken: Object.keys(webhooks), flagged: kind === "mqtt" && flagged.length > 0 });
      fill(body, form.node);
    },
  });
  watchDeliveries(signal, (all) => {
    const own = deliveryTo(kind, name, all);
    last.hidden = !own;
    redraw(last, html("div", { class: "row" }, html("h2", {}, "Deliveries"), deliveryStatus(own)), deliveryLines(own));
  });
  return { title, passing: true, node: html("div", { class: "stack narrow" }, heading(title, { back: address("setup") }), listed.note, last, body), unsaved: () => form?.unsaved };
}

export const webhookView = ({ argument, query, signal }) => destinationView(query.kind === "ntfy" ? "ntfy" : "webhook", argument, signal);
export const brokerView = ({ signal }) => destinationView("mqtt", "", signal);
