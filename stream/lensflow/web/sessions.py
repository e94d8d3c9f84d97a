"""Signed-in browsers, and the connections that end with each one's session."""

from __future__ import annotations

import asyncio
import hashlib
import secrets
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Literal, TypeAlias
from weakref import WeakKeyDictionary

from pydantic import BaseModel, Field, ValidationError

from lensflow.storage.sections import RUN
from lensflow.storage.store import SiteStore

Role: TypeAlias = Literal["full", "viewer"]

SESSION_SECONDS = 400 * 86_400  # the longest that browsers keep a cookie
_MOST_SESSIONS = 200  # for each token, so that viewers cannot push the owner out


@dataclass(frozen=True, slots=True, kw_only=True)
class Session:
    secret: str  # the cookie's value, which is never stored
    role: Role


class _TokenSessions(BaseModel):
    token_digest: str
    renewed: dict[str, float] = {}  # Unix time, by the digest of a session's secret


class _Stored(BaseModel):
    version: Literal[1] = 1
    salt: str = Field(default_factory=secrets.token_hex)
    roles: dict[Role, _TokenSessions] = {}


class Sessions:
    """Keeps sessions in the site's store, which holds nothing that could open one."""

    def __init__(self, tokens: Mapping[Role, bytes], store: SiteStore) -> None:
        self._tokens, self._store = tokens, store
        self._stored = _Stored()
        self._connections: WeakKeyDictionary[asyncio.Transport, str] = WeakKeyDictionary()

    async def load(self) -> None:
        """Take up the sessions whose token is unchanged. Call it once the store is open."""
        with suppress(ValidationError):  # then everyone signs in again
            self._stored = _Stored.model_validate(self._store.get(RUN, "sessions", {}))
        earlier, self._stored.roles = self._stored.roles, {}
        for role, token in self._tokens.items():
            digest = await asyncio.to_thread(_slow_digest, token, self._stored.salt)
            unchanged = role in earlier and earlier[role].token_digest == digest
            kept = earlier[role] if unchanged else _TokenSessions(token_digest=digest)
            self._stored.roles[role] = kept
        if self._stored.roles != earlier:
            await self._save()

    def find(self, secret: str) -> Session | None:
        for role, sessions in self._stored.roles.items():
            if sessions.renewed.get(_digest(secret), 0) > time.time() - SESSION_SECONDS:
                return Session(secret=secret, role=role)
        return None

    def attach(self, connection: asyncio.Transport | None, session: Session | None) -> None:
        """Note whose request a connection now carries. A proxy uses one for many people in turn."""
        if connection:
            self._connections[connection] = _digest(session.secret) if session else ""

    async def keep(self, session: Session) -> None:
        """Begin a session, or renew it."""
        renewed = self._stored.roles[session.role].renewed
        renewed[_digest(session.secret)] = time.time()
        if len(renewed) > _MOST_SESSIONS:
            self._drop(session.role, min(renewed, key=renewed.__getitem__))
        await self._save()

    async def end(self, session: Session) -> None:
        """End a session, and cut off whatever is being sent to it."""
        self._drop(session.role, _digest(session.secret))
        await self._save()

    def _drop(self, role: Role, digest: str) -> None:
        self._stored.roles[role].renewed.pop(digest, None)
        for connection, owner in list(self._connections.items()):
            if owner == digest and not connection.is_closing():
                connection.abort()

    async def _save(self) -> None:
        written = self._store.set(RUN, {"sessions": self._stored.model_dump()})
        await asyncio.shield(asyncio.wrap_future(written))  # even if the browser hangs up


def _digest(secret: str) -> str:
    return hashlib.sha256(secret.encode(errors="surrogateescape")).hexdigest()


def _slow_digest(token: bytes, salt: str) -> str:
    """A person may have chosen the token, so a copy of the store must not make guessing cheap."""
    return hashlib.scrypt(token, salt=salt.encode(), n=1 << 14, r=8, p=1).hex()
