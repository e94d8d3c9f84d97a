// @ts-check
// A camera's settings as the editor holds them, and back as they are written.
//
// A state has `values` (the plain keys), `shapes` and `alerts`. Each shape, corner and alert has an
// `id`, which it keeps through every change, and an alert names its zones and lines by their ids.
// `places` gives the keys under which each id is written.

import { KINDS, freeName, turned } from "./shapes.js";

export const ALERT_LISTS = ["labels", "zones", "lines", "hours", "days", "modes", "names", "except_names"];
export const PLACE_KINDS = ["zones", "lines"];

let ids = 0;
export const newId = () => ++ids;

export const isObject = (value) => value?.constructor === Object;
export const same = (a, b) => JSON.stringify(a) === JSON.stringify(b);
export const listOf = (value) => (Array.isArray(value) ? value : String(value ?? "").split(",")).map((each) => String(each).trim()).filter(Boolean);

const defined = (object) => Object.fromEntries(Object.entries(object).filter(([, value]) => value !== undefined));
const cornersOf = (written) => written?.points ?? (Array.isArray(written) ? written : []);
const cornerKeys = (keys, written, index) => [...keys, ...(isObject(written) ? ["points"] : []), String(index)];

// Each shape of a kind as [keys, value]. A lone area may be written without a list around it.
function entriesOf(kind, written) {
  if (Array.isArray(written) && written.length > 0 && !Array.isArray(written[0]?.[0])) return [[[kind], written]];
  return Object.entries(written ?? {}).map(([key, shape]) => [[kind, key], shape]);
}

// What was at one of the `known` places has that id again.
export function stateOf(settings, defaults, known = new Map()) {
  const effective = { ...defaults, ...settings };
  const [places, byPlace] = [new Map(), new Map([...known].map(([id, keys]) => [JSON.stringify(keys), id]))];
  const idAt = (keys) => {
    const id = byPlace.get(JSON.stringify(keys)) ?? newId();
    places.set(id, keys);
    return id;
  };
  const shapes = Object.keys(KINDS).flatMap((kind) =>
    entriesOf(kind, effective[kind]).map(([keys, shape]) => ({
      id: idAt(keys),
      kind,
      name: isObject(effective[kind]) ? keys[1] : undefined,
      points: cornersOf(shape).map((point, index) => Object.assign(Array.from(point ?? [], Number), { id: idAt(cornerKeys(keys, shape, index)) })),
      dwell: shape?.dwell,
    })));
  const alerts = Object.entries(effective.alerts ?? {}).map(([name, rule]) => {
    const alert = { ...rule, ...Object.fromEntries(ALERT_LISTS.map((key) => [key, listOf(rule?.[key])])), name, id: idAt(["alerts", name]) };
    for (const kind of PLACE_KINDS) alert[kind] = alert[kind].map((each) => shapes.find((shape) => shape.kind === kind && shape.name === each)?.id ?? each);
    return alert;
  });
  const values = Object.fromEntries(Object.entries(settings).filter(([key]) => !(key in KINDS) && key !== "alerts"));
  return { state: { values, shapes, alerts }, places };
}

// Whatever has not changed is given just as it is in `stored`, where the ids have their `old` places.
export function writtenOf({ values, shapes, alerts }, stored, old) {
  const [settings, places] = [{ ...values }, new Map()];
  const before = ({ id }) => old.get(id)?.reduce((value, key) => value?.[key], stored);

  function written(shape, keys) {
    const points = shape.points.map((point) => (same(Array.from(before(point) ?? [], Number), point) ? before(point) : [...point]));
    const value = shape.dwell || isObject(before(shape)) ? defined({ ...(isObject(before(shape)) && before(shape)), points, dwell: shape.dwell }) : points;
    places.set(shape.id, keys);
    for (const [index, point] of shape.points.entries()) places.set(point.id, cornerKeys(keys, value, index));
    return value;
  }

  for (const kind of Object.keys(KINDS)) {
    const own = shapes.filter((shape) => shape.kind === kind);
    const names = own.map((shape) => shape.name?.trim());
    if (KINDS[kind].named || names.some(Boolean)) {
      for (const index of names.keys()) names[index] ??= freeName("area", names);
      settings[kind] = Object.fromEntries(own.map((shape, index) => [names[index], written(shape, [kind, names[index]])]));
    } else if (own.length === 1 && old.get(own[0].id)?.length === 1) settings[kind] = written(own[0], [kind]);
    else settings[kind] = own.map((shape, index) => written(shape, [kind, String(index)]));
  }

  const nameOf = (place) => shapes.find(({ id }) => id === place)?.name.trim() ?? place;
  settings.alerts = Object.fromEntries(alerts.map(({ id, name, ...rule }) => {
    for (const key of ALERT_LISTS) {
      const [now, was] = [rule[key].map(nameOf), before({ id })?.[key]];
      rule[key] = same(now, listOf(was)) ? was : now.length ? now : undefined;
    }
    places.set(id, ["alerts", name.trim()]);
    return [name.trim(), defined(rule)];
  }));
  return { settings, places };
}

export const degreesOf = ({ values }, defaults) => (Number.parseInt(values.rotate ?? defaults.rotate ?? 0, 10) + 360) % 360 || 0;

// Every point turns with the picture, or a mask would uncover what it hid.
export function turn(state, defaults, degrees) {
  const [{ values, shapes }, by] = [state, degrees - degreesOf(state, defaults)];
  if (!by) return;
  const all = (points) => points.map((point) => turned(point, by));
  for (const point of shapes.flatMap((shape) => shape.points)) Object.assign(point, turned(point, by));
  const [ground, clipAreas] = ["ground", "clip_privacy"].map((key) => values[key] ?? defaults[key]);
  if (ground?.points) values.ground = { ...ground, points: all(ground.points) };
  if (clipAreas) values.clip_privacy = entriesOf("privacy", clipAreas).map(([, area]) => all(cornersOf(area)));
  values.rotate = degrees;
}
