"""The page's routes that list refused TLS certificates, and accept one."""

from __future__ import annotations

import asyncio

from aiohttp import web

from lensflow.config.spec import SiteSpec
from lensflow.system.certificates import CertificateStore
from lensflow.web.authentication import require_full_token
from lensflow.web.faults import reporting_faults
from lensflow.web.requests import object_in


class CertificateRoutes:
    """Accepting one sends a password to its holder, so it takes the right to edit the site."""

    def __init__(self, spec: SiteSpec) -> None:
        self._store, self._editable = CertificateStore(spec.settings.state_dir), spec.editable

    def table(self) -> list[web.RouteDef]:
        return [
            web.get("/page/certificates", self._list),
            web.post("/page/certificates", self._accept),
        ]

    async def _list(self, request: web.Request) -> web.Response:
        return web.json_response(await self._refused(request))

    async def _accept(self, request: web.Request) -> web.Response:
        refused = await self._refused(request)
        if not self._editable:
            raise web.HTTPForbidden(text="This site is read-only. Use 'lensflow trust'.\n")
        if (given := await object_in(request)) not in refused:
            raise web.HTTPConflict(text="That is not the certificate that it last showed.\n")
        with reporting_faults(request):
            await asyncio.to_thread(self._store.accept, given["server"], given["fingerprint"])
        return web.Response(status=204)

    async def _refused(self, request: web.Request) -> list[dict[str, str]]:
        require_full_token(request)
        with reporting_faults(request):
            servers = await asyncio.to_thread(self._store.read)
        return [
            {"server": server, "fingerprint": entry["refused"]}
            for server, entry in servers.items()
            if "refused" in entry
        ]
