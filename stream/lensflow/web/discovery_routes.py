"""The routes that find cameras on the network, and ask one for its streams."""

from __future__ import annotations

import asyncio
from dataclasses import asdict

from aiohttp import web

from lensflow.config.spec import SiteSpec
from lensflow.core.errors import LoginError, SourceError
from lensflow.core.records import Record
from lensflow.schema.yaml_file import Document
from lensflow.sources.network import discovery, onvif
from lensflow.sources.network.typed_address import source_from
from lensflow.system.address import Address
from lensflow.system.certificates import Trust
from lensflow.web.authentication import require_full_token
from lensflow.web.faults import reporting_faults
from lensflow.web.requests import object_in

_ONVIF_SECONDS = 5


class DiscoveryRoutes:
    def __init__(self, spec: SiteSpec) -> None:
        self._editable = spec.editable
        self._trust = Trust(spec.settings.state_dir)
        self._searching = asyncio.Lock()

    def table(self) -> list[web.RouteDef]:
        return [
            web.post("/api/discovery", self._discover),
            web.post("/api/discovery/streams", self._streams),
        ]

    async def _discover(self, request: web.Request) -> web.Response:
        self._require_editing(request)
        with reporting_faults(request):
            async with self._searching:
                found = await asyncio.to_thread(discovery.discover)
        return web.json_response(list(map(asdict, found)))

    async def _streams(self, request: web.Request) -> web.Response:
        """The login is the request's own, and never a stored one."""
        self._require_editing(request)
        given = await object_in(request)
        source, *login = (str(given.get(key) or "") for key in ("source", "username", "password"))
        with reporting_faults(request):
            try:
                address = Address.parse(source_from(source), [onvif.SCHEME]).with_login(*login)
                channels = await asyncio.to_thread(
                    onvif.list_channels, address, self._trust, _ONVIF_SECONDS
                )
            except (ValueError, SourceError) as error:
                key = "password" if isinstance(error, LoginError) else "source"
                raise Document().error((key,), str(error)) from None
        return web.json_response([{"main": _facts(c.main), "sub": _facts(c.sub)} for c in channels])

    def _require_editing(self, request: web.Request) -> None:
        require_full_token(request)
        if not self._editable:
            raise web.HTTPForbidden(text="This site is read-only. Give 'web' 'edit: true'.\n")


def _facts(stream: onvif.Stream) -> Record:
    return {"width": stream.width, "height": stream.height, "codec": stream.codec}
