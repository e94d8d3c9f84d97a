"""Choosing other effects, or other options, for a camera that is running."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from lensflow.config.implied_steps import with_implied_steps
from lensflow.config.overrides import pipeline_spec
from lensflow.config.recipe import Recipe, RecipeStep, load_recipe
from lensflow.config.resolve import flags_layer
from lensflow.config.settings import pipeline_names
from lensflow.config.shorthands import shorthands
from lensflow.config.spec import CameraSpec, PipelineSpec
from lensflow.config.stacking import stacked
from lensflow.core.control import Effect
from lensflow.core.errors import ConfigError, suggest

NO_EFFECT = "none"
# The built-in pipelines that can be switched on and off while a camera runs, with a word for each.
EFFECTS = {
    NO_EFFECT: "off",
    "blur-background": "blur",
    "replace-background": "replace",
    "video-call": "call",
    "auto-frame": "follow",
    "smooth-skin": "skin",
    "recolour-hair": "hair",
    "recolour-lips": "lips",
    "face-parsing": "classes",
    "low-light": "light",
}
EFFECT_OPTIONS = tuple(
    key for key, each in shorthands().items() if each.option and each.option.live
)


@dataclass(frozen=True, slots=True, kw_only=True)
class EffectChoice:
    """What has been chosen for one camera. Each effect keeps its own options, even while off."""

    names: tuple[str, ...]  # of the effects that are on, the latest last
    options: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)  # by effect

    @classmethod
    def of(cls, configured: CameraSpec) -> EffectChoice:
        return cls(names=tuple(_own_effects(configured)))

    def changed(
        self,
        configured: CameraSpec,
        pipeline: str | Sequence[str] | None,
        add: str | None,
        remove: str | None,
        options: Mapping[str, Any],
    ) -> EffectChoice:
        """The choice after `SiteControl.set_effect`. Raises ConfigError for a wrong name."""
        if not may_change(configured.pipeline):
            raise ConfigError(
                f"{configured.name} runs '{configured.pipeline.name}', which is not an effect. "
                "Change its pipeline in the configuration."
            )
        fixed = [member.name for member in _fixed_members(configured)]
        wanted = pipeline_names(pipeline) if pipeline else self.names
        names = [name for name in dict.fromkeys(wanted) if name not in fixed]
        recipes = {n: _recipe_of(configured, n) for n in filter(None, (*names, add, remove))}
        if add and add not in names:
            names = [*(n for n in names if not _gives_way(recipes[n], recipes[add])), add]
        names = [name for name in names if name not in (remove, NO_EFFECT)] or [NO_EFFECT]
        addressed = [add] if add else names
        taken = {name: _options_in(recipes[name].steps) for name in addressed if name in recipes}
        known = {key for keys in taken.values() for key in keys}
        for key, value in options.items():
            if key not in known:
                shown = ",".join(addressed)
                raise ConfigError(f"'{shown}' has no option '{key}'. {suggest(key, known)}")
            if value is None:
                raise ConfigError(f"'{key}' needs a value. Leave it out to keep the present one.")
        new = {
            name: {**self.options.get(name, {}), **{k: options[k] for k in options if k in keys}}
            for name, keys in taken.items()
        }
        return EffectChoice(names=tuple(names), options={**self.options, **new})


def may_change(pipeline: PipelineSpec) -> bool:
    """Whether it has an effect that may be switched.

    Never with a redaction, whose new steps would not know of the faces that the old ones cover.
    """
    if pipeline.provides("redaction") or pipeline.provides("enlargement"):
        return False
    return any(map(_is_effect, pipeline.recipe.members))


def effect_of(camera: CameraSpec, configured: CameraSpec) -> Effect:
    stack = {name: _options_in(recipe.steps) for name, recipe in _own_effects(camera).items()}
    choices = tuple(dict.fromkeys([*EFFECTS, *_own_effects(configured)]))
    return Effect(camera.pipeline.name, stack, choices)


def with_effect(configured: CameraSpec, choice: EffectChoice) -> CameraSpec:
    """The camera with those effects. Raises ConfigError if it cannot have them."""
    chosen = (
        _with_options(configured, name, choice.options.get(name, {})) for name in choice.names
    )
    nothing = flags_layer({})
    settings = nothing.settings.model_copy(update=_inherited(configured, {"commercial"}))
    pipeline = pipeline_spec(stacked([*_fixed_members(configured), *chosen]), settings, [nothing])
    if pipeline.provides("transparency") and not configured.pipeline.provides("transparency"):
        raise ConfigError("The outputs were not opened for transparency. Start again with it.")
    return replace(configured, pipeline=replace(pipeline, warnings=()))


def _is_effect(recipe: Recipe) -> bool:
    by_a_mask = any({"mask", "person"} & {*step.declaration.requires} for step in recipe.steps)
    only_shows = not (recipe.file.paint or recipe.provides("events"))
    return recipe.name in EFFECTS or (by_a_mask and only_shows)


def _own_effects(camera: CameraSpec) -> dict[str, Recipe]:
    return {each.name: each for each in camera.pipeline.recipe.members if _is_effect(each)}


def _fixed_members(camera: CameraSpec) -> list[Recipe]:
    return [each for each in camera.pipeline.recipe.members if not _is_effect(each)]


def _gives_way(old: Recipe, new: Recipe) -> bool:
    """A background goes only for another, or for no effect. An overlay would cover the new one."""
    rivals = old.provides("backdrop") and new.provides("backdrop")
    return rivals or old.file.paint or new.name == NO_EFFECT


def _options_in(steps: Iterable[RecipeStep]) -> dict[str, Any]:
    options = (
        (key, step.options[key]) for step in steps for key in step.options if step.takes(key)
    )
    return {key: _as_written(key, value) for key, value in options if key in EFFECT_OPTIONS}


def _as_written(key: str, value: Any) -> Any:
    """An option's value in the form that `set_effect` reads back as the same."""
    is_colour = key in ("colour", "background") and isinstance(value, tuple)
    return f"#{bytes(value[::-1]).hex()}" if is_colour else value


def _inherited(configured: CameraSpec, keys: set[str]) -> dict[str, Any]:
    return {
        k: v for k, v in configured.settings if k in keys & configured.settings.model_fields_set
    }


def _recipe_of(configured: CameraSpec, name: str) -> Recipe:
    """The camera's own effect as it is configured, or else a built-in one."""
    if own := _own_effects(configured).get(name):
        return own
    if name not in EFFECTS:
        raise ConfigError(f"There is no effect '{name}'. {suggest(name, EFFECTS)}")
    # The camera's colour and classes were meant for another effect, but its background is not.
    kept = _inherited(configured, {"commercial", "geometry", "faces", "landmarks", "background"})
    base = flags_layer({})
    base = replace(base, settings=base.settings.model_copy(update=kept))
    wants = configured.pipeline.recipe.members[0].wants
    recipe = with_implied_steps(load_recipe(name), base.settings, wants)
    return pipeline_spec(recipe, base.settings, [base]).recipe


def _with_options(configured: CameraSpec, name: str, options: Mapping[str, Any]) -> Recipe:
    layer = flags_layer(options)
    return pipeline_spec(_recipe_of(configured, name), layer.settings, [layer]).recipe
