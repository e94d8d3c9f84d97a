// One camera's set-up: its picture to draw on, its form, and Save or the YAML to copy.

import { encoded, get, send } from "../api.js";
import { fill, html, setText } from "../dom.js";
import { namesIn } from "../known/examples.js";
import { showStatus } from "../live/details.js";
import { address, go } from "../router.js";
import { destinationNote } from "../settings/reach.js";
import { cameraNamed, follow, refresh, site } from "../site.js";
import { eachSeconds, watch } from "../watch.js";
import { button, confirmed, emptyNote, heading, icon, iconButton, link } from "../widgets.js";
import { same } from "./camera-state.js";
import { Draft } from "./draft.js";
import { faultSlot, setFault, showFaults } from "./fields.js";
import { refreshPickers } from "./picker.js";
import { alertsSection, analysisSection, connectionSection, nameSection, shapesSection } from "./sections.js";
import { KINDS } from "./shapes.js";
import { Sketch } from "./sketch.js";
import { yamlOf } from "./yaml.js";

const FOCUSABLE = "input, select, button";
const SAVED = "Saved, and in effect";
const UNCONFIRMED = "lensflow has not answered, so this may not be saved yet. The page keeps checking, and it is safe to save again.";

let renamedTo = null; // by the editor before this one

const mergedText = (notes) => `Somebody changed this camera meanwhile, so nothing was saved. Their changes are now shown together with yours. ${notes.join(" ") || "Check them, and save again."}`;

// One from the command line is in no file, and has only what is running.
function runningCamera(name) {
  const camera = cameraNamed(name);
  const byName = (shapes = []) => Object.fromEntries(shapes.map(({ name: key, points, dwell }) => [key, dwell ? { points, dwell } : points]));
  const settings = Object.fromEntries(["zones", "lines"].filter((kind) => camera?.[kind]?.length).map((kind) => [kind, byName(camera[kind])]));
  return camera && !site.editable && { settings, locked: [], version: JSON.stringify(settings), isRunningOnly: true };
}

export class Editor {
  constructor(name, signal) {
    Object.assign(this, { name, signal, opened: name, checks: new Map(), recordingFault: html("p", { class: "warning" }), destinationNote: destinationNote(name, signal) });
    const status = html("span");
    follow(() => {
      const camera = cameraNamed(this.name);
      showStatus(status, camera);
      setText(this.recordingFault, camera?.clip_source_fault ? `The stream to record does not work: ${camera.clip_source_fault}` : "");
      const [before, now] = [this.reframes, Boolean(camera?.reframes)];
      this.reframes = now;
      if (this.draft && before !== now) this.render();
      const masks = JSON.stringify([camera?.privacy, camera?.rotate]);
      if (masks !== this.masks) this.sketch?.paint();
      this.masks = masks;
    }, signal);
    this.stored = watch(signal, {
      read: () => this.read(),
      show: (answer) => this.take(answer),
      outdated: eachSeconds(3),
      drawnFrom: () => [this.unsaved, runningCamera(this.name)],
      what: "The settings",
    });
    this.body = html("div", {}, this.stored.note);
    this.node = html("div", {}, heading(`Set up ${name}`, { back: address("setup"), extras: [status, link(address("camera", name), icon("live"), "Watch")] }), this.body);
    addEventListener("keydown", (event) => this.press(event), { signal });
  }

  get path() {
    return `cameras/${encoded(this.name)}`;
  }

  // What the camera can find, or will with the pipeline that has been chosen.
  get labels() {
    return this.detectable.value?.length ? this.detectable.value : (cameraNamed(this.name)?.labels ?? []);
  }

  get knownNames() {
    return this.known.value ?? [];
  }

  get unsaved() {
    if (!this.draft || this.removed) return false;
    return this.isRenamed || Boolean(this.sketch.drawing?.points.length) || (this.draft.changed.length > 0 && this.copied !== yamlOf(this.draft));
  }

  async read() {
    this.pipelines ??= (await get("page/choices")).pipelines;
    return get(`page/${this.path}`, { since: this.draft?.stored.version });
  }

  // Changes in the file are taken in at once, unless they would have to be merged with ours.
  take({ name, stored, defaults, saves }) {
    const { draft } = this;
    this.name = name;
    if (name !== this.opened && !this.unsaved) return location.replace(address("setup", name));
    stored ??= runningCamera(name);
    if (!draft) return this.start(stored, defaults);
    this.sketch.camera = name;
    const own = saves.findLast(({ id }) => draft.sent.has(id));
    if (own) draft.settle(own.id, own.after);
    const differs = !same([stored?.version, stored?.locked, defaults], [draft.stored.version, draft.stored.locked, draft.defaults]);
    const isOnlyOurs = own && own.after === stored?.version;
    if (stored && (isOnlyOurs || (differs && !(site.editable && this.unsaved)))) {
      draft.rebase(stored, defaults, saves.slice(saves.indexOf(own) + 1));
      this.render();
    }
    if (own) this.report(null);
  }

  start(stored, defaults) {
    if (!stored) return fill(this.body, emptyNote("There is no such camera"));
    this.draft = new Draft(stored, defaults);
    const show = () => refreshPickers(this.form);
    this.detectable = watch(this.signal, { about: () => this.pipeline?.name, read: (pipeline) => get(`page/${this.path}/labels`, { pipeline }), show });
    this.known = watch(this.signal, { read: async () => namesIn(await get("api/known")), outdated: eachSeconds(30), show });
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
    this.render();
    if (renamedTo === this.name) this.update(SAVED);
    renamedTo = null;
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
    const { selectionStart, selectionEnd } = document.activeElement;
    change();
    const all = this.form.querySelectorAll(FOCUSABLE);
    if (index >= 0 && !this.form.contains(document.activeElement)) all[Math.min(index, all.length - 1)]?.focus({ preventScroll: true });
    if (index >= 0 && selectionStart != null && document.activeElement.selectionStart != null) document.activeElement.setSelectionRange(selectionStart, selectionEnd);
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
    const copying = html("section", { class: "card stack" }, html("h2", {}, "This site is read-only"), html("p", { class: "quiet" }, "Paste this under the camera in the configuration, in place of those keys, and reload lensflow. Or start it with --edit, and save from here."), this.yaml);
    this.keepingFocus(() => {
      this.alerts = alertsSection(this);
      fill(this.form, shapesSection(this), this.alerts, site.editable ? [analysisSection(this, this.pipelines), connectionSection(this, this.name), nameSection(this)] : copying);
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
    this.detectable.check();
    refreshPickers(this.form);
    const pending = !site.editable ? "Not copied yet" : this.isUnconfirmed ? "Not confirmed yet" : "Not saved yet";
    setText(this.note, this.saving ? "Saving…" : (note ?? (this.unsaved || this.isUnconfirmed ? pending : "")));
    this.saveButton.setAttribute("aria-disabled", Boolean(this.saving));
  }

  isReady() {
    if (this.sketch.drawing && !this.sketch.drawing.points.length) this.sketch.cancel();
    const isReady = (!this.sketch.drawing || this.sketch.finish(false)) && this.draft.isSound;
    if (!isReady) this.node.querySelector(".fault:not(:empty)")?.scrollIntoView({ block: "center" });
    return isReady;
  }

  // The form stays open to changes meanwhile, which are left for the next save.
  async save() {
    if (this.saving || !this.isReady()) return;
    const { draft } = this;
    const [save, { version }] = [draft.toSave(), draft.stored];
    showFaults(this.node, []);
    this.saving = true;
    this.update();
    const { stored, error, present } = await this.request("PUT", `page/${this.path}`, save);
    if (stored && draft.sent.has(save.id)) {
      draft.settle(save.id, stored.version);
      draft.rebase(stored, draft.defaults);
      this.render();
    }
    const isDone = !draft.sent.has(save.id);
    const refusal = isDone && this.isRenamed ? await this.saveName() : null;
    this.saving = false;
    if (isDone) return this.report(refusal, "The new name is not saved");
    if (!error.unknown) draft.sent.delete(save.id);
    if (error.status !== 412 || !present) return this.report(error);
    if (present.stored?.version === draft.stored.version && draft.stored.version !== version) return this.save(); // an earlier one of ours came late
    if (!present.stored) draft.stored = { ...draft.stored, version: null };
    return this.report({ message: present.stored ? mergedText(this.merge(present)) : "Somebody removed this camera meanwhile. Save again to add it back." });
  }

  // Gives the answer, as `stored`; or the `error`, with what the server has at `present` if that can be read.
  async request(method, path, body) {
    try {
      return { stored: await this.stored.change(send(method, path, body, this.condition)) };
    } catch (error) {
      await this.stored.refresh();
      return { error, present: this.stored.error ? null : this.stored.value };
    }
  }

  merge({ stored, defaults, saves }) {
    const notes = this.draft.rebase(stored, defaults, saves);
    this.render();
    return notes;
  }

  // The outcome of a save.
  report(error, refused = "Not saved") {
    this.isUnconfirmed = Boolean(error?.unknown);
    this.update(error?.unknown || (!error && this.unsaved) ? undefined : error ? refused : SAVED);
    this.showError(error?.unknown ? { message: UNCONFIRMED } : error);
  }

  showError(error) {
    showFaults(this.node, error ? (error.faults ?? [{ key: [], message: error.message }]) : []);
  }

  get condition() {
    const { version } = this.draft.stored;
    return version ? { "If-Match": `"${version}"` } : { "If-None-Match": "*" };
  }

  rename(name) {
    this.newName = name;
    this.update();
  }

  get isRenamed() {
    return (this.newName ?? this.name) !== this.name;
  }

  // The new name is then read back, which opens the camera under it.
  async saveName() {
    const name = (renamedTo = this.newName);
    const { error } = await this.request("POST", `api/${this.path}/rename`, { name });
    if (!error) this.name = name;
    return this.isRenamed ? error : null;
  }

  async remove() {
    if (!(await confirmed(`Remove ${this.name}?`, "Its settings and drawings are deleted from the file. Its events and recordings stay until they are old.", "Remove"))) return;
    const { error, present } = await this.request("DELETE", `api/${this.path}`);
    if (!error || (present && !present.stored)) {
      this.removed = true;
      await refresh();
      go(address("setup"));
    } else if (error.status === 412 && present) {
      this.merge(present);
      this.showError({ message: "Somebody changed this camera meanwhile. Check it, and remove it again." });
    } else this.showError(error);
  }

  async copy() {
    if (!this.isReady()) return;
    await this.stored.refresh();
    this.yaml.select();
    // The clipboard's own interface is offered only on localhost and over HTTPS.
    const copied = await navigator.clipboard?.writeText(this.yaml.value).then(() => true, () => false);
    if (copied || document.execCommand("copy")) this.copied = this.yaml.value;
    this.update(this.copied === this.yaml.value ? "Copied" : "Select the YAML, and copy it by hand");
  }
}
