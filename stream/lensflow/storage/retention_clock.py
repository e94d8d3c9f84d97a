"""The time by which a site's files and events age, which a wrong clock cannot hurry."""

from __future__ import annotations

import json
import math
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from lensflow.core.errors import OutputError
from lensflow.system.files import prepare_folder, write_atomically

_VERSION = 2
_LONGEST_PAUSE = 86_400  # that counts
_SLACK_SECONDS = 60  # by which the system's clock may move unremarked
_DOUBT_SECONDS = 3600  # in which a clock that was wrong at a start is usually put right
_SAVE_SECONDS = 600
_MOST_SPANS = 200


class _Span(NamedTuple):
    """A stretch of the system's clock, and how far this one was ahead during it."""

    start: float
    end: float
    offset: float


def _system_clocks() -> tuple[float, float]:
    return time.time(), time.monotonic()


class RetentionClock:
    """Begins as Unix time, runs at the real pace, and never goes back. For one thread.

    A pause cannot be told from a leap of the system's clock. Either counts as a day at most, and
    expires nothing until the clock has stood for an hour. If it goes back, that time is given back.
    """

    def __init__(
        self, path: Path, clocks: Callable[[], tuple[float, float]] = _system_clocks
    ) -> None:
        """`clocks` gives Unix time and monotonic time."""
        self._path, self._clocks = path, clocks
        self._wall, self._steady = clocks()
        self._time, self._saved_at = self._wall, -math.inf
        self._spans = [_Span(self._wall, self._wall, 0)]
        # Seconds that have been counted and may not have passed, and those that did not.
        self._doubted = self._refuted = self._believed_at = 0.0
        self._set_back = 0.0  # by how much the system's clock last was
        with suppress(OSError, ValueError, LookupError, TypeError):
            self._load(json.loads(path.read_bytes()))

    def now(self) -> float:
        """The stamp for what is stored at this moment."""
        wall, steady = self._clocks()
        passed = steady - self._steady
        self._time += passed
        self._allow_for(wall - self._wall - passed)
        self._wall, self._steady, last = wall, steady, self._spans[-1]
        if abs(self._time - wall - last.offset) > _SLACK_SECONDS:
            self._spans = [*self._spans[-_MOST_SPANS:], _Span(wall, wall, self._time - wall)]
            self._saved_at = -math.inf
        else:
            self._spans[-1] = last._replace(end=wall)
        if steady - self._saved_at > _SAVE_SECONDS:
            self._write()
        return self._time

    def surely_past(self) -> float:
        """Now, less the time that is in doubt. Things expire by this."""
        return self.now() - self._doubted - self._refuted

    def stamp_of(self, wall: float) -> float:
        """Of what was stored at that Unix time. If that came twice, the later is taken."""

        def distance(span: _Span) -> float:  # a run that was killed went on after its last save
            return max(span.start - _SLACK_SECONDS - wall, wall - span.end - _SAVE_SECONDS, 0)

        return min(wall + min(reversed(self._spans), key=distance).offset, self._time)

    def note_pause_since(self, wall: float) -> None:
        """For a clock that is new: the site last ran at that Unix time, and has not aged since."""
        first = self._spans[0]
        if wall < first.start:
            self._spans.insert(0, _Span(wall, wall, first.start + first.offset - wall))

    def save(self) -> None:
        self.now()
        self._write()

    def _allow_for(self, leap: float) -> None:
        if self._set_back and leap > self._set_back - _SLACK_SECONDS:  # it has been put right
            leap, self._set_back = leap - self._set_back, 0
        if leap > _SLACK_SECONDS:
            counted = min(leap, _LONGEST_PAUSE)
            has_stood = self._time + counted >= self._believed_at
            self._doubted = counted + (0 if has_stood else self._doubted)
            repaid = min(counted, self._refuted)
            self._refuted -= repaid
            self._time += counted - repaid
            self._believed_at, self._saved_at = self._time + _DOUBT_SECONDS, -math.inf
        elif leap < -_SLACK_SECONDS:
            undone = min(self._doubted, -leap)
            self._set_back = -leap
            self._doubted, self._refuted = self._doubted - undone, self._refuted + undone
        elif leap > 1:  # a restart
            self._time += leap
        if self._time >= self._believed_at:
            self._doubted = 0

    def _load(self, saved: dict[str, Any]) -> None:
        own, wall = float(saved["time"]), float(saved["wall"])
        if saved["version"] == 1:  # which lagged only while it doubted a leap
            saved |= {"spans": [(own, own, 0), (wall, wall, own - wall)], "doubt": [0] * 4}
        spans = [_Span(*map(float, span)) for span in saved["spans"]]
        self._doubted, self._refuted, self._believed_at, self._set_back = map(float, saved["doubt"])
        self._time, self._wall, self._spans = own, wall, spans or self._spans

    def _write(self) -> None:
        self._saved_at = self._steady
        doubt = self._doubted, self._refuted, self._believed_at, self._set_back
        state = {"time": self._time, "wall": self._wall, "doubt": doubt, "spans": self._spans}
        with suppress(OutputError):  # a full disk is reported by those who write the files
            prepare_folder(self._path.parent)
            content = json.dumps({"version": _VERSION, **state}).encode()
            write_atomically(self._path, content, durable=True)
