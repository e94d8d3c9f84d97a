"""Sends the ONVIF library's requests: its own session takes any certificate, and lacks Digest."""

from __future__ import annotations

import asyncio
from collections.abc import Mapping
from dataclasses import replace
from typing import Any
from urllib.parse import urlsplit

import aiohttp

from lensflow.core.errors import SourceError
from lensflow.sources.network.redirects import MOST_REDIRECTS, redirected
from lensflow.system.address import Address
from lensflow.system.certificates import Trust
from lensflow.system.extras import extra
from lensflow.system.tunnel import Tunnel


class OnvifSession:
    """Posts to one camera. Once that has redirected to HTTPS, every request goes there.

    With `digest`, it answers a challenge with the camera's login. `status` (0 with no answer),
    `headers` and `sent_digest` are about the last request.
    """

    def __init__(self, camera: Address, trust: Trust, timeout: float, *, digest: bool) -> None:
        self.status, self.sent_digest = 0, False
        self.headers: Mapping[str, str] = {}
        # aiohttp's own Digest reads only the first challenge, which is often for Basic.
        self._httpx = extra("httpx", "ONVIF", "onvif")
        login = camera.username or "", camera.password or ""
        self._auth = self._httpx.DigestAuth(*login) if digest else self._httpx.Auth()
        self._host, self._trust, self._timeout = camera.host.lower(), trust, timeout
        scheme = "https" if camera.scheme.endswith("s") else "http"
        self._target = Address(scheme=scheme, host=camera.host, port=camera.port, path="")
        self._tunnel: Tunnel | None = None
        self._session = aiohttp.ClientSession()

    @property
    def closed(self) -> bool:
        return self._session.closed

    async def post(self, url: str, **options: Any) -> aiohttp.ClientResponse:
        """As aiohttp's, but only the path of the URL counts. Raises as `Trust.connect` does too."""
        path = urlsplit(url)._replace(scheme="", netloc="").geturl()
        if self._target.scheme == "https":
            await self._move_to(self._target)
        for _ in range(MOST_REDIRECTS):
            answer = await self._send_with_digest(path, options)
            if answer.status // 100 != 3 or "Location" not in answer.headers:
                return answer
            answer.release()
            goal = redirected(replace(self._target, path=path), answer.headers["Location"])
            if (goal.scheme, goal.place) != ("http", self._target.place):
                await self._move_to(goal)
            path = goal.path
        raise SourceError("it redirects without end. Give its rtsp:// address.")

    async def close(self) -> None:
        await self._session.close()
        if self._tunnel:
            self._tunnel.close()

    async def _send_with_digest(self, path: str, options: dict[str, Any]) -> aiohttp.ClientResponse:
        flow = self._auth.auth_flow(self._httpx.Request("POST", f"http://camera{path}"))
        request = next(flow)
        while True:
            digest = request.headers.get("Authorization")
            headers = options["headers"] | ({"Authorization": digest} if digest else {})
            self.status, self.sent_digest = 0, bool(digest)
            answer = await self._send(request.url.raw_path.decode(), options | {"headers": headers})
            self.status, self.headers = answer.status, answer.headers
            reply = self._httpx.Response(answer.status, headers=answer.raw_headers, request=request)
            try:
                request = flow.send(reply)
            except StopIteration:
                return answer
            answer.release()

    async def _send(self, path: str, options: dict[str, Any]) -> aiohttp.ClientResponse:
        url = f"http://{self._target.server}{path}"
        try:
            return await self._session.post(url, allow_redirects=False, **options)
        except aiohttp.ClientError:
            if self._tunnel and self._tunnel.fault:
                raise self._tunnel.fault from None
            raise

    async def _move_to(self, goal: Address) -> None:
        if goal.host.lower() != self._host:
            raise SourceError(
                f"it redirects to another host, which gets no login. If that is the camera, give "
                f"{goal.host} in its address."
            )
        if goal.scheme == "https":
            tunnel = await asyncio.to_thread(Tunnel, goal, self._trust, self._timeout)
            if self._tunnel:
                self._tunnel.close()
            self._tunnel, goal = tunnel, tunnel.address
        elif self._tunnel:
            raise SourceError("it redirects from HTTPS back to HTTP. Give its rtsps:// address.")
        self._target = goal
