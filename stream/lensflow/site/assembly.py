"""Makes one camera's steps from a recipe and the camera's settings."""

from __future__ import annotations

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from lensflow.config.recipe import ModelChoice, Recipe, StepRecipe, load_recipe
from lensflow.core.callables import PluginStep
from lensflow.core.errors import ConfigError, DownloadError
from lensflow.core.stages import Step
from lensflow.inference.engine import Target
from lensflow.inference.selection import WrongFileError
from lensflow.models.loading import Loader, load_model
from lensflow.models.manifest import load_manifest
from lensflow.steps.detect import Detect
from lensflow.steps.effects import Effect
from lensflow.steps.hide_faces import HideFaces
from lensflow.steps.parse_faces import ParseFaces
from lensflow.steps.segment import Segment

log = logging.getLogger("lensflow")


@dataclass(frozen=True, slots=True, kw_only=True)
class Overrides:
    """What a camera's settings change in its recipe."""

    model: str | None = None
    weights: Path | None = None
    detector: str | None = None  # for the first step that detects
    target: Target = field(default_factory=Target)
    num_requests: int = 2
    options: Mapping[str, Any] = field(default_factory=dict)  # for each step that has them


class Assembler:
    """Blocks while models load. Cameras that it assembles share their compiled models."""

    def __init__(self, loader: Loader | None = None) -> None:
        self._loader = loader or Loader()
        self._falling_back: set[str] = set()
        self._said: set[str] = set()

    def steps(self, recipe: Recipe, overrides: Overrides) -> list[Step]:
        choices = choices_in(recipe, overrides)
        steps = self._steps(recipe, choices, overrides)
        for index, step in enumerate(steps):
            if isinstance(step, Effect):
                step.follow(classes_of(steps[:index]))
        return steps

    def try_downloads_again(self) -> None:
        self._falling_back.clear()

    def _steps(
        self, recipe: Recipe, choices: Sequence[ModelChoice | None], overrides: Overrides
    ) -> list[Step]:
        for key in overrides.options.keys() - {
            key for step in recipe.steps for key in step.options
        }:
            self._warn_once(f"'{key}' has no effect in the pipeline '{recipe.name}'.")
        pairs = list(zip(recipe.steps, choices, strict=True))
        # The main model goes first: a fault in what the user chose should not wait for a download.
        main = [self._step(*pair, overrides, main=True) for pair in pairs if pair[0] is recipe.main]
        fallback = None if overrides.detector else recipe.fallback
        if not (fallback and recipe.name in self._falling_back):
            try:
                steps = [
                    main[0] if p[0] is recipe.main else self._step(*p, overrides) for p in pairs
                ]
                _check_faces(recipe, steps)
                return steps
            except DownloadError as error:
                if not fallback:
                    raise
                log.warning("%s Until then, '%s' runs in its place.", error, fallback)
                self._falling_back.add(recipe.name)
        return self.steps(replace(load_recipe(fallback), fallback=None), overrides)

    def _step(
        self,
        step: StepRecipe,
        choice: ModelChoice | None,
        overrides: Overrides,
        *,
        main: bool = False,
    ) -> Step:
        options = {key: overrides.options.get(key, value) for key, value in step.options.items()}
        if choice is None:
            made = step.factory(**options)
            return made if isinstance(made, Step) else PluginStep(made, step.name)
        name, weights = choice.model, choice.weights
        model = load_model(load_manifest(name, options), weights)
        needs = step.factory.needs  # type: ignore[attr-defined]
        if not isinstance(model, needs):
            raise ConfigError(
                f"The step '{step.name}' needs a model for {needs.job}, and '{name}' is for "
                f"{model.job}. Choose another --model or --pipeline; see 'lensflow models list'."
            )
        target = replace(overrides.target, device=choice.device or overrides.target.device)
        if target.device != overrides.target.device:
            target = Target(device=target.device, key_file=target.key_file)
        try:
            runner = self._loader.runner(model, weights, target, overrides.num_requests)
        except WrongFileError:
            if main or choice.device:
                raise
            self._warn_once(
                f"{target.device} cannot read the file of '{name}', so that runs on the CPU."
            )
            target = Target(key_file=target.key_file)
            runner = self._loader.runner(model, weights, target, overrides.num_requests)
        built: Step = step.factory(runner, **options)
        return built

    def _warn_once(self, message: str) -> None:
        if message not in self._said:
            self._said.add(message)
            log.warning("%s", message)


def _check_faces(recipe: Recipe, steps: Sequence[Step]) -> None:
    """The steps for faces pass over whatever else they are given, so a mismatch would not show."""
    detectors: list[tuple[Detect, StepRecipe]] = []
    for step, written in zip(steps, recipe.steps, strict=True):
        if isinstance(step, Detect):
            detectors.append((step, written))
        elif isinstance(step, HideFaces | ParseFaces):
            faults = [(fault, each) for one, each in detectors if (fault := _unfit(one, step))]
            for fault, each in faults:
                # Beside a detector that serves, another may be there for other things.
                if len(faults) == len(detectors) or _meant_for_faces(each):
                    raise ConfigError(f"The step '{step.name}' {fault}")


def _unfit(detector: Detect, step: Step) -> str | None:
    manifest = detector.runner.model.manifest
    if isinstance(step, ParseFaces) and not detector.runner.model.keypoint_names:
        return (
            f"needs key points, and '{manifest.name}' gives none. "
            "Use the detector blazeface or yunet."
        )
    if "face" not in manifest.labels:
        return (
            f"takes only objects labelled 'face', and '{manifest.name}' has no such label. "
            "Spell it so in the manifest's 'labels', or use the detector blazeface or yunet."
        )
    return None


def _meant_for_faces(step: StepRecipe) -> bool:
    """By the recipe's own model, whichever has taken its place."""
    assert step.choice is not None
    return "face" in map(str.lower, getattr(load_manifest(step.choice.model), "labels", ()))


def classes_of(steps: Sequence[Step]) -> tuple[str, ...]:
    """Those of the mask that these steps leave."""
    last = next((s for s in reversed(steps) if isinstance(s, Segment | ParseFaces)), None)
    return last.runner.model.manifest.labels if last else ()


def choices_in(recipe: Recipe, overrides: Overrides) -> list[ModelChoice | None]:
    """Each step's model, with the camera's settings laid over the recipe's."""
    main, first = recipe.main, recipe.detector
    if main is None and (overrides.model or overrides.weights):
        raise ConfigError(
            f"The pipeline '{recipe.name}' has no model. Leave out 'model' and 'weights'."
        )
    if first is None and overrides.detector:
        raise ConfigError(f"The pipeline '{recipe.name}' detects nothing. Leave out 'detector'.")
    if main is first and overrides.model and overrides.detector:
        raise ConfigError(
            f"In the pipeline '{recipe.name}', 'model' and 'detector' name the same step. Keep one."
        )

    def choice_of(step: StepRecipe) -> ModelChoice | None:
        choice = step.choice
        if choice and step is first and overrides.detector:
            choice = choice.model_copy(update={"model": overrides.detector, "weights": None})
        if choice and step is main and (overrides.model or overrides.weights):
            changes = {"model": overrides.model or choice.model, "weights": overrides.weights}
            choice = choice.model_copy(update=changes)
        return choice

    return [choice_of(step) for step in recipe.steps]
