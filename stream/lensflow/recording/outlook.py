"""For how many days a disk will keep a site's files."""

from __future__ import annotations

import math
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path

from lensflow.recording.disks import Disk, by_disk
from lensflow.recording.index import Group, MediaIndex
from lensflow.recording.retention import DAY, FOR_EVER, QUIET, Limits
from lensflow.storage.folders import Kind
from lensflow.storage.segments import seconds_in

_LATEST_SECONDS = 600  # from which the cameras' bit rate is taken
_LEAST_HISTORY = 6 * 3600  # that tells how much of the video has motion
_USUAL_SHARES: dict[Group, float] = {
    QUIET: 0.89,
    ("recording", "event"): 0.1,
    ("recording", "alert"): 0.01,
}
_WORDS: dict[Group, str] = {
    QUIET: "quiet video",
    ("recording", "event"): "motion",
    ("recording", "alert"): "alerts",
    ("clip", "event"): "clips",
    ("snapshot", "event"): "snapshots",
}


def outlooks(
    index: MediaIndex,
    limits: Limits,
    disks: Mapping[Kind, Disk],
    roots: Mapping[Kind, Path],
    now: float,
    video_rate: float | None = None,
) -> tuple[str, ...]:
    """A sentence or two for each disk that is in use. The rate is in bytes a second."""
    return tuple(
        _outlook(index, limits, disk, {kind: roots[kind] for kind in kinds}, now, video_rate)
        for disk, kinds in by_disk(disks)
    )


def _outlook(
    index: MediaIndex,
    limits: Limits,
    disk: Disk,
    folders: dict[Kind, Path],
    now: float,
    video_rate: float | None,
) -> str:
    totals = {group: size for group, size in index.totals().items() if group[0] in folders}
    room = disk.free + sum(totals.values()) - disk.reserve(sum(totals.values()))
    room = min(room, sum(limits.sizes.get(kind, math.inf) for kind in folders))
    text = f"{next(iter(folders.values()))} has room for {room / 1e9:,.1f} GB"
    rates = _rates(index, limits, totals, now)
    known_mix = sum(rates.get(group, 0) for group in _USUAL_SHARES)
    if "recording" in folders:
        if not (video_rate := video_rate or _video_rate(index, now)):
            return f"{text}. The days that this gives are known once video has been recorded."
        days = min(room, limits.sizes.get("recording", room)) / video_rate / DAY
        text += f", or {_days(days)} of all video at {8 * video_rate / 1e6:.3g} Mbit/s"
        for group, usual in _USUAL_SHARES.items():
            rates[group] = video_rate * (rates.get(group, 0) / known_mix if known_mix else usual)
    needs = {g: rate * life for g, rate in rates.items() if (life := limits.lives[g]) < FOR_EVER}
    if not (kept := list(_kept(limits, folders, needs, room))):
        return f"{text}."
    guess = (
        "If a tenth of it has motion, that" if "recording" in folders and not known_mix else "That"
    )
    return f"{text}. {guess} keeps {', '.join(kept)}."


def _kept(
    limits: Limits, kinds: Collection[Kind], needs: dict[Group, float], room: float
) -> Iterator[str]:
    wanted = {
        kind: sum(size for group, size in needs.items() if group[0] == kind) for kind in kinds
    }
    allowed = {kind: min(size, limits.sizes.get(kind, size)) for kind, size in wanted.items()}
    for group, words in _WORDS.items():
        if wanted.get(kind := group[0]):
            life = limits.lives[group] / DAY
            shared = room / sum(allowed.values()) if kind != "snapshot" else room / wanted[kind]
            share = min(shared, allowed[kind] / wanted[kind], 1)
            yield f"{words} for {_days(life * share)}" + (
                f" (of {life:g})" if share < 0.995 else ""
            )


def _rates(
    index: MediaIndex, limits: Limits, totals: dict[Group, int], now: float
) -> dict[Group, float]:
    """Bytes a second. Every group is cut to the same share of its life, so that is its span."""
    ages = {
        group: now - entry.stamp
        for group in totals
        for entry in [next(index.oldest(group), None)]
        if entry
    }
    if (history := max(ages.values(), default=0)) < _LEAST_HISTORY:
        return {}
    share = max(age / limits.lives[group] for group, age in ages.items())
    return {
        group: size / min(history, limits.lives[group] * share) for group, size in totals.items()
    }


def _video_rate(index: MediaIndex, now: float) -> float:
    """The sum of each camera's own."""
    sizes, seconds = Counter[Path](), defaultdict[Path, float](float)
    for group in _USUAL_SHARES:
        for entry in index.oldest(group, since=now - _LATEST_SECONDS):
            if length := seconds_in(entry.path.name):
                sizes[entry.path.parents[1]] += entry.size
                seconds[entry.path.parents[1]] += length
    return sum(size / seconds[camera] for camera, size in sizes.items())


def _days(days: float) -> str:
    if days < 1:
        return f"{24 * days:.2g} hours"
    return "1 day" if days < 1.05 else f"{round(days, 1) if days < 10 else round(days):,g} days"
