"""The routes for events that a destination refused."""

from __future__ import annotations

import asyncio

from aiohttp import web

from lensflow.storage.set_aside import listed
from lensflow.storage.store import SiteStore
from lensflow.web.authentication import require_full_token


class DeliveryRoutes:
    def __init__(self, store: SiteStore) -> None:
        self._store = store

    def table(self) -> list[web.RouteDef]:
        return [
            web.get("/api/set-aside", self._list),
            web.post("/api/set-aside/resend", self._resend),
        ]

    async def _list(self, _: web.Request) -> web.Response:
        return web.json_response(list(listed(self._store.set_aside_for(None))))

    async def _resend(self, request: web.Request) -> web.Response:
        require_full_token(request)
        events = await asyncio.shield(asyncio.wrap_future(self._store.resend()))
        return web.json_response({"events": events}, status=202)
