// The frame around the views: the tabs, the summary, and the way out.

import { signOut } from "./api.js";
import { byId, fill, html, setText } from "./dom.js";
import { mayLeave, startRouter } from "./router.js";
import { on, poll, site } from "./site.js";
import { addView } from "./views/add.js";
import { cameraView } from "./views/camera.js";
import { countsView } from "./views/counts.js";
import { eventView } from "./views/event.js";
import { eventsView } from "./views/events.js";
import { knownView } from "./views/known.js";
import { liveView } from "./views/live.js";
import { setupView } from "./views/setup.js";
import { stateView } from "./views/state.js";
import { timelineView } from "./views/timeline.js";
import { confirmed, icon } from "./widgets.js";
import { counted } from "./words.js";

const VIEWS = { "": liveView, camera: cameraView, events: eventsView, event: eventView, timeline: timelineView, counts: countsView, known: knownView, state: stateView, setup: setupView, add: addView };
const TABS = [
  { text: "Live", icon: "live", views: ["", "camera"] },
  { text: "Events", icon: "events", views: ["events", "event"] },
  { text: "Timeline", icon: "timeline", views: ["timeline"] },
  { text: "Counts", icon: "counts", views: ["counts"] },
  { text: "Known", icon: "known", views: ["known", "state"], needsFullToken: true },
  { text: "Set-up", icon: "setup", views: ["setup", "add"], needsFullToken: true },
];
const HERE = location.origin + location.pathname; // without any login
let started = false;
let leaving = false;

function start() {
  const tabs = TABS.filter((tab) => site.role === "full" || !tab.needsFullToken);
  const links = tabs.map((tab) => html("a", { href: `#/${tab.views[0]}` }, icon(tab.icon), tab.text));
  fill(byId("tabs"), links);
  startRouter(VIEWS, (name) => links.forEach((each, index) => each.setAttribute("aria-current", tabs[index].views.includes(name) && "page")));
}

on("state", () => {
  const online = site.cameras.filter((camera) => camera.status === "online").length;
  setText(byId("summary"), site.cameras.length ? `${online} of ${counted(site.cameras.length, "camera")} online` : "");
  const faults = [...site.storage.faults, ...site.delivery_faults];
  setText(byId("banner"), faults.join(" "));
  byId("banner").hidden = !faults.length;
  byId("sign-out").hidden = !site.has_token;
  if (!started) start();
  started = true;
});

on("lost", () => {
  const text = site.lost.status === 401 ? "You are no longer signed in. Reload the page to sign in." : "lensflow is not answering. Trying again…";
  setText(byId("banner"), text);
  setText(byId("summary"), "");
  byId("banner").hidden = false;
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
