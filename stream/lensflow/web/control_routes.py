"""The routes that set switches and the site's mode, and raise triggers, as MQTT's commands do."""

from __future__ import annotations

from aiohttp import web

from lensflow.core.control import SWITCHES, SiteControl
from lensflow.system.monitor import SiteMonitor
from lensflow.web.authentication import require_full_token
from lensflow.web.requests import CAMERA_NAME, bad_request, camera_in, object_in


class ControlRoutes:
    def __init__(self, monitor: SiteMonitor, control: SiteControl) -> None:
        self._monitor, self._control = monitor, control

    def table(self) -> list[web.RouteDef]:
        return [
            web.get(f"/api/cameras/{CAMERA_NAME}/switches", self._switches),
            web.patch(f"/api/cameras/{CAMERA_NAME}/switches", self._set_switches),
            web.post(f"/api/cameras/{CAMERA_NAME}/trigger", self._trigger),
            web.get("/api/mode", self._mode),
            web.put("/api/mode", self._set_mode),
        ]

    async def _switches(self, request: web.Request) -> web.Response:
        return web.json_response(self._monitor.cameras[camera_in(request, self._monitor)].switches)

    async def _set_switches(self, request: web.Request) -> web.Response:
        require_full_token(request)
        given = await object_in(request)
        wanted = {key: given[key] for key in SWITCHES if isinstance(given.get(key), bool)}
        if wanted != given:
            raise web.HTTPBadRequest(text=f"Give any of {', '.join(SWITCHES)}: true or false.\n")
        with bad_request():
            self._control.set_switches(camera_in(request, self._monitor), wanted)
        return await self._switches(request)

    async def _trigger(self, request: web.Request) -> web.Response:
        require_full_token(request)
        given = await object_in(request)
        with bad_request():
            self._control.trigger(camera_in(request, self._monitor), given)
        return web.Response(status=202)

    async def _mode(self, _: web.Request) -> web.Response:
        return web.json_response({"mode": self._monitor.mode, "modes": self._monitor.modes})

    async def _set_mode(self, request: web.Request) -> web.Response:
        require_full_token(request)
        if (given := await object_in(request)).keys() != {"mode"}:
            raise web.HTTPBadRequest(text='Give only the mode, as in {"mode": "away"}.\n')
        with bad_request():
            self._control.set_mode(str(given["mode"]))
        return await self._mode(request)
