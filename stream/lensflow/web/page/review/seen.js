// @ts-check
// Counting the visits that nobody has seen, and marking them as seen.

import { get, send } from "../api.js";
import { html, setText } from "../dom.js";
import { follow, on, refresh, site } from "../site.js";
import { watch } from "../watch.js";
import { button } from "../widgets.js";

const waiting = new Map(); // visits that were opened, and could not be marked; each with the site's last event then

const countText = ({ count, more }) => `${count}${more ? "+" : ""}`;

async function tellServer(objectId, body, through) {
  try {
    await send("POST", "api/seen", body, {}, { object_id: objectId });
    refresh();
  } catch (error) {
    if (error.unanswered || error.status === 503) waiting.set(objectId, through);
  }
}

// An alert that has come since it was opened has not been seen.
on("state", () => {
  for (const [objectId, through] of waiting) tellServer(objectId, { through }, through);
  waiting.clear();
});

export function markSeen(objectId) {
  if (site.role === "full" && !document.hidden) tellServer(objectId, {}, site.unseen?.through);
}

// For a tab. Its number is in the style sheet's hands, so that the tab's name stays the same.
export function unseenBadge() {
  const node = html("span", { class: "unseen-count", "aria-hidden": true });
  follow(() => {
    node.hidden = !site.unseen?.count || Boolean(site.lost);
    if (!node.hidden) Object.assign(node, { title: `${countText(site.unseen)} unseen` }).dataset.count = countText(site.unseen);
  });
  return node;
}

// How many of the visits that match `filters()` are unseen, with a button that marks just those.
export function unseenBar(filters, signal) {
  const [text, fault] = [html("p", { role: "status" }), html("p", { class: "fault", role: "alert" })];
  const mark = button("Mark all seen", markAll, { hidden: true });
  const counted = watch(signal, {
    about: filters,
    read: (asked) => get("api/unseen", asked),
    outdated: () => [site.latest_event, site.seen_changes],
    show: (found) => show(found.count ? `${countText(found)} unseen` : "All seen", found.count > 0),
    clear: () => show("", false),
    failed: () => show("The unseen visits could not be counted.", false),
  });

  function show(words, canMark) {
    setText(text, words);
    setText(mark, Object.values(filters()).some(Boolean) ? "Mark these seen" : "Mark all seen");
    mark.hidden = !canMark || site.role !== "full";
    if (!canMark && !counted.error) setText(fault, "");
  }

  async function markAll() {
    mark.disabled = true;
    setText(fault, "");
    await counted.change(send("POST", "api/seen", { through: counted.value?.through ?? 0 }, {}, filters())).catch((error) => setText(fault, error.message));
    mark.disabled = false;
    refresh();
  }

  return { node: html("div", { class: "controls unseen-bar" }, text, mark, fault), check: counted.check };
}
