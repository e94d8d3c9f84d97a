"""Writes a running camera's effects into the file, each value where it takes effect."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from lensflow.config.effects import EFFECT_OPTIONS, effect_of
from lensflow.config.file_editor import Draft, mapping
from lensflow.config.recipe import Recipe, load_recipe
from lensflow.config.resolve import resolve_what_is_sound
from lensflow.config.spec import CameraSpec, Request
from lensflow.core.control import Effect
from lensflow.core.errors import ConfigError
from lensflow.schema.validation import Faults
from lensflow.schema.yaml_file import escape_variables


def write_effect(draft: Draft, name: str, effect: Effect) -> None:
    """Afterwards the file gives the camera that very effect, or else ConfigError is raised.

    What is right already stays as it is written, with its variables and comments.
    """
    at, before = ("cameras", name), _camera_in(draft, name)
    paths = {Path(each).stem: each for each in before.settings.pipeline}
    if effect.pipeline != before.pipeline.name:
        pipelines = [paths.get(each, each) for each in effect.pipeline.split(",")]
        written = [*map(escape_variables, pipelines)]
        camera = mapping(draft.get(at)) | {"pipeline": written if written[1:] else written[0]}
        draft.set(at, _without_effects(camera, before, [*map(load_recipe, pipelines)]))
    for member, key, value in _differences(now := _camera_in(draft, name), effect):
        text = list(value) if isinstance(value, tuple) else escape_variables(str(value))
        draft.set((*at, *_place_of(key, member, now, mapping(draft.get((*at, "steps"))))), text)
    for member, key, _ in _differences(_camera_in(draft, name), effect):
        raise ConfigError(
            f"The '{key}' of {member} is overridden elsewhere in the file. Change it there."
        )


def _camera_in(draft: Draft, name: str) -> CameraSpec:
    request, faults = Request(config=draft.path, content=draft.content), Faults()
    if (camera := resolve_what_is_sound(request, faults).cameras.get(name)) is None:
        raise ConfigError(*faults.messages)
    return camera


def _differences(camera: CameraSpec, effect: Effect) -> Iterator[tuple[str, str, Any]]:
    stack = effect_of(camera, camera).stack
    for member, options in effect.stack.items():
        own = stack.get(member, {})
        yield from ((member, key, value) for key, value in options.items() if own.get(key) != value)


def _place_of(key: str, member: str, camera: CameraSpec, steps: dict[str, Any]) -> tuple[str, ...]:
    """A step's own option overrides its effect's, and that the camera's."""
    members = camera.pipeline.recipe.members
    takers = {each.name: [s.key for s in each.steps if s.takes(key)] for each in members}
    for name in (*takers[member][-1:], member):
        if key in mapping(steps.get(name)):
            return "steps", name, key
    is_shared = sum(map(bool, takers.values())) > 1
    return ("steps", member, key) if is_shared else (key,)


def _without_effects(
    written: dict[str, Any], before: CameraSpec, staying: list[Recipe]
) -> dict[str, Any]:
    """Without the options of effects that have gone. A background waits for its next use."""
    old, kept = before.pipeline.recipe.members, {each.name for each in staying}
    gone = {key for each in old for key in _keys_of(each)}
    gone -= {key for each in (*old, *staying) if each.name in kept for key in _keys_of(each)}
    steps, new = mapping(written.get("steps")), dict(written)
    for each in old:
        for key in (k for s in each.steps if s.takes("background") for k in (each.name, s.key)):
            if key in gone and "background" in mapping(steps.get(key)):
                new["background"] = steps[key]["background"]
    taken = {key for each in staying for step in each.steps for key in step.options}
    unused = {*EFFECT_OPTIONS} - taken - {"background"}
    new["steps"] = {key: own for key, own in steps.items() if key not in gone}
    return {k: v for k, v in new.items() if k not in unused and (v or k != "steps")}


def _keys_of(recipe: Recipe) -> list[str]:
    """Those by which `steps` can name it, or a part of it."""
    return [recipe.name, *(step.key for step in recipe.steps)]
