"""On the driver: fetches pictures, clips and recordings from the workers, on demand."""

from __future__ import annotations

import asyncio
import time
from collections.abc import Awaitable, Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from lensflow.cluster.client import WorkerClient
from lensflow.cluster.connection import ray
from lensflow.core.events import Details
from lensflow.media.live_video import Batch, Cursor, Quality
from lensflow.sinks.previews import Preview
from lensflow.storage.folders import camera_of
from lensflow.storage.segments import Segment
from lensflow.system.functions import within

_FRESH_SECONDS = 0.2
_RETRY_SECONDS = 0.5
_BATCH_SECONDS = 0.1  # a call to a worker costs more than a frame of video does
_ANSWER_SECONDS = 10


@dataclass(slots=True)
class _Seen:
    """A camera's latest preview. Viewers get our own numbers, since each session restarts its."""

    preview: Preview | None = None
    origin: tuple[str, int] = ("", 0)  # the session, and its number for that frame
    side: int = 0
    at: float = 0.0
    fetching: asyncio.Task[None] | None = None


class RemoteMedia:
    """The media of cameras on workers. A painted frame is fetched once for all its viewers."""

    def __init__(self, clients: Callable[[], Iterable[WorkerClient]]) -> None:
        self._clients = clients
        self._cameras: dict[str, _Seen] = {}

    async def following(self, camera: str, number: int, side: int) -> Preview:
        seen = self._cameras.setdefault(camera, _Seen())
        while True:
            fresh, large = time.monotonic() - seen.at < _FRESH_SECONDS, seen.side >= side
            known = seen.preview is not None and seen.preview.number <= number
            if seen.preview and fresh and large and not known:
                return seen.preview
            if seen.fetching is None or seen.fetching.done():
                wanted = max(side, seen.side if fresh else 0)
                seen.fetching = asyncio.create_task(self._fetch(camera, seen, wanted, later=known))
            await asyncio.shield(seen.fetching)

    async def unpainted(self, camera: str, side: int) -> bytes | None:
        client = self._client_of(camera)
        return await _answer(client.actor.unpainted.remote(camera, side)) if client else None

    async def video(
        self, camera: str, quality: Quality, cursor: Cursor | None, sound: bool
    ) -> Batch | None:
        await asyncio.sleep(_BATCH_SECONDS)
        if (client := self._client_of(camera)) is None:
            return None
        batch: Batch | None = await _answer(
            client.actor.video.remote(camera, quality, cursor, sound)
        )
        return batch

    async def remote_clip(
        self, camera: str, name: str, start: int, most: int
    ) -> tuple[bytes, int] | None:
        """Part of a clip and its whole size, from the first worker whose node has the file."""
        for client in sorted(self._clients(), key=lambda client: camera not in client.cameras):
            if client.node and (
                part := await _answer(client.actor.clip.remote(camera, name, start, most))
            ):
                return part[0], part[1]
        return None

    async def remote_segments(self, camera: str, start: float, end: float) -> Sequence[Segment]:
        """A span's segments from every node, since a camera that has moved left some on each."""
        asked = (_answer(c.actor.segments.remote(camera, start, end)) for c in self._one_a_node())
        return [segment for found in await asyncio.gather(*asked) for segment in found or ()]

    async def remote_segment(self, segment: Segment) -> bytes | None:
        for client in sorted(
            self._one_a_node(), key=lambda c: camera_of(segment.folder) not in c.cameras
        ):
            if content := await _answer(client.actor.segment.remote(segment)):
                return bytes(content)
        return None

    async def trigger(self, camera: str, details: Details) -> bool:
        """Whether the camera's worker has raised it."""
        if (client := self._client_of(camera)) is None:
            return False
        return bool(await _answer(client.actor.trigger.remote(client.session, camera, details)))

    def _client_of(self, camera: str) -> WorkerClient | None:
        return next((c for c in self._clients() if camera in c.cameras and c.node), None)

    def _one_a_node(self) -> list[WorkerClient]:
        return list({client.node: client for client in self._clients() if client.node}.values())

    async def _fetch(self, camera: str, seen: _Seen, side: int, *, later: bool) -> None:
        client = self._client_of(camera)
        with suppress(TimeoutError, ray().exceptions.RayError):
            if client:
                session = client.session
                after = seen.origin[1] if later and seen.origin[0] == session else 0
                async with asyncio.timeout(_ANSWER_SECONDS):
                    found: Preview | None = await client.actor.preview.remote(camera, after, side)
                if found:
                    number = seen.preview.number if seen.preview else 0
                    origin = session, found.number
                    seen.preview = Preview(number + (origin != seen.origin), found.jpeg)
                    seen.origin, seen.side, seen.at = origin, side, time.monotonic()
                return
        await asyncio.sleep(_RETRY_SECONDS)


async def _answer(asked: Awaitable[Any]) -> Any:
    """A worker's answer, or None if it is lost or silent."""
    with suppress(ray().exceptions.RayError):
        return await within(_ANSWER_SECONDS, asked)
    return None
