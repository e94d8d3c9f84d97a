"""The time by which files are aged, which a wrong clock cannot hurry."""

from __future__ import annotations

import json
import logging
import math
import time
from contextlib import suppress
from pathlib import Path

from lensflow.core.errors import OutputError
from lensflow.core.files import write_atomically

log = logging.getLogger("lensflow")

_VERSION = 1
_SAVE_SECONDS = 600
_DAY = 86_400


class RetentionClock:
    """Follows the system's clock, except when that leaps ahead by over half the retention time.

    Then it goes on at the real pace from where it was, until either the system's clock comes back
    or all that is older than the leap has expired. Between runs a leap cannot be told from a long
    pause, which is therefore doubted too. For one thread.
    """

    def __init__(self, path: Path, retention: float) -> None:
        self._path, self._retention = path, retention
        self._time = self._wall = time.time()
        self._doubt_until: float | None = None
        self._ticked_at, self._saved_at = time.monotonic(), -math.inf
        with suppress(OSError, ValueError, LookupError, TypeError):
            saved = json.loads(path.read_bytes())
            gap, doubt = self._wall - float(saved["wall"]), saved["doubt_until"]
            passed = gap if gap <= retention / 2 else min(_DAY, retention / 10)
            self._time = float(saved["time"]) + max(passed, 0)
            self._doubt_until = None if doubt is None else float(doubt)

    def now(self) -> float:
        """Unix time."""
        ticked_at, self._ticked_at, self._wall = self._ticked_at, time.monotonic(), time.time()
        self._time += self._ticked_at - ticked_at
        outlasted = self._doubt_until is not None and self._time >= self._doubt_until
        if outlasted or self._wall - self._time <= self._retention / 2:
            self._time, self._doubt_until = self._wall, None
        elif self._doubt_until is None:
            self._doubt_until = self._time + self._retention
            message = (
                "The clock is %.0f days ahead of where it was. Files in %s do not age by that."
            )
            log.warning(message, (self._wall - self._time) / _DAY, self._path.parent)
        if self._ticked_at - self._saved_at > _SAVE_SECONDS:
            self.save()
        return self._time

    def save(self) -> None:
        self._saved_at = time.monotonic()
        state = {"time": self._time, "wall": self._wall, "doubt_until": self._doubt_until}
        with suppress(OutputError):  # a full disk is reported by those who write the files
            write_atomically(self._path, json.dumps({"version": _VERSION, **state}).encode())
