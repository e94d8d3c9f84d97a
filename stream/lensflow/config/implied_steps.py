"""Changes that a camera's settings make to the steps of any recipe."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

from lensflow.config.recipe import ModelChoice, Recipe, RecipeStep
from lensflow.config.settings import CameraSettings
from lensflow.models.manifest import Manifest, load_manifest
from lensflow.schema.options import parameters_of
from lensflow.system.registry import STEPS


def with_implied_steps(recipe: Recipe, camera: CameraSettings, *, stills: bool = False) -> Recipe:
    """`stills` says that a camera without a source is to be given still pictures."""
    steps, geometry = list(recipe.steps), dict(camera)["geometry"] or ()
    if stills or camera.reads_stills:
        steps = [_with_model(step, recipe.file.for_pictures.get(step.key)) for step in steps]
    if camera.commercial and not _chooses_a_parser(camera):
        steps = list(_without_the_parser(steps))
    if geometry and not any(step.name == "geometry" for step in steps):
        steps.append(_built_in("geometry"))
    if {"landmarks", "pose"} & {*geometry} or any(
        "landmarks" in s.step_type.requires for s in steps
    ):
        steps = [
            replace(s, options={**s.options, "on_demand": False}) if s.name == "face-mesh" else s
            for s in steps
        ]
    return replace(recipe, steps=tuple(steps))


def _with_model(step: RecipeStep, model: str | None) -> RecipeStep:
    if not (step.choice and model):
        return step
    return replace(step, choice=step.choice.model_copy(update={"model": model, "weights": None}))


def _chooses_a_parser(camera: CameraSettings) -> bool:
    if camera.model is None:
        return bool(camera.weights)
    manifest = load_manifest(camera.model)
    return manifest.kind == "segmentation" and not is_person_model(manifest)


def is_person_model(manifest: Manifest) -> bool:
    return getattr(manifest, "labels", ()) == ("background", "person")


def _without_the_parser(steps: Sequence[RecipeStep]) -> Iterator[RecipeStep]:
    """`map-faces` takes the place of the built-in parser, and needs the mesh before it."""
    has_mesh = False
    for step in steps:
        if _is_the_parser(step) and not has_mesh:
            yield _built_in("face-mesh", "face-mesh", max_faces=step.options["max_faces"])
        has_mesh = has_mesh or step.name == "face-mesh" or _is_the_parser(step)
        yield _built_in("map-faces", "hair") if _is_the_parser(step) else step


def _is_the_parser(step: RecipeStep) -> bool:
    choice = step.choice
    built_in = bool(choice and not choice.weights and str(choice.model).startswith("face-parser"))
    return step.name == "parse-faces" and built_in


def _built_in(name: str, model: str | None = None, **options: object) -> RecipeStep:
    factory = STEPS.load(name)
    defaults = {option: each.default for option, each in parameters_of(factory).items()}
    choice = ModelChoice.model_construct(model=model) if model else None
    return RecipeStep(name, name, factory, defaults | options, choice)
