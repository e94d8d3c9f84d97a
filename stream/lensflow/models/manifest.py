"""A manifest: all that there is to know about one model."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, PositiveFloat, PrivateAttr, model_validator

from lensflow.core.bundled import find_document
from lensflow.core.errors import ConfigError
from lensflow.inference.engine import Colour, Layout
from lensflow.schema.validation import (
    Lower,
    PictureSize,
    Section,
    Upper,
    Version,
    also_spelt,
    parse,
)
from lensflow.schema.yaml_file import Location, read_yaml

Kind = Literal[
    "segmentation", "yolox", "yolov8", "ssd", "blazeface", "yunet", "classifier", "upscaler"
]
FACE_KINDS = ("blazeface", "yunet")  # detectors of one label, with key points
Fit = Literal["centre", "corner", "stretch", "crop"]
Sha256 = Annotated[str, Lower, Field(pattern=r"^[0-9a-f]{64}$")]
_ForEachChannel = BeforeValidator(lambda value: [value] * 3 if isinstance(value, str) else value)
_OneOrMore = BeforeValidator(lambda value: [value] if isinstance(value, str | int) else value)
Scale = Annotated[
    int, BeforeValidator(lambda value: str(value).lower().strip(" x\u00d7")), Field(ge=1, le=8)
]


def _numbered(labels: Any) -> Any:
    """A count stands for that many, with made-up names."""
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


class StoredFile(Section):
    name: str
    sha256: Sha256 | None = None
    origins: tuple[Origin, ...] = ()

    @model_validator(mode="after")
    def _safe_to_download(self) -> Self:
        if self.origins and not self.sha256:
            raise ValueError("a file with 'origins' needs its 'sha256'")
        if self.origins and Path(self.name).name != self.name:
            raise ValueError("a file with 'origins' needs a 'name' without folders")
        return self


class Input(Section):
    size: PictureSize | None = None  # an upscaler that takes any size needs none
    smaller_sizes: Annotated[tuple[PictureSize, ...], _OneOrMore, Field(max_length=8)] = ()
    layout: Annotated[Layout, Upper] = "NCHW"
    colour: Annotated[Colour, Upper] = "RGB"
    mean: Annotated[tuple[float, float, float], _ForEachChannel] = (0, 0, 0)
    std: Annotated[tuple[PositiveFloat, PositiveFloat, PositiveFloat], _ForEachChannel] = (1, 1, 1)
    fit: Annotated[Fit, also_spelt({"center": "centre"})] = "centre"
    crop: Annotated[float, Field(gt=0, le=1)] = 0.875  # how much `fit: crop` keeps
    pad: Annotated[int, Field(ge=0, le=255)] = 114
    name: str | None = None
    # How a face parser wants its crop, in sides of a CelebA-HQ portrait.
    face_margin: Annotated[float, Field(ge=0.5, le=3)] = 1.2
    face_drop: Annotated[float, Field(ge=-0.5, le=0.5)] = 0
    fovea: Annotated[float, Field(ge=0, le=3)] = 0


class Upscaling(Section):
    """Lengths are in pixels of the small picture."""

    scale: Annotated[tuple[Scale, ...], _OneOrMore, Field(min_length=1)]  # the first is the default
    overlap: Annotated[int, Field(ge=0, le=64)] = 16  # how far the network sees
    multiple: Annotated[int, Field(ge=1, le=64)] = 1  # of which each side must be
    bicubic_input: str | None = None  # a second input, which takes the bicubic enlargement
    output_range: tuple[float, float] | None = None  # black and white; or else as the input's

    @model_validator(mode="after")
    def _black_is_not_white(self) -> Self:
        if self.output_range and self.output_range[0] == self.output_range[1]:
            raise ValueError("'output_range' is the values for black and white, as in [0, 1]")
        return self


class Manifest(Section):
    version: Version = 1
    description: str = ""
    licence: str = "not stated"
    kind: Annotated[Kind, Lower]
    input: Input = Field(default_factory=Input)
    upscaling: Upscaling | None = None
    outputs: tuple[str, ...] = ()  # names; without them, the first outputs in order
    # Of segmentation: scores in either layout, class numbers, or one class's probability.
    mask_format: Annotated[Literal["nchw", "nhwc", "labels", "foreground"], Lower] = "nchw"
    labels: Annotated[tuple[str, ...], BeforeValidator(_numbered)] = ()
    labels_file: str | None = None  # one a line, beside the manifest or the weights
    convert_from: str | None = None  # makes the files, where they are nowhere to be found
    files: tuple[StoredFile, ...] = ()  # the first is the one to load

    _path: Path = PrivateAttr()

    @model_validator(mode="after")
    def _has_what_its_kind_needs(self) -> Self:
        if (self.kind == "upscaler") != (self.upscaling is not None):
            raise ValueError("'kind: upscaler' and 'upscaling: {scale: N}' go together. Give both")
        if self.upscaling and self.upscaling.bicubic_input and not self.input.name:
            raise ValueError("with a 'bicubic_input', 'input' needs the other one's 'name'")
        if self.kind != "upscaler" and not self.input.size:
            raise ValueError("'input.size' is missing. Add it")
        full = self.input.size
        if full and any(w > full[0] or h > full[1] for w, h in self.input.smaller_sizes):
            raise ValueError("each of 'smaller_sizes' has to fit inside 'size'. Remove the larger")
        if self.kind != "upscaler" and bool(self.labels) == bool(self.labels_file):
            raise ValueError("give either 'labels' or 'labels_file'")
        if self.kind == "ssd" and len(self.outputs) not in (0, 1, 3):
            raise ValueError("'outputs' names one output, or three: boxes, classes and scores")
        if self.kind in FACE_KINDS and len(self.labels) > 1:
            raise ValueError(f"'kind: {self.kind}' finds one thing. Write 'labels: [face]'")
        return self

    def idle_keys(self) -> Iterator[tuple[Location, str]]:
        """Those that were given and that nothing would read, each with the setting to blame."""
        kind, fit = self.kind, self.input.fit
        by_kind = []
        if kind != "segmentation":
            by_kind += ["mask_format", "fovea", "face_margin", "face_drop"]
        if kind in ("classifier", "upscaler"):
            by_kind += ["smaller_sizes"]
        if kind == "upscaler":
            by_kind += ["labels", "labels_file", "fit", "crop", "pad"]
        if kind == "yunet":
            by_kind += ["outputs"]
        by_fit = [] if fit == "crop" else ["crop"]
        if fit in ("stretch", "crop"):
            by_fit += ["smaller_sizes"]
        if fit in ("stretch", "crop") and kind != "segmentation":  # a face's crop is padded
            by_fit += ["pad"]
        for keys, cause in ((by_kind, f"kind: {kind}"), (by_fit, f"fit: {fit}")):
            for key in keys:
                if key in self.model_fields_set:
                    yield (key,), cause
                elif key in self.input.model_fields_set:
                    yield ("input", key), cause

    @property
    def name(self) -> str:
        return self._path.stem

    @property
    def folder(self) -> Path:
        return self._path.parent

    def output(self, position: int) -> int | str:
        return self.outputs[position] if position < len(self.outputs) else position

    def at_scale(self, scale: int | None) -> Manifest:
        """An upscaler at one of its scales, which stands for `{scale}` in its files' names."""
        if self.upscaling is None:
            return self
        offered = self.upscaling.scale
        scale = scale or offered[0]
        if scale not in offered:
            raise ConfigError(
                f"'{self.name}' enlarges by {' or '.join(map(str, offered))}, and not by {scale}. "
                "Change --scale or --model."
            )
        files = tuple(
            file.model_copy(update={"name": file.name.replace("{scale}", str(scale))})
            for file in self.files
        )
        upscaling = self.upscaling.model_copy(update={"scale": (scale,)})
        return self.model_copy(update={"files": files, "upscaling": upscaling})


def load_manifest(name: str, scale: int | None = None) -> Manifest:
    """By a built-in model's name, or by path."""
    path = find_document("models", name)
    document = read_yaml(path)
    manifest = parse(Manifest, document)
    for at, cause in manifest.idle_keys():
        raise document.error(at, f"'{at[-1]}' has no effect with '{cause}'. Remove it.")
    manifest._path = path
    return manifest.at_scale(scale)
