"""A manifest: all that there is to know about one model."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import BeforeValidator, Field, PositiveFloat, PrivateAttr, model_validator

from lensflow.inference.engine import Colour, Layout
from lensflow.schema.validation import (
    Lower,
    PictureSize,
    Section,
    Upper,
    Version,
    also_spelt,
    key_fault,
    parse,
)
from lensflow.schema.yaml_file import read_yaml
from lensflow.system.bundled import find_document
from lensflow.system.registry import MODEL_KINDS

Fit = Literal["centre", "corner", "stretch", "crop"]
Sha256 = Annotated[str, Lower, Field(pattern=r"^[0-9a-f]{64}$")]
_ForEachChannel = BeforeValidator(lambda value: [value] * 3 if isinstance(value, str) else value)
OneOrMore = BeforeValidator(lambda value: [value] if isinstance(value, str | int) else value)


def _numbered(labels: Any) -> Any:
    """Expand a count of labels into that many made-up names."""
    if isinstance(labels, str) and labels.isdecimal() and int(labels) <= 100_000:
        return [f"class_{number}" for number in range(int(labels))]
    return labels


class Wheel(Section):
    """A file that is published inside a wheel. The wheel is read as an archive, never installed."""

    requirement: Annotated[str, Field(pattern=r"^\w[\w.\-]*==[\w.]+$")]
    platform: Annotated[str, Field(pattern=r"^\w+$")] = "any"
    sha256: Sha256
    member: str


class Origin(Section):
    """Where a file can be downloaded: a URL or a wheel."""

    url: Annotated[str, Field(pattern=r"^https?://")] | None = None
    wheel: Wheel | None = None

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        if (self.url is None) == (self.wheel is None):
            raise ValueError("give either 'url' or 'wheel'")
        return self

    def __str__(self) -> str:
        wheel = self.wheel
        return f"{wheel.member} in the wheel {wheel.requirement}" if wheel else str(self.url)


class PublishedFile(Section):
    """A file, with its checksum and origins."""

    name: str
    sha256: Sha256 | None = None
    sha384: Annotated[str, Lower, Field(pattern=r"^[0-9a-f]{96}$")] | None = None
    origins: tuple[Origin, ...] = ()

    @model_validator(mode="after")
    def _safe_to_download(self) -> Self:
        if self.origins and not (self.sha256 or self.sha384):
            raise ValueError("a file with 'origins' needs its 'sha256' or 'sha384'")
        if self.origins and Path(self.name).name != self.name:
            raise ValueError("a file with 'origins' needs a 'name' without folders")
        return self


class StoredFile(PublishedFile):
    """One of a model's files."""

    inside: PublishedFile | None = None  # the zip archive that has it, under its name

    @model_validator(mode="after")
    def _safe_to_extract(self) -> Self:
        if self.inside and Path(self.name).name != self.name:
            raise ValueError("a file with 'inside' needs a 'name' without folders")
        return self


class Input(Section):
    """How a network wants its picture."""

    size: PictureSize | None = None
    layout: Annotated[Layout, Upper] = "NCHW"
    colour: Annotated[Colour, Upper] = "RGB"
    mean: Annotated[tuple[float, float, float], _ForEachChannel] = (0, 0, 0)
    std: Annotated[tuple[PositiveFloat, PositiveFloat, PositiveFloat], _ForEachChannel] = (1, 1, 1)
    name: str | None = None


class FittedInput(Input):
    """An input of one size, into which frames are letterboxed, stretched or cropped."""

    size: PictureSize
    smaller_sizes: Annotated[tuple[PictureSize, ...], OneOrMore, Field(max_length=8)] = ()
    fit: Annotated[Fit, also_spelt({"center": "centre"})] = "centre"
    crop: Annotated[float, Field(gt=0, le=1)] = 0.875  # how much `fit: crop` keeps
    pad: Annotated[int, Field(ge=0, le=255)] = 114

    only_for_letterboxing: ClassVar[tuple[str, ...]] = ("smaller_sizes", "pad")

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if any(w > self.size[0] or h > self.size[1] for w, h in self.smaller_sizes):
            raise ValueError("each of 'smaller_sizes' has to fit inside 'size'. Remove the larger")
        if self.fit != "crop":
            refuse_keys(self, ["crop"], f"fit: {self.fit}")
        if self.fit in ("stretch", "crop"):
            refuse_keys(self, self.only_for_letterboxing, f"fit: {self.fit}")
        return self


class Manifest(Section):
    """What every kind's manifest has. Each kind's module adds its own keys."""

    version: Version = 1
    description: str = ""
    licence: str = "not stated"
    kind: Annotated[str, Lower]
    input: Input = Field(default_factory=Input)
    outputs: tuple[str, ...] = ()  # names; without them, the first outputs in order
    needs_f32: bool = False  # on a CPU, even if its kind does not
    # Makes the files, where they are nowhere to be found. A file to download has DINOv2's weights.
    convert_from: str | PublishedFile | None = None
    files: tuple[StoredFile, ...] = ()  # the first is the one to load
    # By step: the steps that `commercial` puts in its place, each with its model.
    commercial: dict[str, dict[str, str]] = Field(default_factory=dict)

    _path: Path = PrivateAttr()

    @property
    def name(self) -> str:
        return self._path.stem

    @property
    def is_non_commercial(self) -> bool:
        return "non-commercial" in self.licence.lower()

    @property
    def folder(self) -> Path:
        return self._path.parent

    @property
    def gives(self) -> str | None:
        """The feature by which `--model` finds its step, in a recipe that has several models."""
        return None

    def output(self, position: int) -> int | str:
        """The key of the output that stands there in `outputs`, or else in the network."""
        return self.outputs[position] if position < len(self.outputs) else position

    def for_options(self, options: Mapping[str, Any]) -> Self:
        """The variant that suits a step's options, where one manifest describes several."""
        return self

    def other_options(self, options: Mapping[str, Any]) -> list[dict[str, Any]]:
        """Options for each further variant that a step with those options needs."""
        return []

    def moved_to(self, folder: Path) -> Self:
        """The same manifest, as if its file were in that folder."""
        moved = self.model_copy()
        moved._path = folder / self._path.name
        return moved


class ImageManifest(Manifest):
    """The manifest of a model that is given whole pictures, or crops, at one size."""

    input: FittedInput
    labels: Annotated[tuple[str, ...], BeforeValidator(_numbered)] = ()
    labels_file: str | None = None  # one a line, beside the manifest or the weights


class LabelledManifest(ImageManifest):
    """The manifest of a model that must have labels."""

    general: str | None = None  # the model that takes its place, for a label that it lacks

    @model_validator(mode="after")
    def _has_labels(self) -> Self:
        if bool(self.labels) == bool(self.labels_file):
            raise ValueError("give either 'labels' or 'labels_file'")
        return self


def refuse_keys(section: Section, keys: Iterable[str], cause: str) -> None:
    """Raise for any of these keys that was given, since nothing would read it."""
    for key in keys:
        if key in section.model_fields_set:
            raise key_fault(key, f"'{key}' has no effect with '{cause}'. Remove it.")


def load_manifest(name: str, options: Mapping[str, Any] | None = None) -> Manifest:
    """Read a built-in model's manifest by its name, or any other by its path.

    `options` are those of the step that is to run it.
    """
    path = find_document("models", name)
    document = read_yaml(path)
    kind = document.data.get("kind") if isinstance(document.data, dict) else None
    if not isinstance(kind, str):
        remedy = f"Add one of: {', '.join(MODEL_KINDS.names())}."
        raise document.error(("kind",), f"'kind' is missing. {remedy}")
    try:
        schema: type[Manifest] = MODEL_KINDS.load(kind.strip().lower()).manifest_type
    except ValueError as error:
        raise document.error(("kind",), str(error)) from error
    manifest = parse(schema, document)
    manifest._path = path
    return manifest.for_options(options or {})
