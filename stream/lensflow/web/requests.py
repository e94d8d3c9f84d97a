"""Reads a request's values, and refuses bad ones with a reason."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from urllib.parse import quote

from aiohttp import web

from lensflow.core.errors import ConfigError
from lensflow.system.monitor import SiteMonitor

CAMERA_NAME = "{camera:[^/]+}"  # in a route
MOST_JSON_BYTES = 256 << 10


def number_in(request: web.Request, name: str, default: int, *, least: int = 1) -> int:
    text = request.query.get(name, str(default))
    if not (text.isascii() and text.isdigit() and len(text) < 10 and int(text) >= least):
        raise web.HTTPBadRequest(text=f"'{name}' should be a whole number, {least} or more.\n")
    return int(text)


def choice_in(request: web.Request, name: str, *choices: str) -> str:
    """A query parameter that must be one of the choices. The first is the default."""
    if (choice := request.query.get(name, choices[0]).lower()) not in choices:
        raise web.HTTPBadRequest(text=f"'{name}' should be {' or '.join(choices)}.\n")
    return choice


def camera_in(request: web.Request, monitor: SiteMonitor) -> str:
    if (name := request.match_info["camera"]) not in monitor.cameras:
        raise web.HTTPNotFound(text="There is no such camera. /api/stats lists them.\n")
    return name


async def object_in(request: web.Request) -> dict[str, Any]:
    """The body, as a JSON object. The type is required, since no cross-site form can send it."""
    if request.content_type != "application/json":
        raise web.HTTPUnsupportedMediaType(text="Send JSON, as Content-Type: application/json.\n")
    try:
        given = json.loads(await request.read())
        json.dumps(given, ensure_ascii=False, allow_nan=False).encode()  # half a surrogate pair
    except (ValueError, RecursionError):
        given = None
    if not isinstance(given, dict):
        raise web.HTTPBadRequest(text="The body should be one JSON object, in UTF-8.\n")
    return given


@contextmanager
def bad_request() -> Iterator[None]:
    try:
        yield
    except ConfigError as error:
        raise web.HTTPBadRequest(text=f"{error}\n") from None


def saved_as(name: str) -> dict[str, str]:
    plain, whole = re.sub(r"[^A-Za-z0-9._-]", "_", name), quote(name, safe="", errors="replace")
    return {"Content-Disposition": f"attachment; filename=\"{plain}\"; filename*=UTF-8''{whole}"}
