"""Where an export departs from the span of time that was asked for."""

from __future__ import annotations

import time
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime, timedelta, tzinfo

from lensflow.storage.segments import SEAM_SECONDS, Segment


@dataclass(frozen=True, slots=True)
class Splice:
    """The video goes from one Unix time straight to another, which may be earlier."""

    before: float
    after: float

    def text(self, zone: tzinfo) -> str:
        length = timedelta(seconds=round(abs(self.after - self.before)))
        start, end = (
            f"{datetime.fromtimestamp(t, zone):%Y-%m-%d %H:%M:%S}"
            for t in (self.before, self.after)
        )
        if self.after < self.before:
            return f"The time goes back by {length}, from {start} to {end}"
        return f"{length} is missing, from {start} to {end}"


class Coverage:
    """Finds the gaps and overlaps among stretches of video, given in playing order."""

    def __init__(self, start: float, end: float) -> None:
        self.splices: list[Splice] = []
        self._start, self._end = start, min(end, time.time())
        self._reached: float | None = None
        self._furthest = start

    def add(self, start: float, end: float) -> Splice | None:
        """Returns the splice with which it begins, if there is one."""
        before = min(self._start, start) if self._reached is None else self._reached
        self._reached, self._furthest = end, max(self._furthest, end)
        return self._note(before, start)

    def close(self) -> Splice | None:
        """Returns the splice at the end, if there is one."""
        return self._note(self._furthest, max(self._end, self._furthest))

    def _note(self, before: float, after: float) -> Splice | None:
        if abs(after - before) < SEAM_SECONDS:
            return None
        self.splices.append(Splice(before, after))
        return self.splices[-1]


def missing_seconds(segments: Iterable[Segment], start: float, end: float) -> float:
    """Going by their names, which do not tell of damage."""
    coverage = Coverage(start, end)
    for segment in sorted(segments, key=lambda each: each.start):
        coverage.add(segment.start, segment.end)
    coverage.close()
    return sum(max(each.after - each.before, 0) for each in coverage.splices)
