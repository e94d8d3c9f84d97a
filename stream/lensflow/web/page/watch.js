// @ts-check
// The one way in which a view follows something on the server.

import { html, setText } from "./dom.js";
import { now, on, site } from "./site.js";
import { today } from "./time.js";

// What `outdated` can be: each gives something else when it is time to read again.
export const eachPoll = () => site.time;
export const eachEvent = () => site.latest_event;
export const eachSeconds = (seconds) => () => Math.floor(now() / seconds);

let blobs = 0; // each of which counts as new
let reconnections = 0;
on("reconnected", () => reconnections++);

/**
 * Reads at once, and again when `about` or `outdated` gives something else, on a new day, in a new
 * time zone, after a cut or a restart, and at each poll for as long as it fails.
 *
 * `about` gives the question, such as a view's filters, which `read` is handed. `show` is given each
 * answer that differs from the last, and the last again when `drawnFrom` gives something else: that is
 * whatever of `site` it uses. `clear` is called when what is shown answers an earlier question.
 * `failed` is called after each failure. `note` is a node that says "Loading…", or that it failed.
 *
 * @param {AbortSignal} signal
 * @param {{ read: (asked: any) => Promise<any>, show?: (value: any, asked: any) => void, about?: () => any,
 *   outdated?: () => any, drawnFrom?: () => any, clear?: () => void, failed?: (error: any) => void, what?: string }} options
 */
export function watch(signal, { read, show, about, outdated, drawnFrom, clear, failed, what = "This" }) {
  const watched = { value: undefined, error: null, note: html("p", { role: "status" }), check, refresh, change };
  let [question, version, answered, shown] = [null, null, null, null]; // as JSON
  let reading = null; // the one request whose answer counts
  let changes = 0; // that are on their way
  let isStale = false; // after a change or a failure, the next answer is shown even if it is the same

  function tell() {
    const { value, error, note } = watched;
    const failure = `${what} could not be ${value === undefined ? "read" : "brought up to date"}.`;
    note.className = error ? "fault" : "quiet";
    setText(note, error ? `${failure} ${error.unanswered ? "Trying again…" : error.message}` : value === undefined ? "Loading…" : "");
  }

  function draw() {
    if (watched.value === undefined) return;
    const before = shown;
    shown = JSON.stringify([answered, drawnFrom?.(), today(), site.time_zone]);
    if (shown !== before) show?.(watched.value, JSON.parse(question));
  }

  function take(value) {
    Object.assign(watched, { value, error: null });
    answered = JSON.stringify(value, (_, each) => (each instanceof Blob ? blobs++ : each));
    if (isStale) [shown, isStale] = [null, false];
    tell();
    draw();
  }

  // Reads if there is a reason to. A view calls it when it has changed its question.
  function check() {
    if (signal.aborted) return Promise.resolve();
    const asked = about?.() ?? null;
    if (JSON.stringify(asked) !== question) {
      if (question) queueMicrotask(() => signal.aborted || clear?.());
      [question, version, shown, reading] = [JSON.stringify(asked), null, null, null];
      Object.assign(watched, { value: undefined, error: null });
      tell();
    }
    const present = JSON.stringify([outdated?.(), reconnections, site.started, today(), site.time_zone]);
    if (!reading && !changes && present !== version) {
      version = present;
      const own = Promise.resolve(asked).then(read).then(
        (value) => counts(own) && take(value),
        (error) => counts(own) && fail(error),
      );
      reading = own;
    }
    return reading ?? Promise.resolve();
  }

  function counts(request) {
    if (reading !== request || signal.aborted) return false;
    reading = null;
    return true;
  }

  function fail(error) {
    if (!error.faults) reportError(error); // a fault of the page's own
    [watched.error, version, isStale] = [error, null, true];
    tell();
    failed?.(error);
  }

  // Reads now, and drops any answer that is on its way.
  function refresh() {
    [reading, version] = [null, null];
    return check();
  }

  // Gives the outcome of a write. No answer from before its end is shown after it. If it `answers`
  // with the new value, that is shown; otherwise, and if it fails, the value is read and shown anew.
  async function change(request, { answers = false } = {}) {
    [reading, changes] = [null, changes + 1];
    let taken = false;
    try {
      const answer = await request;
      taken = answers && changes === 1 && !signal.aborted;
      if (taken) take(answer);
      return answer;
    } finally {
      changes--;
      if (!taken) {
        isStale = true;
        refresh();
      }
    }
  }

  on("state", check, signal);
  if (drawnFrom) for (const type of ["state", "lost"]) on(type, draw, signal);
  check();
  return watched;
}
