"""A `face-mesh` step that runs only if someone reads what it finds."""

from __future__ import annotations

import asyncio
import logging
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

from lensflow.core.errors import DownloadError
from lensflow.core.expiring import Expiring, NotCopied
from lensflow.core.info import PipelineInfo
from lensflow.core.landmarks import Landmarks
from lensflow.core.lazy import constant
from lensflow.core.result import Result
from lensflow.core.step import Step
from lensflow.runtime.deferred import Finder, Finding

log = logging.getLogger("lensflow")


class DeferredLandmarks(Step):
    """Stands in for that step. After the first reading it runs on every frame, as it would have."""

    provides = ("landmarks",)
    stateful = True

    def __init__(self, assemble: Callable[[], Sequence[Step]]) -> None:
        self._finder: Finder | None = Finder(partial(_unless_missing, assemble))

    def connect(self, upstream: PipelineInfo) -> PipelineInfo:
        return replace(super().connect(upstream), landmarks=True)

    async def process(self, result: Result) -> Result:
        if not (result.objects and (finder := self._finder)):
            return result
        finding = finder.add(result)
        if finder.has_been_asked:
            return await asyncio.to_thread(finding.read) or result
        held = Expiring(finding, result.frame)
        objects = tuple(
            replace(each, _landmarks=_Pending(held, number)) if each.label == "face" else each
            for number, each in enumerate(result.objects)
        )
        return replace(result, objects=objects, _kept=(*result._kept, finding))

    async def close(self) -> None:
        """The step itself is closed as soon as no result can ask for it any more."""
        self._finder = None


class _Pending(NotCopied):
    """One face's landmarks. Once they are read, it lets go of the frame."""

    def __init__(self, held: Callable[[], Finding], number: int) -> None:
        self._get: Callable[[], Landmarks | None] = partial(_read, held, number)

    def __call__(self) -> Landmarks | None:
        landmarks = self._get()
        self._get = constant(landmarks)
        return landmarks


def _read(held: Callable[[], Finding], number: int) -> Landmarks | None:
    result = held().read()
    return result.objects[number].landmarks if result else None


def _unless_missing(assemble: Callable[[], Sequence[Step]]) -> Sequence[Step]:
    try:
        return assemble()
    except DownloadError as error:
        log.warning("%s Until then, faces have no landmarks.", error)
        return []
