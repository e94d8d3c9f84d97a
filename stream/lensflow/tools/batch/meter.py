"""A folder's progress and time left: a bar on a terminal, and log lines anywhere else."""

from __future__ import annotations

import logging
import sys
import time
from collections.abc import Collection
from datetime import timedelta

from rich.progress import BarColumn, Progress, TextColumn

from lensflow.system.terminal import console
from lensflow.system.tunables import tunables

log = logging.getLogger("lensflow")


class Meter:
    """Shows progress, as a context manager.

    The time left goes by pixels, so a few large pictures do not mislead it.
    """

    def __init__(self, pixels: Collection[int]) -> None:
        self._count, self._total = len(pixels), sum(pixels)
        self._finished = self._pixels = 0
        self._began = self._logged = time.monotonic()
        self._drawn = console.is_terminal and sys.stderr.isatty()
        columns = BarColumn(), TextColumn("{task.description}")
        self._bar = Progress(*columns, console=console, transient=True, disable=not self._drawn)
        self._task = self._bar.add_task(f"0 of {self._count}", total=self._total)

    def __enter__(self) -> Meter:
        if self._drawn:
            self._bar.start()
        return self

    def __exit__(self, *_: object) -> None:
        if self._drawn:
            self._bar.stop()

    def advance(self, pixels: int) -> None:
        self._finished += 1
        self._pixels += pixels
        now = time.monotonic()
        left = timedelta(seconds=round((now - self._began) * (self._total / self._pixels - 1)))
        text = f"{self._finished} of {self._count}, {left} left"
        self._bar.update(self._task, completed=self._pixels, description=text)
        if not self._drawn and now - self._logged > tunables().progress_log:
            self._logged = now
            log.info("%s.", text)
