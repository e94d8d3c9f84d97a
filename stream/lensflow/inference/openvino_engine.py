"""The OpenVINO engine: one compiled model, and an AsyncInferQueue for each stream."""

from __future__ import annotations

import asyncio
import logging
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from lensflow.core.errors import ConfigError, InferenceError
from lensflow.inference.engine import Contract, Target, Tensor
from lensflow.inference.openvino_devices import core, ov
from lensflow.inference.openvino_graph import read_folded

log = logging.getLogger("lensflow")

_DEADLINE_SECONDS = 10.0
_FIRST_DEADLINE_SECONDS = 60.0  # before anything is known of the model's speed


def _reason(error: RuntimeError) -> str:
    """The last line; those before it name places in OpenVINO's source."""
    return str(error).strip().splitlines()[-1].rstrip(".")


class OpenVinoEngine:
    """Compiles in the constructor, which can take seconds: keep it off the event loop."""

    def __init__(self, weights: Path, contract: Contract, target: Target) -> None:
        settings: dict[str, Any] = {"PERFORMANCE_HINT": "LATENCY"}
        if target.precision:
            settings["INFERENCE_PRECISION_HINT"] = target.precision
        if target.device == "CPU":
            settings["ENABLE_CPU_PINNING"] = False  # decoders share these cores
        network = read_folded(weights, contract)
        try:
            self._compiled = core().compile_model(network, target.device, settings)
        except RuntimeError as error:
            raise ConfigError(
                f"{target.device} cannot run '{contract.model}': {_reason(error)}. "
                "Try another --device or --precision."
            ) from error
        self._model = contract.model
        self.device = self._property("EXECUTION_DEVICES", [target.device])[0].strip("()")
        precision = self._property("INFERENCE_PRECISION_HINT", None)
        self.precision: str = precision.get_type_name() if precision is not None else "unknown"
        if target.precision and self.precision not in (target.precision, "unknown"):
            message = "%s has no %s, so '%s' runs in %s."
            log.warning(message, self.device, target.precision, self._model, self.precision)

    def open_queue(self, num_requests: int) -> OpenVinoQueue:
        return OpenVinoQueue(self._compiled, num_requests, self._model)

    def _property(self, name: str, default: Any) -> Any:
        try:
            return self._compiled.get_property(name)
        except RuntimeError:  # each device has its own set
            return default


def _settle(answer: asyncio.Future[list[Tensor]], outcome: list[Tensor] | Exception) -> None:
    if answer.done():
        return
    if isinstance(outcome, Exception):
        answer.set_exception(outcome)
    else:
        answer.set_result(outcome)


def _on_finished(request: Any, answer: asyncio.Future[list[Tensor]]) -> None:
    """Runs on OpenVINO's thread, where an exception that got out would abort the process."""
    outcome: list[Tensor] | Exception
    try:
        outcome = [tensor.data.copy() for tensor in request.output_tensors]  # reused by next run
    except Exception as error:
        outcome = error
    with suppress(RuntimeError):  # the loop has closed
        answer.get_loop().call_soon_threadsafe(_settle, answer, outcome)


def _drain(queue: Any) -> None:
    with suppress(RuntimeError):  # a failure that has been reported already
        queue.wait_all()


class OpenVinoQueue:
    """A failed request never calls back, and spoils its queue. So each has a deadline, and a
    spoilt queue is replaced."""

    def __init__(self, compiled: Any, num_requests: int, model: str) -> None:
        self._compiled = compiled
        self._size = num_requests
        self._model = model
        self._queue: Any = None
        self._free = asyncio.Semaphore(num_requests)  # or start_async would block the loop
        self._running: set[asyncio.Task[list[Tensor]]] = set()
        self._deadline = _FIRST_DEADLINE_SECONDS

    async def infer(self, tensors: Sequence[Tensor]) -> list[Tensor]:
        await self._free.acquire()
        # The request stays busy even if its caller is cancelled, so a task of its own holds it.
        request = asyncio.create_task(self._run(tensors))
        self._running.add(request)
        request.add_done_callback(self._release)
        return await asyncio.shield(request)

    async def close(self) -> None:
        for request in self._running:
            request.cancel()
        await self._retire(self._queue)

    def _release(self, request: asyncio.Task[list[Tensor]]) -> None:
        self._running.discard(request)
        self._free.release()

    async def _run(self, tensors: Sequence[Tensor]) -> list[Tensor]:
        answer: asyncio.Future[list[Tensor]] = asyncio.get_running_loop().create_future()
        start = time.monotonic()
        queue = self._healthy_queue()
        try:
            queue.start_async(list(tensors), answer)
            while not (await asyncio.wait([answer], timeout=0.25))[0]:
                queue.is_ready()  # raises once a request has failed
                if time.monotonic() - start > self._deadline:
                    raise RuntimeError(f"no answer in {self._deadline:.0f} s")
        except RuntimeError as error:
            await self._retire(queue)
            if not answer.done():  # otherwise it was another request that failed
                raise InferenceError(f"'{self._model}' failed: {_reason(error)}.") from error
        self._deadline = max(_DEADLINE_SECONDS, 10 * (time.monotonic() - start))
        return answer.result()

    def _healthy_queue(self) -> Any:
        if self._queue is not None:
            with suppress(RuntimeError):
                self._queue.is_ready()
                return self._queue
        self._queue = ov.AsyncInferQueue(self._compiled, self._size)
        self._queue.set_callback(_on_finished)
        return self._queue

    async def _retire(self, queue: Any) -> None:
        if queue is self._queue:
            self._queue = None
        if queue is not None:
            with suppress(TimeoutError):
                await asyncio.wait_for(asyncio.to_thread(_drain, queue), self._deadline)
