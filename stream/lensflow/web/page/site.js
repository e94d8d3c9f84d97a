// What the server last said of the site. It announces "state", "reconnected" and "lost".

import { exists, get } from "./api.js";
import { html } from "./dom.js";

const POLL_MS = 1000;
const PICTURE_TRIES = 3; // at once, and then one at every
const PICTURE_POLLS = 15;
const announcer = new EventTarget();
let ahead = 0; // seconds by which the server's clock is
let [asked, answered] = [0, 0]; // so that a late answer never replaces a newer one

/** @type {any} */
export const site = { cameras: [], lost: null };

export const now = () => Date.now() / 1000 + ahead;
export const cameraNamed = (name) => site.cameras.find((camera) => camera.name === name);
export const isOnline = (name) => !site.lost && cameraNamed(name)?.status === "online";
export const on = (type, action, signal) => announcer.addEventListener(type, () => action(), { signal });

// For what is drawn from `site` alone. To follow anything else, see watch.js.
export function follow(action, signal) {
  on("state", action, signal);
  on("lost", action, signal);
  action();
}

export async function refresh() {
  const [turn, askedAt] = [++asked, Date.now() / 1000];
  const state = await get("page/state").then((answer) => ({ ...answer, lost: null }), (lost) => ({ lost }));
  if (turn < answered) return;
  answered = turn;
  const wasLost = site.lost;
  Object.assign(site, state);
  // The server read its clock between the question and the answer, so a slow answer does not move ours.
  if (!site.lost) ahead = Math.min(Math.max(ahead, site.time - Date.now() / 1000), site.time - askedAt);
  if (wasLost && !site.lost) announcer.dispatchEvent(new Event("reconnected"));
  announcer.dispatchEvent(new Event(site.lost ? "lost" : "state"));
}

export async function poll() {
  if (!document.hidden || !site.started) await refresh();
  setTimeout(poll, POLL_MS);
}

// A picture that failed is hidden and asked for again. If the server has none, `gone` is said in its place.
export function picture(src, attributes = {}, gone = "") {
  async function onerror() {
    image.dataset.failures = Number(image.dataset.failures ?? 0) + 1;
    if (gone && image.dataset.failures >= PICTURE_TRIES && !(await exists(src).catch(() => true))) image.replaceWith(html("span", { class: "quiet gone" }, gone));
  }
  const image = html("img", { alt: "", loading: "lazy", ...attributes, src, onerror, onload: () => delete image.dataset.failures });
  return image;
}

function retryPictures(most) {
  for (const image of document.querySelectorAll("img[data-failures]")) {
    if (image.complete && image.dataset.failures < most) image.src = String(image.src);
  }
}

on("state", () => retryPictures(answered % PICTURE_POLLS ? PICTURE_TRIES : Infinity));
on("reconnected", () => retryPictures(Infinity));
document.addEventListener("visibilitychange", () => document.hidden || refresh());
