// A camera's settings while they are being edited, with undo.
//
// `state` has `values` (the plain keys), `shapes` and `alerts`. Only what differs from the stored
// camera is written, so what the camera inherits from the defaults stays inherited.

import { KINDS, faultInName, faultInPoints, turned } from "./shapes.js";

const LISTS = ["labels", "zones", "lines", "hours", "days", "modes"]; // of an alert

const isObject = (value) => value?.constructor === Object;
const same = (a, b) => JSON.stringify(a) === JSON.stringify(b);

export const listOf = (value) => (Array.isArray(value) ? value : String(value ?? "").split(",")).map((each) => String(each).trim()).filter(Boolean);
export const isOn = (value) => /^(true|yes|on|y|t|1)$/i.test(value);

function shapesOf(kind, written) {
  const isOneArea = Array.isArray(written) && written.length > 0 && !Array.isArray(written[0]?.[0]);
  return Object.entries(isOneArea ? [written] : (written ?? {})).map(([name, shape]) => ({
    kind,
    name: isObject(written) ? name : undefined,
    points: (shape?.points ?? (Array.isArray(shape) ? shape : [])).map((point) => [...point].map(Number)),
    dwell: shape?.dwell,
  }));
}

function stateOf(settings, defaults) {
  const effective = { ...defaults, ...settings };
  const alerts = Object.entries(effective.alerts ?? {}).map(([name, rule]) => ({ ...rule, ...Object.fromEntries(LISTS.map((key) => [key, listOf(rule?.[key])])), name }));
  const values = Object.fromEntries(Object.entries(settings).filter(([key]) => !(key in KINDS) && key !== "alerts"));
  return { values, shapes: Object.keys(KINDS).flatMap((kind) => shapesOf(kind, effective[kind])), alerts };
}

function settingsOf({ values, shapes, alerts }) {
  const settings = { ...values };
  for (const kind of Object.keys(KINDS)) {
    const own = shapes.filter((shape) => shape.kind === kind);
    const named = own.map(({ name, points, dwell }, index) => [name?.trim() ?? `area${index + 1}`, dwell ? { points, dwell } : points]);
    settings[kind] = KINDS[kind].named || own.some((shape) => shape.name) ? Object.fromEntries(named) : own.map((shape) => shape.points);
  }
  const given = ([, value]) => value != null && value.length !== 0;
  settings.alerts = Object.fromEntries(alerts.map(({ name, ...rule }) => [name.trim(), Object.fromEntries(Object.entries(rule).filter(given))]));
  return settings;
}

const without = (areas, others) => areas.filter((area) => !others.some((other) => same(area, other)));

// `theirs`, with whatever `mine` has changed from `base`. Where both have changed one thing, `mine`
// stands and `clash` is given its keys. Areas without names are told apart by their points.
function merged(base, mine, theirs, clash = null, keys = []) {
  if (same(base, mine)) return theirs;
  if (clash && keys.length === 1 && keys[0] in KINDS && ![base, mine, theirs].every(isObject)) {
    const [before, ours, others] = [base, mine, theirs].map(Object.values);
    return [...without(others, without(before, ours)), ...without(ours, [...before, ...others])];
  }
  if (![base, mine, theirs].every(isObject)) {
    if (!same(base, theirs) && !same(mine, theirs)) clash?.(keys);
    return mine;
  }
  const entries = [...new Set([theirs, mine].flatMap(Object.keys))].map((key) => [key, merged(base[key], mine[key], theirs[key], clash, [...keys, key])]);
  return Object.fromEntries(entries.filter(([, value]) => value !== undefined));
}

export class Draft {
  constructor(stored, defaults) {
    this.reset(stored, defaults);
  }

  reset(stored, defaults = this.defaults) {
    Object.assign(this, { stored, defaults, state: stateOf(stored.settings, defaults), past: [], future: [], lastEdit: null });
    this.base = settingsOf(structuredClone(this.state));
  }

  // Takes in what somebody else has changed, and keeps what has been changed here. Returns the
  // names of what both have changed.
  rebase(stored, defaults) {
    const [base, mine, clashes] = [this.base, settingsOf(this.state), []];
    this.reset(stored, defaults);
    this.state = stateOf(structuredClone(merged(base, mine, this.base, (keys) => clashes.push(keys.join(": ")))), defaults);
    return clashes;
  }

  get changed() {
    const mine = settingsOf(this.state);
    return [...new Set([this.base, mine].flatMap(Object.keys))].filter((key) => !same(this.base[key], mine[key]));
  }

  // The whole camera, to be stored.
  get settings() {
    const mine = settingsOf(this.state);
    const settings = { ...this.stored.settings };
    for (const key of this.changed) {
      const isEmpty = typeof mine[key] === "object" && !Object.keys(mine[key]).length;
      settings[key] = isEmpty && !(key in this.defaults) ? undefined : merged(this.base[key], mine[key], settings[key] ?? this.defaults[key]);
    }
    return settings;
  }

  get degrees() {
    return (Number.parseInt(this.value("rotate") ?? 0) + 360) % 360 || 0;
  }

  // Every point turns with the picture, or a mask would uncover what it hid.
  turnTo(degrees) {
    const turn = (points) => points.map((point) => turned(point, degrees - this.degrees));
    const { values, shapes } = this.state;
    for (const shape of shapes) shape.points = turn(shape.points);
    const [ground, clipAreas] = [this.value("ground"), this.value("clip_privacy")];
    if (ground?.points) values.ground = { ...ground, points: turn(ground.points) };
    if (clipAreas) values.clip_privacy = shapesOf("privacy", clipAreas).map((shape) => turn(shape.points));
    values.rotate = degrees;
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
    return (isNamed && faultInName(item.name, this.namesOf(kind, item))) || (item.points ? faultInPoints(item) : "");
  }

  get isSound() {
    return ![...this.state.shapes, ...this.state.alerts].some((item) => this.faultIn(item));
  }

  // Edits in a row with the same `identity`, such as one field's keystrokes, are undone together.
  edit(change, identity = null) {
    if (!identity || identity !== this.lastEdit) this.past.push(structuredClone(this.state));
    Object.assign(this, { lastEdit: identity, future: [] });
    change(this.state);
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
