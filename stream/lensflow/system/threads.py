"""A thread whose end the event loop can wait for."""

from __future__ import annotations

import asyncio
import threading
from collections.abc import Callable
from concurrent.futures import Future

from lensflow.system.functions import within


class DaemonThread(threading.Thread):
    """A daemon thread that can be joined from a coroutine, with no second thread and no polling."""

    def __init__(self, work: Callable[[], object], name: str) -> None:
        super().__init__(target=work, name=name, daemon=True)
        self._finished: Future[None] = Future()
        self._finished.set_running_or_notify_cancel()  # so that no waiter can cancel it

    def run(self) -> None:
        try:
            super().run()
        finally:
            self._finished.set_result(None)

    async def wait(self, timeout: float | None = None) -> None:
        """Return when its work has ended or was never started, or after `timeout` seconds."""
        if self.is_alive():
            await within(timeout, asyncio.wrap_future(self._finished))
