"""The examples that a user has named: people, objects, plates, states and false alarms."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, TypeAlias, get_args

from lensflow.core.detection import Box
from lensflow.core.transform import Floats

ExampleKind: TypeAlias = Literal["faces", "objects", "plates", "states", "nothing"]
EXAMPLE_KINDS: tuple[ExampleKind, ...] = get_args(ExampleKind)
NAMING_KINDS: tuple[ExampleKind, ...] = (
    "faces",
    "objects",
    "plates",
)
UNKNOWN = "unknown"  # the state of a sensor that no example fits
EVERYBODY = "all"  # in a rule, for every name


@dataclass(frozen=True, slots=True, kw_only=True)
class Example:
    """One picture, or one number plate."""

    kind: ExampleKind
    name: str  # of the person, the object or the state. A false alarm has none
    path: Path
    stamp: tuple[int, int] = (0, 0)  # its file's time and size, by which a change is noticed
    camera: str | None = None  # of a state or a false alarm
    sensor: str | None = None  # of a state
    label: str | None = None  # the detector's, if the picture is a crop of just that object
    box: Box | None = None  # a sensor's area or a false alarm's place, in fractions of the frame
    plate: str | None = None  # in capitals and digits
    features: Floats | None = field(default=None, compare=False, repr=False)  # once it is learnt


@dataclass(frozen=True, slots=True)
class Known:
    """A site's examples. It is replaced as a whole when they change."""

    examples: tuple[Example, ...] = ()
    faults: Mapping[Path, str] = field(default_factory=dict)  # why each of those is not used

    def of(self, kind: ExampleKind, camera: str | None = None) -> list[Example]:
        """Those of one kind; and with a camera, only those that apply to it."""
        wanted = (each for each in self.examples if each.kind == kind)
        return [each for each in wanted if camera is None or each.camera in (None, camera)]

    def names(self, kinds: Iterable[ExampleKind] = NAMING_KINDS) -> list[str]:
        return list(dict.fromkeys(each.name for kind in kinds for each in self.of(kind)))
