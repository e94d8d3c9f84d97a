// @ts-check
// All that the site has been taught, and a form to add photographs and plates.

import { encoded, send } from "../api.js";
import { fill, html } from "../dom.js";
import { Examples, NAMING_KINDS, grouped, nameInput, namesIn, onSubmit, suggestions } from "../known/examples.js";
import { redraw } from "../redraw.js";
import { address } from "../router.js";
import { site } from "../site.js";
import { button, emptyNote, heading, icon, link, select } from "../widgets.js";
import { forViewingOnly } from "./setup.js";
import { sensorKey, statesOf } from "./state.js";

const KINDS = [["faces", "A person"], ["objects", "An animal or a thing"], ["plates", "A number plate"]];

const section = (title, extra, ...content) => html("section", { class: "card stack", "aria-label": title }, html("div", { class: "row" }, html("h2", {}, title), extra), ...content);

function addingForm(examples, names) {
  const [name, plate] = [nameInput(names), html("input", { autocomplete: "off", autocapitalize: "characters" })];
  const files = html("input", { type: "file", accept: "image/*,.heic,.heif", multiple: true });
  const [plateField, filesField] = [html("label", { class: "field" }, "Plate", plate), html("label", { class: "field" }, "Photographs", files)];
  const faults = html("div", { class: "slot", role: "alert" });
  const choose = (chosen) => {
    [plateField.hidden, filesField.hidden] = [chosen !== "plates", chosen === "plates"];
    [plate.required, files.required] = [filesField.hidden, plateField.hidden];
  };
  const kind = select("What to add", KINDS, "faces", choose);
  choose("faces");
  const fields = [html("label", { class: "field" }, "What to add", kind), html("label", { class: "field" }, "Name", name), filesField, plateField];
  const form = html("form", { class: "card stack" }, html("h2", {}, "Add examples"), fields, names, faults, html("button", { class: "main" }, "Add"));
  return onSubmit(form, async () => {
    const path = `api/known/${kind.value}/${encoded(name.value)}`;
    fill(faults);
    for (const each of kind.value === "plates" ? [{ plate: plate.value }] : [...files.files]) {
      const slot = faults.appendChild(html("p", { class: "fault" }));
      if (!(await examples.change(send("POST", path, each), slot)) && each.name) slot.prepend(`${each.name}: `);
    }
    files.value = "";
    if (!faults.textContent) plate.value = "";
  });
}

export function knownView({ signal }) {
  if (site.role !== "full") return forViewingOnly();
  const [list, names] = [html("div", { class: "stack" }), html("datalist", { id: "known-names" })];

  const examples = new Examples(signal, (known) => {
    const of = (...kinds) => known.examples.filter((each) => kinds.includes(each.kind));
    const named = grouped(of(...NAMING_KINDS), (each) => each.name).map((own) => {
      const [{ name }] = own;
      const actions = html("div", { class: "controls end" }, link(address("events", "", { q: name }), "Visits"), button("Forget", () => examples.forget(name), { class: "danger" }));
      return section(name, actions, examples.cards(own));
    });
    const sensors = grouped(of("states"), sensorKey).map((own) => {
      const [{ camera, sensor }] = own;
      return section(`${sensor} · ${camera}`, link(address("state", camera, { sensor }), "Add pictures"), ...statesOf(own, known, examples));
    });
    const nothings = grouped(of("nothing"), (each) => each.camera).map((own) => section(`False alarms · ${own[0].camera}`, null, examples.cards(own)));
    const faults = known.faults.length > 0 && section("Not used", null, ...known.faults.map((text) => html("p", { class: "fault" }, text)));
    const none = !known.examples.length && emptyNote("Nothing is known yet", "Add photographs here, or open an event and press Name.");
    redraw(list, faults, named, sensors, nothings, none);
    suggestions(names, namesIn(known));
    aside.hidden = false;
  });

  const aside = html("aside", { hidden: true }, addingForm(examples, names));
  const teach = site.cameras.length > 0 && link(address("state"), icon("add"), "Teach a state");
  const columns = html("div", { class: "columns" }, html("div", { class: "stack" }, examples.listing.note, examples.fault, list), aside);
  return { title: "Known", node: html("div", {}, heading("Known", { extras: [teach] }), columns) };
}
