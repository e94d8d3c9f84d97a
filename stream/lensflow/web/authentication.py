"""Who may be answered: this machine's own pages, and whoever has the token or a signed link."""

from __future__ import annotations

import asyncio
import base64
import hmac
import logging
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Literal, TypeAlias
from urllib.parse import urlsplit

from aiohttp import web
from aiohttp.typedefs import Handler

from lensflow.config.web import WebSettings, is_loopback
from lensflow.core.errors import describe
from lensflow.system.throttled_log import ThrottledLog
from lensflow.web.links import Links
from lensflow.web.requests import object_in

Role: TypeAlias = Literal["full", "viewer"]

ROLE = "lensflow.role"  # in a request that has been admitted
_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' blob:; "
    "media-src 'self' blob:; connect-src 'self'; base-uri 'none'; form-action 'none'"
)
_HEADERS = {
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-store",
}
_COOKIE_SECONDS = 400 * 86_400  # the most that browsers allow
_SIGN_IN_PAGE = Path(__file__).with_name("page") / "sign-in.html"
_PUBLIC = (
    "/healthz",
    "/page/session",
    "/page/sign-in.js",
    "/page/style/base.css",
    "/page/icon.svg",
)


def require_full_token(request: web.Request) -> None:
    if request.get(ROLE) != "full":
        raise web.HTTPForbidden(text="That token is only for viewing. Use the full one.\n")


class Authenticator:
    """Checks each request's host, token and origin, and adds the security headers."""

    def __init__(self, settings: WebSettings, links: Links) -> None:
        self._links = links
        tokens: dict[Role, str] = {
            "full": settings.secret_token(),
            "viewer": settings.secret_view_token(),
        }
        self._tokens = {role: _bytes(token) for role, token in tokens.items() if token}
        # Cookies go to every port of a host, so this one is not the token itself.
        self._cookie = f"lensflow-{settings.port}"
        self._proofs = {
            role: hmac.digest(token, b"lensflow page", "sha256").hex().encode()
            for role, token in self._tokens.items()
        }
        framing = "; frame-ancestors 'self'" if settings.edit else ""  # no clicks by a trick
        self._headers = {"Content-Security-Policy": _POLICY + framing, **_HEADERS}
        self._problems = ThrottledLog("web", logging.WARNING)

    def table(self) -> list[web.RouteDef]:
        return [
            web.post("/page/session", self._sign_in),
            web.delete("/page/session", self._sign_out),
        ]

    @web.middleware
    async def admit(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        if "signature" in request.query:
            self._check_link(request)
        else:
            await self._check_caller(request)
        try:
            return await handler(request)
        except web.HTTPException:
            raise
        except Exception as error:
            self._problems.add(f"a request failed: {describe(error)}", error)
            raise web.HTTPInternalServerError from None

    def _check_link(self, request: web.Request) -> None:
        verdict = self._links.verdict(request.path, request.query)
        if verdict == "expired":
            raise web.HTTPGone(
                text="This link has expired. Look the event up in lensflow's page.\n"
            )
        if verdict == "altered":
            raise web.HTTPForbidden(
                text="This link is not valid. Copy the whole of it, or look the event up in "
                "lensflow's page.\n"
            )

    async def _check_caller(self, request: web.Request) -> None:
        if not self._tokens and not is_loopback(_host_in(request.headers.get("Host", ""))):
            # Any site can point its own name at 127.0.0.1.
            raise web.HTTPForbidden(text="Use localhost, or give lensflow a token.\n")
        if role := self._role_of(request):
            request[ROLE] = role
        elif request.path not in _PUBLIC:
            raise await _unauthorized(request)
        acts = "Upgrade" in request.headers or request.method not in ("GET", "HEAD")
        if acts and not _from_our_page(request):
            raise web.HTTPForbidden(text="Another site's page may not watch, or change anything.\n")
        if request.path == "/" and "token" in request.query:
            raise web.HTTPSeeOther("./")  # which takes the token out of the address bar

    async def add_headers(self, request: web.Request, response: web.StreamResponse) -> None:
        for name, value in self._headers.items():
            response.headers.setdefault(name, value)
        if "signature" in request.query:  # which a notification in any page may show
            return
        if not self._tokens:
            response.headers["Cross-Origin-Resource-Policy"] = "same-site"
        elif request.path == "/" and response.status < 400:
            response.headers["Set-Cookie"] = self._cookie_for(request[ROLE])

    async def _sign_in(self, request: web.Request) -> web.Response:
        token = _bytes(str((await object_in(request)).get("token", "")).strip())
        if (role := _matching(self._tokens, [token])) is None:
            raise web.HTTPUnauthorized(text="That token is wrong.\n")
        return web.Response(status=204, headers={"Set-Cookie": self._cookie_for(role)})

    async def _sign_out(self, _: web.Request) -> web.Response:
        return web.Response(status=204, headers={"Set-Cookie": self._cookie_for(None)})

    def _cookie_for(self, role: Role | None) -> str:
        """A Set-Cookie header; None signs out. Without its path it would be for `/page` only."""
        proof, seconds = (self._proofs[role].decode(), _COOKIE_SECONDS) if role else ("", 0)
        return f"{self._cookie}={proof}; Path=/; Max-Age={seconds}; HttpOnly; SameSite=Lax"

    def _role_of(self, request: web.Request) -> Role | None:
        if not self._tokens:
            return "full"
        proof = _bytes(request.cookies.get(self._cookie, ""))
        return _matching(self._tokens, list(_tokens_in(request))) or _matching(
            self._proofs, [proof]
        )


def _matching(secrets: Mapping[Role, bytes], offered: Sequence[bytes]) -> Role | None:
    for role, secret in secrets.items():
        if any(hmac.compare_digest(each, secret) for each in offered):
            return role
    return None


async def _unauthorized(request: web.Request) -> web.HTTPUnauthorized:
    """A browser gets a form. A challenge would make it show a dialog of its own."""
    if request.path == "/" and "text/html" in request.headers.get("Accept", ""):
        form = await asyncio.to_thread(_SIGN_IN_PAGE.read_text, "utf-8")
        return web.HTTPUnauthorized(text=form, content_type="text/html")
    return web.HTTPUnauthorized(
        text="Give the token: as the password, as ?token=, or as a bearer token.\n",
        headers={"WWW-Authenticate": 'Basic realm="lensflow"'} if request.path == "/" else {},
    )


def _bytes(text: str) -> bytes:
    return text.encode(errors="surrogateescape")


def _tokens_in(request: web.Request) -> Iterator[bytes]:
    typed = _bytes(request.query.get("token", ""))
    yield from (typed, typed.replace(b" ", b"+"))  # a pasted + arrives as a space
    scheme, _, value = request.headers.get("Authorization", "").partition(" ")
    if scheme.lower() == "bearer":
        yield _bytes(value.strip())
    elif scheme.lower() == "basic":
        with suppress(ValueError):
            yield base64.b64decode(value).partition(b":")[2]


def _host_in(header: str) -> str:
    name, _, port = header.rpartition(":")
    return name if port.isdigit() and name else header


def _from_our_page(request: web.Request) -> bool:
    """Whether the request's Origin, if it has one, is this server.

    Browsers let any page open a WebSocket or post a form to any host, and only say which it is.
    """
    if request.headers.get("Sec-Fetch-Site") in ("cross-site", "same-site"):
        return False
    if "Origin" not in request.headers:
        return True
    hosts = (request.headers.get(name) for name in ("Host", "X-Forwarded-Host"))
    with suppress(ValueError):
        return urlsplit(request.headers["Origin"]).netloc in filter(None, hosts)
    return False
