"""A recipe: a pipeline's steps, in running order."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Annotated, Any

from pydantic import Field

from lensflow.core.bundled import find_document
from lensflow.core.errors import ConfigError
from lensflow.core.registry import STEPS
from lensflow.inference.settings import Device, InferenceSettings
from lensflow.schema.options import Factory, options_of
from lensflow.schema.validation import NameOrFile, Section, UserPath, Version, parse
from lensflow.schema.yaml_file import Document, read_yaml
from lensflow.steps.classify import Classify
from lensflow.steps.detect import Detect
from lensflow.steps.events import EventStep
from lensflow.steps.hide_faces import HideFaces
from lensflow.steps.model_step import ModelStep
from lensflow.steps.parse_faces import ParseFaces
from lensflow.steps.track import TrackObjects
from lensflow.steps.upscale import Upscale

Rate = Annotated[float, Field(ge=0, le=1000)]


class _RecipeFile(Section):
    version: Version = 1
    description: str = ""
    fps: Rate = 0
    paint: bool = True
    fallback: NameOrFile | None = None
    inference: InferenceSettings = Field(default_factory=InferenceSettings)
    steps: tuple[Any, ...]


class ModelChoice(Section):
    model: NameOrFile
    weights: UserPath | None = None
    device: Device | None = None  # in place of the camera's


@dataclass(frozen=True, slots=True)
class StepRecipe:
    name: str
    factory: Factory
    options: Mapping[str, Any]  # every option of the step, with its default where none was given
    choice: ModelChoice | None


@dataclass(frozen=True, slots=True, kw_only=True)
class Recipe:
    name: str
    description: str = field(compare=False)  # rewording it is no reason to restart a camera
    fps: float
    paint: bool
    fallback: str | None  # the recipe to use if a model other than the main one cannot be had
    inference: InferenceSettings  # for what the camera does not set
    steps: tuple[StepRecipe, ...]

    @property
    def main(self) -> StepRecipe | None:
        """The step that `--model` and `--weights` apply to: the last that has a model."""
        return next((step for step in reversed(self.steps) if step.choice), None)

    @property
    def detector(self) -> StepRecipe | None:
        """The step that `--detector` applies to: the first that detects."""
        return next((step for step in self.steps if step.factory is Detect), None)

    @property
    def model_keys(self) -> set[str]:
        """Which of a camera's settings for models have a step to apply to."""
        steps = {"model": self.main, "weights": self.main, "detector": self.detector}
        return {key for key, step in steps.items() if step}

    @property
    def upscales(self) -> bool:
        return any(step.factory is Upscale for step in self.steps)


def load_recipe(name: str) -> Recipe:
    """By a built-in pipeline's name, or by path."""
    path = find_document("pipelines", name)
    document = read_yaml(path)
    file = parse(_RecipeFile, document)
    steps = tuple(_read_step(document, index, entry) for index, entry in enumerate(file.steps))
    for index, step in enumerate(steps):
        if fault := _misplaced(step, steps[:index], steps[index + 1 :]):
            raise document.error(("steps", index), fault)
    if file.fallback:
        try:
            find_document("pipelines", file.fallback)
        except ConfigError as error:
            raise document.error(("fallback",), str(error)) from None
    return Recipe(
        name=path.stem,
        description=file.description,
        fps=file.fps,
        paint=file.paint,
        fallback=file.fallback,
        inference=file.inference,
        steps=steps,
    )


def _misplaced(
    step: StepRecipe, before: Sequence[StepRecipe], after: Sequence[StepRecipe]
) -> str | None:
    """Why the step would quietly do nothing where it stands, or too little."""
    earlier = {each.name for each in before}
    if step.factory is EventStep:
        if not earlier & {"track", "motion"}:
            return "'events' has nothing to report. Put 'track' or 'motion' before it."
    elif _takes_objects(step):
        plugins = earlier - STEPS.built_in().keys()  # which may find objects of their own
        if not (plugins or earlier & {"detect", "motion"}):
            return f"'{step.name}' has no objects to work on. Put 'detect' before it."
    elif step.factory is Detect and "gate" in earlier:
        takers = [each.name for each in after if _takes_objects(each)]
        if "hide-faces" in takers:  # even `track` carries only the sure faces through a rest
            return "behind 'gate', a still scene would uncover hidden faces. Remove 'gate'."
        if takers[:1] != ["track"]:
            return "behind 'gate', 'detect' finds nothing in a still scene. Put 'track' after it."
    return None


def _takes_objects(step: StepRecipe) -> bool:
    if step.factory is Classify:
        return bool(step.options["objects"])
    return step.factory in (TrackObjects, EventStep, ParseFaces, HideFaces)


def _read_step(document: Document, index: int, entry: Any) -> StepRecipe:
    entry = {entry: None} if isinstance(entry, str) else entry
    items = list(entry.items()) if isinstance(entry, dict) else []
    if len(items) != 1 or not isinstance(items[0][1], dict | None):
        remedy = "write a step as '- NAME', or as '- NAME: {option: value}'."
        raise document.error(("steps", index), remedy)
    name, given = items[0][0], dict(items[0][1] or {})
    at = "steps", index, name
    try:
        factory = STEPS.load(name)
    except ValueError as error:
        raise document.error(at, str(error)) from error
    choice = None
    if isinstance(factory, type) and issubclass(factory, ModelStep):
        chosen = {key: given.pop(key) for key in ModelChoice.model_fields if key in given}
        choice = parse(ModelChoice, document, at, chosen)
    return StepRecipe(name, factory, dict(parse(options_of(factory), document, at, given)), choice)
