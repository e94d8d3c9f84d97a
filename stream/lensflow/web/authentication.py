"""Who may be answered: this machine's own pages, and whoever has the token or a signed link."""

from __future__ import annotations

import asyncio
import base64
import hmac
import logging
import secrets
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

from aiohttp import web
from aiohttp.typedefs import Handler

from lensflow.config.web import WebSettings, is_loopback
from lensflow.core.errors import describe
from lensflow.storage.store import SiteStore
from lensflow.system.throttled_log import ThrottledLog
from lensflow.web.guesses import Guesses
from lensflow.web.links import Links
from lensflow.web.origins import Origins, host_in
from lensflow.web.requests import object_in
from lensflow.web.sessions import SESSION_SECONDS, Role, Session, Sessions

ROLE = "lensflow.role"  # in a request that has been admitted
_SET_COOKIE = "lensflow.cookie"  # in a request whose answer is to change the cookie
_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' blob:; "
    "media-src 'self' blob:; connect-src 'self'; base-uri 'none'; form-action 'none'"
)
_HEADERS = {
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-store",
}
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

    def __init__(self, settings: WebSettings, links: Links, store: SiteStore) -> None:
        self._links = links
        tokens: dict[Role, str] = {
            "full": settings.secret_token(),
            "viewer": settings.secret_view_token(),
        }
        self._tokens = {role: _bytes(token) for role, token in tokens.items() if token}
        self._cookie = f"lensflow-{settings.port}"  # cookies go to every port of a host
        self.sessions, self._guesses = Sessions(self._tokens, store), Guesses()
        self._origins = Origins()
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
            self.sessions.attach(request.transport, None)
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
        if not self._tokens and not is_loopback(host_in(request.headers.get("Host", ""))):
            # Any site can point its own name at 127.0.0.1.
            raise web.HTTPForbidden(text="Use localhost, or give lensflow a token.\n")
        if role := await self._role_of(request):
            request[ROLE] = role
        elif request.path not in _PUBLIC:
            raise await _unauthorized(request)
        self._check_origin(request)
        if request.path != "/":
            return
        if role and self._tokens and ("token" in request.query or self._session_of(request)):
            await self._keep_session(request, role)
        if "token" in request.query:
            raise web.HTTPSeeOther("./")  # which takes the token out of the address bar

    def _check_origin(self, request: web.Request) -> None:
        session = self._session_of(request)
        secret = session.secret if session else ""
        acts = "Upgrade" in request.headers or request.method not in ("GET", "HEAD")
        if acts and not self._origins.is_ours(request, secret):
            raise web.HTTPForbidden(text="Another site's page may not watch, or change anything.\n")
        if session or not self._tokens:
            self._origins.note(request, secret)

    async def add_headers(self, request: web.Request, response: web.StreamResponse) -> None:
        for name, value in self._headers.items():
            response.headers.setdefault(name, value)
        if "signature" in request.query:  # which a notification in any page may show
            return
        if not self._tokens:
            response.headers["Cross-Origin-Resource-Policy"] = "same-site"
        elif (secret := request.get(_SET_COOKIE)) is not None:
            # Without its path it would be for `/page` only.
            response.headers["Set-Cookie"] = (
                f"{self._cookie}={secret}; Path=/; Max-Age={SESSION_SECONDS if secret else 0}; "
                "HttpOnly; SameSite=Lax"
            )

    async def _sign_in(self, request: web.Request) -> web.Response:
        token = _bytes(str((await object_in(request)).get("token", "")).strip())
        if (role := await self._check_tokens(request, [token])) is None:
            raise web.HTTPUnauthorized(text="That token is wrong.\n")
        await self._keep_session(request, role)
        return web.Response(status=204)

    async def _sign_out(self, request: web.Request) -> web.Response:
        if session := self._session_of(request):
            self.sessions.attach(request.transport, None)  # which has yet to carry the answer
            await self.sessions.end(session)
        request[_SET_COOKIE] = ""
        return web.Response(status=204)

    async def _keep_session(self, request: web.Request, role: Role) -> None:
        """Renew the browser's session. For another role it gets a new one, and the old one ends."""
        session = self._session_of(request)
        if session is None or session.role != role:
            await self._sign_out(request)
            session = Session(secret=secrets.token_urlsafe(), role=role)
        await self.sessions.keep(session)
        request[_SET_COOKIE] = session.secret

    def _session_of(self, request: web.Request) -> Session | None:
        return self.sessions.find(request.cookies.get(self._cookie, ""))

    async def _role_of(self, request: web.Request) -> Role | None:
        if not self._tokens:
            return "full"
        session, offered = self._session_of(request), list(filter(None, _tokens_in(request)))
        self.sessions.attach(request.transport, session)
        # A browser may send a proxy's password with every request, and must not wait for that.
        if (
            session
            and "token" not in request.query
            and self._guesses.must_wait(request.remote or "")
        ):
            return session.role
        role = await self._check_tokens(request, offered) if offered else None
        return role or (session.role if session else None)

    async def _check_tokens(self, request: web.Request, offered: Sequence[bytes]) -> Role | None:
        matching = partial(_matching, self._tokens, offered)
        return await self._guesses.check(request.remote or "", matching)


def _matching(tokens: Mapping[Role, bytes], offered: Sequence[bytes]) -> Role | None:
    for role, token in tokens.items():
        if any(hmac.compare_digest(each, token) for each in offered):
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
