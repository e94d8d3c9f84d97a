"""Sends one camera's own video, its sound and its findings to one player."""

from __future__ import annotations

import asyncio
import json
from contextlib import suppress

from aiohttp import web

from lensflow.media.fragments import TrackHeader
from lensflow.media.live_video import Cursor, LiveSource, PayloadKind, Quality
from lensflow.system.monitor import SiteMonitor
from lensflow.web.requests import camera_in, choice_in
from lensflow.web.viewers import limit_send_buffer


async def serve_video(
    live: LiveSource, monitor: SiteMonitor, request: web.Request
) -> web.WebSocketResponse:
    """Each message is a line of JSON, and then that part's bytes."""
    camera, sound = camera_in(request, monitor), "sound" in request.query
    best = choice_in(request, "quality", "source", "record") == "record"
    socket = web.WebSocketResponse(heartbeat=20, compress=False, max_msg_size=256)
    limit_send_buffer(request)
    await socket.prepare(request)
    sending = asyncio.create_task(
        _send(socket, live, camera, "record" if best else "source", sound)
    )
    try:
        async for _ in socket:  # which answers pings, and notices the end
            pass
    finally:
        sending.cancel()
    return socket


async def _send(
    socket: web.WebSocketResponse, live: LiveSource, camera: str, quality: Quality, sound: bool
) -> None:
    async def send(data: bytes = b"", **head: object) -> None:
        await socket.send_bytes(json.dumps(head).encode() + b"\n" + data)

    cursor: Cursor | None = None
    headers: dict[PayloadKind, TrackHeader] = {}
    with suppress(ConnectionError):
        while batch := await live.video(camera, quality, cursor, sound):
            if cursor and (batch.cursor is None or batch.cursor[0] != cursor[0]):
                break  # the camera has started again, on a new timeline
            cursor = batch.cursor
            for part in batch.parts:
                if part.header and headers.get(part.track) != part.header:
                    headers[part.track] = part.header
                    await send(part.header.data, track=part.track, type=part.header.mime_type)
                await send(part.data, track=part.track, time=part.time, sound=batch.has_sound)
        else:
            await send(track="unavailable")
        await socket.close()
