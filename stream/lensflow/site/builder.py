"""Builds cameras from their specs, for the runtime to run."""

from __future__ import annotations

import logging
import threading
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from lensflow.config.settings import ConfigFile
from lensflow.config.spec import CameraSpec, SiteSpec
from lensflow.core.errors import SourceError
from lensflow.core.info import CameraInfo, PipelineInfo
from lensflow.core.parked import ParkedObject
from lensflow.core.sink import Sink
from lensflow.core.step import Step, StepContext
from lensflow.events.alerts.on_events import EventAlerts
from lensflow.recording.library import MediaLibrary
from lensflow.runtime.background import run_blocking
from lensflow.runtime.camera import CameraPlan, close_counting
from lensflow.runtime.step_chain import StepChain, keeps_picture
from lensflow.sinks.output import Earlier, OutputContext
from lensflow.sinks.pictures import MaskWriter
from lensflow.sinks.window import Window, WindowSink
from lensflow.site.allocation import Workload, allocate
from lensflow.site.assembly import Assembler, Assembly, discard
from lensflow.site.output_checks import check_outputs
from lensflow.site.readers import reader_for
from lensflow.site.recorders import build_main_stream, build_record_stream, build_recorders
from lensflow.sources.clock import MediaClock
from lensflow.sources.main_stream import MainStream
from lensflow.sources.privacy import PrivacyMask
from lensflow.sources.reader import Reader
from lensflow.sources.source import Source
from lensflow.sources.webcam.capture import Webcam
from lensflow.steps.function import FunctionStep, StepFunction
from lensflow.system.files import prepare_file, prepare_folder
from lensflow.system.monitor import SiteMonitor
from lensflow.system.times import in_zone
from lensflow.vision.annotate import render

log = logging.getLogger("lensflow")


@dataclass(frozen=True, slots=True, kw_only=True)
class Extras:
    """What a program in this process adds to every camera."""

    window: Window | None = None
    before: Sequence[StepFunction] = ()
    after: Sequence[StepFunction] = ()
    sinks: Sequence[Sink] = ()


@dataclass(slots=True)
class CameraMemory:
    """What a camera keeps when it is reloaded."""

    clock: MediaClock = field(default_factory=MediaClock)
    line_totals: Counter[tuple[str, str]] = field(default_factory=Counter)
    parked: dict[str, ParkedObject] = field(default_factory=dict)
    alerted_at: dict[str, float] = field(default_factory=dict)
    masks: MaskWriter | None = None
    main_stream: MainStream | None = None  # of the camera that runs
    info: CameraInfo | None = None  # as it was last built
    built: bool = False
    resumed: bool = False  # another process has had it, and what that wrote is kept


@dataclass(slots=True)
class _Made:
    """What has to be closed, if its cameras are never run."""

    steps: list[Step] = field(default_factory=list)
    sinks: list[Sink] = field(default_factory=list)


class CameraBuilder:
    """Turns specs into CameraPlans, which blocks. It refuses before anything is written."""

    def __init__(
        self,
        settings: ConfigFile,
        monitor: SiteMonitor,
        library: MediaLibrary,
        extras: Extras,
        *,
        snapshots: bool,
    ) -> None:
        self.memories: defaultdict[str, CameraMemory] = defaultdict(CameraMemory)
        self._settings, self._monitor, self._library = settings, monitor, library
        self._extras, self._snapshots = extras, snapshots
        self._assembler = Assembler(has_more_steps=bool(extras.before or extras.after))
        self._kept_by_outputs: dict[Hashable, Any] = {}

    def build(
        self, spec: SiteSpec, names: Sequence[str], *, check_sources: bool, to_come: int = 0
    ) -> list[CameraPlan]:
        """Build these of the site's cameras. A worker says how many more are `to_come`."""
        readers = {name: reader_for(camera) for name, camera in spec.cameras.items()}
        check_outputs(spec, readers)
        if check_sources and not spec.editable:  # where the page is there to mend them
            _check_any(list(readers.values()))
        cameras, made = _allocated(spec.cameras, readers, to_come), _Made()
        try:
            built = [self._camera(spec, cameras[name], readers[name], made) for name in names]
            self._prepare_outputs([cameras[name] for name in names])
        except Exception:
            self._close(made)
            raise
        for plan, info in built:
            self.memories[plan.source.name].info = info
        return [plan for plan, _ in built]

    def build_swap(self, spec: SiteSpec, name: str) -> tuple[StepChain, CameraInfo]:
        """Build only the steps of a camera that is running."""
        readers = {each: reader_for(camera) for each, camera in spec.cameras.items()}
        check_outputs(spec, readers)
        camera, info = _allocated(spec.cameras, readers, 0)[name], self.memories[name].info
        assert info is not None
        steps, assembly = self._steps(camera, _Made())
        _offer(self.memories[name].main_stream, steps)
        swap = StepChain(steps, paints=camera.pipeline.paint)
        return swap, self._info(camera, assembly.info, live=info.live)

    def announce(self, plans: Sequence[CameraPlan]) -> None:
        """Tell the monitor of cameras that are certain to run."""
        for plan in plans:
            memory = self.memories[plan.source.name]
            assert memory.info is not None
            memory.built, memory.main_stream = True, plan.main_stream
            self._monitor.set_info(plan.source.name, memory.info)

    def discard(self, plans: Sequence[CameraPlan]) -> None:
        """Close cameras that are not going to run."""
        steps = [step for plan in plans for step in plan.steps]
        self._close(_Made(steps, [sink for plan in plans for sink in plan.sinks]))

    def close(self) -> None:
        """Release what the cameras have shared, once they have all ended."""
        for kept in self._kept_by_outputs.values():
            if hasattr(kept, "close"):
                kept.close()

    def _close(self, made: _Made) -> None:
        discard(made.steps)
        for sink in made.sinks:
            run_blocking(close_counting(sink, self._monitor))

    def _prepare_outputs(self, cameras: Sequence[CameraSpec]) -> None:
        for path in self._settings.record_files.values():
            prepare_file(path)
        for camera in cameras:
            for target in camera.outputs:
                target.prepare()
            if camera.masks:
                prepare_folder(camera.masks)

    def _context(self, camera: str) -> StepContext:
        memory = self.memories[camera]
        return StepContext(
            snapshots=self._snapshots,
            line_totals=memory.line_totals,
            parked=memory.parked,
            alerted_at=memory.alerted_at,
            controls=partial(self._monitor.controls_of, camera),
            known=lambda: self._monitor.known,
        )

    def _steps(self, spec: CameraSpec, made: _Made) -> tuple[list[Step], Assembly]:
        """The recipe's steps, with a program's own and the one that writes masks."""
        memory = self.memories[spec.name]
        assembly = self._assembler.assemble(spec, self._context(spec.name))
        made.steps += assembly.steps
        before, after = (map(FunctionStep, f) for f in (self._extras.before, self._extras.after))
        steps = [*before, *assembly.steps, *after]
        if spec.masks:
            if not assembly.info.masks:
                message = "'%s' makes no mask, so those of %s will be blank."
                log.warning(message, spec.pipeline.name, spec.name)
            metrics = self._monitor.output(MaskWriter.name)
            memory.masks = memory.masks or MaskWriter(spec.masks, metrics, self._earlier(spec))
            steps.append(memory.masks)
        return steps, assembly

    def _camera(
        self, site: SiteSpec, spec: CameraSpec, reader: Reader, made: _Made
    ) -> tuple[CameraPlan, CameraInfo]:
        memory = self.memories[spec.name]
        steps, assembly = self._steps(spec, made)
        if not self._shows_every_frame(site, spec):
            reader.still = threading.Event()
        began = spec.settings.start_time
        source = Source(
            name=spec.name,
            reader=reader,
            paced=_is_paced(spec),
            loop=spec.settings.loop,
            rotate=spec.settings.rotate,
            privacy=PrivacyMask(spec.settings.privacy) if spec.settings.privacy else None,
            mute=spec.settings.mute,
            start_time=in_zone(began, self._settings.zone).timestamp() if began else None,
            patient=memory.built or not (spec.sole and isinstance(reader, Webcam)),
            clock=memory.clock,
        )
        if spec.settings.wants_clips and not (assembly.info.event_types or spec.alert_rules):
            message = "The pipeline of %s makes no events, so it has no clips but a trigger's."
            log.warning(message, spec.name)
        if spec.settings.record and not source.live:
            log.warning("%s is a file, so it is not recorded. Add 'live: true'.", spec.name)
        record_stream = build_record_stream(source, spec)
        main_stream = build_main_stream(source, record_stream) if record_stream else None
        _offer(main_stream, steps)
        recorders = build_recorders(source, record_stream, spec, self._library, self._monitor)
        first_sink = len(made.sinks)
        made.sinks += recorders.sinks if recorders else ()
        made.sinks += self._sinks(spec)  # one by one, so that none is missed if the next raises
        plan = CameraPlan(
            source=source,
            steps=steps,
            sinks=made.sinks[first_sink:],
            num_requests=spec.settings.num_requests,
            fps=spec.fps,
            max_frames=self._settings.max_frames,
            paints=spec.pipeline.paint,
            marker=recorders,
            alerts=EventAlerts(spec.alert_rules, self._context(spec.name)),
            record_stream=record_stream,
            main_stream=main_stream,
            snapshots=self._snapshots,
        )
        return plan, self._info(spec, assembly.info, live=source.live)

    def _shows_every_frame(self, site: SiteSpec, spec: CameraSpec) -> bool:
        """Whether its frames are wanted for their own sake, even while nothing moves in them."""
        own, extras = spec.settings, self._extras
        programs = extras.window or extras.before or extras.after or extras.sinks or site.sinks
        return bool(
            own.idle_decoding == "full" or spec.outputs or programs or not spec.has_only_boxes
        )

    def _info(self, spec: CameraSpec, pipeline: PipelineInfo, *, live: bool) -> CameraInfo:
        return CameraInfo(
            pipeline=pipeline,
            live=live,
            paints=spec.pipeline.paint,
            shows_own_video=self._shows_own_video(spec, pipeline),
            rotate=spec.settings.rotate,
            privacy=spec.settings.privacy,
            records=spec.settings.record and live,
            saves_video=(spec.settings.record and live) or spec.settings.wants_clips,
            reframes=spec.pipeline.provides("reframing"),
            fps_limit=spec.fps,
        )

    def _shows_own_video(self, spec: CameraSpec, info: PipelineInfo) -> bool:
        shapes = any(
            d.has_masks or (d.has_keypoints and "face" not in d.labels) for d in info.detectors
        )
        own_steps = self._extras.before or self._extras.after
        classifies_the_frame = info.models and not info.detectors
        return spec.has_only_boxes and not (shapes or own_steps or classifies_the_frame)

    def _sinks(self, spec: CameraSpec) -> Iterator[Sink]:
        renderer = partial(render, readout=self._settings.readout)
        if self._extras.window:
            yield WindowSink(self._extras.window, partial(renderer, mirror=self._settings.mirror))
        for number, target in enumerate(spec.outputs, 1):
            name = "output" if number == 1 else f"output-{number}"
            context = OutputContext(
                name=name,
                metrics=self._monitor.output(name),
                render=renderer,
                fps_limit=spec.fps,
                only_decodes=not spec.pipeline.steps,
                earlier=self._earlier(spec),
                read_to_end=lambda: self._monitor.camera(spec.name).state.read_to_end,
                kept=self._kept_by_outputs,
                state_dir=spec.state_dir,
            )
            yield target.sink(context)

    def _earlier(self, spec: CameraSpec) -> Earlier:
        if self.memories[spec.name].resumed:
            return "resume"
        return "set aside" if spec.settings.is_live else "replace"


def _offer(main_stream: MainStream | None, steps: Sequence[Step]) -> None:
    """Give the main stream to the steps that see the camera's own picture."""
    if main_stream is None:
        return
    for step in steps:
        step.context = replace(step.context, sharper=main_stream.sharper)
        if not keeps_picture(step):
            return


def _is_paced(camera: CameraSpec) -> bool:
    return camera.settings.live or any(target.paced for target in camera.outputs)


def _allocated(
    cameras: Mapping[str, CameraSpec], readers: Mapping[str, Reader], to_come: int
) -> dict[str, CameraSpec]:
    inferring = {name: camera for name, camera in cameras.items() if camera.pipeline.main}
    workloads = {
        name: Workload.of(readers[name], camera, paced=_is_paced(camera))
        for name, camera in inferring.items()
    }
    chosen = allocate({n: c.settings for n, c in inferring.items()}, workloads, to_come=to_come)
    return {n: replace(c, settings=chosen.get(n, c.settings)) for n, c in cameras.items()}


def _check_any(readers: Sequence[Reader]) -> None:
    """While one source is good the run goes ahead, and the bad ones are reported as it does."""
    for reader in readers[1:]:
        with suppress(SourceError):
            return reader.check()
    return readers[0].check()
