"""How each destination fares, for the page."""

from __future__ import annotations

from aiohttp import web

from lensflow.core.control import SiteControl
from lensflow.storage.sections import WEBHOOK
from lensflow.system.monitor import SiteMonitor


async def serve_deliveries(
    monitor: SiteMonitor, control: SiteControl, _: web.Request
) -> web.Response:
    webhooks, found = control.settings().webhooks, []
    for output, each in monitor.destinations.items():
        name = output.removeprefix(f"{WEBHOOK} ")
        kind = output if name == output else "webhook"  # the others are `mqtt` and `messages`
        if kind == "webhook" and name in webhooks and webhooks[name].format == "ntfy":
            kind = "ntfy"
        found.append(
            {"name": name, "kind": kind, "backlog": each.backlog(), "set_aside": each.set_aside()}
            | {"failing": each.failing, "sent_at": each.last_sent_at}
            | {"error": each.last_error, "error_at": each.last_error_at}
        )
    return web.json_response(found)
