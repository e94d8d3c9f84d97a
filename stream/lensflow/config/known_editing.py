"""Writes a site's `known` folder, for the page, the API and the command."""

from __future__ import annotations

import hashlib
import shutil
import tempfile
import threading
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import yaml
from pydantic import ValidationError

from lensflow.config.known_folder import (
    AREA_FILE,
    LEAST_OF_A_STATE,
    LEAST_PLATE,
    Note,
    example_name,
    list_known,
    note_in,
    note_of,
    plain_plate,
)
from lensflow.core.detection import Box
from lensflow.core.errors import ConfigError, LensflowError, SourceError
from lensflow.core.frame import Pixels, as_jpeg
from lensflow.core.known import EVERYBODY, NAMING_KINDS, UNKNOWN, Example, ExampleKind, Known
from lensflow.core.picture import Picture
from lensflow.events.alerts.rules import AlertRule
from lensflow.schema.yaml_file import read_yaml
from lensflow.sources.files.picture_file import is_picture, read_picture
from lensflow.storage.erasing import Forgotten
from lensflow.system.files import prepare_folder, read_text, write_atomically, writing
from lensflow.system.names import plain_label, plain_name
from lensflow.vision.snapshots import shrink

LONGEST_SIDE = 1920  # of a picture that is kept
THAT_PICTURE = "That picture"

_NO_NOTE = Note()


class UnusablePictureError(ConfigError):
    """Nothing can be learnt from this picture, though another may do."""


class KnownFolder:
    """Every call blocks, and any thread may make one. What is refused changes nothing."""

    def __init__(self, root: Path, check: Callable[[Example], None], config: Path | None) -> None:
        """`check` raises ConfigError for a picture that teaches nothing."""
        self.root, self._check, self._config = root, check, config
        self._changing = threading.Lock()

    def listed(self) -> Known:
        """As `list_known`, and with the pictures of states that have too few."""
        known = list_known(self.root)
        examples, faults = list(known.examples), dict(known.faults)
        for state in (
            path for path in known.faults if path.parent.parent.parent.parent == self.root
        ):
            with suppress(OSError, LensflowError):
                kind, camera, sensor, name = state.relative_to(self.root).parts
                area = note_in(state.parent / AREA_FILE).box
                for path in filter(is_picture, state.iterdir() if kind == "states" else ()):
                    example = Example(kind="states", name=name, path=path, box=area)
                    examples.append(replace(example, camera=camera, sensor=sensor))
                    faults[path] = faults.pop(state, known.faults[state])
        return Known(tuple(examples), faults)

    def add_picture(
        self,
        kind: ExampleKind,
        name: str,
        pixels: Pixels,
        note: Note = _NO_NOTE,
        title: str = THAT_PICTURE,
    ) -> Example:
        """Of a face or an object. A fault calls the picture by its `title`."""
        with self._changing:
            name = _spelling(name, self.listed().names())
            folder = self.root / kind / name
            return self._add(Example(kind=kind, name=name, path=folder), pixels, note, title)

    def add_false_alarm(self, pixels: Pixels, note: Note) -> Example:
        folder = self.root / "nothing" / str(note.camera)
        with self._changing:
            example = Example(kind="nothing", name="", path=folder, camera=note.camera)
            return self._add(example, pixels, note, THAT_PICTURE)

    def add_state(
        self,
        sensor: str,
        state: str,
        pixels: Pixels,
        note: Note,
        area: object = None,
        title: str = THAT_PICTURE,
    ) -> Example:
        """A whole frame of the note's camera. An `area` replaces the one that the sensor has."""
        with self._changing:
            others = self.listed().of("states", note.camera)
            sensor = _spelling(sensor, (each.sensor or "" for each in others))
            state = _spelling(state, (each.name for each in others if each.sensor == sensor))
            folder = self.root / "states" / str(note.camera) / sensor
            box = note_in(folder / AREA_FILE).box if area is None else checked_area(area)
            example = Example(kind="states", name=state, path=folder / state, box=box)
            example = replace(example, camera=note.camera, sensor=sensor)
            added = self._add(example, pixels, note, title)
            if area is not None:
                _write_note(folder / AREA_FILE, Note(box=box))
            return added

    def add_plate(self, name: str, typed: str) -> Example:
        if not LEAST_PLATE <= len(plate := plain_plate(typed)) <= 20:
            raise ConfigError(f"That is no plate. Give {LEAST_PLATE} to 20 letters and digits.")
        with self._changing:
            known = self.listed()
            name = _spelling(name, known.names())
            for other in (each for each in known.of("plates") if each.plate == plate):
                if other.name != name:
                    raise ConfigError(
                        f"{plate} is a plate of '{other.name}'. Delete it there first."
                    )
                return other
            prepare_folder((path := self.root / "plates" / f"{name}.txt").parent)
            lines = read_text(path).splitlines() if path.exists() else []
            write_atomically(path, "\n".join([*lines, plate, ""]).encode(), durable=True)
            return Example(kind="plates", name=name, path=path, plate=plate)

    def delete(self, example: Example) -> None:
        with self._changing, writing(example.path):
            own = example.path, example.plate
            rest = [each for each in self.listed().examples if (each.path, each.plate) != own]
            if example.kind in NAMING_KINDS:
                self._check_rules(example.name, Known(tuple(rest)).names())
            if example.kind == "states":
                self._check_sensor(example, Known(tuple(rest)).of("states", example.camera))
            if plates := [f"{each.plate}\n" for each in rest if each.path == example.path]:
                write_atomically(example.path, "".join(plates).encode(), durable=True)
                return
            for path in (example.path, note_of(example.path)):
                path.unlink(missing_ok=True)
            with suppress(OSError):  # which has more in it
                example.path.parent.rmdir()
                sensor = example.path.parent.parent
                if example.sensor and [path.name for path in sensor.iterdir()] == [AREA_FILE]:
                    _remove(sensor)

    def forget(self, name: str) -> list[Forgotten]:
        """Delete all of someone's examples. Gives each spelling that the name had."""
        wanted = plain_name(example_name(name.strip()))
        with self._changing, writing(self.root):
            known = self.listed()
            self._check_rules(name, [each for each in known.names() if plain_name(each) != wanted])
            plates = tuple(str(e.plate) for e in known.of("plates") if plain_name(e.name) == wanted)
            spellings = set()
            for kind in (path for path in self.root.glob("*") if path.name.lower() in NAMING_KINDS):
                for path in list(kind.glob("*")):
                    own = path.stem if kind.name.lower() == "plates" else path.name
                    if plain_name(own) == wanted:
                        spellings.add(example_name(own))
                        _remove(path)
            return [Forgotten(name=each, plates=plates) for each in sorted(spellings)]

    def _add(self, example: Example, pixels: Pixels, note: Note, title: str) -> Example:
        """The example's path is its folder. A picture is named by its content, so is kept once."""
        jpeg = as_jpeg(shrink(Picture.of(pixels), LONGEST_SIDE))
        path = example.path / f"{hashlib.sha256(jpeg).hexdigest()[:16]}.jpg"
        for other in self.listed().of(example.kind, example.camera):
            is_rival = other.sensor == example.sensor and other.name != example.name
            if is_rival and other.path.name == path.name:
                raise ConfigError(
                    f"{title} is an example of '{other.name}'. Delete it there first."
                )
        example = replace(example, label=note.label, box=example.box or note.box)
        with tempfile.TemporaryDirectory() as folder:
            write_atomically(trial := Path(folder, path.name), jpeg)
            try:
                self._check(replace(example, path=trial))
            except ConfigError as error:
                kind = UnusablePictureError if str(trial) in str(error) else ConfigError
                raise kind(retold(str(error), trial, title)) from None
        prepare_folder(path.parent)
        if note != _NO_NOTE:  # first, so that the picture is never read without it
            _write_note(note_of(path), note)
        write_atomically(path, jpeg, durable=True)
        return replace(example, path=path)

    def _check_rules(self, name: str, remaining: Collection[str]) -> None:
        """A rule that names nobody who is known would keep the site from starting."""
        left = {EVERYBODY, *map(plain_name, remaining)} if remaining else set()
        for title, rule in self._rules():
            if {EVERYBODY, plain_name(name)}.intersection(map(plain_name, rule.names)) - left:
                raise ConfigError(
                    f"The alert '{title}' needs '{name}', so the site would not start again. "
                    f"Change that alert's 'names' in the configuration first."
                )

    def _check_sensor(self, example: Example, remaining: Collection[Example]) -> None:
        """So would one that waits for a state with too few pictures."""
        counts = Counter((each.sensor, plain_label(each.name)) for each in remaining)
        if counts[example.sensor, plain_label(example.name)] != LEAST_OF_A_STATE - 1:
            return
        left = {key for key, count in counts.items() if count >= LEAST_OF_A_STATE}
        left |= {(sensor, UNKNOWN) for sensor, _ in left}
        for title, rule in self._rules():
            states = rule.answers.get(str(example.sensor), ())
            asked = {(example.sensor, plain_label(each)) for each in states}
            if asked - left or ("state" in rule.types and not left):
                raise ConfigError(
                    f"The alert '{title}' needs '{example.name}', and a state needs "
                    f"{LEAST_OF_A_STATE} pictures. Add another first, or remove that alert."
                )

    def _rules(self) -> Iterable[tuple[str, AlertRule]]:
        if not (self._config and self._config.is_file()):
            return ()
        return _rules_in(read_yaml(self._config, expand="those set").data)


def read_photograph(path: Path, title: str) -> Pixels:
    """Upright, and with nothing but its pixels: a phone's EXIF data says where it was taken."""
    try:
        return read_picture(path)[0]
    except SourceError as error:
        raise ConfigError(retold(str(error), path, title)) from None


def retold(fault: str, path: Path, title: str = THAT_PICTURE) -> str:
    """For someone who does not know the picture by that path."""
    return fault.replace(str(path), title).replace(f" {THAT_PICTURE}", f" {THAT_PICTURE.lower()}")


def _spelling(typed: str, existing: Iterable[str]) -> str:
    """`anna` is the `Anna` who is there, as she would be on most disks."""
    name = example_name(typed.strip())
    return next((each for each in existing if plain_name(each) == plain_name(name)), name)


def checked_area(area: object) -> Box | None:
    """From four numbers, or from a text with commas between them."""
    try:
        edges = area.strip("[]").split(",") if isinstance(area, str) else area
        return Note.model_validate({"box": edges}).box
    except ValidationError:
        raise ConfigError(
            "Give the area as left, top, right and bottom, in fractions of the frame from 0 to 1."
        ) from None


def _write_note(path: Path, note: Note) -> None:
    values = {"version": note.version} | note.model_dump(mode="json", exclude_defaults=True)
    text = yaml.safe_dump(values, sort_keys=False, default_flow_style=None, allow_unicode=True)
    write_atomically(path, text.encode(), durable=True)


def _remove(path: Path) -> None:
    """Of a link to an album, only the link."""
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink()


def _rules_in(section: Any) -> Iterator[tuple[str, AlertRule]]:
    """Those in a configuration file, which need not be valid or have its passwords."""
    for key, value in section.items() if isinstance(section, dict) else ():
        for title, rule in value.items() if key == "alerts" and isinstance(value, dict) else ():
            with suppress(ValidationError):
                yield title, AlertRule.model_validate(rule)
        yield from _rules_in(value)
