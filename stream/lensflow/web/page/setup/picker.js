// @ts-check
// Several choices from a long list: those that are chosen, and a menu of the others.

import { fill, html } from "../dom.js";
import { button, icon, setChoices } from "../widgets.js";
import { faultSlot } from "./fields.js";

/**
 * `choices` gives [value, text] pairs, and is asked again at `refreshPickers`. `none` says what no choice
 * means. With nothing chosen and nothing to choose, it is hidden.
 */
export function picker(label, key, { chosen, choices, none, change }) {
  let values = chosen;
  const [slot, list] = [faultSlot(key), html("ul", { class: "controls" })];
  const menu = html("select", { "aria-label": label, "aria-describedby": slot.id, onkeydown, onchange: () => set([...values, menu.value]) });
  const node = html("div", { class: "slot picker", onrefresh: refresh }, html("label", { class: "field" }, label, menu), list, slot);
  const textOf = (value) => choices().find(([each]) => each === value)?.[1] ?? value;

  // On a closed menu, each of these keys would choose at once.
  function onkeydown(event) {
    if (!/^(\w|Arrow\w+|Home|End|Page\w+)$/.test(event.key) || event.ctrlKey || event.metaKey || !menu.showPicker) return;
    event.preventDefault();
    menu.showPicker();
  }

  function set(wanted) {
    values = wanted.filter(Boolean);
    change(values);
    show();
    menu.focus();
  }

  function refresh() {
    const others = choices().filter(([value]) => !values.includes(value));
    setChoices(menu, [["", values.length ? "Add another…" : none], ...others], "");
    node.hidden = !values.length && !others.length;
  }

  function show() {
    const chip = (value) => button([textOf(value), icon("remove")], () => set(values.filter((each) => each !== value)), { "aria-label": `Remove ${textOf(value)}` });
    fill(list, values.map((value) => html("li", {}, chip(value))));
    refresh();
  }

  show();
  return node;
}

export function refreshPickers(form) {
  for (const node of form.querySelectorAll(".picker")) node.dispatchEvent(new Event("refresh"));
}
