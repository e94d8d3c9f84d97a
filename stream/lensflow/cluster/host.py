"""On the driver: runs a site's cameras on Ray's workers."""

from __future__ import annotations

import asyncio
import logging
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

from lensflow.cluster import connection, passwords
from lensflow.cluster.bundles import Bundler, CameraBundle
from lensflow.cluster.grouping import Resources
from lensflow.cluster.inbox import Inbox
from lensflow.cluster.media import RemoteMedia
from lensflow.cluster.messages import WorkerConfig
from lensflow.cluster.pool import WorkerPool
from lensflow.config.spec import CameraSpec, SiteSpec
from lensflow.core.errors import ConfigError
from lensflow.core.events import Details
from lensflow.core.known import Known
from lensflow.media.live_video import LiveSource
from lensflow.runtime.camera import Outcome
from lensflow.sinks.previews import MediaSource
from lensflow.site.host import Changes, HostContext, PendingChange
from lensflow.site.output_checks import check_outputs
from lensflow.sources.webcam.devices import webcam_name
from lensflow.system.files import prepare_file

log = logging.getLogger("lensflow")


@dataclass(frozen=True, slots=True)
class _Camera:
    spec: CameraSpec
    bundle: CameraBundle


class RayHost:
    """A CameraHost. Records and events come back to the driver, and frames do not."""

    name = "cameras"

    def __init__(self, spec: SiteSpec, context: HostContext) -> None:
        _check(spec)
        settings = spec.settings
        connection.connect(str(settings.cluster))
        self._monitor = context.monitor
        self._inbox = Inbox(context, self._keep_or_undo)
        config = WorkerConfig(
            spec=_for_workers(spec),
            results=bool(settings.results or (settings.mqtt and settings.mqtt.results)),
            events=context.events is not None,
            snapshots=context.snapshots,
            previews=context.previews,
            log_level=log.getEffectiveLevel(),
        )
        self._bundler, self._pool = Bundler(), WorkerPool(config, self._inbox)
        self._remote = remote = RemoteMedia(self._pool.clients)
        self.media: MediaSource = remote
        self.live: LiveSource = remote
        self._cameras: Mapping[str, _Camera] = {}
        self._on_trial: dict[str, _Camera] = {}  # what changed cameras had before
        self._undoing: set[asyncio.Task[None]] = set()
        self._changing = asyncio.Lock()
        for name in spec.cameras:
            self._monitor.camera(name)

    @property
    def cameras(self) -> Mapping[str, CameraSpec]:
        return {name: camera.spec for name, camera in self._cameras.items()}

    def prepare(self, spec: SiteSpec, changes: Changes) -> PendingChange:
        _check(spec)
        if cause := passwords.refusal(spec.cameras.values(), authenticated=connection.has_token()):
            raise ConfigError(cause[0].upper() + cause[1:])
        for path in spec.settings.record_files.values():
            prepare_file(path)
        wanted = {name: self._cameras.get(name) for name in spec.cameras}
        for name in changes.start:
            wanted[name] = _Camera(spec.cameras[name], self._bundler.pack(spec.cameras[name]))
        cameras = {name: camera for name, camera in wanted.items() if camera}
        return PendingChange(partial(self._change, cameras, changes.start, on_trial=True))

    def discard(self) -> None: ...

    async def open(self) -> None: ...

    async def trigger(self, camera: str, details: Details) -> bool:
        return await self._remote.trigger(camera, details)

    async def wait(self) -> None:
        while running := await self._running():
            done, _ = await asyncio.wait(running, return_when=asyncio.FIRST_COMPLETED)
            for task in done:
                if not task.cancelled():
                    task.result()
        await self._inbox.close()  # the last records, while the site's sinks are still open

    def stop(self, *, hurry: bool = False) -> None:
        self._pool.stop(hurry=hurry)

    async def close(self) -> None: ...

    def outcomes(self) -> Mapping[str, Outcome]:
        return {
            name: self._inbox.outcomes.get(name, Outcome(None, False)) for name in self._cameras
        }

    async def _change(
        self, cameras: Mapping[str, _Camera], started: Sequence[str], *, on_trial: bool = False
    ) -> None:
        async with self._changing:
            before, self._cameras = self._cameras, cameras
            if on_trial:
                self._on_trial = {name: before[name] for name in started if name in before}
            self._inbox.finished -= set(started)
            for name in cameras:
                self._monitor.camera(name)
            wanted = {
                name: (each.bundle, Resources.of(each.spec)) for name, each in cameras.items()
            }
            unplaced = await self._pool.release(wanted, started)
            for name in before.keys() - cameras.keys():
                self._monitor.forget(name)
            await self._pool.place(unplaced)

    def _keep_or_undo(self, cameras: Collection[str], refused: Collection[str]) -> None:
        """Undo a reload of cameras that their worker refused. Only it knows its node's devices."""
        tried = {name: self._on_trial.pop(name) for name in cameras if name in self._on_trial}
        if undone := {name: old for name, old in tried.items() if name in refused}:
            log.error("The old settings of %s go on.", ", ".join(undone))
            self._undoing.add(task := asyncio.create_task(self._undo(undone)))
            task.add_done_callback(self._undoing.discard)

    async def _undo(self, old: Mapping[str, _Camera]) -> None:
        async with self._changing:
            cameras = {name: old.get(name, now) for name, now in self._cameras.items()}
        await self._change(cameras, list(old))

    async def _running(self) -> list[asyncio.Task[None]]:
        async with self._changing:
            return [task for task in (*self._pool.tasks(), *self._undoing) if not task.done()]


def _check(spec: SiteSpec) -> None:
    if spec.settings.show:
        raise ConfigError("A window cannot show a cluster's cameras. Use --web.")
    for name, camera in spec.cameras.items():
        if webcam_name(camera.settings.source_text) and not camera.settings.node:
            raise ConfigError(
                f"{name} is a webcam on one machine. Give it that node's labels, as 'node'."
            )
    check_outputs(spec, {})


def _for_workers(spec: SiteSpec) -> SiteSpec:
    """The spec as workers get it, without the driver's outputs and their passwords."""
    settings = spec.settings
    changes: dict[str, object] = {
        **dict.fromkeys(("mqtt", "web", "describe", "results", "events", "summary", "duration")),
        "output": (),
        "webhooks": {},
        "record_dir": settings.record_dir and settings.record_dir.absolute(),
        "time_zone": settings.zone_name,
        "state_dir": settings.state_dir and settings.state_dir.absolute(),
    }
    return replace(
        spec,
        config=None,
        content=b"",
        cameras={},
        known=Known(),
        settings=settings.model_copy(update=changes),
    )
