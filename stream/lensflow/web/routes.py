"""The page, the JSON routes, and events' files."""

from __future__ import annotations

import asyncio
from collections.abc import Mapping
from functools import partial
from pathlib import Path

from aiohttp import web

from lensflow.sinks.previews import MediaSource
from lensflow.storage.folders import EVENT_FILES, Kind, find_event_file, is_event_file
from lensflow.storage.store import SiteStore
from lensflow.system.monitor import SiteMonitor
from lensflow.web import metrics
from lensflow.web.openapi import api_description
from lensflow.web.rate_history import RateHistory
from lensflow.web.remote_clips import relay_clip
from lensflow.web.requests import CAMERA_NAME
from lensflow.web.viewers import Viewers

_PAGE = Path(__file__).with_name("page")
# Windows' registry often has a wrong type for scripts, so none is guessed.
_TYPES = {
    ".html": "text/html",
    ".css": "text/css",
    ".js": "text/javascript",
    ".svg": "image/svg+xml",
}


class Routes:
    """The route table, and the handlers of all but the live pictures."""

    def __init__(
        self,
        monitor: SiteMonitor,
        history: RateHistory,
        store: SiteStore,
        media: MediaSource,
        roots: Mapping[Kind, Path],
    ) -> None:
        self._monitor, self._history, self._store = monitor, history, store
        self._media, self._roots = media, roots

    def table(self, viewers: Viewers) -> list[web.RouteDef]:
        files = [path for path in _PAGE.rglob("*") if path.suffix in _TYPES]
        return [
            web.get("/healthz", _health),
            web.get("/metrics", self._metrics),
            web.get("/api/stats", self._stats),
            web.get(f"/cameras/{CAMERA_NAME}/latest.jpg", viewers.latest),
            web.get(f"/cameras/{CAMERA_NAME}/live.mjpeg", viewers.mjpeg, allow_head=False),
            *(
                web.get(f"/{k}s/{CAMERA_NAME}/{{file}}", partial(self._stored_media, k))
                for k in EVENT_FILES
            ),
            web.get("/", partial(_static_file, _PAGE / "index.html")),
            web.get("/api/openapi.json", _openapi),
            *(
                web.get(f"/page/{path.relative_to(_PAGE).as_posix()}", partial(_static_file, path))
                for path in files
            ),
            web.get(f"/page/still/{CAMERA_NAME}", viewers.unpainted),
            web.get("/page/live", viewers.page),
        ]

    async def _metrics(self, _: web.Request) -> web.Response:
        text = await asyncio.to_thread(metrics.Metrics(self._monitor, self._store).text)
        return web.Response(body=text, headers={"Content-Type": metrics.CONTENT_TYPE})

    async def _stats(self, _: web.Request) -> web.Response:
        return web.json_response(self._history.report())

    async def _stored_media(self, kind: Kind, request: web.Request) -> web.StreamResponse:
        """Serve a stored snapshot or clip, or relay a clip from another node."""
        camera, name = request.match_info["camera"], request.match_info["file"]
        if path := await asyncio.to_thread(find_event_file, self._roots[kind], kind, camera, name):
            # A clip may still be growing.
            caching = "private, max-age=86400" if kind == "snapshot" else "no-cache"
            return web.FileResponse(path, headers={"Cache-Control": caching})
        if kind == "clip" and is_event_file(name, kind):
            return await relay_clip(request, partial(self._media.remote_clip, camera, name))
        raise web.HTTPNotFound(text=f"There is no such {kind}. Old ones are removed.\n")


async def _health(_: web.Request) -> web.Response:
    return web.Response(text="ok\n")


async def _openapi(_: web.Request) -> web.Response:
    return web.json_response(await asyncio.to_thread(api_description))


async def _static_file(path: Path, _: web.Request) -> web.Response:
    content = await asyncio.to_thread(path.read_bytes)
    return web.Response(body=content, content_type=_TYPES[path.suffix], charset="utf-8")
