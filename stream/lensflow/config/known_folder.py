"""Lists the examples in a site's `known` folder. No picture is read here.

faces/NAME/PICTURE
objects/NAME/PICTURE                  PICTURE.yaml beside one says that it is a crop
plates/NAME.txt                       one plate on each line
states/CAMERA/SENSOR/STATE/PICTURE    and SENSOR/area.yaml
nothing/CAMERA/PICTURE                and PICTURE.yaml
"""

from __future__ import annotations

import os
import re
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator

from lensflow.core.detection import Box
from lensflow.core.errors import ConfigError, LensflowError, describe, suggest
from lensflow.core.known import EVERYBODY, EXAMPLE_KINDS, UNKNOWN, Example, ExampleKind, Known
from lensflow.schema.validation import Section, Version, parse
from lensflow.schema.yaml_file import read_yaml
from lensflow.sources.files.picture_file import is_picture
from lensflow.sources.files.pictures import natural_order
from lensflow.system.files import read_text
from lensflow.system.names import checked_name

AREA_FILE = "area.yaml"
LEAST_OF_A_STATE = 2  # pictures, from which it is learnt how much one state varies
LEAST_PLATE = 4  # characters. With one wrong, a shorter one would match too many


def _in_the_frame(box: Box) -> Box:
    left, top, right, bottom = box
    if not (0 <= left < right <= 1 and 0 <= top < bottom <= 1):
        raise ValueError("write [left, top, right, bottom], as fractions of the frame from 0 to 1")
    return box


class Note(Section):
    """What a YAML file in the folder says of a picture, or of a sensor."""

    version: Version = 1
    label: str | None = None
    box: Annotated[Box, AfterValidator(_in_the_frame)] | None = None
    camera: str | None = None  # that the picture is from, so that a later privacy mask covers it
    rotate: int = 0  # that camera's, at the time


def note_of(picture: Path) -> Path:
    return picture.with_name(f"{picture.name}.yaml")


def example_name(text: str) -> str:
    """A name as it is compared: macOS stores accents apart from their letters."""
    name = unicodedata.normalize("NFC", text)
    try:
        checked_name(name)
    except ValueError as error:
        raise ConfigError(f"'{name}' cannot be a name: {error}.") from None
    if name.casefold() in (EVERYBODY, UNKNOWN) or name.startswith((".", "@")):
        raise ConfigError(f"'{name}' cannot be a name, since it has a meaning. Choose another.")
    return name


def plain_plate(text: str) -> str:
    """A plate as it is read: its capitals and digits."""
    return re.sub(r"[^A-Z0-9]", "", unicodedata.normalize("NFKD", text).upper())


def list_known(folder: Path | None) -> Known:
    """The examples, without their features. Whatever is wrong is among the `faults`."""
    listing = _Listing()
    if folder and os.path.isdir(folder):  # noqa: PTH112 - which does not raise
        listing.add_all(folder)
    return Known(tuple(listing.examples), listing.faults)


class _Listing:
    def __init__(self) -> None:
        self.examples: list[Example] = []
        self.faults: dict[Path, str] = {}

    def add_all(self, root: Path) -> None:
        for folder in self._folders(root, "faces/NAME"):
            kind = folder.name.lower()
            if kind not in EXAMPLE_KINDS:
                self.faults[folder] = f"{folder} is not read. {suggest(kind, EXAMPLE_KINDS)}"
            elif kind == "plates":
                for path in self._entries(folder):
                    with self._noting(path):
                        self.examples += list(_plates_in(path))
            else:
                for inner in self._folders(folder, "NAME" if kind != "states" else "CAMERA"):
                    with self._noting(inner):
                        self._add_folder(kind, inner)

    def _add_folder(self, kind: ExampleKind, folder: Path) -> None:
        camera = unicodedata.normalize("NFC", folder.name)
        if kind == "states":
            for sensor in self._folders(folder, "SENSOR/STATE"):
                with self._noting(sensor):
                    self._add_sensor(camera, sensor)
        elif kind == "nothing":
            self.examples += self._pictures(folder, kind=kind, name="", camera=camera)
        else:
            self.examples += self._pictures(folder, kind=kind, name=example_name(folder.name))

    def _add_sensor(self, camera: str, folder: Path) -> None:
        area, sensor = note_in(folder / AREA_FILE).box, example_name(folder.name)
        for state in self._folders(folder, "STATE"):
            with self._noting(state):
                name = example_name(state.name)
                own = {"name": name, "camera": camera, "sensor": sensor, "box": area}
                pictures = self._pictures(state, kind="states", **own)
                if len(pictures) < LEAST_OF_A_STATE:
                    raise ConfigError(
                        f"The state '{name}' of '{sensor}' needs at least {LEAST_OF_A_STATE} "
                        f"pictures, and has {len(pictures)}. Add another, best in other light."
                    )
                self.examples += pictures

    def _pictures(self, folder: Path, **common: Any) -> list[Example]:
        examples = []
        for path in filter(is_picture, self._entries(folder)):
            with self._noting(path):
                note = note_in(note_of(path))
                if common["kind"] == "nothing" and not (note.label and note.box):
                    raise ConfigError(
                        f"{path} has no label and place. Mark its event as nothing again."
                    )
                own: dict[str, Any] = {"label": note.label, "box": note.box} | common
                examples.append(Example(path=path, stamp=_stamp_of(path), **own))
        return examples

    def _folders(self, parent: Path, wanted: str) -> Iterator[Path]:
        for path in self._entries(parent):
            if path.is_dir():
                yield path
            elif is_picture(path):
                self.faults[path] = f"{path} is not read. Move it into {parent / wanted}."

    def _entries(self, folder: Path) -> list[Path]:
        with self._noting(folder):  # a NAS keeps its thumbnails in `@eaDir`
            shown = (path for path in folder.iterdir() if not path.name.startswith((".", "@")))
            return sorted(shown, key=lambda path: natural_order(path.name))
        return []

    @contextmanager
    def _noting(self, path: Path) -> Iterator[None]:
        try:
            yield
        except LensflowError as error:
            self.faults[path] = str(error)
        except OSError as error:
            self.faults[path] = f"Cannot read {path}: {describe(error)}. Check its permissions."


def note_in(path: Path) -> Note:
    return parse(Note, read_yaml(path)) if path.exists() else Note()


def _stamp_of(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_mtime_ns, status.st_size


def _plates_in(path: Path) -> Iterator[Example]:
    if path.suffix.lower() != ".txt":
        raise ConfigError(f"{path} is not read. Write its plates in NAME.txt, one on each line.")
    name = example_name(path.stem)
    for line in filter(str.strip, re.split(r"[\r\n,;]", read_text(path))):
        if len(plate := plain_plate(line)) < LEAST_PLATE:
            raise ConfigError(
                f"'{line.strip()}' in {path} is no plate. Write at least {LEAST_PLATE} letters "
                "and digits on each line."
            )
        yield Example(kind="plates", name=name, path=path, plate=plate)
