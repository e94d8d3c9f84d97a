"""Decides when one camera's clips begin and end."""

from __future__ import annotations

import asyncio
import logging
import threading
import time
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from lensflow.core.complaints import Complaints
from lensflow.core.events import Event, unique_id
from lensflow.core.footage import Shot
from lensflow.sinks.clips.reel import Reel
from lensflow.sinks.clips.writer import Writer
from lensflow.sinks.shelf import Shelf

_LONGEST_SECONDS = 60  # from the first event, so that a parked car is not filmed all day
_SILENT_SECONDS = 3


@dataclass(frozen=True, slots=True, kw_only=True)
class ClipPlan:
    before: float
    after: float
    lag: float  # how long after its packet an event may come
    live: bool
    copy_hevc: bool


@dataclass(slots=True)
class _Clip:
    path: Path
    reel: Reel
    began: float
    until: float
    present: set[str] = field(default_factory=set)  # the objects that hold it open


class Recorder:
    """Shots come on the sources' threads, and events on the event loop."""

    def __init__(self, camera: str, shelf: Shelf, plan: ClipPlan) -> None:
        self._camera, self._shelf, self._plan = camera, shelf, plan
        self._own, self._sharper = (Reel(plan.before + plan.lag) for _ in range(2))
        self._writer = Writer(shelf, copy_hevc=plan.copy_hevc, each_second=self._end_if_silent)
        self._complaints = Complaints("clips", logging.WARNING)
        self._lock = threading.Lock()
        self._clip: _Clip | None = None
        self._heard_at = 0.0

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
            clip, last = self._clip, reel.latest
            reel.add(shot)
            if clip is None or clip.reel is not reel:
                return
            held = clip.present and shot.moment < clip.began + _LONGEST_SECONDS
            changed = last is not None and last.coding is not shot.coding
            if changed or (shot.moment > clip.until and not held):
                self._end()
            elif self._plan.live and self._writer.far_behind:
                self._complaints.add("the disk or the encoder is too slow, so one was cut short.")
                self._shelf.counters.add_drop()
                self._end()
            else:
                self._heard_at = time.monotonic()
                self._writer.add(clip.path, shot)

    def _marked(self, event: Event) -> Event:
        moment, clip = event.media_time, self._clip
        if event.type != "update":
            if clip is None or moment > clip.began + _LONGEST_SECONDS:
                clip = self._begin(moment)
            if clip:
                clip.until = max(clip.until, moment + self._plan.after)
                (clip.present.discard if event.type == "end" else clip.present.add)(event.object_id)
        return replace(event, details={**event.details, "clip": str(clip.path)}) if clip else event

    def _begin(self, moment: float) -> _Clip | None:
        self._end()
        latest = self._sharper.latest
        sharp = latest is not None and latest.moment > moment - _SILENT_SECONDS
        reel = self._sharper if sharp else self._own
        shots = reel.since(moment - self._plan.before)
        if shots and not (self._plan.live and self._writer.far_behind):
            path = self._shelf.place(self._camera, unique_id())
            self._clip, self._heard_at = _Clip(path, reel, moment, moment), time.monotonic()
            for shot in shots:
                self._writer.add(path, shot)
        return self._clip

    def _end(self) -> None:
        if self._clip:
            self._writer.end(self._clip.path)
        self._clip = None

    def _end_if_silent(self) -> None:
        """A camera that has gone offline sends no shot to end its clip."""
        with self._lock:
            quiet = time.monotonic() - self._heard_at
            held = self._clip is not None and self._clip.present
            if self._plan.live and quiet > (_LONGEST_SECONDS if held else _SILENT_SECONDS):
                self._end()
