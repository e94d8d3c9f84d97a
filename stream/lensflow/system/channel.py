"""A bounded hand-over between threads and event loops."""

from __future__ import annotations

import asyncio
import threading
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from typing import Generic, TypeVar

T = TypeVar("T")


def _wake(waiter: asyncio.Future[None]) -> None:
    if not waiter.done():
        waiter.set_result(None)


class Channel(Generic[T]):
    """Holds at most `capacity` items. Any thread or loop may be at either end.

    The sender chooses what a full channel means: `offer` drops the oldest item, for live sources,
    and `put` waits, for files. Each returns False if the channel is closed. A closed channel still
    gives out what it holds, and then None.
    """

    def __init__(self, capacity: int, on_drop: Callable[[T], None] = lambda _: None) -> None:
        self.capacity = capacity  # which the sender may change
        self._on_drop = on_drop
        self._items: deque[T] = deque()
        self._closed = False
        self._changed = threading.Condition()
        self._waiters: list[tuple[asyncio.Future[None], int]] = []  # each with its thread

    def offer(self, item: T) -> bool:
        with self._changed:
            if not self._can_put():
                self._on_drop(self._items.popleft())
            return self._add(item)

    def put_blocking(self, item: T) -> bool:
        with self._changed:
            self._changed.wait_for(self._can_put)
            return self._add(item)

    async def put(self, item: T) -> bool:
        while True:
            with self._changed:
                if self._can_put():
                    return self._add(item)
                change = self._next_change()
            await change

    def get_blocking(self) -> T | None:
        with self._changed:
            self._changed.wait_for(self._can_get)
            return self._take()

    async def get(self) -> T | None:
        while True:
            with self._changed:
                if self._can_get():
                    return self._take()
                change = self._next_change()
            await change

    def close(self) -> None:
        with self._changed:
            self._closed = True
            self._notify()

    def abandon(self) -> list[T]:
        """Close, and take out what is left."""
        with self._changed:
            left = list(self._items)
            self._items.clear()
            self.close()
            return left

    def _can_put(self) -> bool:
        return self._closed or len(self._items) < self.capacity

    def _can_get(self) -> bool:
        return self._closed or bool(self._items)

    def _add(self, item: T) -> bool:
        if not self._closed:
            self._items.append(item)
            self._notify()
        return not self._closed

    def _take(self) -> T | None:
        self._notify()
        return self._items.popleft() if self._items else None

    def _next_change(self) -> asyncio.Future[None]:
        change = asyncio.get_running_loop().create_future()
        self._waiters.append((change, threading.get_ident()))
        return change

    def _notify(self) -> None:
        self._changed.notify_all()
        for waiter, thread in self._waiters:
            with suppress(RuntimeError):  # its loop has closed
                if thread == threading.get_ident():  # which saves two system calls
                    _wake(waiter)
                else:
                    waiter.get_loop().call_soon_threadsafe(_wake, waiter)
        self._waiters.clear()
