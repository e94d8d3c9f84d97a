"""The routes that teach and forget. They decide who raises alerts, so need the full token."""

from __future__ import annotations

import asyncio
import hashlib
import os
import tempfile
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import cv2
import numpy as np
from aiohttp import web

from lensflow.config.known_editing import (
    LONGEST_SIDE,
    THAT_PICTURE,
    KnownFolder,
    checked_area,
    read_photograph,
    retold,
)
from lensflow.config.known_folder import Note, example_name, note_in, note_of
from lensflow.config.spec import SiteSpec
from lensflow.core.control import SiteControl
from lensflow.core.errors import ConfigError, LensflowError
from lensflow.core.frame import as_jpeg, still_frame
from lensflow.core.known import Example, ExampleKind
from lensflow.core.picture import Picture
from lensflow.core.records import Record
from lensflow.sinks.previews import MediaSource
from lensflow.steps.recognition.embedding_step import in_pixels
from lensflow.storage.erasing import Forgotten
from lensflow.storage.search import Query
from lensflow.storage.sections import MASKS, SENSORS
from lensflow.storage.store import SiteStore
from lensflow.system.files import write_atomically
from lensflow.system.monitor import SiteMonitor
from lensflow.vision.areas import Polygons, filled, turned
from lensflow.vision.snapshots import shrink
from lensflow.web.authentication import require_full_token
from lensflow.web.faults import reporting_faults
from lensflow.web.requests import CAMERA_NAME, camera_in, object_in
from lensflow.web.visit_examples import Visit

_MOST_PICTURE_BYTES = 30 << 20
_MOST_EVENTS = 1000  # of one visit
_SHOWN_SIDE = 640
_NAME = "{name:[^/]+}"


class KnownRoutes:
    def __init__(
        self,
        spec: SiteSpec,
        monitor: SiteMonitor,
        store: SiteStore,
        media: MediaSource,
        control: SiteControl,
    ) -> None:
        self._monitor, self._store, self._media, self._control = monitor, store, media, control
        self._snapshots, root = spec.settings.media_folders["snapshot"], spec.settings.known
        self._known = KnownFolder(root, control.check_example, spec.config) if root else None
        self._listed: dict[str, Example] = {}  # as the page was last told, for its many pictures

    def table(self) -> list[web.RouteDef]:
        return [
            web.get("/api/known", self._list),
            web.get("/api/known/examples/{example}", self._picture),
            web.delete("/api/known/examples/{example}", self._delete),
            web.post(f"/api/known/faces/{_NAME}", partial(self._add_photograph, "faces")),
            web.post(f"/api/known/objects/{_NAME}", partial(self._add_photograph, "objects")),
            web.post(f"/api/known/plates/{_NAME}", self._add_plate),
            web.delete(f"/api/known/names/{_NAME}", self._forget),
            web.post("/api/known/visits/{object_id}", self._add_visit),
            web.post(f"/api/known/states/{CAMERA_NAME}", self._add_state),
        ]

    async def _list(self, request: web.Request) -> web.Response:
        return web.json_response(await asyncio.to_thread(self._listing, self._folder(request)))

    async def _picture(self, request: web.Request) -> web.Response:
        example = await self._example(request)
        try:
            jpeg = await asyncio.to_thread(self._shown, example)
        except LensflowError:
            raise web.HTTPNotFound(text="That example has no picture that can be read.\n") from None
        return web.Response(body=jpeg, content_type="image/jpeg")

    async def _delete(self, request: web.Request) -> web.Response:
        folder, example = self._folder(request), await self._example(request)
        return await self._change(request, lambda: folder.delete(example))

    async def _add_photograph(self, kind: ExampleKind, request: web.Request) -> web.Response:
        folder, name = self._folder(request), request.match_info["name"]
        try:
            content = await request.clone(client_max_size=_MOST_PICTURE_BYTES).read()
        except web.HTTPRequestEntityTooLarge as error:
            error.text = f"{THAT_PICTURE} is over {_MOST_PICTURE_BYTES >> 20} MB. Scale it down.\n"
            raise

        def add() -> Example:
            with tempfile.TemporaryDirectory() as scratch:
                write_atomically(upload := Path(scratch, "upload"), content)
                frame = still_frame(read_photograph(upload, THAT_PICTURE))
            box, camera = checked_area(request.query.get("area")), request.query.get("camera")
            if min((pixels := frame.crop(in_pixels(box, frame))).shape[:2]) == 0:
                raise ConfigError("That area has no pixels. Make it larger.")
            note = (
                Note(camera=camera, box=box, rotate=self._rotation_of(camera)) if camera else Note()
            )
            return folder.add_picture(kind, name, pixels, note)

        return await self._change(request, add)

    async def _add_plate(self, request: web.Request) -> web.Response:
        folder, name = self._folder(request), request.match_info["name"]
        [plate] = _texts_in(await object_in(request), "plate")
        return await self._change(request, lambda: folder.add_plate(name, plate))

    async def _add_visit(self, request: web.Request) -> web.Response:
        folder, given = self._folder(request), await object_in(request)
        of_it = Query(filters={"object_id": request.match_info["object_id"]})
        if not (events := await self._store.latest(of_it, _MOST_EVENTS)):
            raise web.HTTPNotFound(text="There is no such visit. Old events are removed.\n")
        visit = Visit(events, self._snapshots, self._rotation_of(events[0]["camera"]))
        if given == {"nothing": True}:
            return await self._change(request, lambda: visit.dismiss(folder))
        [name] = _texts_in(given, "name")
        return await self._change(request, lambda: visit.name(folder, name))

    async def _add_state(self, request: web.Request) -> web.Response:
        folder, name = self._folder(request), camera_in(request, self._monitor)
        given, camera = await object_in(request), self._monitor.cameras[name]
        area = given.pop("area", None)
        sensor, state = _texts_in(given, "sensor", "state")
        jpeg = await self._media.unpainted(name, LONGEST_SIDE)

        def add() -> Example:
            if jpeg is None or camera.state.status != "online":  # an old picture would mislead
                raise ConfigError(f"{name} has no picture now. Try again once it is online.")
            if camera.info and camera.info.reframes:
                raise ConfigError(f"An effect moves the picture of {name}. Switch it off first.")
            picture = cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR)
            note = Note(camera=name, rotate=self._rotation_of(name))
            return folder.add_state(sensor, state, np.asarray(picture), note, area)

        return await self._change(request, add)

    async def _forget(self, request: web.Request) -> web.Response:
        folder, name = self._folder(request), request.match_info["name"]

        def forget() -> None:
            known = folder.forget(name)
            self._control.reload_known()  # first, so that no camera gives the name again
            people = known or [Forgotten(name=example_name(name.strip()))]
            if not (sum(map(self._store.eraser.erase, people)) or known):
                raise web.HTTPNotFound(text="No example or event has that name.\n")

        return await self._change(request, forget)

    async def _change(
        self, request: web.Request, change: Callable[[], Example | None]
    ) -> web.Response:
        """On one thread, which goes on to the end even if the caller leaves."""
        folder = self._folder(request)

        def apply() -> Record:
            added = change()
            self._control.reload_known()
            return self._listing(folder) | ({"added": _id_of(added)} if added else {})

        with reporting_faults(request):
            return web.json_response(await asyncio.to_thread(apply))

    def _folder(self, request: web.Request) -> KnownFolder:
        require_full_token(request)
        if self._known is None:
            raise web.HTTPNotFound(
                text="This run has no folder for examples. Start it with --config or --known.\n"
            )
        return self._known

    async def _example(self, request: web.Request) -> Example:
        """Only what the folder lists can be asked for, and never by a path."""
        folder, wanted = self._folder(request), request.match_info["example"]
        if wanted not in self._listed:
            await asyncio.to_thread(self._listing, folder)
        if (example := self._listed.get(wanted)) is None:
            raise web.HTTPNotFound(text="There is no such example. /api/known lists them.\n")
        return example

    def _listing(self, folder: KnownFolder) -> Record:
        listed, root = folder.listed(), f"{folder.root}{os.sep}"
        self._listed = examples = {_id_of(each): each for each in listed.examples}
        paths = {each.path for each in listed.examples}
        unusable = {path: why for path, why in self._monitor.known.faults.items() if path in paths}
        faults = {**unusable, **listed.faults}

        def record(key: str, each: Example) -> Record:
            fault = retold(faults.get(each.path, ""), each.path).replace(root, "")
            keys = "camera", "sensor", "label", "plate", "box"
            more = {key: getattr(each, key) for key in keys} | {"fault": fault}
            file = each.path.relative_to(folder.root).as_posix()
            known = {"id": key, "kind": each.kind, "name": each.name, "file": file}
            return known | {key: value for key, value in more.items() if value}

        return {
            "examples": [record(*each) for each in examples.items()],
            "faults": [why.replace(root, "") for path, why in faults.items() if path not in paths],
            "states": {name: self._states_of(name) for name in self._monitor.cameras},
        }

    def _states_of(self, camera: str) -> dict[str, str]:
        info = self._monitor.cameras[camera].info
        sensors = info.pipeline.sensors if info else {}
        last = self._store.get(SENSORS, camera, dict[str, str]())
        return {name: state for name, state in last.items() if state in sensors.get(name, ())}

    def _rotation_of(self, name: str) -> int:
        camera = self._monitor.cameras.get(name)
        return camera.info.rotate if camera and camera.info else 0

    def _shown(self, example: Example) -> bytes:
        """A whole frame gets its camera's present mask, and a crop that it touches is withheld."""
        picture, note = read_photograph(example.path, ""), note_in(note_of(example.path))
        picture = shrink(Picture.of(picture), _SHOWN_SIDE)
        if camera := example.camera or note.camera:
            areas = self._mask_of(camera, note.rotate if note.camera else None)
            if areas is None or (example.kind != "states" and _touches(areas, note.box)):
                raise web.HTTPForbidden(text="It may show what a privacy mask now hides.\n")
            picture = filled(areas, picture) if example.kind == "states" else picture
        return as_jpeg(picture)

    def _mask_of(self, name: str, rotate: int | None) -> Polygons | None:
        """As it lies in a picture that was taken at that rotation. None if that is not known."""
        cameras = self._monitor.cameras
        if name in cameras and (info := cameras[name].info):
            return turned(info.privacy, 0 if rotate is None else rotate - info.rotate)
        # It has yet to start, or is gone, or has another name.
        masks = (self._store.get(MASKS, each, {"areas": ()})["areas"] for each in (name, *cameras))
        return None if any(masks) else ()


def _id_of(example: Example) -> str:
    return hashlib.sha256(ascii((example.path, example.plate)).encode()).hexdigest()[:20]


def _texts_in(given: Record, *keys: str) -> Sequence[str]:
    if given.keys() != set(keys) or not all(isinstance(each, str) for each in given.values()):
        raise web.HTTPBadRequest(text=f"Give {' and '.join(map(repr, keys))}, as text.\n")
    return [given[key] for key in keys]


def _touches(areas: Polygons, box: Sequence[float] | None) -> bool:
    left, top, right, bottom = (round(500 * edge) for edge in box or (0, 0, 1, 1))
    return not filled(areas, np.ones((500, 500), np.uint8))[
        top : bottom + 1, left : right + 1
    ].all()
