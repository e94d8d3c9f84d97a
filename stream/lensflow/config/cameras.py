"""Merges each camera's defaults, own keys and flags into a CameraSpec."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path

from lensflow.config.implied_steps import with_implied_steps, with_taught_steps
from lensflow.config.overrides import MODEL_KEYS, Layer, pipeline_spec
from lensflow.config.recipe import Recipe, Want, load_recipe
from lensflow.config.settings import CameraSettings, ConfigFile, RunSettings
from lensflow.config.spec import CameraSpec
from lensflow.config.stacking import stacked
from lensflow.core.errors import suggest
from lensflow.core.known import EVERYBODY, Example, Known
from lensflow.events.alerts.rules import unknown_places
from lensflow.schema.validation import Faults
from lensflow.schema.yaml_file import Document
from lensflow.system.names import plain_name


def camera_specs(
    defaults: Layer,
    own: Mapping[str, Layer],
    flags: Layer,
    site: ConfigFile,
    sole: str | None,
    wants: Collection[Want],
    known: Known,
    faults: Faults,
) -> dict[str, CameraSpec]:
    """The specs of the valid cameras, by name. The others' faults are added to `faults`."""
    merged = {
        name: defaults.settings.overridden_by(layer.settings).overridden_by(flags.settings)
        for name, layer in own.items()
    }
    recipes, read = dict[str, Recipe](), cache(load_recipe)
    for name, camera in merged.items():
        with faults.collecting():
            examples = [each for each in known.examples if each.camera in (None, name)]
            recipes[name] = _recipe_of(camera, wants, read, examples)
    if own and not faults.messages:
        for layer in (defaults, flags):
            _check_step_keys(layer, list(recipes.values()), faults)
    # A flag that suits no camera is kept, to be refused.
    in_vain = flags.settings.model_fields_set.difference(*(r.model_keys for r in recipes.values()))
    specs = {}
    for name, recipe in recipes.items():
        layers = defaults, own[name], flags
        camera = _without_misplaced_models(merged[name], recipe, layers, in_vain)
        _check_step_keys(own[name], [recipe], faults)
        if camera.source is None:
            faults.add(own[name].error(f"the camera '{name}' needs a 'source'."))
        with faults.collecting():
            spec = _camera_spec(name, camera, recipe, layers, site, sole=name == sole)
            if camera.wants_clips and spec.pipeline.provides("redaction"):
                fault = f"Clips of {name} would show the faces that it hides. Turn them off."
                raise own[name].error(fault, "clips")
            if camera.record and spec.pipeline.provides("redaction"):
                fault = f"A recording of {name} would show the faces that it hides. Turn it off."
                raise own[name].error(fault, "record")
            _check_mask(name, camera, layers)
            if camera.start_time and camera.is_live:
                fault = f"{name} is live, so it has no 'start_time'. Give that to a file only."
                raise own[name].error(fault, "start_time")
            for step in spec.pipeline.steps:
                for rule, fault in unknown_places(step.options):
                    faults.add(own[name].error(fault, "alerts", rule))
            for rule, fault in _rule_faults(spec, site):
                faults.add(own[name].error(fault, "alerts", rule))
            for rule, fault in _unknown_names(spec, known, site, "names"):
                faults.add(own[name].error(fault, "alerts", rule))
            # These only let more alerts through, so that to forget someone stops no site.
            doubts = (fault for _, fault in _unknown_names(spec, known, site, "except_names"))
            warnings = (*spec.pipeline.warnings, *(f"On {name}, {each}" for each in doubts))
            if camera.source:
                specs[name] = replace(spec, pipeline=replace(spec.pipeline, warnings=warnings))
    return specs


def lone_camera(flags: Layer, wants: Collection[Want], *, stills: bool = False) -> CameraSpec:
    """A camera that belongs to no site, and may have no source: for running steps on arrays."""
    camera, faults = flags.settings, Faults()
    recipe = _recipe_of(camera, wants, load_recipe, stills=stills)
    nothing = Layer(CameraSettings(), Document())
    _check_step_keys(flags, [recipe], faults)
    faults.raise_any()
    return _camera_spec(
        "array", camera, recipe, (nothing, nothing, flags), RunSettings(), sole=True
    )


def _recipe_of(
    camera: CameraSettings,
    wants: Collection[Want],
    read: Callable[[str], Recipe],
    examples: Sequence[Example] = (),
    *,
    stills: bool = False,
) -> Recipe:
    recipes = map(read, dict.fromkeys(camera.pipeline))
    members = [with_implied_steps(each, camera, wants, stills=stills) for each in recipes]
    return stacked(with_taught_steps(members, examples) if camera.recognise else members)


def _camera_spec(
    name: str,
    camera: CameraSettings,
    recipe: Recipe,
    layers: tuple[Layer, Layer, Layer],
    site: RunSettings,
    *,
    sole: bool,
) -> CameraSpec:
    _, own, flags = (layer.settings.model_fields_set for layer in layers)
    private = camera.outputs if "outputs" in own - flags else ()
    shared = site.output if private else site.output + camera.outputs
    if not sole:
        shared = tuple(target.for_camera(name) for target in shared)
    pipeline, outputs = pipeline_spec(recipe, camera, layers), shared + private
    if pipeline.provides("transparency"):
        outputs = tuple(target.with_transparency() for target in outputs)
    outputs = tuple(target.with_encoding(site.encoding) for target in outputs)
    return CameraSpec(
        name=name,
        settings=camera.over(recipe.file.inference),
        pipeline=pipeline,
        fps=recipe.file.fps if camera.fps is None else camera.fps,
        outputs=outputs,
        masks=site.masks if sole or not site.masks else site.masks / name,
        state_dir=site.state_dir and site.state_dir.absolute(),
        sole=sole,
    )


def _rule_faults(camera: CameraSpec, site: ConfigFile) -> Iterator[tuple[str, str]]:
    for name, rule in camera.alert_rules.items():
        for mode in set(rule.modes).difference(site.modes):
            known = ", ".join(site.modes)
            remedy = f"Add it to the site's 'modes' ({known})."
            yield name, f"the alert '{name}' names no existing mode: '{mode}'. {remedy}"
        if "not_recording" in rule.faults and not camera.settings.record:
            yield name, f"the alert '{name}' watches a recording. Give the camera 'record: true'."


def _unknown_names(
    camera: CameraSpec, known: Known, site: ConfigFile, key: str
) -> Iterator[tuple[str, str]]:
    names = known.names()
    valid = {EVERYBODY, *map(plain_name, names)} if names else set()
    for name, rule in camera.alert_rules.items():
        for wanted in (each for each in getattr(rule, key) if plain_name(each) not in valid):
            folder = (site.known or Path("known")) / "faces" / "NAME"
            remedy = suggest(wanted, names) if names else f"Put photographs in {folder}."
            yield name, f"the alert '{name}' names nobody who is known: '{wanted}'. {remedy}"


def _check_mask(name: str, camera: CameraSettings, layers: tuple[Layer, Layer, Layer]) -> None:
    defaults, own, flags = layers
    if camera.clip_privacy and not camera.privacy:
        fault = f"{name} would show these areas in its source. Give it 'privacy' too."
        raise own.error(fault, "clip_privacy")
    written = defaults.settings.overridden_by(own.settings)
    if camera.privacy and not flags.settings.privacy and camera.rotate != written.rotate:
        raise own.error(
            f"--rotate would turn the picture of {name} under its mask. Put 'rotate' in the file, "
            "with a mask that is drawn for it.",
            "privacy",
        )


def _check_step_keys(layer: Layer, recipes: Sequence[Recipe], faults: Faults) -> None:
    keys = {step.key for recipe in recipes for step in recipe.steps}
    keys |= {member.name for recipe in recipes for member in recipe.members}
    for key in layer.settings.steps:
        if key not in keys:
            fault = f"the pipeline has no step '{key}'. {suggest(key, keys)}"
            for others in (r.replaced[key] for r in recipes if key in r.replaced):
                fault = f"'commercial' has replaced '{key}'. Give options to '{others[0]}'."
            faults.add(layer.error(fault, "steps", key))


def _without_misplaced_models(
    camera: CameraSettings, recipe: Recipe, layers: tuple[Layer, Layer, Layer], in_vain: set[str]
) -> CameraSettings:
    """A camera inherits no model that its pipeline has no place for. Its own keys are kept."""
    dropped = MODEL_KEYS - recipe.model_keys - layers[1].settings.model_fields_set - in_vain
    if recipe.main and recipe.main is recipe.detector:
        dropped |= _outranked([layer.settings for layer in layers])
    return camera.model_copy(update=dict.fromkeys(dropped & camera.model_fields_set))


def _outranked(layers: Sequence[CameraSettings]) -> set[str]:
    """The model keys that a higher layer overrides, where `model` and `detector` name one step."""
    rank = {key: n for n, layer in enumerate(layers) for key in layer.model_fields_set}
    top = max(rank.get("model", 0), rank.get("detector", 0))
    rivals = MODEL_KEYS if rank.get("detector") == top else {"detector"}
    return {key for key in rivals if rank.get(key, top) < top}
