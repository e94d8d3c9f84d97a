"""Tells lensflow's own page from other sites' pages, also behind a proxy that drops the port.

Browsers let any page open a WebSocket or post a form to any host, and only say which page it is.
That is compared with `Host`. But nginx's `$host` has no port, so the name alone would let in a page
on any other port of that machine. `Sec-Fetch-Site` is no way out, since it is sent only to HTTPS
and localhost, and not by every browser with a WebSocket.

So the page names its origin in a header. No other site's page can send that, because lensflow
grants no CORS preflight. A WebSocket can have no header, and relies on its session's earlier ones.
"""

from __future__ import annotations

from urllib.parse import urlsplit

from aiohttp import web

_HEADER = "Lensflow-Origin"
_MOST_KNOWN = 1000


class Origins:
    def __init__(self) -> None:
        self._known: dict[tuple[str, str], None] = {}  # session and origin, the latest last

    def note(self, request: web.Request, session: str) -> None:
        """Remember the origin that an admitted request names. With no token, `session` is empty."""
        if origin := request.headers.get(_HEADER):
            self._known.pop((session, origin), None)
            self._known[session, origin] = None
            if len(self._known) > _MOST_KNOWN:
                del self._known[next(iter(self._known))]

    def is_ours(self, request: web.Request, session: str) -> bool:
        """Whether the request comes from our own page, or from no page at all."""
        headers = request.headers
        if headers.get("Sec-Fetch-Site") in ("cross-site", "same-site"):
            return False
        if (origin := headers.get("Origin")) is None:
            return True
        try:
            address = urlsplit(origin).netloc
        except ValueError:
            return False
        hosts = {headers.get(name) for name in ("Host", "X-Forwarded-Host")} - {""}
        if address in hosts:
            return True
        if host_in(address) not in hosts:
            return False
        if "Upgrade" in headers:
            return (session, origin) in self._known
        return headers.get(_HEADER) == origin


def host_in(address: str) -> str:
    """A host without its port."""
    name, _, port = address.rpartition(":")
    return name if port.isdigit() and name else address
