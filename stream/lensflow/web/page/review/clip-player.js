// Plays an event's clips, and says so wherever they are less than the whole visit.

import { get, unlessGone, urlOf } from "../api.js";
import { fill, html, setText } from "../dom.js";
import { now, on } from "../site.js";
import { clockText, localOf } from "../time.js";
import { button, confirmed, download, icon } from "../widgets.js";

const SLACK_SECONDS = 3;
const LONGEST_CLIP_AFTER = 65; // seconds after a visit's end

export const fileName = (story, time, ending) => `${story.camera} ${localOf(time).replace("T", " ").replaceAll(":", "-")} ${story.label}.${ending}`;

const headOf = (path) => unlessGone(get(`page/clip/${path.replace("clips/", "")}`), null);

// Those of a story's clips that exist, with their beginnings. It raises only if the server is away.
export async function clipsOf(story) {
  const found = story.clips.map((path) => headOf(path).then((head) => head && { path, ...head }));
  return (await Promise.all(found)).filter(Boolean).map((clip) => ({ ...clip, start: clip.start ?? story.start - 5 }));
}

export class ClipPlayer {
  // `onDoubt` learns that a clip may be there no longer.
  constructor(story, clips, signal, onDoubt) {
    Object.assign(this, { story, clips, signal, onDoubt, index: -1 });
    this.video = html("video", { controls: true, playsinline: true, muted: true, poster: story.snapshot && urlOf(story.snapshot) });
    this.video.onended = () => this.goOn();
    this.video.onerror = () => {
      setText(this.note, "This clip does not play in this browser, or the connection was cut. You can still save it.");
      onDoubt();
    };
    on("reconnected", () => this.video.error && this.load(this.index, this.video.currentTime), signal);
    this.note = html("p", { class: "warning", role: "status" });
    this.saving = html("span", { class: "controls" });
    this.node = html("div", { class: "stack" }, html("div", { class: "player clip" }, this.video), this.note);
    signal.addEventListener("abort", () => this.video.removeAttribute("src") ?? this.video.load());
    this.update(story, clips);
  }

  update(story, clips = this.clips) {
    const before = this.clips[this.index];
    const index = clips.findIndex((clip) => clip.path === before?.path);
    const finishedNow = before?.finished === false && clips[index]?.finished;
    Object.assign(this, { story, clips, index });
    if (before && index < 0) this.load(0, 0, false);
    const text = (index) => (clips.length > 1 ? `Save clip ${index + 1} of ${clips.length}` : "Save clip");
    if (this.saving.children.length !== clips.length) fill(this.saving, clips.map((_, index) => button([icon("save"), text(index)], () => this.save(index))));
    if (finishedNow) this.load(this.index, this.video.currentTime, !this.video.paused || this.video.ended);
    this.showShortfall();
  }

  seek(time) {
    const index = Math.max(this.clips.findLastIndex((clip) => clip.start <= time), 0);
    const offset = Math.max(time - this.clips[index].start, 0);
    if (index === this.index && offset < this.video.duration && !this.video.error) {
      this.video.currentTime = offset;
      this.video.play().catch(() => {});
    } else this.load(index, offset);
  }

  // A clip that is still growing is fetched whole, since its length would change between ranges.
  async load(index, offset, play = true) {
    const { video } = this;
    const clip = this.clips[(this.index = index)];
    const turn = (this.turn = {});
    const content = !clip.finished && (await fetch(urlOf(clip.path)).then((response) => response.ok && response.blob()).catch(() => null));
    if (turn !== this.turn || this.signal.aborted) return;
    URL.revokeObjectURL(video.src);
    video.src = content ? URL.createObjectURL(content) : urlOf(clip.path);
    video.onloadedmetadata = () => {
      if (clip.finished) (this.ends ??= {})[clip.path] = clip.start + video.duration;
      video.currentTime = Math.min(offset, Math.max(video.duration - 0.1, 0));
      this.showShortfall();
      if (play) video.play().catch(() => {});
    };
  }

  goOn() {
    if (this.index + 1 < this.clips.length) this.load(this.index + 1, 0);
    else if (this.isGrowing(this.clips[this.index])) setTimeout(() => this.video.ended && this.node.isConnected && this.load(this.index, this.video.currentTime), 2000);
  }

  isGrowing(clip) {
    return !clip.finished && (this.story.inView || now() - this.story.end < LONGEST_CLIP_AFTER);
  }

  shortfallOf(clip) {
    const { story, clips } = this;
    if (this.isGrowing(clip)) return "This clip is still being recorded, so it has only the part up to now.";
    if (!clip.finished) return "This clip was cut short when lensflow was interrupted.";
    const end = this.ends?.[clip.path];
    const following = clips[clips.indexOf(clip) + 1];
    if (end < following?.start - SLACK_SECONDS) return `The clips have nothing from ${clockText(end, true)} until ${clockText(following.start, true)}.`;
    if (clip === clips.at(-1) && end < (story.inView ? now() : story.end) - SLACK_SECONDS) return `This clip ends at ${clockText(end, true)}, before the visit does.`;
    if (clip === clips[0] && clip.start > story.start + SLACK_SECONDS) return `This clip begins at ${clockText(clip.start, true)}, after the visit did.`;
    return "";
  }

  showShortfall() {
    if (!this.video.error) setText(this.note, this.shortfallOf(this.clips[Math.max(this.index, 0)]));
  }

  async save(index) {
    const clip = this.clips[index];
    const head = await headOf(clip.path).catch((error) => setText(this.note, error.message));
    if (!head) return this.onDoubt();
    Object.assign(clip, head);
    this.showShortfall();
    const shortfall = this.shortfallOf(clip);
    if (shortfall && !(await confirmed("Save only a part?", shortfall, "Save this part"))) return;
    download(urlOf(clip.path), fileName(this.story, clip.start ?? this.story.start, shortfall ? "part.mp4" : "mp4"));
  }
}
