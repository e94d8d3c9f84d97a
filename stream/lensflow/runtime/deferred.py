"""Steps that run only if someone reads what they find."""

from __future__ import annotations

import threading
import weakref
from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields
from typing import Any

from lensflow.core.frame import Frame
from lensflow.core.lazy import Lazy
from lensflow.core.result import Result
from lensflow.core.step import Step, close_steps, run_steps
from lensflow.runtime.background import BackgroundLoop

_FINDINGS = "objects", "tracks", "masks", "segments", "classes", "_kept"


class StepRunner:
    """Runs steps for any thread, one frame at a time. It closes them when it is let go of."""

    def __init__(self, steps: Sequence[Step]) -> None:
        self._steps = steps
        self._lock = threading.Lock()
        self._loop = BackgroundLoop()
        self._close = weakref.finalize(self, _release, steps, self._loop)

    def run(self, result: Result) -> Result | None:
        """None once it is closed."""
        with self._lock:
            if not self._close.alive:
                return None
            return self._loop.submit(run_steps(self._steps, result)).result()

    def close(self) -> None:
        with self._lock:
            self._close()
            self._steps = ()


def _release(steps: Sequence[Step], loop: BackgroundLoop) -> None:
    loop.submit(close_steps(steps)).add_done_callback(lambda _: loop.close())
    loop.wait_closed()


class DeferredSteps:
    """Loads its steps when a result is first asked for their findings.

    From then on they see every frame, as they would have, so that tracks keep their meaning.
    """

    def __init__(self, assemble: Callable[[], Sequence[Step]]) -> None:
        self._finder: Finder | None = Finder(assemble)

    @property
    def has_been_asked(self) -> bool:
        """From then on, results should be attached `at_once`, which blocks."""
        return bool(self._finder and self._finder.has_been_asked)

    def attach(self, result: Result, original: Frame, *, at_once: bool) -> Result:
        """The same result, whose faces and masks are found in `original`."""
        assert self._finder is not None
        finding = self._finder.add(Result(frame=original))
        if at_once:
            self._finder.catch_up(finding)
        deferred = object.__new__(_DeferredResult)
        for each in fields(Result):
            if each.name not in _FINDINGS:
                object.__setattr__(deferred, each.name, getattr(result, each.name))
        object.__setattr__(deferred, "_found", Lazy(finding.read))
        return deferred

    def release(self) -> None:
        """The steps are closed as soon as no result can ask for them any more."""
        self._finder = None


@dataclass(slots=True, weakref_slot=True)
class Finding:
    """What some steps will make of a result, once that is read."""

    finder: Finder
    given: Result
    outcome: Result | Exception | None = None

    def read(self) -> Result | None:
        self.finder.catch_up(self)
        if isinstance(self.outcome, Exception):
            raise self.outcome
        return self.outcome


class Finder:
    """Runs the steps on the frames whose results still exist, in the frames' order."""

    def __init__(self, assemble: Callable[[], Sequence[Step]]) -> None:
        self.has_been_asked = False
        self._runner = Lazy(lambda: StepRunner(assemble()))
        self._waiting = weakref.WeakValueDictionary[int, Finding]()
        self._lock = threading.Lock()

    def add(self, given: Result) -> Finding:
        finding = self._waiting[given.frame.index] = Finding(self, given)
        return finding

    def catch_up(self, last: Finding) -> None:
        with self._lock:
            runner, self.has_been_asked = self._runner(), True
            for each in [reference() for reference in self._waiting.valuerefs()]:
                if each and _is_needed(each.given.frame, last.given.frame):
                    del self._waiting[each.given.frame.index]
                    try:
                        each.outcome = runner.run(each.given)
                    except Exception as error:
                        each.outcome = error


def _is_needed(frame: Frame, asked: Frame) -> bool:
    return frame is asked if asked.is_still else frame.index <= asked.index


class _DeferredResult(Result):
    __slots__ = ("_found",)

    def __getattr__(self, name: str) -> Any:
        """Python asks this for the slots that have been left empty."""
        if name not in _FINDINGS:
            raise AttributeError(f"'Result' object has no attribute {name!r}")
        return getattr(self._found(), name)
