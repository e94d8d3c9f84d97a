// @ts-check
// Joins what has been changed here with what somebody else has saved meanwhile.

import { PLACE_KINDS, degreesOf, isObject, same, stateOf, turn } from "./camera-state.js";
import { KINDS, freeName } from "./shapes.js";

const kindOf = (item) => item.kind ?? "alerts";
const titleOf = (item) => (item.name ? `“${item.name}”` : `one ${KINDS[item.kind].noun}`);
const contentOf = ({ id, name, zones, lines, ...rest }) => rest.points ?? rest;

// The `places` at `version`, once other pages' saves have led to `wanted`. Null if they do not lead there.
export function followed(places, version, saves, wanted) {
  let [now, at] = [places, version];
  for (const { before, after, origins } of saves) {
    if (before !== at) continue;
    const moved = new Map(origins.map(([keys, was]) => [JSON.stringify(was), keys]));
    now = new Map([...now].filter(([, keys]) => moved.has(JSON.stringify(keys))).map(([id, keys]) => [id, moved.get(JSON.stringify(keys))]));
    at = after;
  }
  return at === wanted ? now : null;
}

// Each old one with a new one, by the first of the `tests` that finds it any.
function paired(olds, news, tests) {
  const pairs = new Map();
  for (const isIt of tests) {
    for (const old of olds.filter((each) => !pairs.has(each))) {
      const found = news.find((each) => ![...pairs.values()].includes(each) && isIt(old, each));
      if (found) pairs.set(old, found);
    }
  }
  return [...pairs];
}

// Where the ids of `base` are in settings that were edited in the file, which says nothing of that.
export function recognised(base, settings, defaults) {
  const { state, places } = stateOf(settings, defaults);
  const isNamesake = (a, b) => a.name !== undefined && a.name === b.name;
  const isAlike = (a, b) => same(contentOf(a), contentOf(b));
  const sharesCorners = (a, b) => 2 * a.points?.filter((point) => b.points.some((other) => same(point, other))).length > a.points?.length;
  const tests = [(a, b) => isNamesake(a, b) && isAlike(a, b), isAlike, isNamesake, sharesCorners];
  const items = paired([...base.shapes, ...base.alerts], [...state.shapes, ...state.alerts], tests.map((isIt) => (a, b) => kindOf(a) === kindOf(b) && isIt(a, b)));
  const corners = items.flatMap(([a, b]) => paired(a.points ?? [], b.points ?? [], [same, (p, q) => a.points.indexOf(p) === b.points.indexOf(q)]));
  return new Map([...items, ...corners].map(([old, found]) => [old.id, places.get(found.id)]));
}

// `theirs`, with whatever `mine` has changed from `base`. Where both have, `mine` stands.
function mergedValue(base, mine, theirs, clash, key = "") {
  if (same(base, mine)) return theirs;
  if (![base, mine, theirs].every(isObject)) {
    if (!same(base, theirs) && !same(mine, theirs)) clash(key);
    return mine;
  }
  const keys = [...new Set([theirs, mine].flatMap(Object.keys))];
  return Object.fromEntries(keys.map((each) => [each, mergedValue(base[each], mine[each], theirs[each], clash, key || each)]).filter(([, value]) => value !== undefined));
}

// What one has removed and the other has changed stays. `twins` gets the ids of what both have added.
function mergedItems(base, mine, theirs, notes, twins) {
  const like = (items, { id }) => items.find((each) => each.id === id);
  const outlasts = (item) => {
    const isChanged = like(base, item) && !same(like(base, item), item);
    if (isChanged) notes.push(`One of you removed ${titleOf(item)} and the other changed it, so it is kept.`);
    return isChanged || !like(base, item);
  };
  const clash = (item) => () => notes.push(`You both changed ${titleOf(item)}; saving again replaces theirs with yours.`);
  const items = theirs.flatMap((item) => (like(mine, item) ? [mergedValue(like(base, item), like(mine, item), item, clash(item))] : [item].filter(outlasts)));
  for (const item of mine.filter((each) => !like(theirs, each)).filter(outlasts)) {
    const twin = items.find((other) => !like(mine, other) && same({ ...other, id: 0 }, { ...other, ...item, id: 0 }));
    if (twin) twins.set(item.id, twin.id);
    else items.push(item);
  }
  for (const item of items.filter((each) => each.name && like(mine, each) && like(theirs, each)?.name !== each.name)) {
    const names = items.filter((other) => other !== item && kindOf(other) === kindOf(item)).map((other) => other.name);
    if (!names.includes(item.name)) continue;
    const name = freeName(item.name.replace(/\d+$/, ""), names);
    notes.push(`They have taken the name ${titleOf(item)}, so yours is now “${name}”.`);
    item.name = name;
  }
  return items;
}

// Gives the state with the changes of both, and sentences about those that did not fit together.
export function merged(states, defaults) {
  const [base, mine, theirs] = states.map((state) => structuredClone(state));
  const [notes, twins] = [[], new Map()];
  const degrees = degreesOf(degreesOf(mine, defaults) === degreesOf(base, defaults) ? theirs : mine, defaults);
  for (const state of [base, mine, theirs]) turn(state, defaults, degrees);
  for (const { values } of [base, mine]) if (degrees === degreesOf(states[2], defaults)) values.rotate = theirs.values.rotate;
  const values = mergedValue(base.values, mine.values, theirs.values, (key) => notes.push(`You both changed ${key}; saving again replaces theirs with yours.`));
  const shapes = mergedItems(base.shapes, mine.shapes, theirs.shapes, notes, twins);
  for (const alert of mine.alerts) for (const kind of PLACE_KINDS) alert[kind] = alert[kind].map((id) => twins.get(id) ?? id);
  const alerts = mergedItems(base.alerts, mine.alerts, theirs.alerts, notes, twins);
  return { state: { values, shapes, alerts }, notes: [...new Set(notes)] };
}
