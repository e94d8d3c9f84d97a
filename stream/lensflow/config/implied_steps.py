"""Changes that a camera's settings make to the steps of any recipe."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from lensflow.config.recipe import ModelChoice, Recipe, RecipeStep
from lensflow.config.settings import CameraSettings
from lensflow.core.registry import STEPS
from lensflow.schema.options import parameters_of


def with_implied_steps(recipe: Recipe, camera: CameraSettings) -> Recipe:
    own_parser = bool(camera.weights) or camera.model not in (None, "selfie", "selfie-landscape")
    steps = list(
        _without_the_parser(recipe) if camera.commercial and not own_parser else recipe.steps
    )
    if dict(camera)["geometry"] and not any(step.name == "geometry" for step in steps):
        steps.append(_built_in("geometry"))
    return replace(recipe, steps=tuple(steps))


def _without_the_parser(recipe: Recipe) -> Iterator[RecipeStep]:
    """`map-faces` takes the place of the built-in parser, and needs the mesh before it."""
    parses = [step for step in recipe.steps if _is_the_parser(step)]
    has_mesh = False
    for step in recipe.steps:
        if step.name == "face-mesh" and parses:
            step, has_mesh = replace(step, options={**step.options, "on_demand": False}), True
        if step not in parses:
            yield step
            continue
        most = {"max_faces": step.options["max_faces"]}
        if not has_mesh:
            yield _built_in("face-mesh", "face-mesh", **most)
            has_mesh = True
        yield _built_in("map-faces", "hair")


def _is_the_parser(step: RecipeStep) -> bool:
    choice = step.choice
    built_in = bool(choice and not choice.weights and str(choice.model).startswith("face-parser"))
    return step.name == "parse-faces" and built_in


def _built_in(name: str, model: str | None = None, **options: object) -> RecipeStep:
    factory = STEPS.load(name)
    defaults = {option: each.default for option, each in parameters_of(factory).items()}
    choice = ModelChoice.model_construct(model=model) if model else None
    return RecipeStep(name, name, factory, defaults | options, choice)
