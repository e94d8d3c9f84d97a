"""One camera's AsyncInferQueue, as something to await."""

from __future__ import annotations

import asyncio
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, ClassVar

import numpy as np

from lensflow.core.errors import InferenceError
from lensflow.inference.engine import Tensor
from lensflow.inference.openvino.devices import ov

_WATCH_SECONDS = 0.25
_CLOSING_SECONDS = 0.5
_DEADLINE_SECONDS = 10.0
_FIRST_DEADLINE_SECONDS = 60.0  # before anything is known of the model's speed

# The method that OpenVINO's Python class wraps. The wrapper only turns arrays into tensors, slowly.
_start_async = ov.AsyncInferQueue.__base__.start_async


def reason_of(error: RuntimeError) -> str:
    """The last line of an OpenVINO error. Those before it name places in its source."""
    return str(error).strip().splitlines()[-1].rstrip(".")


@dataclass(slots=True, eq=False)
class _Job:
    """One inference in flight."""

    tensors: Sequence[Tensor]  # the request reads them where they are, for as long as it runs
    answer: asyncio.Future[list[Tensor]] | None  # None once the job has ended
    on_end: Callable[[_Job, list[Tensor] | Exception], None]
    loop: asyncio.AbstractEventLoop
    started_at: float = field(default_factory=time.monotonic)
    watch: asyncio.TimerHandle | None = None


def _on_finished(request: Any, job: _Job) -> None:
    """Hand a finished request's outputs to the event loop.

    Runs on OpenVINO's thread, where an exception that got out would abort the process.
    """
    outcome: list[Tensor] | Exception
    try:
        outcome = [tensor.data.copy() for tensor in request.output_tensors]  # reused by next run
    except Exception as error:
        outcome = error
    with suppress(RuntimeError):  # the loop has closed
        job.loop.call_soon_threadsafe(job.on_end, job, outcome)


class _Requests:
    """An AsyncInferQueue, and which of its requests have been started."""

    # Destroying a queue waits for its requests while holding the lock that their callbacks need.
    # So each is kept here from its first request until all have been seen to end.
    _in_use: ClassVar[set[_Requests]] = set()

    def __init__(self, compiled: Any, size: int) -> None:
        self.queue = ov.AsyncInferQueue(compiled, size)
        self.queue.set_callback(_on_finished)
        self._started: set[int] = set()

    def idle_handle(self) -> int | None:
        """The id of an idle request, or None if the queue is broken.

        A failed request goes back among the idle, and raises here.
        """
        try:
            return int(self.queue.get_idle_request_id())
        except RuntimeError:
            return None

    def start(self, handle: int, job: _Job) -> None:
        self._in_use.add(self)
        inputs = {n: ov.Tensor(array, shared_memory=True) for n, array in enumerate(job.tensors)}
        _start_async(self.queue, inputs, job)
        self._started.add(handle)

    async def drain(self, seconds: float) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                for handle in list(self._started):
                    with suppress(RuntimeError):  # it has failed, and so has ended
                        while not self.queue[handle].wait_for(0):
                            await asyncio.sleep(0.002)
                self._in_use.discard(self)


class OpenVinoQueue:
    """An InferQueue over OpenVINO's AsyncInferQueue.

    A failed request never calls back, and breaks its queue. So each is watched and has a deadline,
    and a broken queue is replaced.
    """

    def __init__(self, compiled: Any, num_requests: int, model: str) -> None:
        self._compiled = compiled
        self._size = num_requests
        self._model = model
        self._requests: _Requests | None = None
        self._free = asyncio.Semaphore(num_requests)  # or start_async would block the loop
        self._draining: set[asyncio.Task[None]] = set()
        self._deadline = _FIRST_DEADLINE_SECONDS

    async def infer(self, tensors: Sequence[Tensor]) -> list[Tensor]:
        tensors = [np.require(tensor, requirements=("C", "W")) for tensor in tensors]
        await self._free.acquire()  # the job's end gives it back, even if this call is cancelled
        loop = asyncio.get_running_loop()
        answer: asyncio.Future[list[Tensor]] = loop.create_future()
        job = _Job(tensors, answer, self._end, loop)
        try:
            requests, handle = self._idle_request()
            requests.start(handle, job)
        except Exception as error:
            self._retire(self._requests)
            self._end(job, error)
        else:
            job.watch = loop.call_later(_WATCH_SECONDS, self._watch, job, requests, handle)
        return await answer

    async def close(self) -> None:
        self._retire(self._requests)
        if self._draining:
            await asyncio.wait(self._draining, timeout=_CLOSING_SECONDS)

    def _idle_request(self) -> tuple[_Requests, int]:
        if self._requests and (handle := self._requests.idle_handle()) is not None:
            return self._requests, handle
        self._retire(self._requests)
        self._requests = _Requests(self._compiled, self._size)
        return self._requests, self._requests.queue.get_idle_request_id()

    def _watch(self, job: _Job, requests: _Requests, handle: int) -> None:
        try:
            requests.queue[handle].wait_for(0)  # raises if it has failed
            if time.monotonic() - job.started_at > self._deadline:
                raise RuntimeError(f"no answer in {self._deadline:.0f} s")
        except RuntimeError as error:
            self._retire(requests)
            self._end(job, error)
        else:
            job.watch = job.loop.call_later(_WATCH_SECONDS, self._watch, job, requests, handle)

    def _end(self, job: _Job, outcome: list[Tensor] | Exception) -> None:
        answer, job.answer = job.answer, None
        if answer is None:  # it has answered after its deadline
            return
        self._free.release()
        if job.watch:
            job.watch.cancel()
        if not isinstance(outcome, Exception):
            self._deadline = max(_DEADLINE_SECONDS, 10 * (time.monotonic() - job.started_at))
        if answer.cancelled():
            return
        if isinstance(outcome, RuntimeError):
            failure = InferenceError(f"'{self._model}' failed: {reason_of(outcome)}.")
            failure.__cause__ = outcome
            answer.set_exception(failure)
        elif isinstance(outcome, Exception):
            answer.set_exception(outcome)
        else:
            answer.set_result(outcome)

    def _retire(self, requests: _Requests | None) -> None:
        if requests and requests is self._requests:
            self._requests = None
            task = asyncio.create_task(requests.drain(self._deadline))
            self._draining.add(task)
            task.add_done_callback(self._draining.discard)
