"""Keeps one camera's overlapping frames in order where that matters."""

from __future__ import annotations

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from lensflow.core.result import Result
from lensflow.core.step import Step


class Sequencer:
    """Lets numbered frames through one at a time, in order."""

    def __init__(self, first: int = 0) -> None:
        self._next = first
        self._moved = asyncio.Event()

    @asynccontextmanager
    async def turn(self, ticket: int) -> AsyncIterator[None]:
        while ticket != self._next:
            await self._moved.wait()
        try:
            yield
        finally:
            self._next += 1
            self._moved.set()
            self._moved.clear()


class LookAhead:
    """Holds each frame before a step, until that has been shown its `frames_ahead` more."""

    def __init__(self, step: Step, first: int) -> None:
        self._step, self._order = step, Sequencer(first)
        self._shown = first  # the ticket that is to come next
        self._end: int | None = None
        self._changed = asyncio.Event()

    def end_before(self, ticket: int | None) -> None:
        """That frame will not come until the earlier ones are through. None says that it will."""
        self._end = ticket
        self._wake()

    async def wait(self, ticket: int, result: Result | None, *, hurried: bool) -> None:
        """Every frame has to come here, even one that has failed."""
        async with self._order.turn(ticket):
            if result:
                self._step.look_ahead(result)
            self._shown += 1
            self._wake()
        last_needed = ticket + (0 if hurried else self._step.frames_ahead)
        while self._shown <= last_needed and self._shown != self._end:
            await self._changed.wait()

    def _wake(self) -> None:
        self._changed.set()
        self._changed.clear()
