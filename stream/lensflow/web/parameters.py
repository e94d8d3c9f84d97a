"""Refuses a query parameter that a route does not have, which would otherwise filter nothing."""

from __future__ import annotations

import asyncio
import re

from aiohttp import web
from aiohttp.typedefs import Handler

from lensflow.core.errors import suggest
from lensflow.web.openapi import api_description

# Viewers of plain pictures add parameters of their own, to get past a cache.
_CHECKED = re.compile(r"/api/.*|.*/(heatmap\.jpg|recording\.mp4)")
_ANYWHERE = ("token", "_")  # jQuery adds the second


@web.middleware
async def known_parameters(request: web.Request, handler: Handler) -> web.StreamResponse:
    """A route's parameters are those of its description in OpenAPI."""
    resource = request.match_info.route.resource
    if request.query and resource and _CHECKED.fullmatch(resource.canonical):
        known = await asyncio.to_thread(parameters_of, resource.canonical, request.method)
        for name in request.query:
            if name not in (*known, *_ANYWHERE):
                hint = suggest(name[:60], known) if known else "This route has none."
                raise web.HTTPBadRequest(text=f"There is no parameter {name[:60]!a}. {hint}\n")
            if len(request.query.getall(name)) > 1:
                raise web.HTTPBadRequest(text=f"'{name}' takes one value. Ask once for each.\n")
    return await handler(request)


def parameters_of(path: str, method: str) -> list[str]:
    route = api_description()["paths"].get(path, {})
    operation = route.get("get" if method == "HEAD" else method.lower(), {})
    described = (*route.get("parameters", ()), *operation.get("parameters", ()))
    return [each["name"] for each in described if each["in"] == "query"]
