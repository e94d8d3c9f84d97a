"""The OpenVINO engine: one compiled model, and an AsyncInferQueue for each stream."""

from __future__ import annotations

import asyncio
import logging
import time
from collections.abc import Coroutine, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, ClassVar, TypeVar

from lensflow.core.errors import ConfigError, InferenceError
from lensflow.inference.engine import Contract, Target, Tensor
from lensflow.inference.openvino_cache import CompiledCache
from lensflow.inference.openvino_devices import core, ov
from lensflow.inference.openvino_graph import read_folded
from lensflow.inference.weights import Weights

log = logging.getLogger("lensflow")

T = TypeVar("T")

_WATCH_SECONDS = 0.25
_CLOSING_SECONDS = 0.5
_DEADLINE_SECONDS = 10.0
_FIRST_DEADLINE_SECONDS = 60.0  # before anything is known of the model's speed


def _reason(error: RuntimeError) -> str:
    """The last line; those before it name places in OpenVINO's source."""
    return str(error).strip().splitlines()[-1].rstrip(".")


def _compile(weights: Weights, contract: Contract, device: str, settings: dict[str, Any]) -> Any:
    network = read_folded(weights, contract)
    try:
        return core().compile_model(network, device, settings)
    except RuntimeError as error:
        raise ConfigError(
            f"{device} cannot run '{contract.model}': {_reason(error)}. "
            "Try another --device, --precision or --streams."
        ) from error


class OpenVinoEngine:
    """Compiles in the constructor, which can take seconds: keep it off the event loop."""

    def __init__(
        self, weights: Weights, contract: Contract, target: Target, cache_folder: Path | None = None
    ) -> None:
        settings: dict[str, Any] = {"PERFORMANCE_HINT": target.performance}
        if target.streams:
            settings["NUM_STREAMS"] = str(target.streams)
        if target.threads and target.device == "CPU":
            settings["INFERENCE_NUM_THREADS"] = target.threads
        if target.precision:
            settings["INFERENCE_PRECISION_HINT"] = target.precision
        if target.device == "CPU":
            settings["ENABLE_CPU_PINNING"] = False  # decoders share these cores
        if weights.decrypted and any("CACHE" in key.upper() for key, _ in target.options):
            raise ConfigError(f"A cache would hold {weights} in the clear. Remove that option.")
        settings |= target.options
        cache = None
        if cache_folder and target.device != "AUTO":  # which has no compiled form of its own
            cache = CompiledCache(cache_folder, weights.path, contract, target)
        self._compiled: Any = cache.load(settings) if cache else None
        if self._compiled is None:
            self._compiled = _compile(weights, contract, target.device, settings)
            if cache:
                cache.save(self._compiled)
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


class _Requests:
    """An AsyncInferQueue, and which of its requests have been started."""

    # Destroying a queue waits for its requests while holding the lock that their callbacks need.
    # So each is kept here from its first request until all have been seen to end.
    _in_use: ClassVar[set[_Requests]] = set()

    def __init__(self, compiled: Any, size: int) -> None:
        self.queue = ov.AsyncInferQueue(compiled, size)
        self.queue.set_callback(_on_finished)
        self._started: set[int] = set()

    def start(self, tensors: Sequence[Tensor], answer: asyncio.Future[list[Tensor]]) -> Any:
        handle = self.queue.get_idle_request_id()
        self._in_use.add(self)
        self.queue.start_async(list(tensors), answer)
        self._started.add(handle)
        return self.queue[handle]

    def spoilt(self) -> bool:
        """A failed request goes back among the idle ones, and raises when it is next in line."""
        try:
            self.queue.get_idle_request_id()
        except RuntimeError:
            return True
        return False

    async def drain(self, seconds: float) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                for handle in list(self._started):
                    with suppress(RuntimeError):  # it has failed, and so has ended
                        while not self.queue[handle].wait_for(0):
                            await asyncio.sleep(0.002)
                self._in_use.discard(self)


class OpenVinoQueue:
    """A failed request never calls back, and spoils its queue. So each is watched and has a
    deadline, and a spoilt queue is replaced."""

    def __init__(self, compiled: Any, num_requests: int, model: str) -> None:
        self._compiled = compiled
        self._size = num_requests
        self._model = model
        self._requests: _Requests | None = None
        self._free = asyncio.Semaphore(num_requests)  # or start_async would block the loop
        self._tasks: set[asyncio.Task[Any]] = set()
        self._deadline = _FIRST_DEADLINE_SECONDS

    async def infer(self, tensors: Sequence[Tensor]) -> list[Tensor]:
        await self._free.acquire()
        # The request stays busy even if its caller is cancelled, so a task of its own holds it.
        request = self._spawn(self._run(tensors))
        request.add_done_callback(lambda _: self._free.release())
        return await asyncio.shield(request)

    async def close(self) -> None:
        self._retire(self._requests)
        if self._tasks:
            await asyncio.wait(self._tasks, timeout=_CLOSING_SECONDS)

    async def _run(self, tensors: Sequence[Tensor]) -> list[Tensor]:
        answer: asyncio.Future[list[Tensor]] = asyncio.get_running_loop().create_future()
        start = time.monotonic()
        if self._requests and self._requests.spoilt():
            self._retire(self._requests)
        requests = self._requests = self._requests or _Requests(self._compiled, self._size)
        try:
            request = requests.start(tensors, answer)
            while not (await asyncio.wait([answer], timeout=_WATCH_SECONDS))[0]:
                request.wait_for(0)  # raises if it has failed
                if time.monotonic() - start > self._deadline:
                    raise RuntimeError(f"no answer in {self._deadline:.0f} s")
        except RuntimeError as error:
            self._retire(requests)
            raise InferenceError(f"'{self._model}' failed: {_reason(error)}.") from error
        self._deadline = max(_DEADLINE_SECONDS, 10 * (time.monotonic() - start))
        return answer.result()

    def _retire(self, requests: _Requests | None) -> None:
        if requests and requests is self._requests:
            self._requests = None
            self._spawn(requests.drain(self._deadline))

    def _spawn(self, work: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        return task
