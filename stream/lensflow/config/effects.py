"""Choosing another effect, or other options, for a camera that is running."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from lensflow.config.implied_steps import with_implied_steps
from lensflow.config.overrides import pipeline_spec
from lensflow.config.recipe import load_recipe
from lensflow.config.resolve import flags_layer
from lensflow.config.shorthands import shorthands
from lensflow.config.spec import CameraSpec, PipelineSpec
from lensflow.core.control import Effect
from lensflow.core.errors import ConfigError, suggest

# The built-in pipelines among which a running camera can be switched, with a word for each.
EFFECTS = {
    "none": "off",
    "blur-background": "blur",
    "replace-background": "replace",
    "video-call": "call",
    "auto-frame": "follow",
    "smooth-skin": "skin",
    "recolour-hair": "hair",
    "recolour-lips": "lips",
    "face-parsing": "classes",
}
EFFECT_OPTIONS = tuple(
    key for key, each in shorthands().items() if each.option and each.option.live
)


@dataclass(frozen=True, slots=True)
class EffectChoice:
    """What has been chosen for one camera. Each effect keeps its own options."""

    pipeline: str
    options: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)  # by pipeline

    def changed(self, pipeline: str | None, options: Mapping[str, Any]) -> EffectChoice:
        name = pipeline or self.pipeline
        return EffectChoice(name, {**self.options, name: {**self.options.get(name, {}), **options}})


def may_change(pipeline: PipelineSpec) -> bool:
    """Whether the pipeline is an effect that may be switched: no detector, and no redaction."""
    if pipeline.provides("redaction") or pipeline.provides("enlargement"):
        return False
    has_effect = any({"mask", "person"} & {*step.declaration.requires} for step in pipeline.steps)
    has_events = pipeline.provides("events")
    return pipeline.name in EFFECTS or (has_effect and not pipeline.paint and not has_events)


def effect_of(camera: CameraSpec) -> Effect:
    options = (each for step in camera.pipeline.steps for each in step.options.items())
    written = {key: _as_written(key, value) for key, value in options if key in EFFECT_OPTIONS}
    return Effect(camera.pipeline.name, written)


def _as_written(key: str, value: Any) -> Any:
    """An option's value in the form that `set_effect` reads back as the same."""
    is_colour = key in ("colour", "background") and isinstance(value, tuple)
    return f"#{bytes(value[::-1]).hex()}" if is_colour else value


def with_effect(configured: CameraSpec, choice: EffectChoice) -> CameraSpec:
    """The camera with that effect. Raises ConfigError if it cannot have it."""
    name, own = choice.pipeline, configured.pipeline
    if not may_change(own):
        raise ConfigError(
            f"{configured.name} runs '{own.name}', which is not an effect. "
            "Change its pipeline in the configuration."
        )
    if name != own.name and name not in EFFECTS:
        raise ConfigError(f"There is no effect '{name}'. {suggest(name, EFFECTS)}")
    pipeline = _pipeline_for(configured, choice)
    if pipeline.provides("transparency") and not own.provides("transparency"):
        raise ConfigError("The outputs were not opened for transparency. Start again with it.")
    return replace(configured, pipeline=pipeline)


def _pipeline_for(configured: CameraSpec, choice: EffectChoice) -> PipelineSpec:
    """The options go over the camera's own pipeline, or over a built-in one, as flags would."""
    name, own, given = choice.pipeline, configured.pipeline, choice.options.get(choice.pipeline, {})
    # The camera's colour and classes were meant for another effect, but its background is not.
    keys = {"commercial", "geometry", "faces", "landmarks"}
    keys |= {"background"} if name == "replace-background" else set()
    kept = {
        k: v for k, v in configured.settings if k in keys & configured.settings.model_fields_set
    }
    base = flags_layer({})
    base = replace(base, settings=base.settings.model_copy(update=kept))
    recipe, layers = own.recipe, []
    if name != own.name:
        recipe = with_implied_steps(load_recipe(name), base.settings, own.recipe.wants)
        layers = [base]
    known = [key for key in EFFECT_OPTIONS if any(key in step.options for step in recipe.steps)]
    for key, value in given.items():
        if key not in known:
            raise ConfigError(f"'{name}' has no option '{key}'. {suggest(key, known)}")
        if value is None:
            raise ConfigError(f"'{key}' needs a value. Leave it out to keep the present one.")
    return replace(pipeline_spec(recipe, base.settings, [*layers, flags_layer(given)]), warnings=())
