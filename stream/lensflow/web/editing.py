"""What the routes that change the configuration file ask of a request."""

from __future__ import annotations

from typing import TypeVar

from aiohttp import web

from lensflow.config.destination_json import ABSENT
from lensflow.web.authentication import require_full_token

E = TypeVar("E")


def require_editing(request: web.Request, *, editable: bool) -> None:
    """Refuse a request that lacks the full token, or is made of a read-only site."""
    require_full_token(request)
    if not editable:
        raise web.HTTPForbidden(text="This site is read-only. Give 'web' 'edit: true'.\n")


def permitted(request: web.Request, editor: E | None) -> E:
    """The editor, which a read-only site lacks, if the request has the full token."""
    require_editing(request, editable=editor is not None)
    assert editor is not None
    return editor


def expected_version(request: web.Request) -> str | None:
    """The version that the caller means to replace, from its conditional headers."""
    if request.if_none_match:
        return ABSENT
    return next((tag.value for tag in request.if_match or () if tag.value != "*"), None)
