"""Reads and changes the cameras in a running site's file."""

from __future__ import annotations

import threading
from collections import deque
from collections.abc import Collection, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from itertools import dropwhile
from pathlib import Path
from typing import Any

from lensflow.config import camera_json
from lensflow.config.destination_json import ABSENT, check_name
from lensflow.config.effect_saving import write_effect
from lensflow.config.effects import EFFECT_OPTIONS
from lensflow.config.file_editor import (
    ConflictError,
    Draft,
    FileEditor,
    Written,
    check_version,
    mapping,
    version_of,
)
from lensflow.config.known_renaming import renaming_examples
from lensflow.config.renaming import follow_camera, follow_names
from lensflow.config.resolve import sound_part_of
from lensflow.config.settings import CameraSettings, ConfigFile, pipeline_names
from lensflow.core.control import Effect, SiteControl
from lensflow.schema.validation import Faults, parse
from lensflow.schema.yaml_edit import Origins
from lensflow.schema.yaml_file import Document, parse_yaml

_REMEMBERED_SAVES = 100


@dataclass(frozen=True, slots=True)
class StoredCamera:
    """A camera as the API shows it."""

    settings: Mapping[str, Any]
    locked: list[str]  # its other keys, which only the file can change
    version: str

    @classmethod
    def of(cls, written: Written) -> StoredCamera:
        settings = camera_json.shown(written)
        return cls(settings, camera_json.locked_keys(written), version_of(settings))


@dataclass(frozen=True, slots=True, kw_only=True)
class Save:
    """One from the page. By it, a page knows its own, and what another page has renamed."""

    id: str
    origins: Origins  # of keys within the camera
    camera: str = ""
    before: str = ""  # the camera's versions
    after: str = ""


class ConfigEditor:
    """Edits the configuration file as it is at that moment. Any thread may call; calls block."""

    def __init__(
        self, path: Path, control: SiteControl, flagged_keys: Collection[str] = ()
    ) -> None:
        self.path, self._control, self._flagged_keys = path, control, flagged_keys
        self.file = FileEditor(path, control)
        self._saves: deque[Save] = deque(maxlen=_REMEMBERED_SAVES)
        self._new_names: dict[str, str] = {}
        self._lock = threading.Lock()  # so that a save is remembered before the next is refused

    def read(self) -> tuple[StoredCamera, dict[str, StoredCamera]]:
        """The defaults, and the cameras by name."""
        draft = self.file.read()
        cameras = {name: StoredCamera.of(each) for name, each in _cameras_in(draft).items()}
        return StoredCamera.of(mapping(draft.get(("defaults",)))), cameras

    def settings_of(self, name: str) -> CameraSettings | None:
        """With the defaults applied. None if the file has no such camera, or a faulty one."""
        return self._settings(self.file.read().content, unless_faulty=True).get(name)

    def saves_since(self, name: str, version: str) -> list[Save]:
        own = (each for each in self._saves.copy() if each.camera == name)
        return list(dropwhile(lambda each: each.before != version, own))

    def new_name_of(self, name: str) -> str | None:
        return self._new_names.get(name)

    def put(
        self, name: str, given: Mapping[str, Any], version: str | None, save: Save | None = None
    ) -> StoredCamera:
        """Add or replace a camera, if it still has that version, or else the running one."""
        check_name(name)
        at, origins = ("cameras", name), save.origins if save else {}
        with self._lock:
            with self._changing(name, version) as draft:
                old, before = mapping(draft.get(at)), draft.content
                new = _without_stale_steps(camera_json.to_write(given, old), old)
                draft.set(at, new, {at + now: was and at + was for now, was in origins.items()})
                follow_names(draft, name, origins)
                self._check_flags(old, new)
                stored = list(self._settings(before, unless_faulty=True).values())
                settings = self._settings(draft.content)[name]
                camera_json.check_passwords(settings, stored, given.get("password"))
            camera = StoredCamera.of(new)
            if save:
                self._saves.append(
                    replace(save, camera=name, before=version or "", after=camera.version)
                )
            return camera

    def delete(self, name: str, version: str | None) -> bool:
        """Whether there was such a camera."""
        if name not in _cameras_in(self.file.read()):
            return False
        with self._changing(name, version) as draft:
            draft.set(("cameras", name), None)
        return True

    def rename(self, name: str, new: str, version: str | None) -> None:
        """Its history follows by itself, since its source is the same."""
        check_name(new)
        with self._lock:
            with ExitStack() as undoing, self._changing(name, version) as draft:
                if name not in (cameras := _cameras_in(draft)):
                    raise _removed(name)
                if new == name:
                    return
                if new.casefold() in (each.casefold() for each in cameras if each != name):
                    raise Document().error(("name",), "that name is taken. Choose another.")
                draft.rename(("cameras", name), new)
                follow_camera(draft, name, new)
                undoing.enter_context(renaming_examples(self._control.settings().known, name, new))
            earlier = [old for old, now in self._new_names.items() if now == name]
            self._new_names |= dict.fromkeys([*earlier, name], new)
            own = [replace(each, camera=new) for each in self._saves if each.camera == name]
            self._saves.extend(own)

    def keep_effect(self, name: str, effect: Effect) -> None:
        """Make the effects that a camera has been given those with which it starts."""
        with self.file.changing() as draft:
            if (old := _cameras_in(draft).get(name)) is None:
                raise _removed(name)
            write_effect(draft, name, effect)
            new = _cameras_in(draft)[name]
            self._check_flags(old, new)
            changed = [key for key in (*EFFECT_OPTIONS, "steps") if old.get(key) != new.get(key)]
            if changed:  # a flag overrides what is under `steps`, and `--step-option` anything
                within = (key for own in mapping(new.get("steps")).values() for key in mapping(own))
                self._check_flags({}, dict.fromkeys(["steps", *within], True))

    @contextmanager
    def _changing(self, name: str, version: str | None) -> Iterator[Draft]:
        with self.file.changing() as draft:
            found = _cameras_in(draft).get(name)
            running = Draft(self.path, self._control.configuration())
            if version is None and found != _cameras_in(running).get(name):
                raise ConflictError(
                    f"{name} has been changed in the file. Reload, or give its ETag as If-Match."
                )
            check_version(
                name, ABSENT if found is None else StoredCamera.of(found).version, version
            )
            yield draft

    def _check_flags(self, old: Written, new: Written) -> None:
        for key in sorted(key for key in self._flagged_keys if old.get(key) != new.get(key)):
            flag = "--step-option" if key == "steps" else f"--{key.replace('_', '-')}"
            fault = f"lensflow was started with {flag}, which overrides this. Start it without."
            raise Document().error((key,), fault)

    def _settings(
        self, content: bytes, *, unless_faulty: bool = False
    ) -> dict[str, CameraSettings]:
        """Each camera's settings, with the defaults applied."""
        document = parse_yaml(content, self.path)
        file = sound_part_of(document, Faults()) if unless_faulty else parse(ConfigFile, document)
        return {name: file.defaults.overridden_by(each) for name, each in file.cameras.items()}


def _cameras_in(draft: Draft) -> dict[str, Written]:
    return {name: mapping(each) for name, each in mapping(draft.get(("cameras",))).items()}


def _removed(name: str) -> ConflictError:
    return ConflictError(f"{name} has been removed from the file. Add it again.")


def _without_stale_steps(new: dict[str, Any], old: Written) -> dict[str, Any]:
    """The page cannot edit `steps`, where the options of an effect that has gone would be."""
    before, kept = (pipeline_names(each.get("pipeline") or "") for each in (old, new))
    if gone := mapping(new.get("steps")).keys() & {*before} - {*kept}:
        steps = {key: own for key, own in new.pop("steps").items() if key not in gone}
        return new | ({"steps": steps} if steps else {})
    return new
