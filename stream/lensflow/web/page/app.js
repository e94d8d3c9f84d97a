// The frame around the views: the tabs, the summary, and the way out.

import { signOut } from "./api.js";
import { byId, fill, html, setText } from "./dom.js";
import { unseenBadge } from "./review/seen.js";
import { mayLeave, startRouter } from "./router.js";
import { on, poll, site } from "./site.js";
import { addView } from "./views/add.js";
import { cameraView } from "./views/camera.js";
import { countsView } from "./views/counts.js";
import { brokerView, webhookView } from "./views/destination.js";
import { eventView } from "./views/event.js";
import { eventsView } from "./views/events.js";
import { healthView } from "./views/health.js";
import { knownView } from "./views/known.js";
import { liveView } from "./views/live.js";
import { settingsView } from "./views/settings.js";
import { setupView } from "./views/setup.js";
import { stateView } from "./views/state.js";
import { timelineView } from "./views/timeline.js";
import { confirmed, icon } from "./widgets.js";
import { counted } from "./words.js";

const VIEWS = {
  "": liveView, camera: cameraView, events: eventsView, event: eventView, timeline: timelineView, counts: countsView, known: knownView, state: stateView,
  health: healthView, setup: setupView, add: addView, webhook: webhookView, broker: brokerView, settings: settingsView,
};
const TABS = [
  { text: "Live", icon: "live", views: ["", "camera"] },
  { text: "Events", icon: "events", views: ["events", "event"], badge: unseenBadge },
  { text: "Timeline", icon: "timeline", views: ["timeline"] },
  { text: "Counts", icon: "counts", views: ["counts"] },
  { text: "Known", icon: "known", views: ["known", "state"], needsFullToken: true },
  { text: "Health", icon: "health", views: ["health"] },
  { text: "Set-up", icon: "setup", views: ["setup", "add", "webhook", "broker", "settings"], needsFullToken: true },
];
const HERE = location.origin + location.pathname; // without any login
let started = false;
let leaving = false;

function start() {
  const tabs = TABS.filter((tab) => site.role === "full" || !tab.needsFullToken);
  const links = tabs.map((tab) => html("a", { href: `#/${tab.views[0]}` }, icon(tab.icon), tab.text, tab.badge?.()));
  fill(byId("tabs"), links);
  startRouter(VIEWS, (name) => links.forEach((each, index) => each.setAttribute("aria-current", tabs[index].views.includes(name) && "page")));
}

function showBanner(text) {
  const banner = byId("banner");
  setText(banner.querySelector("span"), text);
  banner.querySelector("a").hidden = Boolean(site.lost);
  banner.hidden = !text;
}

on("state", () => {
  const online = site.cameras.filter((camera) => camera.status === "online").length;
  setText(byId("summary"), site.cameras.length ? `${online} of ${counted(site.cameras.length, "camera")} online` : "");
  const faults = [...site.storage.faults, ...site.delivery_faults];
  showBanner([faults.length > 1 ? `${faults.length} problems.` : [], faults].flat().join(" ")); // a phone shows only the first
  byId("sign-out").hidden = !site.has_token;
  if (!started) start();
  started = true;
});

on("lost", () => {
  const text = site.lost.status === 401 ? "You are no longer signed in. Reload the page to sign in." : "lensflow is not answering. Trying again…";
  showBanner(text);
  setText(byId("summary"), "");
  if (site.lost.status === 401 && started && !leaving) location.reload(); // to the form, so that no picture stays on show
  leaving ||= site.lost.status === 401;
});

async function leave() {
  try {
    await signOut();
    leaving = true;
    location.replace(HERE);
  } catch (error) {
    if (await confirmed("You are still signed in", error.message, "Try again", "Stay signed in")) await leave();
  }
}

byId("sign-out").onclick = async () => {
  if (await mayLeave()) await leave();
};

// A login that stayed in the tab's history would sign in again on Back.
if (new URL(document.URL).password) location.replace(HERE + location.hash);
else poll();
