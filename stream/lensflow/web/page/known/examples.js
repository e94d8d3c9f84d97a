// @ts-check
// The site's examples, as the server last listed them, and the cards that show them.

import { encoded, get, send, urlOf } from "../api.js";
import { fill, html } from "../dom.js";
import { isOnline, picture, site } from "../site.js";
import { eachSeconds, watch } from "../watch.js";
import { confirmed, iconButton } from "../widgets.js";
import { keepLessonsAmong } from "./lessons.js";

export const NAMING_KINDS = ["faces", "objects", "plates"];

/** @param {any[]} examples @param {(example: any) => string} keyOf @returns {any[][]} */
export function grouped(examples, keyOf) {
  const groups = new Map();
  for (const each of examples) groups.set(keyOf(each), [...(groups.get(keyOf(each)) ?? []), each]);
  return [...groups.values()];
}

export const namesIn = ({ examples }) => [...new Set(examples.filter((each) => NAMING_KINDS.includes(each.kind)).map((each) => each.name))];

export const suggestions = (list, names) => fill(list, names.map((name) => new Option(name)));

export const deleteExample = (id) => send("DELETE", `api/known/examples/${id}`);

export function pictureOf({ id, kind, plate, box }) {
  if (plate) return html("b", { class: "plate" }, plate);
  const image = picture(urlOf(`api/known/examples/${id}`), {}, "Hidden by a privacy mask, or unreadable");
  const area = kind === "states" && box && html("i", { class: "area", style: placeOf(box) });
  return html("span", { class: "shown" }, image, area);
}

export const placeOf = ([left, top, right, bottom]) => ({ inset: [top, 1 - right, 1 - bottom, left].map((share) => `${100 * share}%`).join(" ") });

export class Examples {
  // `show` is given the listing whenever it has changed.
  constructor(signal, show) {
    this.fault = html("p", { class: "fault", role: "alert" });
    this.listing = watch(signal, {
      what: "What is known",
      read: () => get("api/known"),
      outdated: eachSeconds(2),
      drawnFrom: () => site.cameras.map(({ name }) => isOnline(name)),
      show: (known) => {
        keepLessonsAmong(known.examples);
        show(known);
      },
    });
  }

  // Gives the answer to a request that changes them. If it is refused, `slot` says why.
  async change(request, slot = this.fault) {
    slot.textContent = "";
    try {
      return await this.listing.change(request, { answers: true });
    } catch (error) {
      slot.textContent = error.message;
      slot.scrollIntoView({ block: "nearest" });
      return null;
    }
  }

  cards(examples) {
    const remove = async (example) => {
      if (await confirmed("Delete this example?", example.plate ?? example.file, "Delete")) await this.change(deleteExample(example.id));
    };
    const card = (each) =>
      html("li", { class: each.kind, "data-key": each.id }, pictureOf(each), iconButton("remove", `Delete ${each.plate ?? "this picture"}`, () => remove(each)), html("p", { class: "fault" }, each.fault));
    return html("ul", { class: "examples" }, examples.map(card));
  }

  async forget(name) {
    const text = "Their pictures and plates are deleted, and the name is taken out of every stored event. Snapshots and video stay. This cannot be undone.";
    if (await confirmed(`Forget ${name}?`, text, "Forget")) await this.change(send("DELETE", `api/known/names/${encoded(name)}`));
  }
}

// Keeps a form from being sent twice, since the first example may wait for its model.
export function onSubmit(form, action) {
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    const submit = form.querySelector(".main");
    if (submit.ariaDisabled === "true") return;
    submit.ariaDisabled = "true";
    await action().finally(() => submit.removeAttribute("aria-disabled"));
  });
  return form;
}

export const nameInput = (list, attributes = {}) => html("input", { required: true, pattern: ".*[^\\s.].*", autocomplete: "off", list: list.id, ...attributes });
