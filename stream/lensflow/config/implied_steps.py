"""Changes that a camera's settings make to the steps of any recipe."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

from lensflow.config.recipe import Recipe, RecipeStep, Want, step_from
from lensflow.config.settings import CameraSettings
from lensflow.core.errors import ConfigError
from lensflow.core.known import NAMING_KINDS, Example
from lensflow.models.manifest import LabelledManifest, load_manifest
from lensflow.steps.recognition.plate_search import PLATE
from lensflow.steps.recognition.teachable import Teachable
from lensflow.system.names import plain_label
from lensflow.system.registry import STEPS

HIDDEN = "detect-hidden"  # the key of the detector for `hide`, which no filter may narrow


def wants_of_program(steps: Sequence[object]) -> frozenset[Want]:
    """What a Python program that is given results may read. `steps` are its own."""
    return frozenset({"landmarks", "faces"} if steps else {"landmarks"})


def with_implied_steps(
    recipe: Recipe, camera: CameraSettings, wants: Collection[Want] = (), *, stills: bool = False
) -> Recipe:
    """The recipe with the steps and models that the camera's settings imply.

    `wants` is what the run's outputs would read, unless the camera's own keys say otherwise.
    `stills` says that a camera without a source is to be given still pictures.
    """
    steps, wanted = list(recipe.steps), {*wants}
    replaced: dict[str, tuple[str, ...]] = {}
    if stills or camera.reads_stills:
        steps = [_with_model(step, recipe.file.for_pictures.get(step.key)) for step in steps]
        wanted.add("faces")  # which improve a still picture's matte
    if camera.commercial and not _chooses_a_parser(camera):
        steps = list(_commercial(steps, replaced))
    steps[1:1] = _detector_for(dict(camera)["hide"] or (), steps, camera.detector)
    if dict(camera)["geometry"]:
        wanted.add("faces")
        if not any("geometry" in step.options for step in steps):
            steps.append(step_from("geometry"))
    if not all(step.is_built_in for step in steps) or any(t.is_program for t in camera.outputs):
        wanted.add("landmarks")
    keys: Mapping[Want, bool | None] = {"faces": camera.faces, "landmarks": camera.landmarks}
    wanted = {key for key, asked in keys.items() if asked or (asked is None and key in wanted)}
    return replace(recipe, steps=tuple(steps), wants=frozenset(wanted), replaced=replaced)


def teachable_steps() -> dict[str, type[Teachable]]:
    steps = STEPS.built_in().items()
    return {name: step for name, step in steps if issubclass(step, Teachable)}


def with_taught_steps(members: Sequence[Recipe], examples: Sequence[Example]) -> list[Recipe]:
    """A camera's recipes, with a step for each kind of example that one of them can use.

    Where faces are hidden, nobody is named.
    """
    recipes = list(members)
    hides = any(each.provides("redaction") for each in recipes)
    for name, step_type in teachable_steps().items():
        own = [each for each in examples if each.kind == step_type.learns]
        if not own or (hides and step_type.learns in NAMING_KINDS):
            continue
        options = step_type.options_for(own)
        written = [n for n, each in enumerate(recipes) if name in (s.name for s in each.steps)]
        for number in written[:1] or range(len(recipes)):
            steps = list(recipes[number].steps)
            if written:
                steps = [
                    replace(s, options={**s.options, **options}) if s.name == name else s
                    for s in steps
                ]
            elif (place := _place_for(step_type, steps)) is not None:
                steps.insert(place, step_from(name, step_type.usual_model, options))
            else:
                continue
            recipes[number] = replace(recipes[number], steps=tuple(steps))
            break
    return recipes


def _place_for(step_type: type[Teachable], steps: Sequence[RecipeStep]) -> int | None:
    """Before any effect: between the tracker and its events, or else after any tracker or gate."""
    places = [n for n, step in enumerate(steps, 1) if "tracks" in step.declaration.provides]
    if not step_type.requires:
        gates = [n for n, step in enumerate(steps, 1) if "gate" in step.declaration.provides]
        unchanged = (n for n in places if not any(s.step_type.changes_picture for s in steps[:n]))
        return max([*gates, *unchanged], default=0)
    ends = (n for n, step in enumerate(steps) if "events" in step.declaration.provides)
    if (end := next(ends, None)) is None or not places:
        return None
    effects = (n for n in range(places[-1], end) if steps[n].step_type.changes_picture)
    return next(effects, end)


def wanted_steps(recipe: Recipe, steps: Sequence[RecipeStep]) -> list[RecipeStep]:
    """The steps without those that are `on_demand`, and whose findings nothing would read."""
    needs = {
        each for step in steps for each in (*step.declaration.requires, *step.declaration.uses)
    }
    if "landmarks" in needs:
        steps = [_always(step) for step in steps]
    elif "landmarks" not in recipe.wants:
        steps = [step for step in steps if step.is_chosen or not step.is_on_demand]
    if not recipe.file.on_demand:
        return list(steps)
    findings = {"objects", "tracks", "landmarks", "mask"}
    ends = (n for n, step in enumerate(steps) if not findings & {*step.declaration.provides})
    end = next(ends, len(steps))
    finders, later = steps[:end], steps[end:]
    needs = {feature for step in later for feature in step.declaration.requires}
    if "person" not in needs:
        later = [step for step in later if "person" not in step.declaration.provides]
    only_a_matte = needs == {"person"} and any("person" in s.declaration.provides for s in later)
    asked = "faces" in recipe.wants or any(step.is_chosen for step in finders)
    return [*(() if only_a_matte and not asked else finders), *later]


def general_model(step: RecipeStep, steps: Iterable[RecipeStep]) -> str | None:
    """The model that has to take the place of a detector of few labels, if one has to.

    That is for a label which it lacks, and for other weights, which are seldom of its own form.
    """
    if not (step.choice and step.choice.model and step.written and "labels" in step.options):
        return None
    try:
        manifest = load_manifest(step.choice.model)
    except ConfigError:  # which is reported where the model is resolved
        return None
    if not (isinstance(manifest, LabelledManifest) and manifest.general):
        return None
    rules = (rule for each in steps for rule in (each.options.get("alerts") or {}).values())
    asked = step.options["labels"] or [label for rule in rules for label in rule.labels]
    lacking = {*map(plain_label, asked)} - {*map(plain_label, manifest.labels)}
    known = {"all", *map(plain_label, getattr(load_manifest(manifest.general), "labels", ()))}
    has_other_weights = step.choice.weights != step.written.weights
    return manifest.general if lacking & known or has_other_weights else None


def _detector_for(
    hidden: Sequence[str], steps: Sequence[RecipeStep], chosen: str | None
) -> list[RecipeStep]:
    """A detector of objects, if some label is to be hidden that the recipe's own do not find."""
    if not (hidden and any("hide" in step.options for step in steps)):
        return []
    models = [
        step.choice.model for step in steps if step.choice and "objects" in step.step_type.provides
    ]
    manifests = [load_manifest(name) for name in (*models, chosen) if name]
    known = {plain_label(label) for each in manifests for label in getattr(each, "labels", ())}
    known.add(PLATE)  # which the step that hides it finds
    labels = tuple(label for label in hidden if plain_label(label) not in known)
    options = {"labels": labels, "min_score": 0.3, "weak_score": 0.15, "tiles": True}
    return [replace(step_from("detect", "yolox-nano", options), key=HIDDEN)] if labels else []


def _always(step: RecipeStep) -> RecipeStep:
    return (
        replace(step, options={**step.options, "on_demand": False}) if step.is_on_demand else step
    )


def _with_model(step: RecipeStep, model: str | None) -> RecipeStep:
    if not (step.choice and model):
        return step
    choice = step.choice.model_copy(update={"model": model, "weights": None})
    return replace(step, choice=choice, written=choice)


def _chooses_a_parser(camera: CameraSettings) -> bool:
    if camera.model is None:
        return bool(camera.weights)
    return load_manifest(camera.model).gives == "mask"


def _commercial(
    steps: Sequence[RecipeStep], replaced: dict[str, tuple[str, ...]]
) -> Iterator[RecipeStep]:
    """Put the steps that a non-commercial model's manifest names in the place of its own."""
    given: set[str] = set()
    for step in steps:
        model = step.choice.model if step.choice and not step.choice.weights else None
        entries = load_manifest(model).commercial.get(step.name, {}) if model else {}
        if entries:
            replaced[step.key] = tuple(entries)
        own = step.changed_options
        for each in [step_from(*entry, own) for entry in entries.items()] or [step]:
            if each is step or not given.intersection(each.declaration.provides) - {"mask"}:
                yield each
            given.update(each.declaration.provides)
