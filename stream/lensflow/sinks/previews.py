"""Each camera's latest frame as a JPEG, made only when a viewer asks for it."""

from __future__ import annotations

import asyncio
import time
from collections import defaultdict
from collections.abc import Collection, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Protocol

from lensflow.core.frame import as_jpeg
from lensflow.core.result import Result
from lensflow.core.sink import Sink
from lensflow.media.live_video import LiveVideo
from lensflow.storage.segments import Segment
from lensflow.system.monitor import SiteMonitor
from lensflow.vision.annotate import render
from lensflow.vision.snapshots import shrink

_REMEMBER_SECONDS = 2


@dataclass(frozen=True, slots=True)
class Preview:
    number: int  # grows with each of the camera's frames
    jpeg: bytes


class MediaSource(Protocol):
    """The cameras' pictures and clips, wherever those run."""

    async def following(self, camera: str, number: int, side: int) -> Preview:
        """Wait for a frame later than `number`. It is no smaller than `side`, if the frame is."""

    async def unpainted(self, camera: str, side: int) -> bytes | None:
        """The latest frame, however old, with its effects and with no overlay."""

    async def remote_clip(
        self, camera: str, name: str, start: int, most: int
    ) -> tuple[bytes, int] | None:
        """Part of a clip that another machine holds, and its whole size."""

    async def remote_segments(self, camera: str, start: float, end: float) -> Sequence[Segment]:
        """What other machines have recorded of that span."""

    async def remote_segment(self, segment: Segment) -> bytes | None: ...


@dataclass(slots=True)
class _Latest:
    result: Result | None = None
    number: int = 0
    arrived: asyncio.Event = field(default_factory=asyncio.Event)
    wanted: tuple[int, float] = (0, 0.0)  # the largest side that was lately asked for, and when
    encoded: tuple[int, int, asyncio.Future[bytes]] | None = None  # number, side, JPEG


class Previews:
    """The MediaSource of this process's cameras. Viewers pull, so a stalled one costs nothing, and
    share one JPEG of a frame, at the size of the largest of them. Belongs to the event loop."""

    def __init__(self) -> None:
        self._cameras: defaultdict[str, _Latest] = defaultdict(_Latest)
        self._threads = ThreadPoolExecutor(2, "lensflow-preview")  # the steps keep their own

    def post(self, result: Result) -> None:
        latest = self._cameras[result.frame.camera]
        latest.result, latest.number = result, latest.number + 1
        latest.arrived.set()
        latest.arrived.clear()

    async def following(self, camera: str, number: int, side: int) -> Preview:
        latest = self._cameras[camera]
        if side >= latest.wanted[0] or time.monotonic() - latest.wanted[1] > _REMEMBER_SECONDS:
            latest.wanted = side, time.monotonic()
        while latest.result is None or latest.number <= number:
            await latest.arrived.wait()
        if not self._will_do(latest, number, side):
            side = max(side, latest.wanted[0])
            work = self._threads.submit(_encode, latest.result, side)
            latest.encoded = latest.number, side, asyncio.wrap_future(work)
        assert latest.encoded
        number, _, jpeg = latest.encoded
        return Preview(number, await asyncio.shield(jpeg))

    async def unpainted(self, camera: str, side: int) -> bytes | None:
        if camera not in self._cameras or (result := self._cameras[camera].result) is None:
            return None
        work = self._threads.submit(lambda: as_jpeg(shrink(result.frame.picture, side)))
        return await asyncio.wrap_future(work)

    async def remote_clip(self, camera: str, name: str, start: int, most: int) -> None:
        return None

    async def remote_segments(self, camera: str, start: float, end: float) -> Sequence[Segment]:
        return ()

    async def remote_segment(self, segment: Segment) -> None:
        return None

    def keep_only(self, cameras: Collection[str]) -> None:
        for name in self._cameras.keys() - cameras:
            self.forget(name)

    def forget(self, camera: str) -> None:
        """Drop a camera's frame. Its number is kept, for a page that is still asking."""
        if latest := self._cameras.get(camera):
            latest.result = latest.encoded = None

    def close(self) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)

    @staticmethod
    def _will_do(latest: _Latest, after: int, side: int) -> bool:
        if latest.encoded is None or latest.result is None:
            return False
        number, made_at, jpeg = latest.encoded
        recent = number == latest.number or (number > after and not jpeg.done())
        return recent and made_at >= min(side, max(latest.result.frame.size))


class PreviewSink(Sink):
    name = "web"
    lossless = False
    backlog = 1

    def __init__(self, previews: Previews, video: LiveVideo, monitor: SiteMonitor) -> None:
        self._previews, self._video = previews, video
        self._monitor = monitor

    async def send(self, result: Result) -> None:
        self._previews.post(result)
        self._video.post(result)
        self._previews.keep_only(self._monitor.cameras.keys())

    async def close(self) -> None:
        self._previews.close()
        self._video.close()


def _encode(result: Result, side: int) -> bytes:
    return as_jpeg(shrink(render(result).picture, side))
