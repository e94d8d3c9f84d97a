"""The loop that delivers stored events to a consumer: in order, and each until it is taken."""

from __future__ import annotations

import asyncio
import math
import time
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Awaitable, Callable
from contextlib import nullcontext, suppress
from functools import partial
from typing import Literal, TypeAlias

from lensflow.core.errors import OutputClosedError, OutputError
from lensflow.events.stale import StaleEvents
from lensflow.storage.store import SiteStore
from lensflow.system.backoff import Backoff
from lensflow.system.metrics import Destination, OutputMetrics

Send: TypeAlias = Callable[[str], Awaitable[None]]  # one event, as JSON
# What a refusal is due to. A 500 may mean that the receiver is down, or that this event trips it.
Blame: TypeAlias = Literal["receiver", "either", "event"]

_LAST_TRIES_SECONDS = 5
_PROBES, _PROBED_AMONG = 5, 1000  # later events that are tried in one round, and of how many


class NotTakenError(OutputError):
    """Raised by a `Send`. The event is offered again after a back-off of at least `wait` s."""

    def __init__(
        self, cause: str, *, wait: float = 0, blame: Blame = "receiver", rest: str | None = None
    ) -> None:
        """If a part was taken, the `rest` is what to set aside in the event's place."""
        super().__init__(cause)
        self.wait, self.blame, self.rest = wait, blame, rest


class Delivery:
    """One consumer's progress through the store. Belongs to the event loop.

    An event that is refused for its own sake is set aside, so that it holds up no other. Where
    that is in doubt, later events are tried: if one is taken, the receiver is not to blame.
    """

    def __init__(
        self,
        store: SiteStore,
        consumer: str,
        batch: int,
        *,
        metrics: OutputMetrics | None = None,
        stale: StaleEvents | None = None,
        tries: int = 3,
    ) -> None:
        """The store is told after each `batch` of events, so a crash repeats at most so many.

        The `metrics` show how it fares. An event gets so many `tries` before it is set aside.
        """
        self.sent = 0
        self.destination = Destination(
            partial(store.backlog, consumer), lambda: len(store.set_aside_for(consumer))
        )
        if metrics:
            metrics.destination = self.destination
        self._store, self._consumer, self._batch = store, consumer, batch
        self._metrics, self._stale, self._tries = metrics, stale, tries
        self._done: list[int] = []  # sequence numbers, of which the store has not been told
        self._refusals = Counter[int]()  # of the events that wait
        self._overtaken = set[int]()  # those of them since whose refusal another was taken
        self._finished_at = math.inf
        self._arrived, self._finishing = asyncio.Event(), asyncio.Event()
        store.subscribe(partial(asyncio.get_running_loop().call_soon_threadsafe, self._arrived.set))

    async def run(
        self, send: Send, *, longest_wait: float | None = None, lock: asyncio.Lock | None = None
    ) -> None:
        """Send events as they come, holding the `lock` for each batch, until after `finish`."""
        backoff, last_tries = Backoff(longest_wait), 0
        while True:
            self._arrived.clear()
            finishing = self._finishing.is_set()
            backlog = self.destination.backlog()
            try:
                async with lock or nullcontext():
                    sent_any = await self.send_batch(send)
            except NotTakenError as error:
                last_tries += finishing
                is_over = error.blame == "receiver" or last_tries >= self._tries or self._is_late
                if finishing and is_over:
                    return
                with suppress(TimeoutError):
                    async with asyncio.timeout(max(backoff.next_wait(), error.wait)):
                        await self._wait_for_news(backlog, error)
                continue
            backoff.reset()
            last_tries = 0
            if not sent_any:
                if finishing:
                    return
                await self._arrived.wait()

    async def send_batch(self, send: Send) -> bool:
        """Send the next events, one at a time. Returns whether there were any."""
        if self._stale:
            await self._stale.gather()
        passed = self._stale.through if self._stale else 0
        events = await self._store.waiting(self._consumer, self._batch, passed)
        try:
            for sequence, text in events:
                try:
                    await self._offer(send, sequence, text)
                except NotTakenError as error:
                    in_doubt = error.blame == "either" and self._refusals[sequence] >= self._tries
                    if not (in_doubt and await self._probe(send, sequence)):
                        raise
                    break
                self._done.append(sequence)
        finally:
            self.acknowledge()
        return bool(events) or await self._send_summary(send) or await self._send_again(send)

    def acknowledge(self) -> None:
        """Tell the store what has been sent."""
        if self._done:
            self._store.release(self._consumer, self._done)
            self._done = []

    def finish(self) -> None:
        """Let `run` return as soon as no event is left, or the receiver takes none."""
        self._finishing.set()
        self._finished_at = time.monotonic()
        self._arrived.set()

    @property
    def _is_late(self) -> bool:
        """Whether a run that has ended has spent long enough on events that are refused."""
        return time.monotonic() > self._finished_at + _LAST_TRIES_SECONDS

    async def _wait_for_news(self, backlog: int, error: NotTakenError) -> None:
        """Until the end; or until there is a new event, unless the receiver is known to be down."""
        while not self._finishing.is_set():
            if (
                error.blame != "receiver"
                and not error.wait
                and self.destination.backlog() > backlog
            ):
                return
            self._arrived.clear()
            await self._arrived.wait()

    async def _offer(self, send: Send, sequence: int, text: str) -> bool:
        """True if it was taken, and False if it is set aside. Raises NotTakenError if it waits."""
        try:
            await send(text)
        except NotTakenError as error:
            self.destination.note_error(str(error))
            if self._stale:
                self._stale.note_hold_up()
            if error.blame == "receiver":
                raise
            self._refusals[sequence] += 1
            is_guilty = error.blame == "event" or sequence in self._overtaken
            if not is_guilty or self._refusals[sequence] < self._tries:
                raise
            del self._refusals[sequence]
            self._store.set_aside(self._consumer, sequence, error.rest or text, str(error))
            if self._metrics:
                remedy = "That event is set aside, until 'lensflow history resend'."
                self._metrics.add_failure(OutputError(f"{error} {remedy}"))
            return False
        del self._refusals[sequence]
        self._overtaken, self.sent = set(self._refusals), self.sent + 1
        self.destination.note_sent()
        return True

    async def _probe(self, send: Send, after: int) -> bool:
        """Offer later events, those that were refused least first. Whether one was taken."""
        later = await self._store.waiting(self._consumer, _PROBED_AMONG, after)
        for sequence, text in sorted(later, key=lambda each: self._refusals[each[0]])[:_PROBES]:
            try:
                taken = await self._offer(send, sequence, text)
            except NotTakenError as error:
                if error.blame == "receiver" or self._is_late:
                    raise
                continue
            self._done.append(sequence)
            if taken:
                return True
        return False

    async def _send_summary(self, send: Send) -> bool:
        if not (self._stale and (through := self._stale.through)):
            return False
        await self._offer(send, through, self._stale.summary())
        self._store.acknowledge(self._consumer, through)
        self._stale.clear()
        self._refusals.clear()  # since no other event waits
        return True

    async def _send_again(self, send: Send) -> bool:
        """Give one try to each event that was set aside, if the user has asked for that."""
        due = await self._store.due_again(self._consumer, self._batch)
        for sequence, text in due:
            try:
                await send(text)
            except NotTakenError as error:
                self.destination.note_error(str(error))
                if error.blame == "receiver":
                    raise
                self._store.set_aside(self._consumer, sequence, error.rest or text, str(error))
            else:
                self._store.forget_set_aside(self._consumer, text)
                self.destination.note_sent()
        return bool(due)


class EventOutput(ABC):
    """A consumer whose Delivery runs from `open` to `close`. Its `name` is that in the store."""

    batch = 100
    longest_wait: float | None = None  # seconds between two tries
    last_seconds = 0.0  # that `close` waits even when the time is up

    def __init__(self, name: str, store: SiteStore, *, hurried_seconds: float) -> None:
        self.name, self._store, self._hurried_seconds = name, store, hurried_seconds
        self._out_of_time = asyncio.Event()
        self._task: asyncio.Task[None] | None = None

    @abstractmethod
    async def send(self, text: str) -> None:
        """Raises NotTakenError to be offered it again, or OutputClosedError to get no more."""

    @abstractmethod
    async def release(self, *, left: int, stuck: bool) -> None:
        """Free what it holds, and report the events `left`. If `stuck`, a `send` was cut off."""

    def delivery(self) -> Delivery:
        return Delivery(self._store, self.name, self.batch)

    async def open(self) -> None:
        self._delivery = self.delivery()
        self._task = asyncio.create_task(self._run())

    def hurry(self) -> None:
        """The user is waiting for the end, so `close` may wait only a moment."""
        asyncio.get_running_loop().call_later(self._hurried_seconds, self._out_of_time.set)

    async def close(self) -> None:
        """Send what is left, as long as it is taken."""
        if self._task is None:
            return
        self._delivery.finish()
        deadline = asyncio.create_task(self._out_of_time.wait())
        await asyncio.wait([self._task, deadline], return_when=asyncio.FIRST_COMPLETED)
        await asyncio.wait([self._task], timeout=self.last_seconds)
        deadline.cancel()
        stuck = self._task.cancel()
        await asyncio.wait([self._task])
        await self._store.flush()
        await self.release(left=self._store.backlog(self.name), stuck=stuck)
        if not stuck:
            self._task.result()

    async def _run(self) -> None:
        with suppress(OutputClosedError):
            await self._delivery.run(self.send, longest_wait=self.longest_wait)
