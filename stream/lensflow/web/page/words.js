// A person's words for the names that records and the configuration use.

const NAMES = new Map(Object.entries({
  l_brow: "Left eyebrow", r_brow: "Right eyebrow", brows: "Eyebrows", l_eye: "Left eye", r_eye: "Right eye",
  eye_g: "Glasses", l_ear: "Left ear", r_ear: "Right ear", ear_r: "Earring", u_lip: "Upper lip", l_lip: "Lower lip",
  neck_l: "Necklace", cloth: "Clothes", tv: "TV", max_zoom: "Closest zoom", classes: "Applies to",
  H264: "H.264", H265: "H.265",
}));

const PIPELINES = new Map(Object.entries({
  objects: "Detect people, vehicles and animals", motion: "Detect motion", none: "Only show the picture",
  faces: "Detect faces", "hide-faces": "Hide faces", "classify-objects": "Detect objects, and name them closely",
  attention: "Notice shut eyes and looking away", "face-mesh": "Show a face mesh", "face-parsing": "Show the parts of faces",
  hands: "Show hands, and notice gestures", pose: "Show people's poses", holistic: "Show faces, hands and poses",
  "blur-background": "Blur the background", "replace-background": "Replace the background",
  "video-call": "Blur and follow", "auto-frame": "Follow the speaker", "smooth-skin": "Smooth skin",
  "recolour-hair": "Hair colour", "recolour-lips": "Lip colour", "low-light": "Brighten a dark room",
}));

const ENDINGS = {
  gone: "Left the picture",
  stream_ended: "The camera stopped",
  worker_lost: "The machine watching this camera was lost",
  crash: "lensflow was interrupted",
};

const HAPPENINGS = {
  new: () => "Appeared",
  eyes_closed: () => "Shut their eyes",
  eyes_opened: () => "Opened their eyes",
  looked_away: () => "Looked away",
  looked_back: () => "Looked back",
  blink: () => "Blinked",
  gesture: (event) => `Gesture: ${event.gesture.replaceAll("_", " ")}`,
  zone_enter: (event) => `Entered ${event.zone}`,
  zone_leave: (event) => `Left ${event.zone}`,
  line_cross: (event) => `Crossed ${event.line}, going ${event.direction}`,
  alert: (event) => `Alert: ${event.alert}`,
  end: (event) => ENDINGS[event.reason] ?? "Ended",
};

const CAUSES = { starting: "Connecting…", ended: "The video has ended." };

export const capitalised = (text) => text.charAt(0).toUpperCase() + text.slice(1);
export const nameOf = (name) => NAMES.get(name) ?? capitalised(String(name).replaceAll("_", " "));
export const pipelineName = (names) => String(names).split(",").map((name) => PIPELINES.get(name) ?? name).join(" + ");
export const pipelineChoices = (pipelines) => [...PIPELINES].filter(([name]) => pipelines.some((each) => each.name === name));
export const counted = (number, noun) => `${number.toLocaleString()} ${noun}${number === 1 ? "" : "s"}`;
export const isTracked = (event) => (event.type === "alert" ? event.track != null : Object.hasOwn(HAPPENINGS, event.type) || event.type === "update");
export const happening = (event) => (event.type === "state" ? `Became ${event.state}` : Object.hasOwn(HAPPENINGS, event.type) ? HAPPENINGS[event.type](event) : nameOf(event.type));
export const causeOf = ({ cause }) => CAUSES[cause] ?? capitalised(cause ?? "");
