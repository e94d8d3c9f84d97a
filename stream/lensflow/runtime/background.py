"""An event loop on a thread of its own."""

from __future__ import annotations

import asyncio
import threading
from collections.abc import Callable, Coroutine
from concurrent.futures import Future
from contextlib import closing, suppress
from typing import Any, TypeVar

from lensflow.system.allocator import expect_large_arrays

T = TypeVar("T")

_CLOSING_SECONDS = 2


class BackgroundLoop:
    """Leaves the caller's thread free for the window, signals, or the caller's own loop."""

    def __init__(self) -> None:
        expect_large_arrays()
        self._loop = asyncio.SelectorEventLoop()  # Windows' default loop cannot watch MQTT's socket
        self._thread = threading.Thread(target=self._run, name="lensflow", daemon=True)
        self._thread.start()

    def submit(self, work: Coroutine[Any, Any, T]) -> Future[T]:
        return asyncio.run_coroutine_threadsafe(work, self._loop)

    def call(self, function: Callable[[], object]) -> None:
        with suppress(RuntimeError):  # it has closed
            self._loop.call_soon_threadsafe(function)

    def close(self) -> None:
        self.call(self._loop.stop)

    def wait_closed(self) -> None:
        """Wait for the thread: if the interpreter ends while it is inside OpenVINO, it aborts."""
        if threading.current_thread() is not self._thread:
            self._thread.join(_CLOSING_SECONDS)

    def _run(self) -> None:
        self._loop.run_forever()
        if left := asyncio.all_tasks(self._loop):
            for task in left:
                task.cancel()
            self._loop.run_until_complete(asyncio.wait(left, timeout=1))
        self._loop.close()


def run_blocking(work: Coroutine[Any, Any, T]) -> T:
    """Run a coroutine on a loop of its own, so that Ctrl-C need not wait for it."""
    with closing(BackgroundLoop()) as loop:
        return loop.submit(work).result()
