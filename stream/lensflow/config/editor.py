"""Reads and changes the cameras in a running site's file."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from lensflow.config import camera_json
from lensflow.config.effects import EFFECT_OPTIONS
from lensflow.config.file_editor import (
    ConflictError,
    FileEditor,
    Written,
    check_version,
    version_of,
)
from lensflow.config.resolve import config_content, flags_layer, sound_part_of
from lensflow.config.settings import CameraSettings, ConfigFile, pipeline_names
from lensflow.core.control import Effect, SiteControl
from lensflow.schema.validation import Faults, parse
from lensflow.schema.yaml_file import Document, escape_variables, parse_yaml
from lensflow.system.names import checked_name

NO_CAMERA = "none"  # the version of a camera that is not there


@dataclass(frozen=True, slots=True)
class StoredCamera:
    """A camera as the API shows it."""

    settings: Mapping[str, Any]
    locked: list[str]  # its other keys, which only the file can change
    version: str

    @classmethod
    def of(cls, written: Written) -> StoredCamera:
        """The version is of what is shown, so that it tells nothing of a password."""
        settings = camera_json.shown(written)
        return cls(settings, camera_json.locked_keys(written), version_of(settings))


class ConfigEditor:
    """Edits the configuration file as it is at that moment. Any thread may call; calls block."""

    def __init__(
        self, path: Path, control: SiteControl, flagged_keys: Collection[str] = ()
    ) -> None:
        self.path, self._control, self._flagged_keys = path, control, flagged_keys
        self.file = FileEditor(path, control)

    def read(self) -> tuple[StoredCamera, dict[str, StoredCamera]]:
        """The defaults, and the cameras by name."""
        defaults, written = self._written(config_content(self.path, may_be_absent=True))
        return StoredCamera.of(defaults), {n: StoredCamera.of(each) for n, each in written.items()}

    def put(self, name: str, given: Mapping[str, Any], version: str | None) -> StoredCamera:
        """Add or replace a camera, if it still has that version, or else the running one."""
        try:
            checked_name(name)
        except ValueError as error:
            raise Document().error(("name",), f"{error}.") from None

        def change(written: Written) -> Written:
            new = camera_json.to_write(given, written)
            # The page cannot edit `steps`, where the options of an effect that has gone would be.
            old, kept = (pipeline_names(each.get("pipeline") or "") for each in (written, new))
            if gone := _mapping(new.get("steps")).keys() & {*old} - {*kept}:
                steps = _with_options(new.pop("steps"), {}, gone)
                new |= {"steps": steps} if steps else {}
            return new

        return StoredCamera.of(self._save(name, change, version, given.get("password")) or {})

    def delete(self, name: str, version: str | None) -> bool:
        """Whether there was such a camera."""
        if name not in self._written(config_content(self.path, may_be_absent=True))[1]:
            return False
        self._save(name, lambda _: None, version)
        return True

    def keep_effect(self, name: str, effect: Effect) -> None:
        """Make the effects that a camera has been given those with which it starts."""
        takers = Counter(key for own in effect.stack.values() for key in own)
        options = {key: value for key, value in effect.options.items() if takers[key] == 1}
        chosen, names = flags_layer(options).settings, effect.pipeline.split(",")
        # An option that several effects have is written for each, under `steps`.
        apart = {
            name: {key: _effect_text(own[key]) for key in own if takers[key] > 1 and own[key] != ()}
            for name, own in effect.stack.items()
        }

        def change(written: Written) -> Written:
            stored = self._settings(config_content(self.path, may_be_absent=True))[name]
            self._check_flags({}, {key: True for own in apart.values() for key in own})
            new = {key: value for key, value in written.items() if key not in EFFECT_OPTIONS}
            paths = {Path(each).stem: escape_variables(each) for each in stored.pipeline}
            if {*paths} != {*names} and [*paths] != [effect.pipeline]:
                pipelines = [paths.get(each, each) for each in names]
                new["pipeline"] = pipelines if len(pipelines) > 1 else pipelines[0]
            for key, value in options.items():  # what has not changed keeps its variable
                if value != () and getattr(stored, key) != getattr(chosen, key):
                    new[key] = _effect_text(value)
                elif value != () and key in written:
                    new[key] = written[key]
            steps = _with_options(_mapping(new.pop("steps", None)), apart, paths.keys() - names)
            return new | ({"steps": steps} if steps else {})

        if (camera := self.read()[1].get(name)) is None:
            raise ConflictError(f"{name} has been removed from the file. Add it again.")
        self._save(name, change, camera.version)

    def _save(
        self,
        name: str,
        change: Callable[[Written], Written | None],
        version: str | None,
        typed_password: object = None,
    ) -> Written | None:
        with self.file.changing() as draft:
            before = draft.content
            old = self._written(before)[1].get(name)
            self._check_version(name, old, version)
            new = change(old or {})
            self._check_flags(old or {}, new or old or {})
            draft.set(("cameras", name), new)
            if new is not None:
                settings = self._settings(draft.content)
                stored = list(self._settings(before, unless_faulty=True).values())
                camera_json.check_passwords(settings[name], stored, typed_password)
            return new

    def _check_version(self, name: str, found: Written | None, version: str | None) -> None:
        if version is None and found != self._written(self._control.configuration())[1].get(name):
            raise ConflictError(
                f"{name} has been changed in the file. Reload, or give its ETag as If-Match."
            )
        check_version(name, NO_CAMERA if found is None else StoredCamera.of(found).version, version)

    def _check_flags(self, old: Written, new: Written) -> None:
        for key in sorted(key for key in self._flagged_keys if old.get(key) != new.get(key)):
            flag = f"--{key.replace('_', '-')}"
            fault = f"lensflow was started with {flag}, which overrides this. Start it without."
            raise Document().error((key,), fault)

    def _written(self, content: bytes) -> tuple[Written, Mapping[str, Written]]:
        data = _mapping(parse_yaml(content, self.path, expand="none").data)
        cameras = {name: _mapping(each) for name, each in _mapping(data.get("cameras")).items()}
        return _mapping(data.get("defaults")), cameras

    def _settings(
        self, content: bytes, *, unless_faulty: bool = False
    ) -> dict[str, CameraSettings]:
        """Each camera's settings, with the defaults applied."""
        document = parse_yaml(content, self.path)
        file = sound_part_of(document, Faults()) if unless_faulty else parse(ConfigFile, document)
        return {name: file.defaults.overridden_by(each) for name, each in file.cameras.items()}


def _mapping(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _with_options(
    steps: Written, options: Mapping[str, Written], removed: Collection[str]
) -> dict[str, Any]:
    """A camera's `steps`, with those options in the place of all that the effects had there."""
    new = {key: own for key, own in steps.items() if key not in removed}
    for name, own in options.items():
        others = {k: v for k, v in _mapping(new.get(name)).items() if k not in EFFECT_OPTIONS}
        new[name] = {**others, **own}
    return {key: own for key, own in new.items() if own}


def _effect_text(value: Any) -> Any:
    return list(value) if isinstance(value, tuple) else escape_variables(str(value))
