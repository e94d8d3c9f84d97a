"""The routes that read and change the cameras in the file."""

from __future__ import annotations

import asyncio
from dataclasses import asdict
from functools import cache
from typing import Annotated, Any

from aiohttp import web
from pydantic import BaseModel, Field, ValidationError

from lensflow.config.editor import ConfigEditor, Save, StoredCamera
from lensflow.config.labels import detectable_labels
from lensflow.config.recipe import load_recipe
from lensflow.config.spec import SiteSpec
from lensflow.core.records import Record
from lensflow.sources.webcam.devices import list_webcams
from lensflow.system.bundled import bundled_names
from lensflow.web.authentication import require_full_token
from lensflow.web.editing import expected_version, permitted
from lensflow.web.faults import reporting_faults
from lensflow.web.requests import CAMERA_NAME, object_in

_Keys = Annotated[tuple[str, ...], Field(min_length=1)]


class _PageSave(BaseModel):
    id: Annotated[str, Field(max_length=64)]
    settings: dict[str, Any]
    origins: list[tuple[_Keys, _Keys | None]]


class SetupRoutes:
    """The routes of the page's set-up. There is no editor for cameras from the command line."""

    def __init__(self, spec: SiteSpec, editor: ConfigEditor | None) -> None:
        self._editor, self._editable = editor, spec.editable
        self._flagged_keys = sorted(spec.flagged_keys)

    def table(self) -> list[web.RouteDef]:
        return [
            web.get("/api/cameras", self._list),
            web.get(f"/api/cameras/{CAMERA_NAME}", self._get),
            web.put(f"/api/cameras/{CAMERA_NAME}", self._put),
            web.delete(f"/api/cameras/{CAMERA_NAME}", self._delete),
            web.post(f"/api/cameras/{CAMERA_NAME}/rename", self._rename),
            web.get(f"/page/cameras/{CAMERA_NAME}", self._follow),
            web.put(f"/page/cameras/{CAMERA_NAME}", self._save),
            web.get(f"/page/cameras/{CAMERA_NAME}/labels", self._labels),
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
            return _answer_with(
                await asyncio.to_thread(editor.put, name, given, expected_version(request))
            )

    async def _delete(self, request: web.Request) -> web.Response:
        editor, name = self._writer(request), request.match_info["camera"]
        with reporting_faults(request, ("cameras", name)):
            if not await asyncio.to_thread(editor.delete, name, expected_version(request)):
                raise _no_such_camera()
        return web.Response(status=204)

    async def _rename(self, request: web.Request) -> web.Response:
        editor, name = self._writer(request), request.match_info["camera"]
        new = str((await object_in(request)).get("name") or "")
        await self._stored(request)
        with reporting_faults(request):
            await asyncio.to_thread(editor.rename, name, new, expected_version(request))
        return web.Response(status=204)

    async def _follow(self, request: web.Request) -> web.Response:
        """A camera, under the name that it has now, with the page's saves `since` a version."""
        (defaults, cameras), name = await self._read(request), request.match_info["camera"]
        saves: list[Record] = []
        if editor := self._editor:
            name = name if name in cameras else editor.new_name_of(name) or name
            for save in editor.saves_since(name, request.query.get("since", "")):
                saves.append(asdict(save) | {"origins": list(save.origins.items())})
        stored = asdict(cameras[name]) if name in cameras else None
        return web.json_response(
            {"name": name, "stored": stored, "defaults": defaults.settings, "saves": saves}
        )

    async def _save(self, request: web.Request) -> web.Response:
        editor, name = self._writer(request), request.match_info["camera"]
        try:
            given = _PageSave.model_validate(await object_in(request))
        except ValidationError:
            raise web.HTTPBadRequest(text="Give 'id', 'settings' and 'origins'.\n") from None
        save, version = Save(id=given.id, origins=dict(given.origins)), expected_version(request)
        with reporting_faults(request, ("cameras", name)):
            stored = await asyncio.to_thread(editor.put, name, given.settings, version, save)
        return web.json_response(asdict(stored))

    async def _labels(self, request: web.Request) -> web.Response:
        """Those of the camera's detector, or of a built-in `pipeline` that it is to have."""
        require_full_token(request)
        name, pipeline = request.match_info["camera"], request.query.get("pipeline")

        def labels() -> list[str]:
            camera = self._editor.settings_of(name) if self._editor else None
            if camera and pipeline in bundled_names("pipelines"):
                camera = camera.model_copy(update={"pipeline": (pipeline,)})
            return detectable_labels(camera) if camera else []

        with reporting_faults(request):
            return web.json_response(await asyncio.to_thread(labels))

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
        return permitted(request, self._editor if self._editable else None)


def _no_such_camera() -> web.HTTPNotFound:
    return web.HTTPNotFound(text="The file has no such camera. /api/cameras lists them.\n")


def _answer_with(camera: StoredCamera) -> web.Response:
    response = web.json_response(camera.settings)
    response.etag = camera.version
    return response


@cache
def _pipelines() -> list[Record]:
    return [
        {
            "name": recipe.name,
            "keys": sorted({key for step in recipe.steps for key in step.options}),
        }
        for recipe in map(load_recipe, bundled_names("pipelines"))
    ]
