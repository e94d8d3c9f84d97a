"""Slows down an address that keeps giving wrong tokens."""

from __future__ import annotations

import asyncio
import logging
import time
from collections.abc import Callable
from dataclasses import dataclass, field

from lensflow.system.throttled_log import ThrottledLog
from lensflow.system.tunables import tunables
from lensflow.web.sessions import Role

_FREE_TRIES = 10
_FORGOTTEN_SECONDS = 600
_MOST_ADDRESSES = 4096


@dataclass(slots=True)
class _Record:
    wrong: int = 0
    latest: float = 0  # on the monotonic clock
    turn: asyncio.Lock = field(default_factory=asyncio.Lock)

    @property
    def wait(self) -> float:
        """Seconds until its next token may be checked."""
        if self.wrong < _FREE_TRIES:
            return 0
        return max(0, self.latest + tunables().wrong_token - time.monotonic())


class Guesses:
    """Makes tokens wait their turn. None is refused, since a proxy's address is everyone's.

    A right token waits too: otherwise a guesser would need to wait for no answer.
    """

    def __init__(self) -> None:
        self._records: dict[str, _Record] = {}
        self._warnings = ThrottledLog("web", logging.WARNING)

    def must_wait(self, address: str) -> bool:
        record = self._records.get(address)
        return record is not None and (record.wait > 0 or record.turn.locked())

    async def check(self, address: str, role_of_token: Callable[[], Role | None]) -> Role | None:
        record = self._records.pop(address, _Record())
        self._records[address] = record  # at the end, so that the quietest is forgotten first
        if len(self._records) > _MOST_ADDRESSES:
            del self._records[next(iter(self._records))]
        async with record.turn:
            if wait := record.wait:
                await asyncio.sleep(wait)
            if (role := role_of_token()) is None:
                now = time.monotonic()
                record.wrong = record.wrong + 1 if now - record.latest < _FORGOTTEN_SECONDS else 1
                record.latest = now
                if record.wrong == _FREE_TRIES:
                    self._warnings.add(f"{address} keeps giving wrong tokens, and is slowed down")
            return role
