// A camera's settings while they are being edited, with undo.
//
// Only what differs from the stored camera is written, so what the camera inherits from the
// defaults stays inherited.

import { PLACE_KINDS, degreesOf, newId, same, stateOf, turn, writtenOf } from "./camera-state.js";
import { followed, merged, recognised } from "./merging.js";
import { KINDS, faultInName, faultInPoints } from "./shapes.js";

export const isOn = (value) => /^(true|yes|on|y|t|1)$/i.test(value);

export class Draft {
  constructor(stored, defaults) {
    this.sent = new Map(); // the saves that may yet turn out to have been done
    this.names = new Map(); // of every shape that there has been, by its id
    this.reset(stored, defaults);
  }

  reset(stored, defaults, known) {
    const { state, places } = stateOf(stored.settings, defaults, known);
    Object.assign(this, { stored, defaults, state, places, base: structuredClone(state), past: [], future: [], lastEdit: null });
    this.identify();
  }

  identify() {
    const { shapes, alerts } = this.state;
    for (const item of [...shapes, ...alerts, ...shapes.flatMap((shape) => shape.points)]) item.id ??= newId();
    for (const { id, name } of shapes) this.names.set(id, name);
  }

  // Takes in what is stored now, and keeps what has been changed here. `saves` are other pages'.
  // Returns sentences about what did not fit together.
  rebase(stored, defaults, saves = []) {
    const { base, state: mine } = this;
    this.reset(stored, defaults, followed(this.places, this.stored.version, saves, stored.version) ?? recognised(base, stored.settings, defaults));
    const { state, notes } = merged([base, mine, this.base], defaults);
    this.state = state;
    this.identify();
    return notes;
  }

  written(state = this.state) {
    return writtenOf(state, { ...this.defaults, ...this.stored.settings }, this.places);
  }

  get changed() {
    const [base, mine] = [this.base, this.state].map((state) => this.written(state).settings);
    return [...new Set([base, mine].flatMap(Object.keys))].filter((key) => !same(base[key], mine[key]));
  }

  // The whole camera, to be stored.
  get settings() {
    const [mine, settings] = [this.written().settings, { ...this.stored.settings }];
    for (const key of this.changed) {
      const isEmpty = typeof mine[key] === "object" && !Object.keys(mine[key]).length;
      settings[key] = isEmpty && !(key in this.defaults) ? undefined : mine[key];
    }
    return settings;
  }

  // What to send. `origins` has the keys of each shape, corner and alert, with those that it had.
  toSave() {
    const [id, { settings }, { places }] = [crypto.getRandomValues(new Uint32Array(3)).join("-"), this, this.written()];
    this.sent.set(id, structuredClone({ settings, places, base: this.state }));
    return { id, settings, origins: [...places].map(([each, keys]) => [keys, this.places.get(each) ?? null]) };
  }

  // That save has been done. What has been changed since it was sent is still to be saved.
  settle(id, version) {
    const { settings, places, base } = this.sent.get(id);
    Object.assign(this, { stored: { ...this.stored, settings, version }, places, base });
    this.sent.delete(id);
  }

  get degrees() {
    return degreesOf(this.state, this.defaults);
  }

  turnTo(degrees) {
    turn(this.state, this.defaults, degrees);
  }

  value(key) {
    return this.state.values[key] ?? this.defaults[key];
  }

  namesOf(kind, except) {
    const own = kind === "alerts" ? this.state.alerts : this.state.shapes.filter((shape) => shape.kind === kind);
    return own.filter((each) => each !== except).map((each) => each.name ?? "");
  }

  faultIn(item) {
    const kind = item.kind ?? "alerts";
    const isNamed = kind === "alerts" || KINDS[kind].named;
    return (isNamed && faultInName(item.name, this.namesOf(kind, item))) || (item.points ? faultInPoints(item) : this.faultInPlaces(item));
  }

  // Without its zone, an alert would go off anywhere.
  faultInPlaces(alert) {
    const gone = PLACE_KINDS.flatMap((kind) => alert[kind]).find((id) => this.isRemoved(id));
    return gone ? `“${this.names.get(gone)}” has been removed. Untick it below, or remove this alert.` : "";
  }

  isRemoved(id) {
    return this.names.has(id) && !this.state.shapes.some((shape) => shape.id === id);
  }

  get isSound() {
    return ![...this.state.shapes, ...this.state.alerts].some((item) => this.faultIn(item));
  }

  // Edits in a row with the same `identity`, such as one field's keystrokes, are undone together.
  edit(change, identity = null) {
    if (!identity || identity !== this.lastEdit) this.past.push(structuredClone(this.state));
    Object.assign(this, { lastEdit: identity, future: [] });
    change(this.state);
    this.identify();
  }

  undo() {
    this.travel(this.past, this.future);
  }

  redo() {
    this.travel(this.future, this.past);
  }

  travel(from, to) {
    if (!from.length) return;
    to.push(this.state);
    Object.assign(this, { state: from.pop(), lastEdit: null });
  }
}
