"""Reads a recipe: a pipeline's steps, in running order."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Annotated, Any, Literal, TypeAlias

from pydantic import Field

from lensflow.core.step import Declaration, Feature, Step
from lensflow.inference.settings import Device, InferenceSettings
from lensflow.schema.options import Factory, options_of, parameters_of
from lensflow.schema.validation import Faults, NameOrFile, Section, UserPath, Version, parse
from lensflow.schema.yaml_file import Document, Location, read_yaml
from lensflow.steps.function import PluginStep
from lensflow.steps.model_step import ModelStep
from lensflow.system.bundled import find_document
from lensflow.system.registry import STEPS
from lensflow.system.step_files import load_step, names_a_step_file

Rate = Annotated[float, Field(ge=0, le=1000)]
# Findings that cost a model each, and that some recipes give only on demand.
Want: TypeAlias = Literal["faces", "landmarks"]


class RecipeFile(Section):
    version: Version = 1
    """The version of the file format."""
    description: str = ""
    """What the pipeline does."""
    fps: Rate = 0
    """Frames to analyse per second, unless the camera sets it; 0 is all."""
    paint: bool = True
    """Draw masks, boxes and zones on the output."""
    on_demand: bool = False
    """Leave out the person's matte unless an effect uses it, and faces unless they are wanted."""
    for_pictures: dict[str, NameOrFile] = Field(default_factory=dict)
    """Other models to use on still images, by the step's name."""
    inference: InferenceSettings = Field(default_factory=InferenceSettings)
    """Defaults for `device`, `precision` and the other inference keys of a camera."""
    steps: tuple[Any, ...]
    """The steps in running order, each as `NAME` or `NAME: {option: value}`."""


class ModelChoice(Section):
    """The options that every step with a model has."""

    model: NameOrFile | None = None
    weights: UserPath | None = None
    device: Device | None = None  # in place of the camera's


@dataclass(frozen=True, slots=True)
class RecipeStep:
    name: str
    key: str  # by which a camera addresses it: its name, or `NAME-2` for the second of that name
    factory: Factory
    options: Mapping[str, Any]  # all of them: as given, or their defaults, or else `...`
    choice: ModelChoice | None
    written: ModelChoice | None  # as the recipe has it
    is_implied: bool = False  # by a setting or an example, and not written in any recipe

    @property
    def is_chosen(self) -> bool:
        """Whether the user has replaced its model."""
        return self.choice != self.written

    @property
    def is_built_in(self) -> bool:
        return STEPS.built_in().get(self.name) is self.factory

    @property
    def is_on_demand(self) -> bool:
        return "landmarks" in self.step_type.provides and bool(self.options.get("on_demand"))

    @property
    def changed_options(self) -> dict[str, Any]:
        """The options that differ from their defaults."""
        defaults = _defaults_of(self.factory)
        return {key: value for key, value in self.options.items() if value != defaults[key]}

    def takes(self, key: str) -> bool:
        """Whether a camera's key of that name is for it, and not a namesake of its own option."""
        if key not in self.options:
            return False
        declared = parameters_of(self.factory)[key].option
        return not (self.is_built_in and declared and not declared.shorthand)

    @property
    def step_type(self) -> type[Step]:
        """The factory, if that is a Step's class. Any other makes a function."""
        factory = self.factory
        return factory if isinstance(factory, type) and issubclass(factory, Step) else PluginStep

    @property
    def declaration(self) -> Declaration:
        return self.step_type.declare(self.name, self.options)


@dataclass(frozen=True, slots=True)
class Recipe:
    name: str
    file: RecipeFile
    steps: tuple[RecipeStep, ...]
    wants: frozenset[Want] = frozenset()
    # By key: the steps that `commercial` has put in the place of one.
    replaced: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    stack: tuple[Recipe, ...] = ()  # those that it was made of, whose steps are among its own

    @property
    def members(self) -> tuple[Recipe, ...]:
        return self.stack or (self,)

    @property
    def for_effects(self) -> set[str]:
        """The keys of the steps that only serve its effects, if it also has findings to show."""
        shown = {step.key for each in self.members if each.file.paint for step in each.steps}
        return {step.key for step in self.steps} - shown if shown else set()

    def provides(self, feature: Feature) -> bool:
        return any(feature in step.declaration.provides for step in self.steps)

    def with_steps(self, steps: Mapping[str, RecipeStep]) -> Recipe:
        """With those in the place of the steps of the same keys, in its members too."""
        stack = tuple(member.with_steps(steps) for member in self.stack)
        return replace(self, steps=tuple(steps[step.key] for step in self.steps), stack=stack)

    @property
    def main(self) -> RecipeStep | None:
        """The step that `--model` and `--weights` apply to: the last that has a model."""
        with_models = (step for step in reversed(self.steps) if step.choice)
        minor = self.for_effects
        return min(with_models, key=lambda s: (s.step_type.auxiliary, s.key in minor), default=None)

    @property
    def detector(self) -> RecipeStep | None:
        """The step that `--detector` applies to: the first whose model finds objects."""
        detectors = (s for s in self.steps if s.choice and "objects" in s.step_type.provides)
        return min(detectors, key=lambda step: step.key in self.for_effects, default=None)

    @property
    def model_keys(self) -> set[str]:
        """Which of a camera's settings for models have a step to apply to."""
        steps = {"model": self.main, "weights": self.main, "detector": self.detector}
        return {key for key, step in steps.items() if step}


def load_recipe(name: str) -> Recipe:
    """Read a built-in pipeline by its name, or any other by its path."""
    path = find_document("pipelines", name)
    document, faults = read_yaml(path), Faults()
    if isinstance(document.data, dict):  # a stored recipe may name a fallback, which is not run
        document = replace(
            document, data={k: v for k, v in document.data.items() if k != "fallback"}
        )
    file, steps, seen = parse(RecipeFile, document), [], Counter[str]()
    for index, entry in enumerate(file.steps):
        with faults.collecting():
            steps.append(_read_step(document, index, entry, seen, path.parent))
    if not faults.messages:
        faults.add(*(document.error(("steps", n), fault) for n, fault in order_faults(steps)))
    for key in file.for_pictures.keys() - {step.key for step in steps if step.choice}:
        fault = f"no step '{key}' has a model. Name one that has."
        faults.add(document.error(("for_pictures", key), fault))
    faults.raise_any()
    return Recipe(path.stem, file, tuple(steps))


def order_faults(steps: Sequence[RecipeStep]) -> Iterator[tuple[int, str]]:
    """The steps that would quietly do nothing where they stand, or too little, and why."""
    declared = [step.declaration for step in steps]
    for index, step in enumerate(steps):
        before, after = declared[:index], declared[index + 1 :]
        given = {feature for each in before for feature in each.provides}
        if "mask" in given:
            given.add("person")
        for feature in sorted(declared[index].requires):
            if feature not in given:
                givers = (f"'{n}'" for n, s in STEPS.built_in().items() if feature in s.provides)
                remedy = f"Put {' or '.join(givers) or 'a step that gives that'} before it."
                yield index, f"'{step.name}' has no {feature} to work on. {remedy}"
        if fault := step.step_type.order_fault(before, after):
            yield index, fault


def parse_step_options(
    factory: Factory, document: Document, at: Location, given: Mapping[str, Any]
) -> tuple[dict[str, Any], ModelChoice | None]:
    """Check what is written under a step's name. Anything may be left out."""
    given, choice, faults = dict(given), None, Faults()
    if isinstance(factory, type) and issubclass(factory, ModelStep):
        chosen = {key: given.pop(key) for key in ModelChoice.model_fields if key in given}
        with faults.collecting():
            choice = parse(ModelChoice, document, at, chosen)
    with faults.collecting():
        options = parse(options_of(factory, optional=True), document, at, given)
    faults.raise_any()
    return {name: getattr(options, name) for name in options.model_fields_set}, choice


def _read_step(
    document: Document, index: int, entry: Any, seen: Counter[str], folder: Path
) -> RecipeStep:
    entry = {entry: None} if isinstance(entry, str) else entry
    items = list(entry.items()) if isinstance(entry, dict) else []
    if len(items) != 1 or not isinstance(items[0][1], dict | None):
        remedy = "write a step as '- NAME', or as '- NAME: {option: value}'."
        raise document.error(("steps", index), remedy)
    [(name, given)] = items
    at = "steps", index, name
    try:
        if names_a_step_file(str(name)):
            factory, name = load_step(name, folder), name.rpartition(":")[2]
        else:
            factory = STEPS.load(name)
    except ValueError as error:
        raise document.error(at, str(error)) from error
    options, choice = parse_step_options(factory, document, at, given or {})
    if choice and not choice.model:
        raise document.error(at, f"'{'.'.join(map(str, at))}.model' is missing. Add it.")
    seen[name] += 1
    key = name if seen[name] == 1 else f"{name}-{seen[name]}"
    return RecipeStep(name, key, factory, _defaults_of(factory) | options, choice, choice)


def step_from(name: str, model: str | None = None, options: Mapping[str, Any] = {}) -> RecipeStep:
    """A step that no recipe has, with whichever of those options it takes."""
    factory = STEPS.load(name)
    own = {key: options.get(key, default) for key, default in _defaults_of(factory).items()}
    choice = ModelChoice.model_construct(model=model) if model else None
    return RecipeStep(name, name, factory, own, choice, choice, is_implied=True)


def _defaults_of(factory: Factory) -> dict[str, Any]:
    return {option: each.default for option, each in parameters_of(factory).items()}
