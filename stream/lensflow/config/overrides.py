"""Lays a camera's settings over its recipe."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from lensflow.config.implied_steps import HIDDEN, general_model, wanted_steps
from lensflow.config.recipe import (
    ModelChoice,
    Recipe,
    RecipeStep,
    order_faults,
    parse_step_options,
)
from lensflow.config.settings import CameraSettings
from lensflow.config.shorthands import flag_names, shorthands
from lensflow.config.spec import ModelSpec, PipelineSpec, StepSpec
from lensflow.core.errors import ConfigError, suggest
from lensflow.models.manifest import load_manifest
from lensflow.schema.validation import Faults
from lensflow.schema.yaml_file import Document, Location
from lensflow.steps.recognition.teachable import Teachable
from lensflow.system.registry import MODEL_KINDS

MODEL_KEYS = frozenset({"model", "weights", "detector"})


@dataclass(frozen=True, slots=True)
class Layer:
    """The defaults, one camera's own keys, or the flags; and where they were written."""

    settings: CameraSettings
    document: Document
    at: Location = ()

    def error(self, message: str, *keys: str) -> ConfigError:
        return self.document.error((*self.at, *keys), message)


def pipeline_spec(recipe: Recipe, camera: CameraSettings, layers: Sequence[Layer]) -> PipelineSpec:
    """Apply each layer to the recipe in turn. `camera` is all the `layers` merged."""
    return _Overrides(recipe, camera, layers).apply()


class _Overrides:
    def __init__(self, recipe: Recipe, camera: CameraSettings, layers: Sequence[Layer]) -> None:
        self._recipe, self._camera, self._layers = recipe, camera, layers
        self._steps = {step.key: step for step in recipe.steps}
        self._warnings: list[str] = []
        self._named: set[str] = set()  # the steps whose model a setting has named
        self._faults = Faults()
        choosing = (layer for layer in reversed(layers) if self._chooses_a_model(layer))
        self._model_layer = next(choosing, layers[-1])

    def apply(self) -> PipelineSpec:
        for layer in self._layers:
            self._apply_shorthands(layer.settings)
            if layer is self._model_layer:
                with self._faults.collecting():
                    self._apply_model_keys()
            for member in self._recipe.members:
                if member.name in layer.settings.steps.keys() - self._steps.keys():
                    with self._faults.collecting():
                        self._apply_to_one_member(layer, member)
            for key in layer.settings.steps.keys() & self._steps.keys():
                with self._faults.collecting():
                    self._apply_to_one_step(layer, key, key, layer.settings.steps[key] or {})
        misplaced = [fault for _, fault in order_faults(list(self._steps.values()))]
        for fault in (*self._missing_options(), *misplaced):
            self._faults.add(f"In the pipeline '{self._recipe.name}', {fault}")
        for key in self._steps.keys() - self._named:
            if model := general_model(self._steps[key], self._steps.values()):
                self._choose(key, {"model": model})
        recipe, steps = self._recipe.with_steps(self._steps), []
        for step in _running_steps(recipe):
            with self._faults.collecting():
                steps.append(_step_spec(step, optional=self._is_optional(step)))
        self._warn_of_unused(steps)
        if self._camera.commercial:
            self._faults.add(*_licence_faults(steps))
        self._faults.raise_any()
        return PipelineSpec(
            name=self._recipe.name,
            steps=tuple(steps),
            paint=self._recipe.file.paint,
            recipe=recipe,
            warnings=tuple(dict.fromkeys(self._warnings)),
        )

    def _is_optional(self, step: RecipeStep) -> bool:
        unasked = step.is_on_demand and not (step.is_chosen or self._camera.landmarks)
        # A camera that recognises nobody still raises its alerts.
        taught = step.is_implied and issubclass(step.step_type, Teachable)
        return bool(unasked or taught or step.step_type.least_frame_side)

    def _warn_of_unused(self, running: Sequence[StepSpec]) -> None:
        """Warn of settings that only the steps which have been left out would have taken."""
        written = {option for step in self._recipe.steps for option in step.options}
        unused = written.difference(*(step.options for step in running))
        for key in sorted(unused & self._camera.model_fields_set):
            self._warnings.append(
                f"In '{self._recipe.name}', '{key}' is for faces, and the picture keeps every "
                "person. To keep only those faces, add --classes head."
            )

    def _missing_options(self) -> Iterator[str]:
        for key, step in self._steps.items():
            for name in (name for name, value in step.options.items() if value is ...):
                flags = flag_names(name) if name in shorthands() else ()
                flag = flags[0] if flags else f"--step-option {key}.{name}=VALUE"
                yield f"'{key}.{name}' is missing. Give it in the recipe, or with {flag}."

    def _chooses_a_model(self, layer: Layer) -> bool:
        return any(getattr(self._camera, k) for k in layer.settings.model_fields_set & MODEL_KEYS)

    def _apply_shorthands(self, settings: CameraSettings) -> None:
        pipeline = self._recipe.name
        for name, parameter in shorthands().items():
            if name not in settings.model_fields_set:
                continue
            takers = self._takers(name)
            keys = [key for own in takers.values() for key in own]
            if not keys and parameter.option and parameter.option.vital:
                fault = f"The pipeline '{pipeline}' would ignore '{name}'. Choose one that has it"
                self._faults.add(f"{fault}, such as 'hide-faces'.")
            elif not keys and name == "alerts":
                for rule in (n for n, r in (dict(settings)[name] or {}).items() if r.needs_objects):
                    fault = f"'alerts' has no effect in the pipeline '{pipeline}'"
                    self._warnings.append(f"{fault}, which has no objects' events for '{rule}'.")
            elif not keys:
                self._warnings.append(f"'{name}' has no effect in the pipeline '{pipeline}'.")
            elif parameter.option and parameter.option.shorthand == "last":
                keys = self._last_of_each(name, takers)
            else:  # a filter for what is to be found would only starve an effect
                keys = [key for key in keys if key not in self._recipe.for_effects] or keys
            for key in keys:
                self._set_options(key, {name: getattr(settings, name)})

    def _takers(self, name: str) -> dict[str, list[str]]:
        """The keys of the steps that have an option, for each member that has any."""
        takers: dict[str, list[str]] = {}
        for member in self._recipe.members:
            for step in member.steps:
                if step.takes(name) and step.key != HIDDEN:
                    takers.setdefault(member.name, []).append(step.key)
        return takers

    def _last_of_each(self, name: str, takers: Mapping[str, Sequence[str]]) -> list[str]:
        for member, keys in takers.items():
            if len(keys) > 1:
                self._warnings.append(
                    f"In the pipeline '{member}', '{name}' goes to the step '{keys[-1]}' only. "
                    f"For another, use --step-option {keys[0]}.{name}=VALUE, or a camera's 'steps'."
                )
        last = list(dict.fromkeys(keys[-1] for keys in takers.values()))
        if len(last) > 1:
            self._warnings.append(
                f"'{name}' goes to {' and '.join(map(repr, takers))}. For only one, use "
                f"--step-option {[*takers][-1]}.{name}=VALUE, or a camera's 'steps'."
            )
        return last

    def _apply_model_keys(self) -> None:
        camera, main, detector = self._camera, self._step_for_the_model(), self._recipe.detector
        for fault in self._model_faults():
            raise self._model_layer.error(fault)
        if detector and camera.detector:
            self._choose(detector.key, {"model": camera.detector, "weights": None})
        if main and (camera.model or camera.weights):
            model = {"model": camera.model} if camera.model else {}
            self._choose(main.key, {**model, "weights": camera.weights})

    def _step_for_the_model(self) -> RecipeStep | None:
        """The main one, unless it is a selfie model or a mesh, which have their own steps."""
        gives = self._camera.model and load_manifest(self._camera.model).gives
        for step in self._recipe.steps:
            if step.choice and step.step_type.auxiliary and gives in step.step_type.provides:
                return step
        return self._recipe.main

    def _model_faults(self) -> Iterator[str]:
        recipe, camera = self._recipe, self._camera
        if recipe.main is None and (camera.model or camera.weights):
            yield f"The pipeline '{recipe.name}' has no model. Leave out 'model' and 'weights'."
        if recipe.detector is None and camera.detector:
            yield f"The pipeline '{recipe.name}' detects nothing. Leave out 'detector'."
        if recipe.main is recipe.detector and camera.model and camera.detector:
            yield (
                f"In the pipeline '{recipe.name}', 'model' and 'detector' name the same step. "
                "Keep one."
            )

    def _apply_to_one_member(self, layer: Layer, member: Recipe) -> None:
        """Give each option to the last of the member's steps that has it."""
        keys = {name: step.key for step in member.steps for name in step.options}
        for name, value in (layer.settings.steps[member.name] or {}).items():
            if name not in keys:
                fault = f"'{member.name}' has no option '{name}'. {suggest(name, keys)}"
                raise layer.error(fault, "steps", member.name, name)
            self._apply_to_one_step(layer, keys[name], member.name, {name: value})

    def _apply_to_one_step(
        self, layer: Layer, key: str, written_as: str, given: Mapping[str, Any]
    ) -> None:
        factory, at = self._steps[key].factory, (*layer.at, "steps", written_as)
        options, choice = parse_step_options(factory, layer.document, at, given)
        self._set_options(key, options)
        if choice:
            chosen = choice.model_dump(exclude_unset=True)
            self._choose(key, {"weights": None, **chosen} if choice.model else chosen)

    def _set_options(self, key: str, options: dict[str, Any]) -> None:
        step = self._steps[key]
        self._steps[key] = replace(step, options={**step.options, **options})

    def _choose(self, key: str, changes: dict[str, Any]) -> None:
        step = self._steps[key]
        assert step.choice is not None
        if "model" in changes:
            self._named.add(key)
        self._steps[key] = replace(step, choice=step.choice.model_copy(update=changes))


def _running_steps(recipe: Recipe) -> list[RecipeStep]:
    """Those that some member would run alone, and those that belong to no member."""
    listed = {step.key for member in recipe.members for step in member.steps}
    wanted = [step for member in recipe.members for step in wanted_steps(member, member.steps)]
    # Of a shared step, the form that is not on demand.
    running = {step.key: step for step in sorted(wanted, key=lambda each: not each.is_on_demand)}
    kept = (step for step in recipe.steps if step.key in running or step.key not in listed)
    return [running.get(step.key, step) for step in kept]


def _licence_faults(steps: Sequence[StepSpec]) -> Iterator[str]:
    """Other weights are the user's own, and have whatever licence the user gave them."""
    for model in (step.model for step in steps if step.model and not step.model.weights):
        if model.manifest.is_non_commercial:
            yield (
                f"'{model.manifest.name}' is for non-commercial use only. "
                "Choose another model or pipeline, or leave out 'commercial'."
            )


def _step_spec(step: RecipeStep, *, optional: bool) -> StepSpec:
    model, more = None, []
    if step.choice and step.written:
        model = _model_spec(step, step.choice, step.written)
        for options in () if model.weights else model.manifest.other_options(step.options):
            more.append(replace(model, manifest=load_manifest(str(step.choice.model), options)))
    for manifest in map(load_manifest, step.step_type.more_models(step.options)):
        device = model.device if model else None
        more.append(ModelSpec(manifest=manifest, weights=None, device=device, recipe_labels=()))
    return StepSpec(
        name=step.name,
        factory=step.factory,
        step_type=step.step_type,
        options=step.options,
        model=model,
        more_models=tuple(more),
        optional=optional,
    )


def _model_spec(step: RecipeStep, choice: ModelChoice, written: ModelChoice) -> ModelSpec:
    assert choice.model and written.model
    manifest = original = load_manifest(choice.model, step.options)
    kind, wanted = MODEL_KINDS.load(manifest.kind), step.factory.model_type  # type: ignore[attr-defined]
    if not issubclass(kind, wanted):
        raise ConfigError(
            f"The step '{step.name}' needs a model for {wanted.job}, and '{choice.model}' is for "
            f"{kind.job}. Choose another --model or --pipeline; see 'lensflow models list'."
        )
    if written.model != choice.model:
        with suppress(ConfigError):  # it is not going to be run
            original = load_manifest(written.model)
    labels = getattr(original, "labels", ())
    return ModelSpec(
        manifest=manifest, weights=choice.weights, device=choice.device, recipe_labels=labels
    )
