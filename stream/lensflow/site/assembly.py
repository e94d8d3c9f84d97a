"""Makes one camera's steps from its spec."""

from __future__ import annotations

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import count

from lensflow.config.spec import CameraSpec, ModelSpec, PipelineSpec, StepSpec
from lensflow.core.errors import DownloadError
from lensflow.core.info import PipelineInfo
from lensflow.core.step import Step, StepContext, close_steps
from lensflow.inference.engine import Target
from lensflow.inference.selection import WrongFileError
from lensflow.inference.settings import InferenceSettings
from lensflow.models.loading import Loader, Runner, load_model
from lensflow.models.model import Model
from lensflow.runtime.background import run_blocking
from lensflow.runtime.deferred import DeferredSteps
from lensflow.runtime.deferred_landmarks import DeferredLandmarks
from lensflow.runtime.large_frames import ForLargeFrames
from lensflow.site.on_demand import divide
from lensflow.steps.function import PluginStep

log = logging.getLogger("lensflow")


@dataclass(frozen=True, slots=True)
class Assembly:
    """Steps that are ready to run. Whoever has them has to close them."""

    steps: list[Step]
    info: PipelineInfo
    deferred: DeferredSteps | None = None


def discard(steps: Sequence[Step]) -> None:
    """Close steps that are not going to run. It blocks."""
    if steps:
        run_blocking(close_steps(steps))


class Assembler:
    """Loads models, which blocks. The cameras that it assembles share their compiled models."""

    def __init__(self, loader: Loader | None = None) -> None:
        self._loader = loader or Loader()
        self._falling_back: set[str] = set()
        self._said: set[str] = set()

    def assemble(
        self,
        camera: CameraSpec,
        context: StepContext | None = None,
        *,
        fall_back: bool = True,
        may_defer: bool = False,
    ) -> Assembly:
        """If it raises, whatever it had made has been closed.

        `may_defer` says that the faces are not known to be wanted for their own sake.
        """
        pipeline, context = camera.pipeline, context or StepContext()
        fallback = pipeline.fallback if fall_back else None
        if not (fallback and pipeline.name in self._falling_back):
            try:
                return self._assemble(pipeline, camera.settings, context, may_defer)
            except DownloadError as error:
                if not fallback or isinstance(error, _MainModelMissingError):
                    raise
                log.warning("%s Until then, '%s' runs in its place.", error, fallback.name)
                self._falling_back.add(pipeline.name)
        return self._assemble(fallback, camera.settings, context, may_defer)

    def try_downloads_again(self) -> None:
        self._falling_back.clear()

    def _assemble(
        self,
        pipeline: PipelineSpec,
        settings: InferenceSettings,
        context: StepContext,
        may_defer: bool,
    ) -> Assembly:
        for warning in pipeline.warnings:
            self._warn_once(warning)
        division = divide(pipeline, may_defer=may_defer)
        make = partial(self._steps, main=pipeline.main, settings=settings, context=context)
        assembly = make(division.running)
        if not division.deferred:
            return assembly
        of_faces = {option for step in division.deferred for option in step.options}
        for key in sorted(of_faces & settings.model_fields_set):
            self._warn_once(
                f"In '{pipeline.name}', '{key}' is for faces, and the picture keeps every person. "
                "To keep only those faces, add --classes head."
            )
        return replace(assembly, deferred=DeferredSteps(lambda: make(division.deferred).steps))

    def _steps(
        self,
        specs: Sequence[StepSpec],
        *,
        main: StepSpec | None,
        settings: InferenceSettings,
        context: StepContext,
    ) -> Assembly:
        made: dict[int, Step] = {}
        # The main model goes first: a fault in what the user chose should not wait for a download.
        try:
            for index, spec in sorted(enumerate(specs), key=lambda pair: pair[1] is not main):
                made[index] = self._step_or_stand_in(spec, settings, main=spec is main)
            steps = [made[index] for index in sorted(made)]
            return Assembly(steps, _connect(steps, context))
        except Exception:
            discard(list(made.values()))
            raise

    def _step_or_stand_in(self, spec: StepSpec, settings: InferenceSettings, *, main: bool) -> Step:
        chosen = spec.model and spec.model.chosen  # a bad one is refused now
        make = partial(self._step, spec, settings, main=main)
        stand_in: Step
        if least_side := spec.step_type.least_frame_side:
            stand_in = ForLargeFrames(make, least_side)
        elif spec.on_demand and not chosen:
            stand_in = DeferredLandmarks(lambda: [make(main=False)])
        else:
            return make()
        stand_in.name = spec.name
        return stand_in

    def _step(self, spec: StepSpec, settings: InferenceSettings, *, main: bool) -> Step:
        if spec.model is None:
            made = spec.factory(**spec.options)
        else:
            try:
                runner = self._runner(spec.model, settings, main=main)
            except DownloadError as error:
                raise _MainModelMissingError(*error.args) if main else error from None
            more = [self._runner(each, settings, main=False) for each in spec.more_models]
            made = spec.factory(runner, *more, **spec.options)
            made.recipe_labels = spec.model.recipe_labels
        step = made if isinstance(made, Step) else PluginStep(made)
        step.name = spec.name
        return step

    def _runner(self, spec: ModelSpec, settings: InferenceSettings, *, main: bool) -> Runner[Model]:
        model, target = load_model(spec.manifest, spec.weights), settings.target()
        on_the_cpu = Target(key_file=target.key_file)
        if spec.device and spec.device != target.device:  # the other settings were not for it
            target = replace(on_the_cpu, device=spec.device)
        try:
            return self._loader.runner(model, spec.weights, target, settings.num_requests)
        except WrongFileError:
            if main or spec.device:
                raise
        name = spec.manifest.name
        self._warn_once(
            f"{target.device} cannot read the file of '{name}', so that runs on the CPU."
        )
        return self._loader.runner(model, spec.weights, on_the_cpu, settings.num_requests)

    def _warn_once(self, message: str) -> None:
        if message not in self._said:
            self._said.add(message)
            log.warning("%s", message)


class _MainModelMissingError(DownloadError):
    """No fallback makes up for that."""


def _connect(steps: Sequence[Step], context: StepContext) -> PipelineInfo:
    # Trackers take turns at numbers. One shared count would depend on how their frames overlap.
    trackers = [step for step in steps if "tracks" in step.provides]
    for first, step in enumerate(trackers, 1):
        step.track_numbers = count(first, len(trackers))
    info = PipelineInfo()
    for step in steps:
        step.context = context
        info = step.connect(info)
    return info
