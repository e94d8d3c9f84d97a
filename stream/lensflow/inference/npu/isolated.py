"""Engines whose runtime lives in a process of its own, one for each device.

Ascend's binding holds the interpreter's lock while it infers, which would stop every decoder, and
must be called from one thread. CIX's is not known to do better. A crash or a hang there then costs
one frame: the process is started again, and its models are loaded again.
"""

from __future__ import annotations

import itertools
import pickle
import subprocess
import sys
import threading
import weakref
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any, ClassVar

from lensflow.core.errors import InferenceError
from lensflow.inference.engine import Contract, Device, Engine, Target, Tensor
from lensflow.inference.threaded import ThreadedQueue
from lensflow.inference.weights import Weights

_LOADING_SECONDS, _INFERRING_SECONDS = 300.0, 30.0
_numbers = itertools.count()


class _Process:
    """The client of one device's worker process. Any thread may call, and they take turns."""

    def __init__(self, device: str) -> None:
        self._device = device
        self._lock = threading.Lock()
        self._child: subprocess.Popen[bytes] | None = None
        self._loaded: dict[int, Any] = {}
        self.unwanted: list[int] = []  # added to by the garbage collector, which may take no lock

    def call(self, number: int, recipe: tuple[Any, ...], tensors: Sequence[Tensor] | None) -> Any:
        """Run a model, loading it first if need be. Without tensors, return its precision."""
        with self._lock:
            while self.unwanted:
                if self._loaded.pop(gone := self.unwanted.pop(), None):
                    self._ask(("free", gone), _INFERRING_SECONDS)
            if number not in self._loaded:
                self._loaded[number] = self._ask(("load", number, *recipe), _LOADING_SECONDS)
            if tensors is None:
                return self._loaded[number]
            return self._ask(("run", number, tensors), _INFERRING_SECONDS)

    def _ask(self, message: tuple[Any, ...], seconds: float) -> Any:
        child = self._child = self._child or subprocess.Popen(
            [sys.executable, "-P", "-m", "lensflow.inference.npu.isolated_worker"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            start_new_session=True,  # Ctrl-C is for us; it ends when its input does
        )
        assert child.stdin and child.stdout
        deadline = threading.Timer(seconds, child.kill)
        deadline.daemon = True
        deadline.start()
        try:
            pickle.dump(message, child.stdin, pickle.HIGHEST_PROTOCOL)
            child.stdin.flush()
            answer = pickle.load(child.stdout)
        except (OSError, EOFError, pickle.UnpicklingError) as error:
            self._child, self._loaded = None, {}
            child.kill()
            with suppress(OSError):
                child.communicate()
            raise InferenceError(
                f"The runtime of {self._device} crashed, or gave no answer in {seconds:g} s. "
                "Check its driver."
            ) from error
        finally:
            deadline.cancel()
        if isinstance(answer, Exception):
            raise answer
        return answer


_process_for = cache(_Process)


class IsolatedEngine(Engine):
    """An engine for a vendor's compiled files, which runs them in a worker process."""

    exclusive = True
    family: ClassVar[str]
    package: ClassVar[str]  # the vendor's
    session: ClassVar[type]  # which the process makes; see `isolated_worker.Session`

    @classmethod
    def devices(cls) -> list[Device]:
        """List the device if its runtime is installed.

        An installed runtime is no proof of a card: `lensflow bench --device NAME` is.
        """
        return [Device(cls.family, f"{cls.package} is installed")] if find_spec(cls.package) else []

    @classmethod
    def canonical(cls, device: str) -> str:
        """The one spelling of a device's name, so that it has one process."""
        return cls.family

    def __init__(
        self, weights: Weights, contract: Contract, target: Target, cache_folder: Path | None
    ) -> None:
        target = replace(target, device=self.canonical(target.device))
        session = f"{self.session.__module__}:{self.session.__name__}"
        self.device, self._model = target.device, contract.model
        self._process, self._number = _process_for(target.device), next(_numbers)
        self._recipe = session, weights.path.absolute(), contract, target
        self.precision: str = self._process.call(self._number, self._recipe, None)
        weakref.finalize(self, self._process.unwanted.append, self._number)

    def open_queue(self, num_requests: int) -> ThreadedQueue:
        return ThreadedQueue(self._run, num_requests, self._model)

    def _run(self, tensors: Sequence[Tensor]) -> list[Tensor]:
        outputs: list[Tensor] = self._process.call(self._number, self._recipe, tensors)
        return outputs
