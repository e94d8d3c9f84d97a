"""A site whose cameras all run in this process."""

from __future__ import annotations

from collections.abc import Callable, Coroutine, Mapping, Sequence
from functools import partial
from typing import Any

from lensflow.config.resolve import Deployment
from lensflow.core.stages import EventSink, Sink
from lensflow.core.statistics import Statistics
from lensflow.runtime.camera import Outcome
from lensflow.runtime.supervisor import Site
from lensflow.site.builder import Planner


class LocalHost:
    def __init__(
        self,
        deployment: Deployment,
        planner: Planner,
        statistics: Statistics,
        shared: Sequence[Sink],
        journal: EventSink | None,
    ) -> None:
        self._planner, self._names = planner, set(deployment.cameras)
        plans = planner.plan(deployment)
        self.live = any(plan.source.live for plan in plans)
        own_outputs = any(plan.sinks or plan.marker for plan in plans) or deployment.settings.masks
        self.has_output = bool(shared or journal or own_outputs)
        self._site = Site(plans, shared, statistics, journal)

    async def run(self, duration: float | None) -> None:
        await self._site.run(duration)

    def interrupt(self) -> None:
        self._site.interrupt()

    def prepare(
        self, deployment: Deployment, restart: Sequence[str]
    ) -> tuple[list[str], Callable[[], Coroutine[Any, Any, None]]]:
        """Blocks. Returns the cameras that will start, and the change for the loop to make."""
        broken = [name for name, outcome in self.outcomes().items() if outcome.error]
        plans = self._planner.plan(deployment, redo=[*broken, *restart])
        removed, self._names = self._names - deployment.cameras.keys(), set(deployment.cameras)
        return [plan.source.name for plan in plans], partial(self._site.change, removed, plans)

    def outcomes(self) -> Mapping[str, Outcome]:
        return {name: Outcome(c.error, c.failed) for name, c in self._site.cameras.copy().items()}
