"""The routes that show and change a running camera's effect."""

from __future__ import annotations

import asyncio
import hashlib
import tempfile
from collections.abc import Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import Any

from aiohttp import web
from pydantic import TypeAdapter, ValidationError

from lensflow.config.editor import ConfigEditor
from lensflow.config.effects import EFFECT_OPTIONS, NO_EFFECT
from lensflow.config.shorthands import shorthands
from lensflow.core.class_groups import FACE_CLASSES, classes_and_groups
from lensflow.core.control import Effect, SiteControl
from lensflow.core.errors import SourceError, suggest
from lensflow.core.frame import as_jpeg
from lensflow.core.picture import Picture
from lensflow.core.records import Record
from lensflow.schema.yaml_file import Document
from lensflow.sources.files.picture_file import read_picture
from lensflow.steps.options import Colour
from lensflow.system.files import prepare_folder, write_atomically
from lensflow.vision.snapshots import shrink
from lensflow.web.authentication import require_full_token
from lensflow.web.editing import permitted
from lensflow.web.faults import reporting_faults
from lensflow.web.requests import CAMERA_NAME, object_in

_MOST_PICTURE_BYTES = 30 << 20
_BACKGROUND_SIDE = 3840
_A_FILE = "picture"  # in place of its path
_SWITCHES = "pipeline", "add", "remove"


class EffectRoutes:
    def __init__(self, control: SiteControl, editor: ConfigEditor | None, state_dir: Path) -> None:
        """With an editor, an effect can be saved."""
        self._control, self._editor = control, editor
        self._backgrounds = state_dir.absolute() / "backgrounds"

    def table(self) -> list[web.RouteDef]:
        effect = f"/api/cameras/{CAMERA_NAME}/effect"
        return [
            web.get(effect, self._get),
            web.patch(effect, self._change),
            web.put(f"{effect}/background", self._set_background),
            web.post(f"{effect}/save", self._save),
        ]

    async def _get(self, request: web.Request) -> web.Response:
        effect = self._effect_in(request)
        stack = {name: dict(_controls(options)) for name, options in effect.stack.items()}
        return web.json_response(
            {
                "pipeline": effect.pipeline,
                "pipelines": effect.choices,
                "options": dict(_controls(effect.options)),
                "stack": stack,
            }
        )

    async def _change(self, request: web.Request) -> web.Response:
        self._effect_in(request)
        options = await object_in(request)
        names = {key: _names(options.pop(key)) for key in _SWITCHES if key in options}
        with reporting_faults(request):
            for key in options.keys() - EFFECT_OPTIONS:
                raise Document().error((key,), f"unknown option. {suggest(key, EFFECT_OPTIONS)}")
            if "background" in options:
                options["background"] = _colour(options["background"])
            await self._set(request, names | options)
        return await self._get(request)

    async def _set_background(self, request: web.Request) -> web.Response:
        self._effect_in(request)
        content = await request.clone(client_max_size=_MOST_PICTURE_BYTES).read()
        with reporting_faults(request):
            path = await asyncio.to_thread(self._store_background, content)
            await self._set(request, {"add": "replace-background", "background": path})
        return await self._get(request)

    async def _save(self, request: web.Request) -> web.Response:
        effect = self._effect_in(request)
        editor = permitted(request, self._editor)
        with reporting_faults(request):
            await asyncio.to_thread(editor.keep_effect, request.match_info["camera"], effect)
        return await self._get(request)

    def _effect_in(self, request: web.Request) -> Effect:
        require_full_token(request)
        if (effect := self._control.effects().get(request.match_info["camera"])) is None:
            raise web.HTTPNotFound(text="No camera of that name has an effect to change.\n")
        return effect

    async def _set(self, request: web.Request, changes: Record) -> None:
        camera = request.match_info["camera"]
        await asyncio.to_thread(partial(self._control.set_effect, camera, **changes))

    def _store_background(self, content: bytes) -> Path:
        """Only its pixels are kept."""
        prepare_folder(self._backgrounds)
        with tempfile.TemporaryDirectory(dir=self._backgrounds) as folder:
            write_atomically(upload := Path(folder, "upload"), content)
            try:
                jpeg = as_jpeg(shrink(Picture.of(read_picture(upload)[0]), _BACKGROUND_SIDE))
            except SourceError:
                fault = "that is no picture, or is too large. Choose a JPEG, PNG, WebP or HEIC."
                raise Document().error(("background",), fault) from None
        path = self._backgrounds / f"{hashlib.sha256(jpeg).hexdigest()[:16]}.jpg"
        write_atomically(path, jpeg)
        return path


def _names(value: object) -> str | None:
    if isinstance(value, list):
        return ",".join(map(str, value)) or NO_EFFECT
    return None if value is None else str(value)


def _colour(value: object) -> str:
    """As digits, which cannot be taken for a file's name."""
    try:
        return f"#{bytes(TypeAdapter(Colour).validate_python(value)[::-1]).hex()}"
    except (ValidationError, TypeError):
        fault = "give a colour, such as navy. A picture is uploaded, to effect/background."
        raise Document().error(("background",), fault) from None


def _controls(options: Mapping[str, Any]) -> Iterator[tuple[str, Record]]:
    """Each option's value, with what its step declares of it."""
    for key, value in options.items():
        declared = shorthands()[key]
        control: dict[str, Any] = {"value": _A_FILE if isinstance(value, Path) else value}
        control["help"] = declared.option.help if declared.option else ""
        if isinstance(value, int | float):
            limits = TypeAdapter(declared.annotation).json_schema()
            least = limits.get("minimum", limits.get("exclusiveMinimum", 0))
            is_open = "exclusiveMinimum" in limits
            control |= {
                "type": "number",
                "minimum": least + 0.01 * is_open,
                "maximum": limits["maximum"],
            }
        elif key == "classes":
            control |= {"type": "classes", "choices": list(classes_and_groups(FACE_CLASSES))}
        else:
            control["type"] = key
        yield key, control
