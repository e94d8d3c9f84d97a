// @ts-check
// What has been recorded of one camera, around one day: its segments, its motion and its events.

import { encoded, get } from "../api.js";
import { now } from "../site.js";
import { addDays, isoOf, startOf } from "../time.js";

const MARGIN = 6 * 3600;
const UNSETTLED_SECONDS = 90;
const WHOLE_SECONDS = 300; // after which all of it is read again, since old video is removed
export const GAP_SECONDS = 1.5;

const spanAround = (day) => [startOf(day) - MARGIN, startOf(addDays(day, 1)) + MARGIN];

export class Recording {
  segments = [];
  spans = [];
  motion = [];
  marks = { new: [], alert: [] }; // times
  day = "";
  from = NaN;
  until = NaN;
  loadedAt = 0;
  wholeAt = 0;
  turn = 0; // of the one request whose answer counts

  constructor(camera) {
    this.camera = camera;
  }

  async load(day) {
    const [from, until] = spanAround(day);
    const [turn, askedAt] = [++this.turn, now()];
    const found = await this.fetch(from, until);
    if (turn === this.turn) this.take(found, { day, from, until, loadedAt: askedAt, wholeAt: askedAt });
  }

  // As `load`, but of a day that it has, it reads only the end. Gives when it was read.
  async update(day) {
    const [from, until] = spanAround(day);
    if (from !== this.from || until !== this.until || now() - this.wholeAt > WHOLE_SECONDS) await this.load(day);
    else await this.readEnd();
    return this.loadedAt;
  }

  outdate() {
    this.wholeAt = 0;
  }

  async readEnd() {
    const [turn, askedAt] = [++this.turn, now()];
    const unsettled = this.segments.find((segment) => segment.end > this.loadedAt - UNSETTLED_SECONDS);
    const since = Math.max((unsettled?.start ?? this.loadedAt - UNSETTLED_SECONDS) + 0.01, this.from);
    if (!(since < this.until)) return;
    const found = await this.fetch(since, this.until);
    if (turn !== this.turn) return;
    const first = found.segments[0]?.start ?? since;
    const marks = (type) => [...this.marks[type].filter((time) => time < since), ...found.marks[type]];
    const segments = [...this.segments.filter(({ start }) => start < first), ...found.segments];
    const motion = [...this.motion.filter(([start]) => start < first), ...found.motion];
    this.take({ segments, motion, marks: { new: marks("new"), alert: marks("alert") } }, { loadedAt: askedAt });
  }

  fetch(from, until) {
    return get(`page/timeline/${encoded(this.camera)}`, { after: isoOf(from), before: isoOf(until) });
  }

  take(found, facts) {
    Object.assign(this, found, facts, { spans: [] });
    for (const { start, end } of this.segments) {
      const last = this.spans.at(-1);
      if (last && start - last[1] < GAP_SECONDS) last[1] = Math.max(end, last[1]);
      else this.spans.push([start, end]);
    }
  }

  // Whether that time has been looked up.
  covers(time) {
    return this.from <= time && time < this.until;
  }

  // The one that has that time, or else the next.
  segmentFrom(time) {
    return this.segments.find((segment) => segment.end > time + 0.05);
  }

  has(time) {
    return this.spans.some(([start, end]) => start <= time && time < end);
  }

  secondsIn(from, until) {
    return this.spans.reduce((sum, [start, end]) => sum + Math.max(Math.min(end, until) - Math.max(start, from), 0), 0);
  }
}
