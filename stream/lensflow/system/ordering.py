"""Keeps overlapping frames in order where that matters."""

from __future__ import annotations

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager


class Sequencer:
    """Lets tickets, numbered from 0, through one at a time and in order.

    Every ticket has to take its turn, even one whose frame has failed, or the later ones never do.
    """

    def __init__(self) -> None:
        self.passed = 0  # tickets whose turns have ended
        self._changed = asyncio.Event()

    @asynccontextmanager
    async def turn(self, ticket: int) -> AsyncIterator[None]:
        await self.until(lambda: self.passed == ticket)
        try:
            yield
        finally:
            self.passed += 1
            self.wake()

    async def until(self, holds: Callable[[], bool]) -> None:
        """Wait for a condition, which is tried after each turn and each `wake`."""
        while not holds():
            await self._changed.wait()

    def wake(self) -> None:
        self._changed.set()
        self._changed.clear()
