// Drop-down filters, whose choices are all that the store has ever seen.

import { get } from "../api.js";
import { follow, site } from "../site.js";
import { eachSeconds, watch } from "../watch.js";
import { select, setChoices } from "../widgets.js";
import { nameOf } from "../words.js";

const FILTERS = {
  camera: { label: "Camera", all: "All cameras", text: String },
  label: { label: "Kind", all: "All kinds", text: nameOf },
  zone: { label: "Zone", all: "All zones", text: String },
};

// Each one changes `query`, and then calls `changed`.
export function filterSelects(keys, query, changed, signal) {
  let kinds = [];
  const choicesOf = (key) => {
    const own = kinds.filter((kind) => key === "camera" || !query.camera || kind.camera === query.camera).map((kind) => kind[key]);
    const values = new Set([...(key === "camera" ? site.cameras.map((camera) => camera.name) : []), ...own].filter(Boolean));
    return [["", FILTERS[key].all], ...[...values].sort((a, b) => a.localeCompare(b, [], { numeric: true })).map((each) => [each, FILTERS[key].text(each)])];
  };
  const offer = () => nodes.forEach((node, index) => setChoices(node, choicesOf(keys[index])));
  const offerIdle = () => nodes.forEach((node, index) => node === document.activeElement || setChoices(node, choicesOf(keys[index]))); // or an open one would close
  const nodes = keys.map((key) => select(FILTERS[key].label, choicesOf(key), query[key] ?? "", (value) => {
    query[key] = value;
    offer();
    changed();
  }));
  watch(signal, { read: () => get("page/kinds"), outdated: eachSeconds(5), show: (found) => (kinds = found) && offerIdle() });
  follow(offerIdle, signal);
  return nodes;
}
