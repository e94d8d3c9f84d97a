// @ts-check
// Teaching from a visit: giving it a name, or saying that it was nothing.

import { encoded, get, send, unlessGone } from "../api.js";
import { fill, html } from "../dom.js";
import { watch } from "../watch.js";
import { button, confirmed } from "../widgets.js";
import { AreaPicker } from "./area.js";
import { deleteExample, nameInput, namesIn, onSubmit, pictureOf, suggestions } from "./examples.js";
import { lessons } from "./lessons.js";

function lessonOf({ kind, name, label, plate }) {
  if (kind === "nothing") return `From now on, a ${label} that looks like this and stays in this place is left out.`;
  if (kind === "plates") return `From now on, a vehicle with the plate ${plate} is ${name}.`;
  return `From now on, this is ${name}. Undo it if the picture is wrong.`;
}

// Resolves to the frame that a video shows, and the rectangle that the user draws on it; or to null.
async function faceIn(video) {
  video.pause();
  const canvas = html("canvas", { width: video.videoWidth, height: video.videoHeight });
  canvas.getContext("2d").drawImage(video, 0, 0);
  const frame = await new Promise((resolve) => canvas.toBlob(resolve, "image/jpeg", 0.95));
  const picker = new AreaPicker("Drag a rectangle around their head.");
  await picker.show(frame);
  const chosen = await confirmed("Whose face is it?", picker.node, "Use this face");
  return chosen ? { frame, area: picker.box } : null;
}

// `shown` gives the visit's `camera`, whether it `isPerson`, and its `video` element if it has one.
// `onLesson` learns that it has been given a name, or has lost it.
export function teachingOf(objectId, shown, onLesson, signal) {
  const [names, outcome] = [html("datalist", { id: "known-names" }), html("div", { class: "stack lesson", role: "status" })];
  const name = nameInput(names, { "aria-label": "Who or what is it?", placeholder: "Who or what is it?" });
  const form = html("form", { class: "row", hidden: true }, name, names, html("button", { class: "main" }, "Save"));
  const refused = (error, ...more) => fill(outcome, html("p", { class: "fault" }, error.message), ...more);
  const ofTheVisit = (lesson) => send("POST", `api/known/visits/${encoded(objectId)}`, lesson);

  async function undo({ id }) {
    try {
      await unlessGone(deleteExample(id));
      lessons.delete(objectId);
      fill(outcome, html("p", { class: "quiet" }, "It is undone."));
      onLesson();
    } catch (error) {
      refused(error, lessonRow());
    }
  }

  function lessonRow() {
    const example = lessons.get(objectId);
    return example && html("div", { class: "row" }, !example.plate && pictureOf(example), html("p", {}, lessonOf(example)), button("Undo", () => undo(example)));
  }

  async function teach(request, remedy = () => []) {
    fill(outcome, html("p", { class: "quiet" }, "Learning…"));
    try {
      const { examples, added } = await request;
      lessons.set(objectId, examples.find((each) => each.id === added));
    } catch (error) {
      return refused(error, error.unknown ? html("p", {}, "It is safe to try again.") : remedy());
    }
    fill(outcome, lessonRow());
    showForm(false);
    onLesson();
  }

  // A snapshot is chosen for showing the whole person, which is often from behind.
  function fromTheVideo() {
    const use = async () => {
      const { camera, video } = shown();
      const face = video?.videoWidth && form.reportValidity() && (await faceIn(video));
      if (face) await teach(send("POST", `api/known/faces/${encoded(name.value)}`, face.frame, {}, { camera, area: face.area }), fromTheVideo);
    };
    return shown().isPerson && shown().video ? [html("p", {}, "You can also pause the video where their face shows."), button("Use this moment", use)] : [];
  }

  function showForm(isOpen) {
    form.hidden = !isOpen;
    naming.setAttribute("aria-expanded", isOpen);
    if (!isOpen) return;
    name.focus();
    known.check();
  }

  const known = watch(signal, { about: () => !form.hidden, read: (isOpen) => isOpen && get("api/known"), show: (listed) => listed && suggestions(names, namesIn(listed)) });
  fill(outcome, lessonRow());
  const naming = button("Name", () => showForm(form.hidden), { "aria-expanded": false });
  onSubmit(form, () => teach(ofTheVisit({ name: name.value }), fromTheVideo));
  return { buttons: [naming, button("This was nothing", () => teach(ofTheVisit({ nothing: true })))], details: [form, outcome] };
}
