"""The files of continuous recording, whose names say enough to rebuild their index.

`CAMERA/2026-01-02/03-04-05.678_20.000_h264-9f3a_16000x1_m1c_event.mp4` begins at that time in UTC,
and lasts 20 s. Then come its codec with a digest of that one's set-up, any sound's rate and
channels, any motion, and how long it is kept. One that was never finished is `open`, and tells only
its codec.
"""

from __future__ import annotations

import os
import re
from bisect import bisect
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal, TypeAlias, get_args

Importance: TypeAlias = Literal["quiet", "event", "alert", "open"]
IMPORTANCES: tuple[Importance, ...] = get_args(Importance)  # the least first

MOTION_SECONDS, MOTION_BITS = 2, 64

_DAY = 86_400
_NAME = re.compile(
    r"(\d\d)-(\d\d)-(\d\d\.\d{3})_(?:(\d+\.\d{3})_)?([a-z0-9]+)-([0-9a-f]{4})_"
    r"(?:(\d+)x(\d+)_)?(?:m([0-9a-f]{1,16})_)?(quiet|event|alert|open)\.mp4"
)
_LONGEST = 3600  # seconds of one segment
RENAMING_SECONDS = 10  # by which a segment's start may be corrected when it is finished
SEAM_SECONDS = 2  # by which a segment may miss the end of the one that it follows


@dataclass(frozen=True, slots=True, kw_only=True)
class Segment:
    folder: str  # its camera's
    start: float  # Unix time
    seconds: float
    codec: str
    setup: str = "0000"
    sound: tuple[int, int] | None = None
    motion: int = 0  # a bit for each MOTION_SECONDS, the first being the lowest
    importance: Importance

    @property
    def end(self) -> float:
        return self.start + self.seconds

    def path_in(self, recordings: Path) -> Path:
        moment = datetime.fromtimestamp(round(self.start, 3), UTC)
        clock = f"{moment:%H-%M-%S}.{moment.microsecond // 1000:03}"
        length = "" if self.importance == "open" else f"{self.seconds:.3f}_"
        sound = f"{self.sound[0]}x{self.sound[1]}_" if self.sound else ""
        motion = f"m{self.motion:x}_" if self.motion else ""
        name = f"{clock}_{length}{self.codec}-{self.setup}_{sound}{motion}{self.importance}.mp4"
        return recordings / self.folder / f"{moment:%Y-%m-%d}" / name


def day_folders(folder: Path) -> Iterator[tuple[Path, float]]:
    """Those in a camera's folder, each with the Unix time at which its day begins."""
    for day in folder.glob("????-??-??"):
        with suppress(ValueError):
            yield day, datetime.fromisoformat(day.name).replace(tzinfo=UTC).timestamp()


def seconds_in(name: str) -> float:
    """The length of a finished segment, and otherwise 0."""
    return float(match[4] or 0) if (match := _NAME.fullmatch(name)) else 0


def segment_in(file: os.DirEntry[str], folder: str, midnight: float) -> Segment | None:
    """None for a file that is not a segment."""
    if (match := _NAME.fullmatch(file.name)) is None:
        return None
    hours, minutes, seconds, length, codec, setup, rate, channels, motion, kept = match.groups()
    start = midnight + 3600 * int(hours) + 60 * int(minutes) + float(seconds)
    return Segment(
        folder=folder,
        start=start,
        seconds=float(length) if length else min(max(file.stat().st_mtime - start, 0), _LONGEST),
        codec=codec,
        setup=setup,
        sound=(int(rate), int(channels)) if rate else None,
        motion=int(motion or "0", 16),
        importance=next(each for each in IMPORTANCES if each == kept),
    )


def segments_between(folders: Iterable[Path], start: float, end: float) -> list[Segment]:
    """Those in a camera's folders that have some of that span, in the order of `in_stretches`."""
    found = []
    for day, midnight in (each for folder in folders for each in day_folders(folder)):
        if start - _DAY - _LONGEST < midnight < end:
            earliest = f"{max(start - _LONGEST - midnight, 0) // 3600:02.0f}"  # as names begin
            with suppress(OSError), os.scandir(day) as files:
                for file in (each for each in files if each.name >= earliest):
                    with suppress(OSError):  # it has just been renamed or removed
                        found.append(segment_in(file, day.parent.name, midnight))
    return in_stretches(each for each in found if each and each.end > start and each.start < end)


def in_stretches(segments: Iterable[Segment]) -> list[Segment]:
    """In order of time, with each unbroken stretch kept together.

    Two stretches have the same times where the clock was set back between them.
    """
    ordered = sorted(segments, key=lambda each: each.start)
    starts = [each.start for each in ordered]
    seams = sorted(
        (abs(starts[later] - each.end), earlier, later)
        for earlier, each in enumerate(ordered)
        for later in range(
            bisect(starts, each.end - SEAM_SECONDS, earlier + 1),
            bisect(starts, each.end + SEAM_SECONDS),
        )
    )
    following, firsts = dict[int, int](), dict.fromkeys(range(len(ordered)))
    for _, earlier, later in seams:  # the closest first
        if earlier not in following and later in firsts:
            following[earlier] = later
            del firsts[later]
    played = []
    for first in firsts:
        number: int | None = first
        while number is not None:
            played.append(ordered[number])
            number = following.get(number)
    return played


def read_segment(recordings: Path, segment: Segment) -> bytes | None:
    """None if it has been removed. It may have been renamed since it was listed."""
    with suppress(FileNotFoundError):
        return segment.path_in(recordings).read_bytes()
    around = segments_between([recordings / segment.folder], segment.start - 1, segment.end + 1)
    slack = RENAMING_SECONDS if segment.importance == "open" else 0.001
    for each in sorted(around, key=lambda each: abs(each.start - segment.start))[:1]:
        with suppress(FileNotFoundError):
            if abs(each.start - segment.start) < slack:
                return each.path_in(recordings).read_bytes()
    return None
