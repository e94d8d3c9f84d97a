// Times, in the site's time zone, as its counts and its alerts' hours are. A time is Unix seconds,
// a day is "2026-01-02", and a local time is "2026-01-02T15:04:05".

import { now, site } from "./site.js";

const formats = new Map();
const TO_THE_SECOND = { year: "numeric", month: "2-digit", day: "2-digit", hour: "2-digit", minute: "2-digit", second: "2-digit", hourCycle: "h23" };

function formatted(time, options, locale) {
  const key = JSON.stringify([options, locale, site.time_zone]);
  if (!formats.has(key)) formats.set(key, new Intl.DateTimeFormat(locale, { ...options, timeZone: site.time_zone ?? undefined }));
  return formats.get(key).format(time * 1000);
}

export const timeOf = (iso) => Date.parse(iso) / 1000;
export const isoOf = (time) => new Date(time * 1000).toISOString();
export const localOf = (time) => formatted(time, TO_THE_SECOND, "sv-SE").replace(" ", "T"); // Swedish writes ISO 8601
export const dayOf = (time) => localOf(time).slice(0, 10);
export const today = () => dayOf(now());
export const isDay = (text) => /^2\d{3}-\d\d-\d\d$/.test(text) && !Number.isNaN(timeOf(text));
export const addDays = (day, days) => isoOf(timeOf(day) + 86_400 * days).slice(0, 10);

// The second pass corrects a first guess that fell on the other side of a change of the clocks.
export function fromLocal(local) {
  const wanted = timeOf(`${local}Z`);
  const corrected = (guess) => guess + wanted - timeOf(`${localOf(guess)}Z`);
  return Number.isNaN(wanted) ? NaN : corrected(corrected(wanted));
}

export const startOf = (day) => fromLocal(`${day}T00:00:00`);

export const clockText = (time, seconds = false) => formatted(time, { timeStyle: seconds ? "medium" : "short" });
export const shortDate = (time) => formatted(time, { day: "numeric", month: "short" });

export function dateText(time) {
  const day = dayOf(time);
  if (day === today()) return "Today";
  if (day === addDays(today(), -1)) return "Yesterday";
  const year = day.slice(0, 4) === today().slice(0, 4) ? undefined : "numeric";
  return formatted(time, { weekday: "short", day: "numeric", month: "short", year });
}

export const timeText = (time, seconds = false) => `${dayOf(time) === today() ? "" : `${dateText(time)}, `}${clockText(time, seconds)}`;

// To the second below an hour, and to the minute from there: "1 min 30 s", "2 h 5 min".
export function lengthText(seconds) {
  const whole = Math.max(Math.round(seconds), 1);
  const [count, large, small] = whole < 3600 ? [whole, "min", "s"] : [Math.round(whole / 60), "h", "min"];
  return [[Math.floor(count / 60), large], [count % 60, small]].filter(([number]) => number).map((part) => part.join(" ")).join(" ");
}

export function zoneNote() {
  const differs = Math.abs(timeOf(localOf(now())) - now()) > 60; // as this browser reads the site's clock
  return differs ? `Times are the site’s: ${site.time_zone.replace("Etc/", "").replaceAll("_", " ")}.` : "";
}
