"""Serving clips that are on other machines."""

from __future__ import annotations

from collections.abc import Awaitable, Callable
from contextlib import suppress

from aiohttp import web

_PIECE = 1 << 20

Part = tuple[bytes, int] | None  # some of a clip, and its whole size


async def relay_clip(
    request: web.Request, read: Callable[[int, int], Awaitable[Part]]
) -> web.StreamResponse:
    """Stream a remote clip in chunks, and only the range that is asked for."""
    if (found := await read(0, 0)) is None:
        raise web.HTTPNotFound(text="There is no such clip. Old ones are removed.\n")
    size, start, stop = found[1], 0, 0
    with suppress(ValueError):
        start, stop, _ = request.http_range.indices(size)
    if start >= stop:
        raise web.HTTPRequestRangeNotSatisfiable(headers={"Content-Range": f"bytes */{size}"})
    response = web.StreamResponse(headers={"Content-Type": "video/mp4", "Accept-Ranges": "bytes"})
    response.content_length = stop - start
    if "Range" in request.headers:
        response.set_status(206)
        response.headers["Content-Range"] = f"bytes {start}-{stop - 1}/{size}"
    await response.prepare(request)
    with suppress(ConnectionError):
        while start < stop and request.method != "HEAD":
            part = await read(start, min(_PIECE, stop - start))
            if not (part and part[0]):
                response.force_close()
                break
            await response.write(part[0])
            start += len(part[0])
    return response
