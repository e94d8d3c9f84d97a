"""The way from one camera to one sink."""

from __future__ import annotations

import time
from collections.abc import Callable

from lensflow.core.errors import OutputClosedError
from lensflow.core.result import Result
from lensflow.core.sink import Sink
from lensflow.runtime.frame_reader import room_in_a_file
from lensflow.system.channel import Channel
from lensflow.system.metrics import CameraMetrics, OutputMetrics
from lensflow.system.tunables import tunables


class SinkQueue:
    """The channel from one camera to one sink, so that one camera's drops cost no other."""

    def __init__(
        self,
        sink: Sink,
        camera: CameraMetrics,
        output: OutputMetrics,
        *,
        burst: int = 0,
    ) -> None:
        self._sink = sink
        self._camera = camera
        self._output = output
        self._burst = burst
        backlog = max(sink.backlog, int(tunables().backlog) if sink.backlog == Sink.backlog else 0)
        self._results: Channel[Result] = Channel(backlog, self._dropped)

    async def deliver(self, result: Result, *, live: bool) -> None:
        if self._sink.lossless and not live:
            self._results.capacity = room_in_a_file(result.frame, self._burst)
            await self._results.put(result)
        else:
            self._results.offer(result)

    def close(self) -> None:
        self._results.close()

    async def drain(self, on_reader_gone: Callable[[], None]) -> None:
        """Send until closed and empty. A sink that fails is still given the next result."""
        try:
            while (result := await self._results.get()) is not None:
                start = time.perf_counter()
                try:
                    await self._sink.send(result)
                except OutputClosedError:
                    on_reader_gone()
                    return
                except Exception as error:
                    self._output.add_failure(error)
                else:
                    name, now = self._sink.name, time.perf_counter()
                    self._camera.add_time(name, now - start)
                    self._camera.add_written(name, 1000 * (now - result.frame.timing.decoded_at))
        finally:
            self._output.dropped += len(self._results.abandon())

    def _dropped(self, _: Result) -> None:
        self._output.add_drop(expected=not self._sink.lossless or self._sink.backlog == 1)
