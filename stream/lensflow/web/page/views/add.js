// Adding a camera: one that is found on the network, a webcam, or any by its address.

import { encoded, get, send } from "../api.js";
import { fill, html, setText } from "../dom.js";
import { address, go } from "../router.js";
import { isOn } from "../setup/draft.js";
import { faultSlot, field, passwordInput, showFaults, textInput } from "../setup/fields.js";
import { faultInName, freeName } from "../setup/shapes.js";
import { refresh, site } from "../site.js";
import { watch } from "../watch.js";
import { button, checkbox, emptyNote, heading, icon, select, setChoices } from "../widgets.js";
import { nameOf, pipelineChoices, pipelineName } from "../words.js";
import { forViewingOnly } from "./setup.js";

const NONE_FOUND = "No camera answered. Switch ONVIF on in the camera, or type its address below. A search does not cross routers, or a container’s own network.";

const LOGIN_SECONDS = 90; // a recorder is asked about each of its channels
const ADDING_SECONDS = 120; // with a model to download

const streamText = ({ width, height, codec }) => (codec ? `${width}×${height} ${nameOf(codec)}` : "a stream of unknown size");
const streamsText = ({ main, sub }) => [...new Set([main, sub].map(streamText))].join(", and ");
const refusal = (key, message) => ({ faults: [{ key: [key], message }] });

async function loadSite() {
  const [choices, { defaults }] = await Promise.all([get("page/choices"), get("api/cameras")]);
  return { choices, defaults };
}

// For a request that changes nothing, so that it is plain what to do if it gets no answer.
const ask = (path, body) =>
  send("POST", path, body, {}, {}, LOGIN_SECONDS).catch((error) => {
    const message = "lensflow did not answer. Try again.";
    throw error.unanswered ? { message, faults: [{ key: [], message }] } : error;
  });

export function addView({ signal }) {
  if (site.role !== "full") return forViewingOnly();
  if (!site.editable) return { title: "Add a camera", node: emptyNote("This site is read-only", "Start lensflow with --edit.") };
  const names = () => site.cameras.map((camera) => camera.name);
  let [device, isAdded, isBusy] = [null, false, false]; // `device` is what the server made of the address
  let edits = 0; // of the address and the login
  const unanswered = new Set(); // the cameras that were sent, and may have been added
  const chosenByHand = new Set();
  const recording = checkbox("Record all the time", false, () => chosenByHand.add(record));
  const record = recording.querySelector("input");
  const forget = () => {
    edits++;
    fill(streams, (device = null));
  };
  const name = textInput(freeName("camera", names()), () => {}, { maxlength: 60 });
  const source = textInput("", forget, { placeholder: "192.168.1.20, or rtsp://…", inputmode: "url" });
  const [username, password] = [textInput("", forget), passwordInput("", forget)];
  const pipeline = select("What to do", [["objects", pipelineName("objects")]], "objects", () => chosenByHand.add(pipeline));
  const [found, webcams, streams] = [html("ul", { class: "found" }), html("ul", { class: "found" }), html("div", { class: "stack" })];
  const [searchNote, note] = [html("p", { class: "quiet", role: "status" }), html("p", { class: "quiet", role: "status" })];

  function offer(camera, about, next) {
    const choose = () => {
      const wanted = camera.name.replace(/[/\\+#]/g, " ").trim();
      if (!faultInName(wanted, names())) name.value = wanted;
      source.value = camera.source;
      if (next !== username && !pipeline.dataset.usual) chosenByHand.add(Object.assign(pipeline, { value: "blur-background" }));
      forget();
      next.focus();
    };
    return html("li", {}, button([html("b", {}, camera.name || "Camera"), html("span", { class: "quiet" }, about)], choose));
  }

  async function search({ currentTarget: searchButton }) {
    searchButton.disabled = true;
    setText(searchNote, "Searching…");
    try {
      const cameras = await ask("api/discovery");
      fill(found, cameras.map((camera) => offer(camera, [camera.model, camera.source.replace("onvif://", "")].filter(Boolean).join(" · "), username)));
      setText(searchNote, cameras.length ? "Choose one, and give its login if it has one." : NONE_FOUND);
    } catch (error) {
      setText(searchNote, error.message);
    }
    searchButton.disabled = false;
  }

  function offerChannels({ channels, named }) {
    const choices = channels.map((each) => [String(each.channel), `${each.channel}: ${each.fault ? "no video" : streamsText(each)}`]);
    const choice = select("Channel", choices, String(named ?? channels.find((each) => !each.fault).channel), () => {});
    fill(streams, field("This recorder has several cameras. Which one?", ["channel"], choice));
    if (!named) choice.focus();
  }

  // The address and its login. An ONVIF camera is logged in to first. Null if the user has more to say.
  async function chosenSource() {
    const login = { username: username.value.trim(), password: password.value };
    if (!device) {
      const before = edits;
      setText(note, "Connecting…");
      const answer = await ask("page/channels", { source: source.value, ...login });
      if (signal.aborted || edits !== before) return null;
      device = answer;
      if (device.channels.length > 1) offerChannels(device);
      if (device.channels.length > 1 && !device.named) return null;
    }
    const number = streams.querySelector("select")?.value;
    const channel = device.channels.find((each) => String(each.channel) === number) ?? device.channels[0];
    if (channel?.fault) throw refusal("channel", `Channel ${channel.channel}: ${channel.fault}`);
    const given = Object.entries(device.login ?? login).filter(([, value]) => value);
    return { source: (channel ?? device).source, ...Object.fromEntries(given) };
  }

  // After a lost answer, a name that is taken is taken by this very camera.
  async function put(camera, settings) {
    const [path, attempt] = [`api/cameras/${encoded(camera)}`, JSON.stringify([camera, settings])];
    try {
      await send("PUT", path, settings, { "If-None-Match": "*" }, {}, ADDING_SECONDS);
    } catch (error) {
      if (error.status === 412 && !unanswered.has(attempt)) throw refusal("name", "That name is taken. Choose another.");
      if (error.status === 412) return;
      if (!error.unknown) throw error;
      unanswered.add(attempt);
      await get(path).catch(() => Promise.reject(error));
    }
  }

  async function add() {
    const camera = name.value.trim();
    const wasSent = [...unanswered].some((attempt) => JSON.parse(attempt)[0] === camera);
    const faults = [["name", !wasSent && faultInName(name.value, names())], ["source", !source.value.trim() && "Give the camera’s address, or choose one above."]];
    if (faults.some(([, message]) => message)) throw { faults: faults.filter(([, message]) => message).map(([key, message]) => ({ key: [key], message })) };
    const settings = await chosenSource();
    if (!settings) return;
    setText(note, "Adding… The first camera may have to download a model.");
    const { choices, defaults } = await loadSite();
    if (!usual.value) showUsual({ choices, defaults });
    if (!settings.password) for (const key of ["username", "password"]) if (key in defaults) settings[key] ??= "";
    if (pipeline.value !== defaults.pipeline) settings.pipeline = pipeline.value;
    if (record.checked !== isOn(defaults.record)) settings.record = record.checked;
    for (const key of choices.flagged_keys) delete settings[key];
    await put(camera, settings);
    isAdded = true;
    await refresh();
    if (form.isConnected) go(address(/^\w+:\/\//.test(settings.source) ? "setup" : "camera", camera));
  }

  async function submit(event) {
    event.preventDefault();
    if (isBusy) return;
    isBusy = true;
    showFaults(form, []);
    await add().catch((error) => showFaults(form, error.faults));
    setText(note, "");
    isBusy = false;
  }

  function showUsual({ choices, defaults }) {
    pipeline.dataset.usual = defaults.pipeline ?? "";
    setChoices(pipeline, pipelineChoices(choices.pipelines), chosenByHand.has(pipeline) ? pipeline.value : (defaults.pipeline ?? "objects"));
    if (!chosenByHand.has(record)) record.checked = isOn(defaults.record);
    for (const [key, control] of Object.entries({ pipeline, record })) control.closest(".slot").hidden = choices.flagged_keys.includes(key);
    fill(webcams, choices.webcams.map((webcam) => offer(webcam, "Webcam on this machine", name)));
  }

  const usual = watch(signal, { read: loadSite, show: showUsual, what: "The choices" });
  const finding = html("section", { class: "card stack" }, html("div", { class: "row" }, html("h2", {}, "Cameras nearby"), button([icon("search"), "Find cameras"], search)), webcams, found, searchNote);
  const form = html(
    "form",
    { class: "card stack", onsubmit: submit },
    field("Name", ["name"], name),
    field("Address", ["source"], source, "A camera’s IP address is enough if it speaks ONVIF. Otherwise give its stream, and if it has two, the smaller."),
    html("div", { class: "pair" }, field("Username", ["username"], username), field("Password", ["password"], password)),
    streams,
    field("What to do", ["pipeline"], pipeline),
    usual.note,
    html("div", { class: "slot" }, recording, faultSlot(["record"])),
    faultSlot([]),
    html("div", { class: "controls" }, html("button", { class: "main" }, "Add camera"), note),
  );
  const node = html("div", { class: "stack narrow" }, heading("Add a camera", { back: address("setup") }), finding, form);
  return { title: "Add a camera", node, passing: true, unsaved: () => !isAdded && source.value !== "" };
}
