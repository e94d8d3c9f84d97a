"""Work on a frame, for which a live camera's frames do not wait."""

from __future__ import annotations

import asyncio
from collections.abc import Coroutine
from typing import Any

from lensflow.core.errors import describe
from lensflow.core.frame import Frame
from lensflow.system.throttled_log import ThrottledLog


class Aside:
    """One piece of work at a time. A file's frames wait, so its results never vary."""

    def __init__(self, name: str) -> None:
        self._task: asyncio.Task[None] | None = None
        self._problems = ThrottledLog(name)

    @property
    def is_free(self) -> bool:
        return self._task is None or self._task.done()

    async def run(self, work: Coroutine[Any, Any, None], frame: Frame) -> None:
        if frame.is_video_file:
            await work
        else:
            self._task = asyncio.create_task(self._logged(work))

    async def finish(self) -> None:
        if self._task:
            await asyncio.wait([self._task])

    async def _logged(self, work: Coroutine[Any, Any, None]) -> None:
        try:
            await work
        except Exception as error:  # no frame is left to fail
            self._problems.add(describe(error), error)
