"""The Ray actor. It only ever answers, so one that the driver has left behind is never heard."""

from __future__ import annotations

import asyncio
import logging
from collections.abc import Mapping
from contextlib import suppress
from importlib.metadata import version

import cv2

from lensflow.app.cluster.connection import own_node
from lensflow.app.cluster.messages import Assignment, Orders, Poll, Report
from lensflow.app.cluster.shift import Shift
from lensflow.app.cluster.uplink import LogUplink
from lensflow.app.outputs import state_dir_of
from lensflow.app.tuning import tune_process
from lensflow.sinks import shelf
from lensflow.sinks.web.previews import Preview

_PREVIEW_SECONDS = 1


class Worker:
    """Ray runs the constructor again after a restart, and shows its arguments: so it has none."""

    def __init__(self) -> None:
        tune_process()
        cv2.setNumThreads(1)
        self._shift: Shift | None = None
        self._logs = LogUplink()
        log = logging.getLogger("lensflow")
        log.handlers, log.propagate = [self._logs], False

    async def hello(self) -> tuple[str, str]:
        return own_node(), version("lensflow")

    async def begin(self, name: str, orders: Orders, cameras: Mapping[str, Assignment]) -> None:
        if self._shift:
            await self._shift.end()
        logging.getLogger("lensflow").setLevel(orders.log_level)
        self._state_dir = state_dir_of(orders.settings)
        self._shift = Shift(name, orders, self._logs)
        self._shift.assign(cameras)

    async def poll(self, poll: Poll, cameras: Mapping[str, Assignment] | None) -> Report | None:
        """None if it is not on that shift: it has been restarted, or its lease has run out."""
        if self._shift is None or self._shift.name != poll.shift or self._shift.lapsed:
            return None
        if cameras is not None:
            self._shift.assign(cameras)
        return await self._shift.poll(poll)

    async def renew(self, shift: str) -> None:
        if self._shift and self._shift.name == shift:
            self._shift.renew()

    async def preview(self, camera: str, number: int, side: int) -> Preview | None:
        with suppress(TimeoutError):
            async with asyncio.timeout(_PREVIEW_SECONDS):
                if self._shift:
                    return await self._shift.previews.following(camera, number, side)
        return None

    async def clip(self, camera: str, name: str, start: int, most: int) -> tuple[bytes, int] | None:
        """Part of one of this node's clips, and its whole size."""

        def read() -> tuple[bytes, int] | None:
            path = shelf.find(self._state_dir, "clip", camera, name) if self._shift else None
            if path is None:
                return None
            with path.open("rb") as file:
                size = file.seek(0, 2)
                file.seek(start)
                return file.read(most), size

        return await asyncio.to_thread(read)
