// @ts-check
// Teaching a sensor its states, from a camera's present picture.

import { encoded, get, send } from "../api.js";
import { html, setText } from "../dom.js";
import { AreaPicker } from "../known/area.js";
import { Examples, grouped, nameInput, onSubmit, suggestions } from "../known/examples.js";
import { redraw } from "../redraw.js";
import { address, go, setQuery } from "../router.js";
import { follow, isOnline, site } from "../site.js";
import { eachPoll, watch } from "../watch.js";
import { heading, select } from "../widgets.js";
import { forViewingOnly } from "./setup.js";

export const sensorKey = ({ camera, sensor }) => `${camera}/${sensor}`;

// What one sensor says now, and the pictures of each of its states.
export function statesOf(own, known, examples) {
  const [{ camera, sensor }] = own;
  const state = known.states[camera]?.[sensor];
  const now = html("p", {}, isOnline(camera) ? "It says now: " : "It last said: ", state ? html("b", {}, state) : "nothing yet");
  return [now, ...grouped(own, (each) => each.name).flatMap((pictures) => [html("h3", {}, pictures[0].name), examples.cards(pictures)])];
}

export function stateView({ argument, query, signal }) {
  if (site.role !== "full") return forViewingOnly();
  const camera = argument || (site.cameras[0]?.name ?? "");
  const picker = new AreaPicker("Drag a rectangle closely around the door, or whatever changes.");
  const read = () => isOnline(camera) && get(`page/still/${encoded(camera)}`, { size: 1280 });
  const still = watch(signal, { what: "The picture", read, outdated: eachPoll, show: (blob) => blob && picker.show(blob) });
  const offline = html("p", { class: "warning", role: "status" });
  picker.stage.after(still.note, offline);
  follow(() => {
    picker.stage.classList.toggle("stopped", !isOnline(camera) || Boolean(still.error));
    setText(offline, isOnline(camera) || site.lost ? "" : `${camera} has no picture now. A state can be taught once it is online.`);
  }, signal);
  const [sensors, states, taught] = [html("datalist", { id: "sensors" }), html("datalist", { id: "states" }), html("section", { class: "card stack", hidden: true })];
  const sensor = nameInput(sensors, { value: query.sensor ?? "", placeholder: "garage", oninput: () => show() });
  const state = nameInput(states, { placeholder: "open" });
  const saved = html("p", { class: "quiet", role: "status" });
  let known = { examples: [], states: {} };
  let stored = null; // the area of the sensor that is shown

  function show() {
    const here = known.examples.filter((each) => each.kind === "states" && each.camera === camera);
    const own = here.filter((each) => each.sensor.toLowerCase() === sensor.value.trim().toLowerCase());
    suggestions(sensors, [...new Set(here.map((each) => each.sensor))]);
    suggestions(states, [...new Set(own.map((each) => each.name))]);
    // A rectangle that the user has drawn stays. One sensor's is not passed on to the next.
    if (picker.box === stored) picker.set(own[0]?.box ?? null);
    stored = own[0]?.box ?? null;
    taught.hidden = !own.length;
    if (own.length) redraw(taught, statesOf(own, known, examples));
  }

  const examples = new Examples(signal, (listed) => {
    known = listed;
    show();
  });

  const cameras = select("Camera", site.cameras.map(({ name }) => [name, name]), camera, (name) => go(address("state", name)));
  const fields = [["Camera", cameras], ["Sensor", sensor], ["Its state now", state]].map(([label, control]) => html("label", { class: "field" }, label, control));
  const form = html("form", { class: "card stack" }, fields, sensors, states, examples.listing.note, examples.fault, html("button", { class: "main" }, "Add this picture"), saved);
  onSubmit(form, async () => {
    saved.textContent = "";
    if (!picker.box && taught.hidden) {
      examples.fault.textContent = "First drag a rectangle on the picture.";
      return picker.stage.focus();
    }
    const answer = await examples.change(send("POST", `api/known/states/${encoded(camera)}`, { sensor: sensor.value, state: state.value, area: picker.box }));
    const added = answer?.examples.find((each) => each.id === answer.added);
    if (!added || signal.aborted) return;
    picker.set(stored);
    setQuery({ sensor: added.sensor });
    saved.textContent = added.fault ?? `It is added to “${added.name}”. Add more in other light, and teach each other state.`;
  });

  const columns = html("div", { class: "columns" }, picker.node, html("aside", { class: "stack" }, form));
  return { title: "Teach a state", node: html("div", { class: "stack" }, heading("Teach a state", { back: address("known") }), columns, taught) };
}
