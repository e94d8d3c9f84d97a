// Choosing a span of the recording, and saving it.

import { encoded, urlOf } from "../api.js";
import { html, setText } from "../dom.js";
import { now, site } from "../site.js";
import { fromLocal, isoOf, lengthText, localOf } from "../time.js";
import { eachSeconds, watch } from "../watch.js";
import { button, download, icon, select } from "../widgets.js";
import { Recording } from "./recording.js";

const SLACK_SECONDS = 2;
const LONGEST_SECONDS = 2 * 86_400;

// `onSpan` is given the span, or null when the form closes.
export function exportForm(player, signal, onSpan) {
  let [recording] = player.recordings;
  const [start, end] = ["From", "Until"].map((label) => html("input", { type: "datetime-local", step: 1, "aria-label": label, oninput: () => update() }));
  let question = "";
  const note = html("p", { role: "status" });
  const span = () => [start, end].map((field) => fromLocal(field.value));
  const save = button([icon("save"), "Save video"], () => {
    const [from, until] = span().map(isoOf);
    download(urlOf(`cameras/${encoded(recording.camera)}/recording.mp4`, { start: from, end: until }));
  }, { class: "main" });

  // A span beyond the timeline's day has to be asked about.
  const isBeyond = (from, until) => from < until && until - from <= LONGEST_SECONDS && !(recording.covers(from) && recording.covers(until));
  const beyond = watch(signal, {
    about: () => (start.value && isBeyond(...span()) ? [recording.camera, ...span()] : null),
    outdated: eachSeconds(10),
    async read(asked) {
      const other = new Recording(asked?.[0]);
      if (asked) other.take(await other.fetch(asked[1], asked[2]));
      return other;
    },
  });

  function verdict(from, until) {
    if (!(from < until)) return ["Choose an end that is after the beginning.", false];
    if (until - from > LONGEST_SECONDS) return ["Choose at most two days at once.", false];
    const known = isBeyond(from, until) ? beyond.value : recording;
    if (!known) return [beyond.error ? "That time could not be looked up. Trying again…" : "Looking…", false];
    if (site.lost) return ["Nothing can be saved while lensflow is not answering.", false];
    const recorded = known.secondsIn(from, until);
    if (!recorded) return ["Nothing was recorded in that time.", false];
    if (recorded > until - from - SLACK_SECONDS) return [`${lengthText(until - from)} of video.`, true];
    return [`Only ${lengthText(recorded)} of these ${lengthText(until - from)} ${until > now() ? "have been recorded so far" : "were recorded"}. The rest is left out.`, true, true];
  }

  function update() {
    if (node.hidden) return;
    if (!beyond.error || question !== String([recording.camera, span()])) beyond.check(); // a failure is tried again at each poll
    question = String([recording.camera, span()]);
    const [text, possible, partial] = verdict(...span());
    setText(note, text);
    note.className = possible && !partial ? "quiet" : "warning";
    save.disabled = !possible;
    onSpan(span());
  }

  function toggle() {
    node.hidden = !node.hidden;
    opener.setAttribute("aria-expanded", !node.hidden);
    [start.value, end.value] = [player.time - 15, Math.min(player.time + 45, Math.max(recording.spans.at(-1)?.[1] ?? 0, player.time))].map(localOf);
    if (node.hidden) onSpan(null);
    else node.scrollIntoView({ block: "nearest" });
    update();
  }

  const edge = (text, field, label) => html("div", { class: "field" }, text, html("div", { class: "controls" }, field, button(label, () => update((field.value = localOf(player.time))))));
  const choices = player.recordings.map(({ camera }, index) => [String(index), camera]);
  const camera = choices.length > 1 && html("label", { class: "field" }, "Of", select("Camera to export", choices, "0", (index) => update((recording = player.recordings[index]))));
  const node = html("section", { class: "card stack export", hidden: true, "aria-label": "Export" }, html("div", { class: "controls wide" }, camera, edge("From", start, "Start here"), edge("Until", end, "End here"), save), note);
  const opener = button([icon("save"), "Export"], toggle, { "aria-expanded": false });
  return { node, opener, update };
}
