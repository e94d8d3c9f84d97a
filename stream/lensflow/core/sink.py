"""The ways out of the process: for results, and for events."""

from __future__ import annotations

import asyncio
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Protocol, TypeVar

from lensflow.core.errors import contained
from lensflow.core.events import Event
from lensflow.core.result import Result

T = TypeVar("T")


class Sink(ABC):
    """Sends Results out of the process. Each camera's arrive in order, one at a time."""

    name: str
    lossless = True  # whether a file source waits for this sink; a live one never does
    backlog = 16  # results kept for it, where it is not waited for, before the oldest is dropped

    async def open(self) -> None:  # noqa: B027
        """Raise here for whatever is wrong from the start."""

    @abstractmethod
    async def send(self, result: Result) -> None: ...

    async def close(self) -> None:  # noqa: B027
        """Finish the output, so that it can be read."""


class EventSink(Protocol):
    """Takes the cameras' events. They pass through no channel, since a channel may drop them."""

    def submit(self, events: Sequence[Event]) -> asyncio.Future[Any]:
        """Take them at once, in order. The future ends when they are stored."""


class EventMarker(Protocol):
    """Adds to one camera's events on their way to the EventSink."""

    def start(self) -> None: ...

    def mark(self, events: Sequence[Event]) -> Sequence[Event]: ...

    async def close(self) -> None: ...


class BlockingSink(Sink):
    """A sink of plain calls. It has a thread of its own, so that if it sticks, it sticks alone."""

    _thread: ThreadPoolExecutor | None = None

    def start(self) -> None:
        """As `open`, on the sink's thread."""

    @abstractmethod
    def write(self, result: Result) -> object: ...

    def finish(self) -> None:
        """As `close`, on the sink's thread."""

    async def open(self) -> None:
        self._thread = ThreadPoolExecutor(1, f"lensflow-{self.name}")
        await self._call(self.start)

    async def send(self, result: Result) -> None:
        await self._call(lambda: self.write(result))

    async def close(self) -> None:
        if self._thread is not None:
            finished = self._call(self.finish)
            self._thread.shutdown(wait=False)
            await asyncio.shield(finished)

    def _call(self, function: Callable[[], T]) -> asyncio.Future[T]:
        return asyncio.get_running_loop().run_in_executor(self._thread, contained, function)
