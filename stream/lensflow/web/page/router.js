// Shows the view that the address names: #/NAME/ARGUMENT?QUERY.
//
// A view is a function of { argument, query, signal, returning }. It gives { node, title },
// `unsaved` if it can hold changes, and `passing` if a back arrow should skip it. Its signal aborts when it is left.

import { encoded, queryOf } from "./api.js";
import { byId } from "./dom.js";
import { confirmed } from "./widgets.js";

let views;
let onShown;
let current = null; // { view, leaving, hash, place, name, back }

export function address(name, argument, query = {}) {
  const search = String(queryOf(query));
  return `#/${name}${argument ? `/${encoded(argument)}` : ""}${search && `?${search}`}`;
}

export function go(hash) {
  location.hash = hash;
}

// For filters and the like, which a link should carry, and Back need not step through.
export function setQuery(query) {
  const search = String(queryOf(query));
  current.hash = `${current.hash.split("?")[0]}${search && `?${search}`}`;
  history.replaceState(history.state, "", current.hash);
}

export async function mayLeave() {
  return !current?.view?.unsaved?.() || confirmed("Leave without saving?", "Your changes here will be lost.", "Leave", "Keep editing");
}

function parsed(hash) {
  const [path, search = ""] = hash.replace(/^#\/?/, "").split(/\?(.*)/s);
  const [name, argument = ""] = path.split("/");
  const query = Object.fromEntries(new URLSearchParams(search));
  try {
    return { name: Object.hasOwn(views, name) ? name : "", argument: decodeURIComponent(argument), query };
  } catch {
    return { name: "", argument: "", query };
  }
}

const scrolls = new Map(); // by place in the history

const scrolled = () => [document.scrollingElement, ...byId("view").querySelectorAll("aside")];

// A view grows as its answers come, so this goes on until the user does something.
function scrollBack(tops, signal) {
  const restore = () => scrolled().forEach((each, index) => (each.scrollTop = tops[index] ?? 0));
  restore();
  if (!tops.some(Boolean)) return;
  const growth = new MutationObserver(() => {
    restore();
    if (scrolled().every((each, index) => each.scrollTop >= (tops[index] ?? 0) - 1)) growth.disconnect();
  });
  growth.observe(byId("view"), { childList: true, subtree: true });
  for (const type of ["wheel", "pointerdown", "keydown"]) addEventListener(type, () => growth.disconnect(), { signal, once: true });
  signal.addEventListener("abort", () => growth.disconnect());
}

// How many steps back the view is that a new one was opened from; 0 if there is none.
function stepsBack(name) {
  if (!current) return 0;
  return current.name === name || current.view?.passing ? current.back && current.back + 1 : 1;
}

async function show() {
  const place = history.state?.place ?? (current ? current.place + 1 : 0);
  if (current?.place === place && current.hash === (location.hash || "#/")) return;
  const returning = history.state?.place != null;
  const { name, argument, query } = parsed(location.hash);
  const back = history.state?.back ?? stepsBack(name);
  history.replaceState({ place, back }, "");
  if (!(await mayLeave())) return history.go(current.place - place);
  const isFirst = !current;
  if (current) scrolls.set(current.place, scrolled().map((each) => each.scrollTop));
  current?.leaving.abort();
  current = { leaving: new AbortController(), hash: location.hash || "#/", place, name, back };
  current.view = views[name]({ argument, query, returning, signal: current.leaving.signal });
  byId("view").replaceChildren(current.view.node);
  document.title = `${current.view.title} · lensflow`;
  if (!isFirst) byId("view").focus({ preventScroll: true });
  scrollBack((returning && scrolls.get(place)) || [], current.leaving.signal);
  onShown(name);
}

export function startRouter(allViews, shown) {
  [views, onShown] = [allViews, shown];
  history.scrollRestoration = "manual";
  addEventListener("hashchange", show);
  addEventListener("beforeunload", (event) => current?.view?.unsaved?.() && event.preventDefault());
  show();
}
