"""Decides when one camera's clips begin and end."""

from __future__ import annotations

import asyncio
import logging
import math
import threading
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from lensflow.core.complaints import Complaints
from lensflow.core.events import Event, unique_id
from lensflow.core.footage import Shot
from lensflow.sinks.clips.clip_file import ClipFile
from lensflow.sinks.clips.reel import Reel
from lensflow.sinks.clips.writer import Writer
from lensflow.sinks.shelf import Shelf

_LONGEST_SECONDS = 60  # after an object's latest event, so that a parked car is not filmed all day
_FILE_SECONDS = 300  # a busy scene goes on in another file, so that the old one can be removed
_SILENT_SECONDS = 3


@dataclass(frozen=True, slots=True, kw_only=True)
class ClipPlan:
    before: float
    after: float
    lag: float  # how long after its packet an event may come
    live: bool
    copy_hevc: bool
    rotate: int = 0


@dataclass(slots=True)
class _Clip:
    path: Path
    reel: Reel
    began: float


class Recorder:
    """Shots come on the sources' threads, and events on the event loop."""

    def __init__(self, camera: str, shelf: Shelf, plan: ClipPlan) -> None:
        self._camera, self._shelf, self._plan = camera, shelf, plan
        self._own, self._sharper = (Reel(plan.before + plan.lag) for _ in range(2))
        begin = partial(ClipFile, copy_hevc=plan.copy_hevc, rotate=plan.rotate)
        self._writer = Writer(shelf, begin, each_second=self._end_if_silent)
        self._complaints = Complaints("clips", logging.WARNING)
        self._lock = threading.Lock()
        self._clip: _Clip | None = None
        self._heard_at = 0.0
        self._until = -math.inf  # the media time to which the latest event is to be filmed
        self._present: dict[str, float] = {}  # objects, and how long each is worth filming

    def start(self) -> None:
        self._writer.thread.start()

    def take(self, shot: Shot) -> None:
        while not self._plan.live and self._writer.far_behind:
            time.sleep(0.02)
        self._take(self._own, shot)

    def take_sharper(self, shot: Shot) -> None:
        self._take(self._sharper, shot)

    def mark(self, events: Sequence[Event]) -> list[Event]:
        """The same events, each with the path of the clip that shows it."""
        with self._lock:
            return [self._marked(event) for event in events]

    async def close(self) -> None:
        with self._lock:
            self._end()
            self._writer.stop()
        while self._writer.thread.is_alive():
            await asyncio.sleep(0.01)

    def _take(self, reel: Reel, shot: Shot) -> None:
        with self._lock:
            last = reel.latest
            reel.add(shot)
            if self._clip is None:
                return
            if self._clip.reel is not reel:
                if reel is self._own and self._best_reel(shot.moment) is reel:
                    self._begin(shot.moment)  # the sharper stream has gone
            elif shot.moment > max([self._until, *self._present.values()]):
                self._end()
            elif self._plan.live and self._writer.far_behind:
                self._complaints.add("the disk or the encoder is too slow, so one was cut short.")
                self._shelf.counters.add_drop()
                self._end()
            elif (last and last.coding is not shot.coding) or (
                shot.key and shot.moment > self._clip.began + _FILE_SECONDS
            ):
                self._begin(shot.moment, before=0)
            else:
                self._heard_at = time.monotonic()
                self._writer.add(self._clip.path, shot)

    def _marked(self, event: Event) -> Event:
        moment = event.media_time
        if event.type != "update":
            self._until = max(self._until, moment + self._plan.after)
            self._present[event.object_id] = moment + _LONGEST_SECONDS
            if event.type == "end":
                del self._present[event.object_id]
            if self._clip is None:
                self._begin(moment)
        if self._clip is None:
            return event
        return replace(event, details={**event.details, "clip": str(self._clip.path)})

    def _best_reel(self, moment: float) -> Reel:
        latest = self._sharper.latest
        return self._sharper if latest and latest.moment > moment - _SILENT_SECONDS else self._own

    def _begin(self, moment: float, *, before: float | None = None) -> None:
        self._end()
        reel = self._best_reel(moment)
        shots = reel.since(moment - (self._plan.before if before is None else before))
        if shots and not (self._plan.live and self._writer.far_behind):
            path = self._shelf.place(self._camera, unique_id())
            self._clip, self._heard_at = _Clip(path, reel, moment), time.monotonic()
            for shot in shots:
                self._writer.add(path, shot)

    def _end(self) -> None:
        if self._clip:
            self._writer.end(self._clip.path)
        self._clip = None

    def _end_if_silent(self) -> None:
        """A camera that has gone offline sends no shot to end its clip."""
        with self._lock:
            quiet = time.monotonic() - self._heard_at
            if self._plan.live and quiet > (_LONGEST_SECONDS if self._present else _SILENT_SECONDS):
                self._end()
