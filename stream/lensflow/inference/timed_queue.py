"""An InferQueue wrapper that adds each inference to the statistics of the camera that asked."""

from __future__ import annotations

import time
from collections.abc import Sequence

from lensflow.inference.engine import InferQueue, Tensor
from lensflow.system.metrics import current_camera


class TimedQueue:
    def __init__(self, queue: InferQueue, model: str) -> None:
        self._queue, self._model = queue, model

    async def infer(self, tensors: Sequence[Tensor]) -> list[Tensor]:
        start = time.perf_counter()
        outputs = await self._queue.infer(tensors)
        if metrics := current_camera.get():
            metrics.add_inference(self._model, time.perf_counter() - start)
        return outputs

    async def close(self) -> None:
        await self._queue.close()
