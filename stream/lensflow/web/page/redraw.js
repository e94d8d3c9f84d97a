// @ts-check
// Filling a node anew without taking anything from the user.

import { fill } from "./dom.js";

const CONTROLS = "a[href], button, input, select, textarea, summary, [tabindex]";
const waiting = new Map(); // node -> its next children
let pressed = null; // what a pointer is down on

function release() {
  // After the click that follows, which needs its target to be there still.
  setTimeout(() => {
    pressed = null;
    for (const [node, children] of [...waiting]) redraw(node, ...children);
  });
}

addEventListener("pointerdown", ({ target }) => {
  pressed = target instanceof HTMLSelectElement ? null : target; // its list swallows the release
}, true);
for (const type of ["pointerup", "pointercancel", "contextmenu"]) addEventListener(type, release, true);
addEventListener("blur", release);

// What tells an element from the others of its kind: its own name, and those of what it is in.
function nameOf(element) {
  const names = [element.tagName, element.type, element.getAttribute("href") ?? (element.matches("button") ? element.textContent : "")];
  for (let each = element; each; each = each.parentElement) names.push(each.dataset.key, each.getAttribute("aria-label"));
  return names.filter(Boolean).join("\n");
}

// Gives a function that finds the like of `element` once `node` has been filled anew.
function finder(node, element, selector) {
  const name = nameOf(element);
  const alike = () => [...node.querySelectorAll(selector)].filter((each) => nameOf(each) === name);
  const index = alike().indexOf(element);
  return () => alike()[index] ?? alike().at(-1);
}

// As `fill`, but it keeps the focus and open tables, and waits while a pointer is down in `node`.
// Give `data-key` to the rows or sections that come and go.
export function redraw(node, ...children) {
  waiting.set(node, children);
  if (node.contains(pressed)) return;
  waiting.delete(node);
  const focused = /** @type {HTMLElement} */ (document.activeElement);
  const focus = focused !== node && node.contains(focused) && finder(node, focused, CONTROLS);
  const open = [...node.querySelectorAll("details[open]")].map((each) => finder(node, each, "details"));
  fill(node, ...children);
  for (const find of open) find()?.setAttribute("open", "");
  if (focus) (focused.isConnected ? focused : focus())?.focus({ preventScroll: true });
}
