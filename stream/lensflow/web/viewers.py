"""The routes that send pictures."""

from __future__ import annotations

import asyncio
import json
import socket
from contextlib import suppress

from aiohttp import web

from lensflow.sinks.previews import MediaSource
from lensflow.system.functions import within
from lensflow.system.monitor import SiteMonitor
from lensflow.web.requests import camera_in, number_in

_FULL_SIZE = 1 << 16
_STALLED_SECONDS = 60
_FRAME_SECONDS = 5
_BOUNDARY = b"--frame\r\n"


class Viewers:
    """Serves live pictures: as one JPEG, as MJPEG, or over a WebSocket."""

    def __init__(self, previews: MediaSource, monitor: SiteMonitor) -> None:
        self._previews = previews
        self._monitor = monitor

    async def latest(self, request: web.Request) -> web.Response:
        name, side = camera_in(request, self._monitor), number_in(request, "size", _FULL_SIZE)
        camera = self._monitor.cameras[name].state
        if camera.status == "online" or camera.cause == "starting":  # an old picture would mislead
            preview = await within(_FRAME_SECONDS, self._previews.following(name, 0, side))
            if preview:
                return web.Response(body=preview.jpeg, content_type="image/jpeg")
        raise web.HTTPServiceUnavailable(text=f"There is no picture: {camera.cause or 'not yet'}\n")

    async def unpainted(self, request: web.Request) -> web.Response:
        """The last picture that there was, to draw zones on."""
        name, side = camera_in(request, self._monitor), number_in(request, "size", _FULL_SIZE)
        if (jpeg := await self._previews.unpainted(name, side)) is None:
            raise web.HTTPServiceUnavailable(text="There has been no picture yet.\n")
        return web.Response(body=jpeg, content_type="image/jpeg")

    async def mjpeg(self, request: web.Request) -> web.StreamResponse:
        name, side = camera_in(request, self._monitor), number_in(request, "size", _FULL_SIZE)
        kind = "multipart/x-mixed-replace; boundary=frame"
        response, number = web.StreamResponse(headers={"Content-Type": kind}), 0
        limit_send_buffer(request)
        with suppress(ConnectionError, TimeoutError):
            await response.prepare(request)
            await response.write(_BOUNDARY)
            while name in self._monitor.cameras:  # a reload may remove it
                preview = await within(_FRAME_SECONDS, self._previews.following(name, number, side))
                if preview is None:
                    continue
                number = preview.number
                head = b"Content-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n" % len(preview.jpeg)
                async with asyncio.timeout(_STALLED_SECONDS):
                    # A browser shows a part only when it has seen the boundary after it.
                    await response.write(b"".join([head, preview.jpeg, b"\r\n", _BOUNDARY]))
        if request.transport:
            request.transport.abort()
        return response

    async def page(self, request: web.Request) -> web.WebSocketResponse:
        """Serve a page's cameras on one WebSocket, since a browser opens only six connections.

        The page asks with `{camera, after, size}`, and gets a line of JSON and then a JPEG.
        """
        websocket = web.WebSocketResponse(heartbeat=20, compress=False, max_msg_size=4096)
        await websocket.prepare(request)
        asked: dict[str, asyncio.Task[None]] = {}

        async def answer(name: str, after: int, side: int) -> None:
            with suppress(ConnectionError):
                preview = await self._previews.following(name, after, side)
                head = json.dumps({"camera": name, "number": preview.number}).encode()
                await websocket.send_bytes(head + b"\n" + preview.jpeg)

        try:
            async for message in websocket:
                with suppress(ValueError, TypeError, LookupError, OverflowError, RecursionError):
                    wanted = json.loads(message.data)
                    name, after = wanted["camera"], int(wanted["after"])
                    side = max(int(wanted["size"]), 16)
                    if name in self._monitor.cameras and (name not in asked or asked[name].done()):
                        asked[name] = asyncio.create_task(answer(name, after, side))
        finally:
            for task in asked.values():
                task.cancel()
        return websocket


def limit_send_buffer(request: web.Request) -> None:
    """Limit the socket's unsent data, or a slow viewer would watch seconds of old frames."""
    connection = request.transport and request.transport.get_extra_info("socket")
    if connection and hasattr(socket, "TCP_NOTSENT_LOWAT"):
        with suppress(OSError):
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NOTSENT_LOWAT, 16_384)
