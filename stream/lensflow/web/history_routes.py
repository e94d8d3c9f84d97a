"""The routes that look into the past: events, counts and heat maps."""

from __future__ import annotations

import asyncio
from contextlib import suppress
from datetime import tzinfo

from aiohttp import web

from lensflow.core.control import SiteControl
from lensflow.core.frame import as_jpeg
from lensflow.sinks.previews import MediaSource
from lensflow.storage import heat
from lensflow.storage.counts import COUNT_FILTERS
from lensflow.storage.search import EVENT_FILTERS, Query
from lensflow.storage.sections import MASKS
from lensflow.storage.store import SiteStore
from lensflow.storage.tables import as_csv, as_json
from lensflow.system.monitor import SiteMonitor
from lensflow.vision.heat_map import paint_heat
from lensflow.web.links import Links
from lensflow.web.requests import (
    CAMERA_NAME,
    bad_request,
    camera_in,
    choice_in,
    number_in,
    saved_as,
)

_MOST_EVENTS = 1000  # in one answer
_BACKGROUND_SIDE = 1280


class HistoryRoutes:
    def __init__(
        self,
        control: SiteControl,
        monitor: SiteMonitor,
        store: SiteStore,
        media: MediaSource,
        links: Links,
    ) -> None:
        self._control = control
        self._monitor, self._store, self._media, self._links = monitor, store, media, links

    @property
    def _zone(self) -> tzinfo:
        zone: tzinfo = self._control.settings().zone
        return zone

    def table(self) -> list[web.RouteDef]:
        return [
            web.get("/api/events", self._events),
            web.get("/api/counts", self._counts),
            web.get(f"/cameras/{CAMERA_NAME}/heatmap.jpg", self._heat_map),
        ]

    async def _events(self, request: web.Request) -> web.Response:
        with bad_request():
            query = Query.read(request.query, EVENT_FILTERS, self._zone)
        limit = min(number_in(request, "limit", 100), _MOST_EVENTS)
        events = await self._store.latest(query, limit, number_in(request, "offset", 0, least=0))
        return web.json_response([event | self._links.addresses_of(event) for event in events])

    async def _counts(self, request: web.Request) -> web.StreamResponse:
        """They are sent as they are read, since years of them would fill the memory."""
        with bad_request():
            query = Query.read(request.query, COUNT_FILTERS, self._zone)
        by_day = choice_in(request, "by", "hour", "day") == "day"
        is_csv = choice_in(request, "format", "json", "csv") == "csv"
        response = web.StreamResponse(headers=saved_as("counts.csv") if is_csv else {})
        response.content_type = "text/csv" if is_csv else "application/json"
        response.charset, form = "utf-8", as_csv if is_csv else as_json
        with suppress(ConnectionError):
            async for piece in self._store.counts(
                query, "day" if by_day else "hour", self._zone, form
            ):
                await response.prepare(request)
                await response.write(piece if request.method != "HEAD" else b"")
        return response

    async def _heat_map(self, request: web.Request) -> web.Response:
        camera = camera_in(request, self._monitor)
        with bad_request():
            query = Query.read({**request.query, "camera": camera}, ("camera", "label"), self._zone)
        cells = await self._store.read(lambda db: heat.total(db, query))
        latest = await self._media.unpainted(camera, _BACKGROUND_SIDE)
        background = [latest] if latest else []
        hidden = self._store.get(MASKS, camera, {"areas": ()})["areas"]
        jpeg = await asyncio.to_thread(lambda: as_jpeg(paint_heat(cells, background, hidden)))
        return web.Response(body=jpeg, content_type="image/jpeg")
