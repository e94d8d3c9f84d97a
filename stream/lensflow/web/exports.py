"""The route that exports a recording."""

from __future__ import annotations

import asyncio
import math
import time
from contextlib import suppress

from aiohttp import web

from lensflow.core.control import SiteControl
from lensflow.recording.coverage import missing_seconds
from lensflow.recording.export import Export, export_name, nothing_recorded, recorded_span
from lensflow.system.tunables import tunables
from lensflow.web.recordings import Recordings
from lensflow.web.requests import CAMERA_NAME, bad_request, choice_in, saved_as

_AT_ONCE = 4  # each holds a segment in memory
_PIECE_BYTES = 1 << 16


class _Chunks:
    """A file that cannot seek, and is emptied as it is sent."""

    def __init__(self) -> None:
        self._parts: list[bytes] = []

    def write(self, content: bytes) -> int:
        self._parts.append(bytes(content))
        return len(content)

    def take(self) -> bytes:
        parts, self._parts = self._parts, []
        return b"".join(parts)


class ExportRoutes:
    """Serves a span of a recording as it is made, so that it needs no room on the disk."""

    def __init__(self, recordings: Recordings, control: SiteControl) -> None:
        self._recordings, self._control = recordings, control
        # For each export under way, since when it has been waiting for its client.
        self._waiting: dict[asyncio.Transport, float] = {}

    def table(self) -> list[web.RouteDef]:
        return [web.get(f"/cameras/{CAMERA_NAME}/recording.mp4", self._serve, allow_head=False)]

    async def _serve(self, request: web.Request) -> web.StreamResponse:
        with bad_request():
            span = recorded_span(request.query, self._control.settings().zone)
        if (client := request.transport) is None:
            raise ConnectionResetError
        self._make_room()
        self._waiting[client] = math.inf
        try:
            return await self._export(request, client, *span)
        finally:
            self._waiting.pop(client, None)

    def _make_room(self) -> None:
        """The download that has been paused for longest is cut off, and so shows as failed."""
        if len(self._waiting) >= _AT_ONCE:
            paused = min(self._waiting, key=self._waiting.__getitem__)
            if time.monotonic() - self._waiting[paused] < tunables().export_pause:
                raise web.HTTPServiceUnavailable(
                    text=f"{_AT_ONCE} exports are under way. Try again when one has ended.\n",
                    headers={"Retry-After": str(math.ceil(tunables().export_pause))},
                )
            del self._waiting[paused]
            paused.abort()

    async def _export(
        self, request: web.Request, client: asyncio.Transport, start: float, end: float
    ) -> web.StreamResponse:
        camera, chunks = request.match_info["camera"], _Chunks()
        zone = self._control.settings().zone
        segments = await self._recordings.between(camera, start, end)
        transcoded = choice_in(request, "codec", "copy", "h264") == "h264"
        export = Export(chunks, segments, start, end, zone, transcoded=transcoded)
        response = web.StreamResponse(headers=saved_as(export_name(camera, start, zone)))
        response.content_type = "video/mp4"
        response.headers["Missing-Seconds"] = f"{missing_seconds(segments, start, end):.0f}"
        with suppress(ConnectionError):
            for segment in segments:
                content = await self._recordings.content_of(segment)
                steps = export.adding(segment, content) if content else iter(())
                while await asyncio.to_thread(next, steps, False):
                    if export.has_video:
                        await response.prepare(request)
                        await self._send(response, client, chunks.take())
            if not export.has_video:
                raise web.HTTPNotFound(text=f"{nothing_recorded(camera)}\n")
            await asyncio.to_thread(export.close)
            await self._send(response, client, chunks.take())
            await response.write_eof()
        return response

    async def _send(
        self, response: web.StreamResponse, client: asyncio.Transport, content: bytes
    ) -> None:
        for start in range(0, len(content), _PIECE_BYTES):
            self._waiting[client] = time.monotonic()
            await response.write(content[start : start + _PIECE_BYTES])
            self._waiting[client] = math.inf
