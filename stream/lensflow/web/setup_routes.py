"""The routes that read and change the cameras in the file, and that find new ones."""

from __future__ import annotations

import asyncio
from dataclasses import asdict
from functools import cache

from aiohttp import web

from lensflow.config.editor import NO_CAMERA, ConfigEditor, StoredCamera
from lensflow.config.recipe import load_recipe
from lensflow.config.spec import SiteSpec
from lensflow.core.errors import LoginError, SourceError
from lensflow.core.records import Record
from lensflow.schema.yaml_file import Document
from lensflow.sources.network import discovery, onvif
from lensflow.sources.webcam.devices import list_webcams
from lensflow.system.address import Address, is_address
from lensflow.system.bundled import bundled_names
from lensflow.system.certificates import Trust
from lensflow.web.authentication import require_full_token
from lensflow.web.faults import reporting_faults
from lensflow.web.requests import CAMERA_NAME, object_in

_ONVIF_SECONDS = 5


class SetupRoutes:
    """The routes of the page's set-up. There is no editor for cameras from the command line."""

    def __init__(self, spec: SiteSpec, editor: ConfigEditor | None) -> None:
        self._editor, self._editable = editor, spec.editable
        self._flagged_keys = sorted(spec.flagged_keys)
        self._trust = Trust(spec.settings.state_dir)
        self._searching = asyncio.Lock()

    def table(self) -> list[web.RouteDef]:
        return [
            web.get("/api/cameras", self._list),
            web.get(f"/api/cameras/{CAMERA_NAME}", self._get),
            web.put(f"/api/cameras/{CAMERA_NAME}", self._put),
            web.delete(f"/api/cameras/{CAMERA_NAME}", self._delete),
            web.post("/api/discovery", self._discover),
            web.post("/api/discovery/streams", self._streams),
            web.get("/page/choices", self._choices),
        ]

    async def _list(self, request: web.Request) -> web.Response:
        defaults, cameras = await self._read(request)
        listed = {name: asdict(camera) for name, camera in cameras.items()}
        return web.json_response({"defaults": defaults.settings, "cameras": listed})

    async def _get(self, request: web.Request) -> web.Response:
        return _answer_with(await self._stored(request))

    async def _put(self, request: web.Request) -> web.Response:
        editor, name = self._writer(request), request.match_info["camera"]
        given = await object_in(request)
        with reporting_faults(request, ("cameras", name)):
            return _answer_with(await asyncio.to_thread(editor.put, name, given, _version(request)))

    async def _delete(self, request: web.Request) -> web.Response:
        editor, name = self._writer(request), request.match_info["camera"]
        with reporting_faults(request, ("cameras", name)):
            if not await asyncio.to_thread(editor.delete, name, _version(request)):
                raise _no_such_camera()
        return web.Response(status=204)

    async def _discover(self, request: web.Request) -> web.Response:
        self._writer(request)
        with reporting_faults(request):
            async with self._searching:
                found = await asyncio.to_thread(discovery.discover)
        return web.json_response(list(map(asdict, found)))

    async def _streams(self, request: web.Request) -> web.Response:
        """The login is the request's own, and never a stored one."""
        self._writer(request)
        given = await object_in(request)
        source, *login = (str(given.get(key) or "") for key in ("source", "username", "password"))
        with reporting_faults(request):
            try:
                whole = source if is_address(source) else f"{onvif.SCHEME}://{source}"
                address = Address.parse(whole, [onvif.SCHEME]).with_login(*login)
                channels = await asyncio.to_thread(
                    onvif.list_channels, address, self._trust, _ONVIF_SECONDS
                )
            except (ValueError, SourceError) as error:
                key = "password" if isinstance(error, LoginError) else "source"
                raise Document().error((key,), str(error)) from None
        return web.json_response([{"main": _facts(c.main), "sub": _facts(c.sub)} for c in channels])

    async def _choices(self, request: web.Request) -> web.Response:
        require_full_token(request)
        webcams = await asyncio.to_thread(list_webcams) if self._editable else []
        return web.json_response(
            {
                "pipelines": await asyncio.to_thread(_pipelines),
                "flagged_keys": self._flagged_keys,
                "webcams": [{"source": w.source, "name": w.description} for w in webcams],
            }
        )

    async def _stored(self, request: web.Request) -> StoredCamera:
        if (camera := (await self._read(request))[1].get(request.match_info["camera"])) is None:
            raise _no_such_camera()
        return camera

    async def _read(self, request: web.Request) -> tuple[StoredCamera, dict[str, StoredCamera]]:
        require_full_token(request)
        if self._editor is None:
            return StoredCamera.of({}), {}
        with reporting_faults(request):
            return await asyncio.to_thread(self._editor.read)

    def _writer(self, request: web.Request) -> ConfigEditor:
        require_full_token(request)
        if not (self._editable and self._editor):
            raise web.HTTPForbidden(text="This site is read-only. Give 'web' 'edit: true'.\n")
        return self._editor


def _no_such_camera() -> web.HTTPNotFound:
    return web.HTTPNotFound(text="The file has no such camera. /api/cameras lists them.\n")


def _answer_with(camera: StoredCamera) -> web.Response:
    response = web.json_response(camera.settings)
    response.etag = camera.version
    return response


def _version(request: web.Request) -> str | None:
    """The version of the camera that the caller means to replace, from its conditional headers."""
    if request.if_none_match:
        return NO_CAMERA
    return next((tag.value for tag in request.if_match or () if tag.value != "*"), None)


def _facts(stream: onvif.Stream) -> Record:
    return {"width": stream.width, "height": stream.height, "codec": stream.codec}


@cache
def _pipelines() -> list[Record]:
    return [
        {
            "name": recipe.name,
            "keys": sorted({key for step in recipe.steps for key in step.options}),
        }
        for recipe in map(load_recipe, bundled_names("pipelines"))
    ]
