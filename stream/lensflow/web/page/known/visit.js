// @ts-check
// Teaching from a visit: giving it a name, or saying that it was nothing.

import { encoded, get, send } from "../api.js";
import { fill, html } from "../dom.js";
import { button } from "../widgets.js";
import { deleteExample, nameInput, namesIn, onSubmit, pictureOf, suggestions } from "./examples.js";

function lessonOf({ kind, name, label, plate }) {
  if (kind === "nothing") return `From now on, a ${label} that looks like this and stays in this place is left out.`;
  if (kind === "plates") return `From now on, a vehicle with the plate ${plate} is ${name}.`;
  return `From now on, this is ${name}. If the picture is of another, undo it.`;
}

export function teachingOf(objectId) {
  const [names, outcome] = [html("datalist", { id: "known-names" }), html("div", { class: "stack lesson", role: "status" })];
  const name = nameInput(names, { "aria-label": "Who or what is it?", placeholder: "Who or what is it?" });
  const form = html("form", { class: "row", hidden: true }, name, names, html("button", { class: "main" }, "Save"));
  const refused = (error) => fill(outcome, html("p", { class: "fault" }, error.message));

  async function teach(lesson) {
    fill(outcome, html("p", { class: "quiet" }, "Learning…"));
    try {
      const { examples, added } = await send("POST", `api/known/visits/${encoded(objectId)}`, lesson);
      const example = examples.find((each) => each.id === added);
      const undo = button("Undo", () => deleteExample(added).then(() => fill(outcome, html("p", { class: "quiet" }, "It is undone.")), refused));
      fill(outcome, html("div", { class: "row" }, !example.plate && pictureOf(example), html("p", {}, lessonOf(example)), undo));
      showForm(false);
    } catch (error) {
      refused(error);
    }
  }

  function showForm(shown) {
    form.hidden = !shown;
    naming.setAttribute("aria-expanded", shown);
    if (!shown) return;
    name.focus();
    get("api/known").then((known) => suggestions(names, namesIn(known)), refused);
  }

  const naming = button("Name", () => showForm(form.hidden), { "aria-expanded": false });
  onSubmit(form, () => teach({ name: name.value }));
  return { buttons: [naming, button("This was nothing", () => teach({ nothing: true }))], details: [form, outcome] };
}
