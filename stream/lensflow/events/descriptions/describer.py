"""Describes events' snapshots, one at a time, after the events have gone out."""

from __future__ import annotations

import asyncio
import logging
import time
from collections.abc import Callable, Sequence
from weakref import WeakKeyDictionary

from lensflow.core.events import Event, Snapshot
from lensflow.events.descriptions.amendments import Amendments
from lensflow.events.descriptions.client import Client, RateLimitedError
from lensflow.events.descriptions.pictures import picture_to_describe
from lensflow.events.descriptions.settings import DescribeSettings
from lensflow.system.channel import Channel
from lensflow.system.metrics import OutputMetrics
from lensflow.system.throttled_log import ThrottledLog

_WAITING_EVENTS = 50
_TRIES = 3
_LONGEST_WAIT = 3600


class Describer:
    """Raises an `update` with a description of each wanted event. Belongs to the event loop."""

    def __init__(self, settings: DescribeSettings, metrics: OutputMetrics) -> None:
        self._settings, self._client = settings, Client(settings)
        self._metrics = metrics
        self._warnings = ThrottledLog("descriptions", logging.WARNING)
        self._waiting: Channel[Event] = Channel(_WAITING_EVENTS, self._dropped)
        self._cameras: WeakKeyDictionary[Snapshot, str] = WeakKeyDictionary()  # of those to be sent
        self._task: asyncio.Task[None] | None = None
        self._finishing = False
        self._amendments = Amendments()

    def start(self, tell: Callable[[Sequence[Event]], object]) -> None:
        self._task = asyncio.create_task(self._work(tell))

    def offer(self, events: Sequence[Event]) -> Sequence[Event]:
        """Returns the events, with a description in each alert whose object already has one."""
        wanted, completed = self._settings, []
        labels = {label.lower() for label in wanted.labels}
        for event in map(self._amendments.completed, events):
            completed.append(event)
            if (
                event.type == wanted.when
                and event.snapshot
                and (not labels or event.label.lower() in labels)
                and (not wanted.cameras or event.camera in wanted.cameras)
            ):
                self._cameras[event.snapshot] = event.camera
                self._amendments.expect(event)
                self._waiting.offer(event)
        return completed

    def withdraw(self, camera: str) -> None:
        """Send none of the camera's pictures that wait."""
        self._cameras = WeakKeyDictionary({s: c for s, c in self._cameras.items() if c != camera})
        self._amendments.forget(camera)

    def give_up(self) -> None:
        self._metrics.dropped += len(self._waiting.abandon())
        if self._task:
            self._task.cancel()

    async def finish(self) -> None:
        """A short file still gets its descriptions, unless the endpoint is failing."""
        self._finishing = True
        self._waiting.close()
        if self._task:
            await asyncio.wait([self._task])

    async def _work(self, tell: Callable[[Sequence[Event]], object]) -> None:
        while event := await self._waiting.get():
            try:
                description = await self._describe(event)
            except Exception as error:
                self._metrics.add_failure(error)
                if self._finishing:
                    self._metrics.dropped += len(self._waiting.abandon())
                continue
            if event.snapshot in self._cameras:
                tell(self._amendments.updates_for(event, description))

    async def _describe(self, event: Event) -> str:
        assert event.snapshot
        jpeg = await asyncio.to_thread(picture_to_describe, event.snapshot)
        for tries_left in reversed(range(_TRIES)):
            if event.snapshot not in self._cameras:
                return ""
            try:
                return await self._client.ask(jpeg)
            except RateLimitedError as error:
                self._warnings.add(str(error))
                await self._wait_out(error)  # after the last try too, for the next event's sake
                if not tries_left:
                    raise
        raise AssertionError

    async def _wait_out(self, limit: RateLimitedError) -> None:
        due = time.monotonic() + min(limit.seconds, _LONGEST_WAIT)
        while (left := due - time.monotonic()) > 0:
            if self._finishing and left > self._settings.timeout:
                raise limit
            await asyncio.sleep(min(left, 0.5))

    def _dropped(self, _: Event) -> None:
        self._metrics.add_drop()
        self._warnings.add("events come faster than answers, so the oldest gets none.")
