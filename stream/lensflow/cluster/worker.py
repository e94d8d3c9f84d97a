"""The Ray actor. It only ever answers, so one that the driver has left behind is never heard."""

from __future__ import annotations

import asyncio
import logging
from collections.abc import Mapping
from importlib.metadata import version

import cv2

from lensflow.cluster.connection import has_token, own_node
from lensflow.cluster.messages import Assignment, Poll, Report, WorkerConfig
from lensflow.cluster.session import WorkerSession
from lensflow.cluster.uplink import LogUplink
from lensflow.core.events import Details
from lensflow.media.live_video import Batch, Cursor, Quality
from lensflow.sinks.previews import Preview
from lensflow.storage.folders import find_event_file
from lensflow.storage.segments import Segment, read_segment
from lensflow.system.allocator import tune_process
from lensflow.system.functions import within

_PREVIEW_SECONDS = 1


class Worker:
    """Runs one session at a time. It takes no arguments, since Ray would show them."""

    def __init__(self) -> None:
        tune_process()
        cv2.setNumThreads(1)
        self._session: WorkerSession | None = None
        self._logs = LogUplink()
        log = logging.getLogger("lensflow")
        log.handlers, log.propagate = [self._logs], False

    async def hello(self) -> tuple[str, str, bool]:
        return own_node(), version("lensflow"), has_token()

    async def begin(
        self, name: str, config: WorkerConfig, cameras: Mapping[str, Assignment]
    ) -> None:
        if self._session:
            await self._session.end()
        logging.getLogger("lensflow").setLevel(config.log_level)
        self._roots = config.spec.settings.media_folders
        self._session = WorkerSession(name, config, self._logs)
        self._session.assign(cameras)

    async def poll(self, poll: Poll, cameras: Mapping[str, Assignment] | None) -> Report | None:
        """The next Report, or None if the session is over: after a restart, or its lease's end."""
        if self._session is None or self._session.name != poll.session or self._session.lapsed:
            return None
        if cameras is not None:
            self._session.assign(cameras)
        return await self._session.poll(poll)

    async def renew(self, session: str) -> None:
        if self._session and self._session.name == session:
            self._session.renew()

    async def trigger(self, session: str, camera: str, details: Details) -> bool:
        own = self._session
        return bool(own and own.name == session and await own.trigger(camera, details))

    async def preview(self, camera: str, number: int, side: int) -> Preview | None:
        if self._session is None:
            return None
        return await within(_PREVIEW_SECONDS, self._session.media.following(camera, number, side))

    async def unpainted(self, camera: str, side: int) -> bytes | None:
        return await self._session.media.unpainted(camera, side) if self._session else None

    async def video(
        self, camera: str, quality: Quality, cursor: Cursor | None, sound: bool
    ) -> Batch | None:
        if self._session is None:
            return None
        return await self._session.live.video(camera, quality, cursor, sound)

    async def segments(self, camera: str, start: float, end: float) -> list[Segment]:
        if self._session is None:
            return []
        return await asyncio.to_thread(self._session.library.segments, camera, start, end)

    async def segment(self, segment: Segment) -> bytes | None:
        if self._session is None:
            return None
        return await asyncio.to_thread(read_segment, self._roots["recording"], segment)

    async def clip(self, camera: str, name: str, start: int, most: int) -> tuple[bytes, int] | None:
        """Part of one of this node's clips, and its whole size."""

        def read() -> tuple[bytes, int] | None:
            path = find_event_file(self._roots["clip"], "clip", camera, name)
            if path is None:
                return None
            with path.open("rb") as file:
                size = file.seek(0, 2)
                file.seek(start)
                return file.read(most), size

        return await asyncio.to_thread(read) if self._session else None
