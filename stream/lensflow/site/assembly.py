"""Makes one camera's steps from its spec."""

from __future__ import annotations

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import count

from lensflow.config.spec import CameraSpec, ModelSpec, StepSpec
from lensflow.core.errors import DownloadError
from lensflow.core.info import PipelineInfo
from lensflow.core.step import Step, StepContext, close_steps
from lensflow.events.alerts.checks import check_rules
from lensflow.events.alerts.picture_steps import with_picture_steps
from lensflow.inference.engine import Target
from lensflow.inference.selection import WrongFileError
from lensflow.inference.settings import InferenceSettings
from lensflow.models.loading import Loader, Runner, load_model
from lensflow.models.model import Model
from lensflow.runtime.background import run_blocking
from lensflow.runtime.large_frames import ForLargeFrames
from lensflow.steps.function import PluginStep

log = logging.getLogger("lensflow")


@dataclass(frozen=True, slots=True)
class Assembly:
    """Steps that are ready to run. Whoever has them has to close them."""

    steps: list[Step]
    info: PipelineInfo


def discard(steps: Sequence[Step]) -> None:
    """Close steps that are not going to run. It blocks."""
    if steps:
        run_blocking(close_steps(steps))


class Assembler:
    """Loads models, which blocks. The cameras that it assembles share their compiled models."""

    def __init__(self, loader: Loader | None = None, *, has_more_steps: bool = False) -> None:
        """`has_more_steps` says that a program adds steps of its own to each camera."""
        self._has_more_steps = has_more_steps
        self._loader = loader or Loader()
        self._said: set[str] = set()

    def assemble(self, camera: CameraSpec, context: StepContext | None = None) -> Assembly:
        """Make and connect the camera's steps. If it raises, those made so far are closed."""
        pipeline, made = camera.pipeline, dict[int, Step]()
        for warning in pipeline.warnings:
            self._warn_once(warning)
        # The main model goes first: a fault in what the user chose should not wait for a download.
        specs = sorted(enumerate(pipeline.steps), key=lambda pair: pair[1] is not pipeline.main)
        try:
            for index, spec in specs:
                main = spec is pipeline.main and not spec.step_type.auxiliary
                make = partial(self._step, spec, camera.settings, main=main)
                least_side = spec.step_type.least_frame_side
                if spec.optional and least_side and not spec.step_type.changes_picture:
                    made[index] = ForLargeFrames(spec.name, make, least_side)
                elif step := make():
                    made[index] = step
            steps = [made[index] for index in sorted(made)]
            hides = {"redaction", "backdrop"} if pipeline.recipe.stack else {"redaction"}
            hiding = [n for n, step in enumerate(steps) if hides.intersection(step.provides)]
            for step in steps[: max(hiding, default=0)]:
                step.sees_a_hidden_room = True
            rules = camera.alert_rules
            steps = with_picture_steps(steps, rules)
            info = _connect(steps, context or StepContext())
            built_in = all(step.is_built_in for step in pipeline.recipe.steps)
            check_rules(rules, info, knows_its_events=built_in and not self._has_more_steps)
            return Assembly(steps, replace(info, alerts=tuple(rules)))
        except Exception:
            discard(list(made.values()))
            raise

    def _step(self, spec: StepSpec, settings: InferenceSettings, *, main: bool) -> Step | None:
        """Make one step. Returns None for an optional one whose model cannot be downloaded."""
        try:
            own = [self._runner(spec.model, settings, main=main)] if spec.model else []
            more = [self._runner(each, settings, main=False) for each in spec.more_models]
        except DownloadError as error:
            if not spec.optional:
                raise
            self._warn_once(f"{error} Until then, '{spec.name}' is left out.")
            return None
        made = spec.factory(*own, *more, **spec.options)
        if spec.model:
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
