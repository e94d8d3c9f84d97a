"""Turns a Deployment into the plans that the runtime runs."""

from __future__ import annotations

import logging
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

from lensflow.config.recipe import Recipe, load_recipe
from lensflow.config.resolve import Deployment
from lensflow.config.settings import CameraSettings, RunSettings
from lensflow.core.callables import FunctionStep, StepFunction
from lensflow.core.errors import SourceError
from lensflow.core.files import prepare_file
from lensflow.core.stages import Sink, Step
from lensflow.core.statistics import Statistics
from lensflow.runtime.camera import CameraPlan
from lensflow.sinks.pictures import Earlier, FolderSink, MaskWriter, PictureSink
from lensflow.sinks.rtsp import RtspSink
from lensflow.sinks.video import VideoNames, VideoSink
from lensflow.sinks.window import Window, WindowSink
from lensflow.site.allocation import Workload, divide
from lensflow.site.assembly import Assembler, classes_of
from lensflow.site.clips import check_clips, film, shelf_for_clips
from lensflow.site.destinations import Destination, check_destinations, record_files
from lensflow.site.overview import introduce
from lensflow.site.readers import reader_for, steps_for
from lensflow.sources.clock import MediaClock
from lensflow.sources.reader import Reader
from lensflow.sources.source import Source
from lensflow.sources.webcam import Webcam
from lensflow.steps.events import EventStep
from lensflow.storage.media_store import MediaStore
from lensflow.vision.annotate import shown

log = logging.getLogger("lensflow")


@dataclass(slots=True)
class _Memory:
    """What a camera keeps when its settings are reloaded: its place in its files."""

    destination: Destination
    frames: FolderSink | None = None
    masks: MaskWriter | None = None


class Planner:
    """Blocks while models load. All that can be refused is refused before anything is written."""

    def __init__(
        self,
        settings: RunSettings,
        statistics: Statistics,
        window: Window | None,
        *,
        before: Sequence[StepFunction] = (),
        after: Sequence[StepFunction] = (),
        snapshots: bool = False,
    ) -> None:
        self._resumed: set[str] = set()
        self._clocks: defaultdict[str, MediaClock] = defaultdict(MediaClock)
        self._settings = settings
        self._statistics = statistics
        self._window = window
        self._before = before
        self._after = after
        self._snapshots = snapshots
        self._assembler = Assembler()
        self._planned: dict[str, tuple[CameraSettings, Recipe]] = {}
        self._clips: MediaStore | None = None
        self._video_names = VideoNames()
        self._memories: dict[str, _Memory] = {}

    def plan(
        self,
        deployment: Deployment,
        *,
        redo: Sequence[str] = (),
        alone: bool | None = None,
        to_come: int = 0,
    ) -> list[CameraPlan]:
        """Plans for the cameras that are new or changed since the last call, or are in `redo`.

        A cluster's worker sees only part of the site, so it says whether its new camera is `alone`,
        and how many of its own are still `to_come`.
        """
        cameras, first_time = deployment.cameras, alone is None and not self._memories
        alone = bool(alone) or (first_time and len(cameras) == 1)
        wanted = {name: (camera, load_recipe(camera.pipeline)) for name, camera in cameras.items()}
        readers = {name: reader_for(*pair) for name, pair in wanted.items()}
        memories = {
            name: self._memories.get(name)
            or _Memory(Destination.of(self._settings, None if alone else name))
            for name in cameras
        }
        routes = {name: (readers[name], memories[name].destination) for name in cameras}
        check_destinations(self._settings, routes, deployment.files_read())
        if first_time:
            _check_any(list(readers.values()))
        changed = [n for n in cameras if n in redo or self._planned.get(n) != wanted[n]]
        paced = {n for n in cameras if cameras[n].live or memories[n].destination.stream}
        full = {name: camera.under(recipe) for name, (camera, recipe) in wanted.items()}
        inferring = {name: full[name] for name, (_, recipe) in wanted.items() if recipe.main}
        supplies = {
            n: Workload.of(readers[n], wanted[n][1], cameras[n].model, paced=n in paced)
            for n in cameras
        }
        full |= divide(inferring, supplies, to_come=to_come)
        self._assembler.try_downloads_again()
        steps = {name: steps_for(full[name], wanted[name][1], self._assembler) for name in changed}
        for name in changed:
            if cameras[name].wants_clips:
                check_clips(name, steps[name])
                self._clips = self._clips or shelf_for_clips(self._settings, self._statistics)
        for path in record_files(self._settings).values():
            prepare_file(path)
        for name in changed:
            memories[name].destination.prepare()
        self._planned = wanted
        self._memories |= memories
        sources = {
            name: Source(
                name=name,
                reader=readers[name],
                paced=name in paced,
                loop=cameras[name].loop,
                rotate=cameras[name].rotate,
                patient=not (alone and isinstance(readers[name], Webcam)),
                clock=self._clocks[name],
            )
            for name in changed
        }
        return [self._camera(sources[name], full[name], steps[name]) for name in changed]

    def resume(self, camera: str, media_time: float) -> None:
        """Another process has had this camera, and what it wrote is kept."""
        self._clocks[camera].resume(media_time)
        self._resumed.add(camera)

    def clock_of(self, camera: str) -> MediaClock:
        return self._clocks[camera]

    def _camera(self, source: Source, camera: CameraSettings, steps: list[Step]) -> CameraPlan:
        name = source.name
        (_, recipe), memory = self._planned[name], self._memories[name]
        earlier: Earlier = "set aside" if camera.is_live else "replace"
        if name in self._resumed:
            earlier = "resume"
        introduce(steps, self._statistics.camera(name), paints=recipe.paint)
        for step in steps:
            if isinstance(step, EventStep):
                step.takes_snapshots = self._snapshots
        steps = [*map(FunctionStep, self._before), *steps, *map(FunctionStep, self._after)]
        if memory.destination.masks:
            if not classes_of(steps):
                log.warning("'%s' makes no mask, so those of %s will be blank.", recipe.name, name)
            metrics = self._statistics.output(MaskWriter.name)
            memory.masks = memory.masks or MaskWriter(memory.destination.masks, metrics, earlier)
            steps.append(memory.masks)
        fps = camera.fps_under(recipe)
        filming = (
            film(source, camera, fps, self._clips) if self._clips and camera.wants_clips else None
        )
        return CameraPlan(
            source=source,
            steps=steps,
            sinks=list(self._sinks(name, memory, earlier)),
            num_requests=camera.num_requests,
            fps=fps,
            max_frames=self._settings.max_frames,
            paints=recipe.paint,
            marker=filming.recorder if filming else None,
            record_stream=filming.record_stream if filming else None,
        )

    def _sinks(self, name: str, memory: _Memory, earlier: Earlier) -> Iterator[Sink]:
        painter = partial(shown, readout=self._settings.readout)
        if self._window:
            yield WindowSink(self._window, partial(painter, mirror=self._settings.mirror))
        if address := memory.destination.stream:
            yield RtspSink(address, painter, self._statistics.output(RtspSink.name))
        if path := memory.destination.output:
            if memory.destination.kind == "video":  # a new one, as the last may still be closing
                read_to_end = partial(self._was_read_to_end, name)
                yield VideoSink(path, painter, read_to_end, self._video_names, earlier)
            elif memory.destination.kind == "folder":
                memory.frames = memory.frames or FolderSink(path, painter, earlier)
                yield memory.frames
            else:
                yield PictureSink(path, painter)

    def _was_read_to_end(self, name: str) -> bool:
        return self._statistics.camera(name).read_to_end


def _check_any(readers: Sequence[Reader]) -> None:
    """While one source is good the run goes ahead, and the bad ones are reported as it does."""
    for reader in readers[1:]:
        with suppress(SourceError):
            return reader.check()
    return readers[0].check()
