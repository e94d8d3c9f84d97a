// One camera's set-up: its picture to draw on, its form, and Save or the YAML to copy.

import { encoded, get, send } from "../api.js";
import { every, fill, html, setText } from "../dom.js";
import { showStatus } from "../live/details.js";
import { address, go } from "../router.js";
import { cameraNamed, follow, refresh, site } from "../site.js";
import { button, confirmed, emptyNote, heading, icon, iconButton, link } from "../widgets.js";
import { Draft } from "./draft.js";
import { faultSlot, setFault, showFaults } from "./fields.js";
import { alertsSection, analysisSection, connectionSection, shapesSection } from "./sections.js";
import { KINDS } from "./shapes.js";
import { Sketch } from "./sketch.js";
import { yamlOf } from "./yaml.js";

const POLL_MS = 3000;
const FOCUSABLE = "input, select, button";

function mergedText(clashes) {
  const both = clashes.length ? ` You both changed ${clashes.join(", ")}; saving again replaces theirs with yours.` : " Check them, and save again.";
  return `Somebody changed this camera meanwhile, so nothing was saved. Their changes are now shown together with yours.${both}`;
}

// One from the command line is in no file, and has only what is running.
function runningCamera(name) {
  const camera = cameraNamed(name);
  const byName = (shapes = []) => Object.fromEntries(shapes.map(({ name: key, points, dwell }) => [key, dwell ? { points, dwell } : points]));
  const settings = Object.fromEntries(["zones", "lines"].filter((kind) => camera?.[kind]?.length).map((kind) => [kind, byName(camera[kind])]));
  return camera && !site.editable && { settings, locked: [], version: JSON.stringify(settings), isRunningOnly: true };
}

export class Editor {
  constructor(name, signal) {
    Object.assign(this, { name, signal, path: `api/cameras/${encoded(name)}`, checks: new Map() });
    const status = html("span");
    follow(() => {
      showStatus(status, cameraNamed(name));
      const [before, now] = [this.reframes, Boolean(cameraNamed(name)?.reframes)];
      this.reframes = now;
      if (this.draft && before !== now) this.render();
      const masks = JSON.stringify([cameraNamed(name)?.privacy, cameraNamed(name)?.rotate]);
      if (masks !== this.masks) this.sketch?.paint();
      this.masks = masks;
    }, signal);
    this.body = html("div");
    this.node = html("div", {}, heading(`Set up ${name}`, { back: address("setup"), extras: [status, link(address("camera", name), icon("live"), "Watch")] }), this.body);
    addEventListener("keydown", (event) => this.press(event), { signal });
    every(POLL_MS, () => this.load(), signal);
    this.load();
  }

  get unsaved() {
    if (!this.draft || this.removed) return false;
    return Boolean(this.sketch.drawing?.points.length) || (this.draft.changed.length > 0 && this.copied !== yamlOf(this.draft));
  }

  async read() {
    const { cameras, defaults } = await get("api/cameras");
    return [Object.hasOwn(cameras, this.name) ? cameras[this.name] : runningCamera(this.name), defaults];
  }

  // Changes in the file are taken in at once, unless they would have to be merged with ours.
  async load() {
    const before = this.draft?.stored;
    try {
      this.pipelines ??= (await get("page/choices")).pipelines;
      const [stored, defaults] = await this.read();
      if (this.saving || this.draft?.stored !== before || this.signal.aborted) return;
      if (!this.draft) this.start(stored, defaults);
      else if (stored && JSON.stringify([stored, defaults]) !== JSON.stringify([before, this.draft.defaults]) && !(site.editable && this.unsaved)) {
        this.draft.rebase(stored, defaults);
        this.render();
      }
    } catch (error) {
      if (!this.draft) fill(this.body, emptyNote("The settings cannot be read", error.message));
    }
  }

  start(stored, defaults) {
    if (!stored) return fill(this.body, emptyNote("There is no such camera"));
    this.draft = new Draft(stored, defaults);
    const onAdd = (shape, byKeyboard) => {
      this.render();
      const input = this.form.querySelector(".shape-row:last-child input");
      if (byKeyboard && shape.name) input.select(input.focus()); // on a phone, that would bring up the keyboard
    };
    this.sketch = new Sketch(this.name, this.draft, this.signal, { onChange: () => this.update(), onAdd });
    this.form = html("div", { class: "stack form" });
    [this.general, this.note] = [faultSlot([]), html("p", { class: "quiet", role: "status" })];
    this.general.setAttribute("role", "alert");
    [this.undoButton, this.redoButton] = [iconButton("undo", "Undo", () => this.undo()), iconButton("redo", "Redo", () => this.render(this.draft.redo()))];
    this.saveButton = site.editable ? button("Save", () => this.save(), { class: "main" }) : button("Copy YAML", () => this.copy(), { class: "main" });
    this.yaml = html("textarea", { readonly: true, rows: 8, spellcheck: "false", "aria-label": "YAML" });
    const actions = html("div", { class: "action-bar" }, this.general, html("div", { class: "controls" }, this.undoButton, this.redoButton, this.note, html("span", { class: "spacer" }), this.saveButton));
    fill(this.body, html("div", { class: "editor" }, this.sketch.node, this.form), actions);
    return this.render();
  }

  // Whether the camera's pipeline takes that key. One of the user's own may take any.
  has(key) {
    return this.pipeline?.keys.includes(key) ?? true;
  }

  get pipeline() {
    return this.draft.stored.isRunningOnly ? null : this.pipelines.find((each) => each.name === (this.draft.value("pipeline") ?? "face-parsing"));
  }

  edit(change, identity) {
    this.draft.edit(change, identity);
    this.sketch.paint();
    this.update();
  }

  restructure(change) {
    this.draft.edit(change);
    this.render();
  }

  // Has the item's own faults shown in that field, as they arise.
  checked(node, item) {
    this.checks.set(node.lastChild, item);
    return node;
  }

  undo() {
    if (this.sketch.drawing) this.sketch.removePoint();
    else this.render(this.draft.undo());
  }

  press(event) {
    if (!this.draft || !(event.ctrlKey || event.metaKey) || event.target.matches("input:not([type=checkbox]), textarea")) return;
    const key = event.key.toLowerCase();
    if (key === "z" && !event.shiftKey) this.undo();
    else if (key === "z" || key === "y") this.render(this.draft.redo());
    else return;
    event.preventDefault();
  }

  keepingFocus(change) {
    const index = [...this.form.querySelectorAll(FOCUSABLE)].indexOf(document.activeElement);
    change();
    const all = this.form.querySelectorAll(FOCUSABLE);
    if (index >= 0 && !this.form.contains(document.activeElement)) all[Math.min(index, all.length - 1)]?.focus({ preventScroll: true });
    this.update();
  }

  // Once the focus has moved on, or the control that is being clicked would be replaced.
  renderAlerts() {
    const replace = () => this.keepingFocus(() => this.alerts.replaceWith((this.alerts = alertsSection(this))));
    if (this.form.matches(":active")) addEventListener("click", () => setTimeout(replace), { once: true });
    else setTimeout(replace);
  }

  render() {
    this.sketch.kinds = this.reframes ? [] : Object.keys(KINDS).filter((kind) => kind === "privacy" || this.has(kind));
    const remove = button("Remove this camera", () => this.remove(), { class: "danger" });
    const copying = html("section", { class: "card stack" }, html("h2", {}, "This site is read-only"), html("p", { class: "quiet" }, "Paste this under the camera in the configuration, in place of those keys, and reload lensflow. Or start it with --edit, and save from here."), this.yaml);
    this.keepingFocus(() => {
      this.alerts = alertsSection(this);
      fill(this.form, shapesSection(this), this.alerts, site.editable ? [analysisSection(this, this.pipelines), connectionSection(this, this.name), remove] : copying);
    });
    this.sketch.render();
  }

  update(note) {
    const { draft } = this;
    for (const [slot, item] of this.checks) {
      if (!slot.isConnected) this.checks.delete(slot);
      else if (draft.faultIn(item) || slot.dataset.own) setFault(slot, (slot.dataset.own = draft.faultIn(item)));
    }
    [this.undoButton.disabled, this.redoButton.disabled] = [!draft.past.length, !draft.future.length];
    this.yaml.value = draft.isSound ? yamlOf(draft) : "# Mend the faults above first.";
    setText(this.note, note ?? (this.unsaved ? (site.editable ? "Not saved yet" : "Not copied yet") : ""));
  }

  isReady() {
    if (this.sketch.drawing && !this.sketch.drawing.points.length) this.sketch.cancel();
    const isReady = (!this.sketch.drawing || this.sketch.finish(false)) && this.draft.isSound;
    if (!isReady) this.node.querySelector(".fault:not(:empty)")?.scrollIntoView({ block: "center" });
    return isReady;
  }

  async save() {
    if (this.saving || !this.isReady()) return;
    const { draft } = this;
    showFaults(this.node, []);
    [this.saving, this.body.firstChild.inert] = [true, true];
    this.update("Saving…");
    const refusal = await send("PUT", this.path, draft.settings, this.condition).then(() => null, (error) => error);
    const [stored, defaults] = !refusal || refusal.status === 412 ? await this.read().catch(() => []) : [];
    let clashes = [];
    [this.saving, this.body.firstChild.inert] = [false, false];
    if (!refusal) draft.reset(stored ?? { ...draft.stored, settings: draft.settings }, defaults);
    else if (stored) clashes = draft.rebase(stored, defaults);
    else if (defaults) draft.stored = { ...draft.stored, version: null };
    if (!refusal || stored) this.render();
    this.update(refusal ? "Not saved" : "Saved, and in effect");
    const conflict = defaults && (stored ? mergedText(clashes) : "Somebody removed this camera meanwhile. Save again to add it back.");
    if (refusal) showFaults(this.node, conflict ? [{ key: [], message: conflict }] : refusal.faults);
  }

  get condition() {
    const { version } = this.draft.stored;
    return version ? { "If-Match": `"${version}"` } : { "If-None-Match": "*" };
  }

  async remove() {
    if (!(await confirmed(`Remove ${this.name}?`, "Its settings and drawings are deleted from the file. Its events and recordings stay until they are old.", "Remove"))) return;
    try {
      await send("DELETE", this.path, undefined, this.condition);
      this.removed = true;
      await refresh();
      go(address("setup"));
    } catch (error) {
      const [stored, defaults] = error.status === 412 ? await this.read().catch(() => []) : [];
      if (stored) this.render(this.draft.rebase(stored, defaults));
      showFaults(this.node, stored ? [{ key: [], message: "Somebody changed this camera meanwhile. Check it, and remove it again." }] : error.faults);
    }
  }

  async copy() {
    if (!this.isReady()) return;
    await this.load();
    this.yaml.select();
    // The clipboard's own interface is offered only on localhost and over HTTPS.
    const copied = await navigator.clipboard?.writeText(this.yaml.value).then(() => true, () => false);
    if (copied || document.execCommand("copy")) this.copied = this.yaml.value;
    this.update(this.copied === this.yaml.value ? "Copied" : "Select the YAML, and copy it by hand");
  }
}
