"""The routes that find cameras on the network, and ask one for its streams."""

from __future__ import annotations

import asyncio
from collections.abc import Callable
from dataclasses import asdict
from typing import TypeVar

from aiohttp import web

from lensflow.config.spec import SiteSpec
from lensflow.core.errors import ConfigError, LoginError, SourceError
from lensflow.core.records import Record
from lensflow.schema.yaml_file import Document
from lensflow.sources.network import discovery, onvif
from lensflow.sources.network.onvif_profiles import Profile
from lensflow.sources.network.typed_address import onvif_address, source_from
from lensflow.system.address import Address
from lensflow.system.certificates import Trust
from lensflow.web.editing import require_editing
from lensflow.web.faults import reporting_faults
from lensflow.web.requests import object_in

_ONVIF_SECONDS = 5

_T = TypeVar("_T")


class DiscoveryRoutes:
    def __init__(self, spec: SiteSpec) -> None:
        self._editable = spec.editable
        self._trust = Trust(spec.settings.state_dir)
        self._searching = asyncio.Lock()

    def table(self) -> list[web.RouteDef]:
        return [
            web.post("/api/discovery", self._discover),
            web.post("/api/discovery/streams", self._streams),
            web.post("/page/channels", self._channels),
        ]

    async def _discover(self, request: web.Request) -> web.Response:
        require_editing(request, editable=self._editable)
        with reporting_faults(request):
            async with self._searching:
                found = await asyncio.to_thread(discovery.discover)
        return web.json_response(list(map(asdict, found)))

    async def _streams(self, request: web.Request) -> web.Response:
        return web.json_response(await self._ask(request, self._list))

    async def _channels(self, request: web.Request) -> web.Response:
        return web.json_response(await self._ask(request, self._choices))

    async def _ask(self, request: web.Request, ask: Callable[[str, str, str], _T]) -> _T:
        """The login is the request's own, and never a stored one."""
        require_editing(request, editable=self._editable)
        given = await object_in(request)
        typed, user, password = (
            str(given.get(k) or "") for k in ("source", "username", "password")
        )
        with reporting_faults(request):
            try:
                return await asyncio.to_thread(ask, typed, user, password)
            except (ValueError, SourceError) as error:
                key = "password" if isinstance(error, LoginError) else "source"
                raise Document().error((key,), str(error)) from None

    def _list(self, typed: str, username: str, password: str) -> list[Record]:
        address = onvif_address(typed).with_login(username, password)
        return list(map(_facts, onvif.list_channels(address, self._trust, _ONVIF_SECONDS)))

    def _choices(self, typed: str, username: str, password: str) -> Record:
        """What Add can make of an address. With no `channels`, it is not ONVIF's.

        An ONVIF camera is logged in to, and a login in its address becomes `login`. `named` is
        the channel that the address asks for, if it does.
        """
        source = source_from(typed)
        if not (onvif.is_onvif(source) or self._is_its_web_page(source)):
            return {"source": source, "channels": []}
        address = onvif_address(source).with_login(username, password)
        login = {"username": address.username, "password": address.password}
        channels = onvif.list_channels(address, self._trust, _ONVIF_SECONDS)
        named = next((each.number for each in channels if each.is_named), None)
        if "?" in address.path and not named:
            raise ValueError("it has no such channel. Leave that out, and choose from its list.")
        return {"login": login, "channels": list(map(_facts, channels)), "named": named}

    def _is_its_web_page(self, source: str) -> bool:
        """Whether it is an ONVIF camera's address as a browser shows it, and not a stream's."""
        try:
            is_bare = Address.parse(source, ("http", "https")).path in ("", "/")
            return is_bare and onvif.speaks_onvif(onvif_address(source), self._trust, 2)
        except (ValueError, ConfigError):  # also where the extra is not installed
            return False


def _facts(channel: onvif.Channel) -> Record:
    def stream(each: Profile | None) -> Record | None:
        return {"width": each.width, "height": each.height, "codec": each.codec} if each else None

    streams = {"main": stream(channel.main), "sub": stream(channel.sub)}
    return {"channel": channel.number, "source": channel.source, "fault": channel.fault} | streams
