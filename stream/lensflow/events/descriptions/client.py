"""One question to the endpoint, and each way that it can go wrong."""

from __future__ import annotations

import base64
import json
from contextlib import suppress
from typing import Any

import aiohttp

from lensflow.core.errors import OutputError
from lensflow.events.descriptions.settings import KEY_VARIABLE, DescribeSettings
from lensflow.events.http_client import connection_fault, login_headers, proxy_for, retry_after

_MOST_BYTES = 1 << 20
_LONGEST_TEXT = 2000
_USUAL_WAIT = 5.0


class RateLimitedError(OutputError):
    def __init__(self, server: str, seconds: float) -> None:
        super().__init__(
            f"{server} is limiting requests (429), and asks for a wait of {seconds:.0f} s. "
            "Describe fewer events, or raise the quota."
        )
        self.seconds = seconds


class Client:
    def __init__(self, settings: DescribeSettings) -> None:
        self._settings = settings
        self._address, self._key = settings.address, settings.secret_key()

    async def ask(self, jpeg: bytes) -> str:
        """Raises OutputError, with nothing secret in it."""
        settings, server = self._settings, self._address.server
        picture = {"url": f"data:image/jpeg;base64,{base64.b64encode(jpeg).decode()}"}
        parts = [
            {"type": "text", "text": settings.prompt},
            {"type": "image_url", "image_url": picture},
        ]
        question = {"model": settings.model, "messages": [{"role": "user", "content": parts}]}
        try:
            async with (
                aiohttp.ClientSession(timeout=aiohttp.ClientTimeout(settings.timeout)) as session,
                session.post(
                    settings.endpoint,
                    json=question,
                    headers=login_headers(self._address, self._key),
                    proxy=proxy_for(self._address),
                    allow_redirects=False,  # the picture goes where the user said, and no further
                ) as response,
            ):
                return self._answer(response, await _parsed(response))
        except TimeoutError:
            cause = (
                f"{server} gave no answer in {settings.timeout:g} s. Raise describe's 'timeout'."
            )
        except (aiohttp.ClientError, OSError) as error:
            cause = connection_fault(error, self._address)
        raise OutputError(cause)

    def _answer(self, response: aiohttp.ClientResponse, reply: Any) -> str:
        server, status = self._address.server, response.status
        if status in (401, 403):
            remedy = "Check" if self._key else "Put one in"
            raise OutputError(f"{server} wants a valid key ({status}). {remedy} {KEY_VARIABLE}.")
        if status == 429:
            seconds = retry_after(response)
            raise RateLimitedError(server, _USUAL_WAIT if seconds is None else seconds)
        if status != 200:
            raise OutputError(
                f"{server} answered {status}{self._complaint(reply)}. "
                "Check the url, which often ends in /v1, and that the model takes pictures."
            )
        try:
            content = reply["choices"][0]["message"]["content"]
            if isinstance(content, list):
                content = " ".join(part.get("text", "") for part in content)
        except (LookupError, TypeError, AttributeError):
            raise OutputError(
                f"The reply from {server} has no 'choices'{self._complaint(reply)}. "
                "Check that the url is an OpenAI-compatible endpoint."
            ) from None
        if not isinstance(content, str) or not content.strip():
            raise OutputError(f"{server} answered with no text. Try another model or prompt.")
        return self._cleaned(content)[:_LONGEST_TEXT]

    def _complaint(self, reply: Any) -> str:
        error = reply.get("error") if isinstance(reply, dict) else None
        message = error.get("message") if isinstance(error, dict) else error
        return f" ({self._cleaned(message)[:200]})" if isinstance(message, str) else ""

    def _cleaned(self, text: str) -> str:
        """One line, with no escape codes, and without the key if the server has echoed it."""
        text = text.replace(self._key, "***") if len(self._key) >= 8 else text
        return "".join(filter(str.isprintable, " ".join(text.split())))


async def _parsed(response: aiohttp.ClientResponse) -> Any:
    body = bytearray()
    async for chunk in response.content.iter_any():
        body += chunk
        if len(body) > _MOST_BYTES:
            return None
    with suppress(ValueError, RecursionError):
        return json.loads(body)
    return None
