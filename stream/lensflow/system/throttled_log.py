"""Logging for faults that may come back on every frame."""

from __future__ import annotations

import logging
import math
import time

log = logging.getLogger("lensflow")

_QUIET_SECONDS = 30


class ThrottledLog:
    """Logs a fault at once, and after that at most twice a minute, with a count."""

    def __init__(self, subject: str, level: int = logging.ERROR) -> None:
        self._subject = subject
        self._level = level
        self._said_at = -math.inf
        self._unsaid = 0

    def add(self, message: str, error: BaseException | None = None) -> None:
        if time.monotonic() - self._said_at < _QUIET_SECONDS:
            self._unsaid += 1
            return
        more = f" (and {self._unsaid} more since the last report)" if self._unsaid else ""
        trace = error if log.isEnabledFor(logging.DEBUG) else None
        log.log(self._level, "%s: %s%s", self._subject, message, more, exc_info=trace)
        self._said_at, self._unsaid = time.monotonic(), 0
