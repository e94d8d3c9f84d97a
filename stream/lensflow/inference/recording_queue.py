"""An InferQueue wrapper that records its inputs, for calibration and benchmarks."""

from __future__ import annotations

from collections import deque
from collections.abc import Sequence

from lensflow.inference.engine import InferQueue, Tensor


class RecordingQueue:
    """Counts a queue's requests, and keeps the inputs of the latest `keep`."""

    def __init__(self, queue: InferQueue, keep: int) -> None:
        self.calls = 0
        self.fed: deque[Sequence[Tensor]] = deque(maxlen=keep)
        self._queue = queue

    async def infer(self, tensors: Sequence[Tensor]) -> list[Tensor]:
        self.calls += 1
        self.fed.append(tensors)
        return await self._queue.infer(tensors)

    async def close(self) -> None:
        await self._queue.close()
