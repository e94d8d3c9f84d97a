"""The addresses of events' files, and signed ones that need no login."""

from __future__ import annotations

import base64
import hmac
import secrets
import time
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Literal
from urllib.parse import quote

from lensflow.config.web import WebSettings
from lensflow.core.events import Event
from lensflow.core.records import Record
from lensflow.storage.folders import EVENT_FILES
from lensflow.storage.sections import RUN
from lensflow.storage.store import SiteStore


class Links:
    """Makes and checks signed links. Each opens one file until its expiry or a new token."""

    def __init__(self, settings: WebSettings, store: SiteStore) -> None:
        self._settings, self._store = settings, store
        self._key = b""

    def follow(self, settings: WebSettings) -> None:
        """Make links by these from now on. Their token is the same."""
        self._settings = settings

    def load_key(self) -> None:
        """Call it once the store is open."""
        stored = self._store.get(RUN, "link_key", secrets.token_hex(32))
        self._store.set(RUN, {"link_key": stored})
        self._key = f"{stored} {self._settings.secret_token()}".encode(errors="surrogateescape")

    def addresses_of(self, event: Record) -> dict[str, str]:
        """Its `snapshot_url` and `clip_url`: paths, or for an alert whole and signed."""
        form = self._signed if event["type"] == "alert" else _quoted
        return {f"{kind}_url": form(path) for kind, path in _paths_of(event)}

    def for_alert(self, alert: Event) -> dict[str, str]:
        """As `addresses_of`, for one that is about to be stored."""
        return self.addresses_of({"type": "alert", "camera": alert.camera, **alert.files})

    def verdict(self, path: str, query: Mapping[str, str]) -> Literal["good", "expired", "altered"]:
        expires, given = query.get("expires", ""), query.get("signature", "")
        wanted = self._signature(path, expires)
        if not hmac.compare_digest(given.encode(errors="replace"), wanted.encode()):
            return "altered"
        return "good" if time.time() < int(expires) else "expired"

    def _signed(self, path: str) -> str:
        settings = self._settings
        expires = str(int(time.time() + 3600 * settings.link_hours))
        address = (settings.public_url or settings.url.rstrip("/")) + _quoted(path)
        return f"{address}?expires={expires}&signature={self._signature(path, expires)}"

    def _signature(self, path: str, expires: str) -> str:
        digest = hmac.digest(self._key, ascii((path, expires)).encode(), "sha256")
        return base64.b32encode(digest[:20]).decode().lower()  # which no messenger cuts short


def _paths_of(event: Record) -> Iterator[tuple[str, str]]:
    for kind in EVENT_FILES:
        if kind in event:
            yield kind, f"/{kind}s/{event.get('camera')}/{Path(str(event[kind])).name}"


def _quoted(path: str) -> str:
    return quote(path, errors="replace")
