// One camera, live. It plays the camera's own video where it may and can, shows painted frames
// otherwise, and never lets a picture that has stopped look live.

import { every, html, setText } from "../dom.js";
import { cameraNamed, now, on, site } from "../site.js";
import { timeText } from "../time.js";
import { causeOf } from "../words.js";
import { Overlay } from "./overlay.js";
import { OwnVideo, canPlayOwnVideo } from "./own-video.js";
import { watchPainted } from "./painted.js";

const STOPPED_SECONDS = 2.5;
const RETRY_SECONDS = 3;
const GIVE_UP_SECONDS = 12; // on a connection that has shown nothing for so long

export class LivePlayer {
  // With `best`, the camera's recording stream is tried first. `onSound` learns that there is some.
  constructor(name, signal, { best = false, onSound = () => {} } = {}) {
    Object.assign(this, { name, onSound, sound: false, frames: 0, retryAt: 0, aspect: 16 / 9 });
    this.allQualities = best ? ["record", "source"] : ["source"];
    this.unplayable = new Set(canPlayOwnVideo ? [] : this.allQualities);
    this.unavailable = new Set();
    this.still = html("canvas", { class: "still" });
    this.video = html("video", { playsinline: true, muted: true });
    this.overlay = new Overlay(html("canvas", { class: "overlay" }));
    this.picture = html("div", { class: "picture" }, this.still, this.video, this.overlay.canvas);
    this.notice = html("div", { class: "notice", hidden: true }, html("b"), html("span"));
    this.node = html("div", { class: "player" }, this.picture, this.notice);
    const sight = new IntersectionObserver((changes) => this.setVisible(changes.at(-1).isIntersecting), { rootMargin: "100px" });
    sight.observe(this.node);
    document.addEventListener("visibilitychange", () => this.update(), { signal });
    on("state", () => this.update(), signal);
    on("reconnected", () => this.stopVideo(), signal);
    every(500, () => this.update(), signal);
    signal.addEventListener("abort", () => {
      sight.disconnect();
      this.setVisible(false);
    });
  }

  setVisible(visible) {
    this.visible = visible;
    this.update();
  }

  setSound(sound) {
    this.sound = sound;
    this.stopVideo();
    this.retryAt = 0;
    this.update();
  }

  update() {
    const camera = cameraNamed(this.name);
    const watched = Boolean(camera && this.visible && !document.hidden);
    if (watched && !this.watched) this.watchedAt = now();
    this.watched = watched;
    const mayPlay = watched && camera.own_video && camera.status === "online";
    if (!mayPlay) this.unavailable.clear();
    if (!mayPlay || now() - this.videoAt > GIVE_UP_SECONDS) this.stopVideo();
    const quality = this.allQualities.find((each) => !this.unplayable.has(each) && !this.unavailable.has(each));
    if (mayPlay && quality && !this.own && now() >= this.retryAt) this.startVideo(quality);
    this.showPainted(watched && !(this.playing && now() - this.videoAt < 1.5));
    this.picture.dataset.rotate = camera?.rotate ?? 0;
    this.showNotice(camera);
  }

  startVideo(quality) {
    const onEnd = (why) => {
      if (why === "cut") this.retryAt = now() + RETRY_SECONDS;
      else this[why].add(quality);
      this.stopVideo();
    };
    const onFindings = (time, found) => this.overlay.add(time, found);
    Object.assign(this, { videoAt: now(), quality });
    this.overlay.findings = [];
    this.own = new OwnVideo(this.video, this.name, { quality, sound: this.sound, onFindings, onSound: this.onSound, onEnd });
    const onFrame = (_, { mediaTime }) => {
      const turned = this.picture.dataset.rotate % 180;
      Object.assign(this, { playing: true, videoAt: now() });
      this.showPainted(false);
      this.noteFrame("video", turned ? this.video.videoHeight / this.video.videoWidth : this.video.videoWidth / this.video.videoHeight);
      this.overlay.draw(mediaTime);
      this.frameRequest = this.video.requestVideoFrameCallback(onFrame);
    };
    this.frameRequest = this.video.requestVideoFrameCallback(onFrame);
  }

  stopVideo() {
    if (!this.own) return;
    if (this.quality === "record" && now() - this.videoAt > GIVE_UP_SECONDS) this.unavailable.add("record");
    if (this.node.dataset.shows === "video") this.keepLastFrame();
    this.video.cancelVideoFrameCallback(this.frameRequest);
    this.own.close();
    Object.assign(this, { own: null, playing: false });
  }

  keepLastFrame() {
    const { videoWidth: width, videoHeight: height } = this.video;
    const degrees = Number(this.picture.dataset.rotate);
    this.node.dataset.shows = "painted";
    if (!width) return;
    Object.assign(this.still, degrees % 180 ? { width: height, height: width } : { width, height });
    const pen = this.still.getContext("2d");
    pen.setTransform(new DOMMatrix().translate(this.still.width / 2, this.still.height / 2).rotate(degrees));
    pen.drawImage(this.video, -width / 2, -height / 2);
    pen.resetTransform();
  }

  showPainted(wanted) {
    if (wanted === Boolean(this.stopPainted)) return;
    this.stopPainted?.();
    const onFrame = (isNew) => this.noteFrame("painted", this.still.width / this.still.height, isNew);
    this.stopPainted = wanted ? watchPainted(this.name, this.still, onFrame) : null;
  }

  noteFrame(shows, aspect, isNew = true) {
    if (isNew) this.frameAt = now();
    if (this.node.dataset.shows !== shows) this.node.dataset.shows = shows;
    this.node.dataset.frames = ++this.frames;
    if (Math.abs(aspect / this.aspect - 1) > 0.01) this.node.style.setProperty("--aspect", (this.aspect = aspect));
  }

  showNotice(camera) {
    const periods = this.playing ? [] : [camera?.fps, camera?.fps_limit].filter(Boolean).map((rate) => 1.5 / rate);
    const patience = Math.max(STOPPED_SECONDS, ...periods, this.own?.delay ?? 0);
    const hasStopped = this.watched && now() - Math.max(this.frameAt ?? 0, site.lost ? 0 : this.watchedAt) > patience;
    let texts = [];
    if (!camera) texts = ["There is no such camera now."];
    else if (camera.status !== "online" && !site.lost) texts = offlineTexts(camera);
    else if (hasStopped) texts = this.frameAt ? [`Picture stopped at ${timeText(this.frameAt, true)}`, "Waiting for more…"] : ["Waiting for the picture…"];
    [...this.notice.children].forEach((line, index) => setText(line, texts[index] ?? ""));
    this.notice.hidden = !texts.length;
    this.node.classList.toggle("stopped", texts.length > 0);
  }
}

function offlineTexts(camera) {
  if (camera.cause === "starting") return [causeOf(camera)];
  const since = timeText(camera.since);
  return camera.cause === "switched off" ? [`Switched off since ${since}`] : [`Offline since ${since}`, causeOf(camera)];
}
