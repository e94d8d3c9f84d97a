"""An InferQueue for a runtime whose call blocks."""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor

from lensflow.core.errors import InferenceError, LensflowError, describe
from lensflow.inference.engine import Tensor


class ThreadedQueue:
    """Runs each request on a thread, which stays busy even if its caller is cancelled."""

    def __init__(
        self, run: Callable[[Sequence[Tensor]], list[Tensor]], num_requests: int, model: str
    ) -> None:
        self._run, self._size, self._model = run, num_requests, model
        self._threads: ThreadPoolExecutor | None = None

    async def infer(self, tensors: Sequence[Tensor]) -> list[Tensor]:
        self._threads = self._threads or ThreadPoolExecutor(self._size, "lensflow-infer")
        try:
            return await asyncio.wrap_future(self._threads.submit(self._run, tensors))
        except Exception as error:
            cause = str(error) if isinstance(error, LensflowError) else describe(error)
            raise InferenceError(f"'{self._model}' failed: {cause.rstrip('.')}.") from error

    async def close(self) -> None:
        threads, self._threads = self._threads, None
        if threads:
            await asyncio.to_thread(threads.shutdown, cancel_futures=True)
