"""On the driver: a site whose cameras run on workers, and whose shared outputs stay here."""

from __future__ import annotations

import asyncio
import logging
from collections.abc import Callable, Collection, Coroutine, Mapping, Sequence
from contextlib import AsyncExitStack
from functools import partial
from pathlib import Path
from typing import Any

from lensflow.cluster import connection
from lensflow.cluster.bundles import Bundler, CameraBundle
from lensflow.cluster.grouping import Resources
from lensflow.cluster.inbox import Inbox
from lensflow.cluster.media import RemoteMedia
from lensflow.cluster.messages import WorkerConfig
from lensflow.cluster.pool import Wanted, WorkerPool
from lensflow.config.recipe import load_recipe
from lensflow.config.resolve import Deployment
from lensflow.config.settings import ConfigFile
from lensflow.core.errors import ConfigError
from lensflow.core.files import identity, prepare_file
from lensflow.core.stages import EventSink, Sink
from lensflow.core.statistics import Statistics
from lensflow.runtime.camera import Outcome, opened
from lensflow.site.destinations import record_files
from lensflow.sources.webcam_devices import webcam_name
from lensflow.web.server import WebServer

log = logging.getLogger("lensflow")


class RayHost:
    """The constructor and `prepare` block. The rest belongs to the event loop."""

    live = True

    def __init__(
        self,
        deployment: Deployment,
        statistics: Statistics,
        shared: Sequence[Sink],
        journal: EventSink | None,
    ) -> None:
        settings = deployment.settings
        _check(deployment)
        connection.connect(str(settings.cluster))
        self._statistics, self._shared, self._journal = statistics, shared, journal
        self.has_output = bool(
            shared or journal or settings.output or settings.masks or deployment.sinks
        )
        readers = [sink for sink in shared if not isinstance(sink, WebServer)]
        self._inbox = Inbox(
            statistics,
            readers,
            journal,
            alone=next(iter(deployment.cameras)) if len(deployment.cameras) == 1 else None,
            on_reader_gone=self.interrupt,
            on_verdict=self._keep_or_undo,
        )
        config = WorkerConfig(
            settings=_for_workers(settings),
            sinks=deployment.sinks,
            results=bool(settings.results or (settings.mqtt and settings.mqtt.results)),
            events=journal is not None,
            snapshots=bool(journal and settings.wants_snapshots),
            log_level=log.getEffectiveLevel(),
        )
        self._bundler = Bundler()
        self._pool = WorkerPool(config, self._inbox)
        self._wanted: Wanted = {}
        self._on_trial: dict[
            str, tuple[CameraBundle, Resources]
        ] = {}  # what changed cameras had before
        self._undoing: set[asyncio.Task[None]] = set()
        self._first = self._pack(deployment)
        self._changing = asyncio.Lock()
        for name in deployment.cameras:
            statistics.camera(name)
        for sink in shared:
            if isinstance(sink, WebServer):
                sink.use(RemoteMedia(self._pool.clients))

    async def run(self, duration: float | None) -> None:
        async with AsyncExitStack() as resources:
            for sink in self._shared:
                await resources.enter_async_context(opened(sink, self._statistics))
            if self._journal:
                await resources.enter_async_context(opened(self._journal, self._statistics))
            resources.push_async_callback(self._inbox.close)
            await self._change(self._first)
            if duration is not None:
                resources.callback(
                    asyncio.get_running_loop().call_later(duration, self._pool.stop).cancel
                )
            while running := await self._running():
                done, _ = await asyncio.wait(running, return_when=asyncio.FIRST_COMPLETED)
                for task in done:
                    if not task.cancelled():
                        task.result()

    def interrupt(self) -> None:
        self._pool.stop(hurry=True)
        if self._journal:
            self._journal.hurry()

    def prepare(
        self, deployment: Deployment, restart: Sequence[str]
    ) -> tuple[list[str], Callable[[], Coroutine[Any, Any, None]]]:
        _check(deployment)
        wanted = self._pack(deployment)
        broken = {name for name, outcome in self._inbox.outcomes.copy().items() if outcome.error}
        broken.update(restart)
        started = [
            name for name in wanted if name in broken or wanted[name] != self._wanted.get(name)
        ]
        return started, partial(self._change, wanted, started, on_trial=True)

    def outcomes(self) -> Mapping[str, Outcome]:
        return {name: self._inbox.outcomes.get(name, Outcome(None, False)) for name in self._wanted}

    def _pack(self, deployment: Deployment) -> Wanted:
        return {
            name: (self._bundler.pack(camera), Resources.of(camera, load_recipe(camera.pipeline)))
            for name, camera in deployment.cameras.items()
        }

    async def _change(
        self, wanted: Wanted, started: Sequence[str] = (), *, on_trial: bool = False
    ) -> None:
        async with self._changing:
            before, self._wanted = self._wanted, wanted
            if on_trial:
                self._on_trial = {name: before[name] for name in started if name in before}
            self._inbox.finished -= set(started)
            for name in wanted:
                self._statistics.camera(name)
            unplaced = await self._pool.release(wanted, started)
            for name in before.keys() - wanted.keys():
                self._statistics.forget(name)
            await self._pool.place(unplaced)

    def _keep_or_undo(self, cameras: Collection[str], refused: Collection[str]) -> None:
        """Only a worker can tell whether its node has a device, so a reload is checked there."""
        tried = {name: self._on_trial.pop(name) for name in cameras if name in self._on_trial}
        if undone := {name: old for name, old in tried.items() if name in refused}:
            log.error("The old settings of %s go on.", ", ".join(undone))
            self._undoing.add(task := asyncio.create_task(self._undo(undone)))
            task.add_done_callback(self._undoing.discard)

    async def _undo(self, old: Wanted) -> None:
        async with self._changing:
            wanted = {name: old.get(name, now) for name, now in self._wanted.items()}
        await self._change(wanted, list(old))

    async def _running(self) -> list[asyncio.Task[None]]:
        async with self._changing:
            return [task for task in (*self._pool.tasks(), *self._undoing) if not task.done()]


def _check(deployment: Deployment) -> None:
    if deployment.settings.show:
        raise ConfigError("A window cannot show a cluster's cameras. Use --web.")
    for name, camera in deployment.cameras.items():
        if camera.source and webcam_name(camera.source.get_secret_value()) and not camera.node:
            raise ConfigError(
                f"{name} is a webcam on one machine. Give it that node's labels, as 'node'."
            )
    inputs = {identity(path) for path in deployment.files_read()}
    inputs |= {
        identity(Path(c.source.get_secret_value())) for c in deployment.cameras.values() if c.source
    }
    for flag, path in record_files(deployment.settings).items():
        if identity(path) in inputs:
            raise ConfigError(f"{flag} would overwrite its input, {path}. Choose another path.")
        prepare_file(path)


def _for_workers(settings: ConfigFile) -> ConfigFile:
    """The broker's password and the like stay here."""
    own = dict.fromkeys(("mqtt", "describe", "results", "events", "summary", "duration"))
    paths = {
        k: v.absolute()
        for k in ("output", "masks", "state_dir")
        if isinstance(v := getattr(settings, k), Path)
    }
    web = settings.web and settings.web.model_copy(update={"token": None})
    blank = {"cameras": {}, "sinks": {}, "defaults": ConfigFile().defaults}
    return settings.model_copy(update={**own, **paths, **blank, "web": web})
