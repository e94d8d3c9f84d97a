"""Runs cameras in this process."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import partial

from lensflow.config.spec import CameraSpec, SiteSpec
from lensflow.core.events import Details
from lensflow.core.info import CameraInfo
from lensflow.core.sink import Sink
from lensflow.media.live_video import LiveSource, LiveVideo, Quality
from lensflow.media.playable import PlayableStream
from lensflow.runtime.background import run_blocking
from lensflow.runtime.camera import CameraPlan, Outcome, close_counting
from lensflow.runtime.step_chain import StepChain
from lensflow.runtime.supervisor import Supervisor
from lensflow.sinks.previews import MediaSource, Previews, PreviewSink
from lensflow.site.assembly import discard
from lensflow.site.builder import CameraBuilder, Extras
from lensflow.site.host import Changes, HostContext, PendingChange
from lensflow.sources.clock import MediaClock
from lensflow.sources.source import Source


class LocalHost:
    """A CameraHost. Each of a cluster's workers has one too."""

    name = "cameras"

    def __init__(
        self,
        spec: SiteSpec,
        context: HostContext,
        extras: Extras | None = None,
        *,
        on_a_worker: bool = False,
    ) -> None:
        self.cameras: Mapping[str, CameraSpec] = {}
        self._context, self._extras = context, extras or Extras()
        self._checks_sources = not on_a_worker
        self._builder = CameraBuilder(
            spec.settings,
            context.monitor,
            context.library,
            self._extras,
            snapshots=context.snapshots,
        )
        self._previews = previews = Previews()
        self.media: MediaSource = previews
        self._video = LiveVideo(context.monitor)
        self.live: LiveSource = self._video
        self._sinks: list[Sink] = (
            [PreviewSink(previews, self._video, context.monitor)] if context.previews else []
        )
        try:
            self._sinks += (named.make() for named in spec.sinks)
        except Exception:
            self.discard()
            raise
        self._sinks += self._extras.sinks
        self._supervisor = Supervisor(
            context.monitor, [*context.sinks, *self._sinks], context.events, context.on_reader_gone
        )

    @property
    def idle(self) -> bool:
        """Whether no camera is running."""
        return self._supervisor.idle

    def clock_of(self, camera: str) -> MediaClock:
        return self._builder.memories[camera].clock

    def resume(self, camera: str, media_time: float) -> None:
        """Go on from where another process had got to with this camera, and keep its files."""
        self.clock_of(camera).resume(media_time)
        self._builder.memories[camera].resumed = True

    def prepare(self, spec: SiteSpec, changes: Changes, *, to_come: int = 0) -> PendingChange:
        if changes.steps_only:
            [name] = changes.start
            swap, info = self._builder.build_swap(spec, name)
            apply = partial(self._swap, spec.cameras[name], swap, info)
            return PendingChange(apply, partial(discard, swap.steps))
        plans = self._builder.build(
            spec, changes.start, check_sources=self._checks_sources, to_come=to_come
        )
        if self._checks_sources:  # the first cameras, which the services expect when they open
            self._builder.announce(plans)
        self._checks_sources = False
        return PendingChange(
            partial(self._apply, spec.cameras, plans), partial(self._builder.discard, plans)
        )

    def discard(self) -> None:
        for sink in self._sinks:
            run_blocking(close_counting(sink, self._context.monitor))

    async def remove(self, names: Sequence[str]) -> None:
        await self._apply({n: camera for n, camera in self.cameras.items() if n not in names}, [])

    async def open(self) -> None:
        for sink in self._sinks:
            await sink.open()

    async def trigger(self, camera: str, details: Details) -> bool:
        running = self._supervisor.cameras.get(camera)
        return running is not None and running.trigger(details)

    async def wait(self) -> None:
        await self._supervisor.wait()

    def stop(self, *, hurry: bool = False) -> None:
        self._supervisor.stop(hurry=hurry)

    async def close(self) -> None:
        self._builder.close()
        for sink in reversed(self._sinks):
            await close_counting(sink, self._context.monitor)

    def outcomes(self) -> Mapping[str, Outcome]:
        cameras = self._supervisor.cameras.copy()
        return {name: Outcome(camera.error, camera.failed) for name, camera in cameras.items()}

    async def _swap(self, camera: CameraSpec, swap: StepChain, info: CameraInfo) -> None:
        self.cameras = {**self.cameras, camera.name: camera}
        await self._supervisor.cameras[camera.name].swap(swap)
        self._builder.memories[camera.name].info = info
        self._context.monitor.set_info(camera.name, info)

    async def _apply(self, cameras: Mapping[str, CameraSpec], plans: Sequence[CameraPlan]) -> None:
        removed = self.cameras.keys() - cameras.keys()
        for name in cameras.keys() - self.cameras.keys():
            memory, earlier = self._builder.memories[name], self._context.carry_over(cameras[name])
            memory.line_totals.clear()
            memory.line_totals.update(earlier.line_totals)
            memory.parked.clear()
            memory.parked.update((each.object_id, each) for each in earlier.parked)
        kept = self.cameras.keys() - removed
        outdated = [name for name in kept if not _look_alike(self.cameras[name], cameras[name])]
        self.cameras = cameras
        for name in removed:
            self._video.offer(name, {})
        for plan in plans:
            self._video.offer(plan.source.name, _streams_of(plan))
        self._builder.announce(plans)
        await self._supervisor.change(removed, plans)
        for name in (*removed, *outdated):  # the last picture may show what is now to be hidden
            self._previews.forget(name)
        for name, camera in cameras.items():
            if not camera.takes_over_parked:
                self._builder.memories[name].parked.clear()
        if self._extras.window:
            for name in removed:
                self._extras.window.post(name, None)


def _look_alike(old: CameraSpec, new: CameraSpec) -> bool:
    def looks(camera: CameraSpec) -> object:
        return (
            camera.settings.privacy,
            camera.settings.rotate,
            camera.pipeline.provides("redaction"),
        )

    return looks(old) == looks(new)


def _streams_of(plan: CameraPlan) -> dict[Quality, PlayableStream]:
    """A file that is read as fast as it can be is no video to watch."""
    sources: dict[Quality, Source | None] = {"source": plan.source, "record": plan.record_stream}
    return {
        quality: each.playable for quality, each in sources.items() if each and plan.source.live
    }
