// Polls the server, and keeps the grid, the enlarged camera and the events up to date.

import { arrange, byId, fetchJson, wireDialog } from "./dom.js";
import { edit } from "./editor.js";
import { offerCameras, refreshEvents } from "./events.js";
import * as live from "./live.js";
import { Tile, causeOf, legendItems } from "./tile.js";

const POLL_MS = 1000;
const MANY = 7;
const dialog = byId("camera-dialog");
const tiles = new Map();
let enlarged = null;
let latestEvent;

function updateEnlarged() {
  const { camera } = tiles.get(enlarged);
  const models = Object.entries(camera.models).map(([name, { device }]) => `${name} on ${device}`);
  byId("camera-facts").textContent = [`${camera.fps.toFixed(1)} fps`, ...models].join(" · ");
  byId("large-cause").textContent = causeOf(camera);
  byId("large-cause").hidden = camera.status === "online";
  byId("large-legend").replaceChildren(...legendItems(camera.legend));
}

function enlarge(name) {
  enlarged = name;
  const { canvas, camera } = tiles.get(name);
  const large = Object.assign(byId("large"), { width: canvas.width, height: canvas.height });
  large.getContext("2d").drawImage(canvas, 0, 0);
  large.parentElement.style.setProperty("--aspect", canvas.width / canvas.height);
  byId("camera-title").textContent = name;
  updateEnlarged();
  dialog.showModal();
  edit(camera);
  live.show(name, large);
}

function showCameras(cameras) {
  const names = cameras.map((camera) => camera.name);
  const before = JSON.stringify([...tiles.keys()].sort());
  for (const name of [...tiles.keys()].filter((name) => !names.includes(name))) {
    if (name === enlarged) dialog.close();
    live.forget(name);
    tiles.delete(name);
  }
  for (const camera of cameras) {
    if (!tiles.has(camera.name)) {
      tiles.set(camera.name, new Tile(camera.name, () => enlarge(camera.name)));
      live.show(camera.name, tiles.get(camera.name).canvas);
    }
    tiles.get(camera.name).update(camera);
  }
  if (before !== JSON.stringify([...names].sort())) offerCameras(names);
  arrange(byId("grid"), names.map((name) => tiles.get(name).node));
  byId("grid").dataset.count = names.length < MANY ? names.length : "many";
  if (tiles.has(enlarged)) updateEnlarged();
  const online = cameras.filter((camera) => camera.status === "online").length;
  byId("summary").textContent = `${online} of ${names.length} camera${names.length === 1 ? "" : "s"} online`;
}

function showTrouble(text) {
  if (byId("banner").textContent !== text) byId("banner").textContent = text;
  byId("banner").hidden = !text;
  document.body.classList.toggle("lost", Boolean(text));
}

async function poll() {
  try {
    if (document.hidden) return;
    const state = await fetchJson("page/state");
    if (!byId("banner").hidden) live.connect(); // the old socket may never learn that it is dead
    showTrouble("");
    showCameras(state.cameras);
    if (state.started + state.latest_event !== latestEvent) await refreshEvents(state.started);
    latestEvent = state.started + state.latest_event;
  } catch (error) {
    const refused = error.status === 401;
    showTrouble(refused ? "The token has changed. Reload the page." : "lensflow is not answering. Trying again…");
  } finally {
    setTimeout(poll, POLL_MS);
  }
}

wireDialog(dialog);
dialog.addEventListener("close", () => {
  if (dialog.open) return; // it has been opened again already
  if (tiles.has(enlarged)) live.show(enlarged, tiles.get(enlarged).canvas);
  enlarged = null;
  live.askAll();
});
byId("event-dialog").addEventListener("close", live.askAll);
live.connect();
poll();
