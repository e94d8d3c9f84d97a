"""Progress and the time left: a bar on a terminal, and log lines anywhere else."""

from __future__ import annotations

import logging
import sys
import time
from datetime import timedelta

from rich.progress import BarColumn, Progress, TextColumn

from lensflow.system.terminal import console
from lensflow.system.tunables import tunables

log = logging.getLogger("lensflow")

_FIRST_ESTIMATE_SECONDS = 5


class Meter:
    """Shows progress, as a context manager. After a few seconds it says how long all will take."""

    def __init__(self, total: float, *, count: int = 0, done: float = 0) -> None:
        """`total` is the work, as pixels or seconds of video, of which some may be `done` before.

        With a `count` of the pieces, that is shown in place of a percentage.
        """
        self._count, self._total = count, total
        self._finished = 0
        self.done = self._done_before = done
        self._began = time.monotonic()
        self._logged: float | None = None
        self._drawn = console.is_terminal and sys.stderr.isatty()
        columns = BarColumn(), TextColumn("{task.description}")
        self._bar = Progress(*columns, console=console, transient=True, disable=not self._drawn)
        self._task = self._bar.add_task("", total=total or None, completed=int(done))

    def __enter__(self) -> Meter:
        if self._drawn:
            self._bar.start()
        return self

    def __exit__(self, *_: object) -> None:
        if self._drawn:
            self._bar.stop()

    def advance(self, work: float) -> None:
        self._finished += 1
        self.done += work
        now, left = time.monotonic(), None
        text = f"{self._finished} of {self._count}" if self._count else f"{self._finished} frames"
        if self._done_before < self.done <= self._total:  # a header may lack the length, or lie
            pace = (now - self._began) / (self.done - self._done_before)
            left = timedelta(seconds=round(pace * (self._total - self.done)))
            text = f"{text if self._count else f'{self.done / self._total:.0%}'}, {left} left"
        self._bar.update(self._task, completed=self.done, description=text)
        if self._logged is None:
            if now - self._began >= min(_FIRST_ESTIMATE_SECONDS, tunables().progress_log):
                self._logged = now
                if left:
                    log.info("This will take about %s more.", _in_words(left))
        elif not self._drawn and now - self._logged > tunables().progress_log:
            self._logged = now
            log.info("%s.", text)


def _in_words(span: timedelta) -> str:
    seconds = span.total_seconds()
    if seconds < 100:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} minutes" if seconds < 6000 else f"{seconds / 3600:.1f} hours"
