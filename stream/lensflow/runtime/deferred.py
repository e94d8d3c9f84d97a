"""Steps that run only if someone reads what they find."""

from __future__ import annotations

import threading
import weakref
from collections.abc import Callable, Sequence
from dataclasses import fields
from typing import Any

from lensflow.core.frame import Frame
from lensflow.core.lazy import Lazy
from lensflow.core.result import Result
from lensflow.core.step import Step, close_steps, run_steps
from lensflow.runtime.background import BackgroundLoop

_FINDINGS = "objects", "tracks", "masks", "segments", "classes"


class StepRunner:
    """Runs steps for any thread, one frame at a time. It closes them when it is let go of."""

    def __init__(self, steps: Sequence[Step]) -> None:
        self._steps = steps
        self._lock = threading.Lock()
        self._loop = BackgroundLoop()
        self._close = weakref.finalize(self, _release, steps, self._loop)

    def run(self, result: Result, *, afresh: bool = False) -> Result | None:
        """None once it is closed. With `afresh`, the steps forget the earlier frames."""
        with self._lock:
            if not self._close.alive:
                return None
            for step in self._steps if afresh else ():
                step.interrupt()
            return self._loop.submit(run_steps(self._steps, result)).result()

    def close(self) -> None:
        with self._lock:
            self._close()
            self._steps = ()


def _release(steps: Sequence[Step], loop: BackgroundLoop) -> None:
    loop.submit(close_steps(steps)).add_done_callback(lambda _: loop.close())
    loop.wait_closed()


class DeferredSteps:
    """Loads its steps when first asked. It lasts as long as any result that may still ask."""

    def __init__(self, assemble: Callable[[], Sequence[Step]]) -> None:
        self._runner = Lazy(lambda: StepRunner(assemble()))
        self._last_index = -1

    def attach(self, result: Result, original: Frame) -> Result:
        """The same result, whose faces and masks will be found in `original` when they are read."""
        deferred = object.__new__(_DeferredResult)
        for each in fields(Result):
            if each.name not in _FINDINGS:
                object.__setattr__(deferred, each.name, getattr(result, each.name))
        object.__setattr__(deferred, "_found", Lazy(lambda: self._find(original)))
        return deferred

    def _find(self, frame: Frame) -> Result | None:
        last, self._last_index = self._last_index, frame.index
        return self._runner().run(Result(frame=frame), afresh=frame.index < last)


class _DeferredResult(Result):
    __slots__ = ("_found",)

    def __getattr__(self, name: str) -> Any:
        """Python asks this for the slots that have been left empty."""
        if name not in _FINDINGS:
            raise AttributeError(f"'Result' object has no attribute {name!r}")
        return getattr(self._found(), name)
