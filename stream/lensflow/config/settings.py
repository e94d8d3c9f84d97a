"""The configuration file's keys. Flags and Python arguments go through the same checks."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    BeforeValidator,
    Field,
    PlainValidator,
    SecretStr,
    ValidationInfo,
    field_validator,
)

from lensflow.config.recipe import Rate, Recipe
from lensflow.config.web import WebSettings
from lensflow.core.address import Address, is_address, resembles_address
from lensflow.core.bundled import find_document
from lensflow.core.errors import ConfigError
from lensflow.inference.settings import InferenceSettings
from lensflow.models.kinds.upscaler import Scale
from lensflow.schema.validation import (
    FromPath,
    Lower,
    NameOrFile,
    PictureSize,
    Section,
    UserPath,
    Version,
    also_spelt,
    beside_the_file,
)
from lensflow.sinks import rtsp
from lensflow.sinks.descriptions.settings import DescribeSettings
from lensflow.sinks.mqtt.settings import MqttSettings
from lensflow.sources.connection import Transport
from lensflow.sources.network import SCHEMES
from lensflow.sources.standard_input import STANDARD_INPUT
from lensflow.sources.webcam_devices import webcam_name
from lensflow.steps.options import (
    Areas,
    Colour,
    Count,
    Labels,
    Lines,
    Name,
    Score,
    Seconds,
    Share,
    Threshold,
    Zones,
)

Hardware = Literal[
    "off", "auto", "cuda", "qsv", "vaapi", "videotoolbox", "d3d11va", "dxva2", "amf", "drm"
]

_Label = Annotated[str, Field(pattern=r"^[A-Za-z0-9]([\w.\-/]{0,61}[A-Za-z0-9])?$")]
_SWITCH = dict.fromkeys(("true", "yes", "on"), "auto") | dict.fromkeys(("false", "no"), "off")


def _quarter_turn(value: Any) -> int:
    degrees = str(value).strip().rstrip("\u00b0")
    if degrees.removeprefix("-") not in ("0", "90", "180", "270"):
        raise ValueError("give 90, 180 or 270, the degrees to turn it clockwise")
    return int(degrees) % 360


class StepOptions(Section):
    """Each takes the place of the option of that name, in every step that has one."""

    min_score: Score | None = None
    labels: Labels | None = None
    min_area: Share | None = None
    max_area: Share | None = None
    ignore: Areas | None = None
    motion_gate: bool | None = None
    motion_threshold: Threshold | None = None
    min_change: Share | None = None
    patience: Seconds | None = None
    zones: Zones | None = None
    lines: Lines | None = None
    scale: Scale | None = None
    compare: bool | None = None
    max_faces: Count | None = None
    classes: Labels | None = None
    colour: Colour | None = None
    strength: Score | None = None


class CameraSettings(StepOptions, InferenceSettings):
    source: Annotated[SecretStr, FromPath] | None = None
    username: str | None = None
    password: SecretStr | None = None
    ca_file: UserPath | None = None
    timeout: Annotated[float, Field(ge=0.5, le=600)] = 5
    transport: Annotated[Transport, Lower] | None = None
    rotate: Annotated[int, BeforeValidator(_quarter_turn)] = 0
    size: PictureSize = (1280, 720)
    capture_fps: Annotated[float, Field(gt=0, le=1000)] = 30
    hardware_decoding: Annotated[Hardware, also_spelt(_SWITCH)] = "off"
    live: bool = False
    loop: bool = False

    pipeline: NameOrFile = "face-parsing"
    model: NameOrFile | None = None
    weights: UserPath | None = None
    detector: NameOrFile | None = None
    fps: Rate | None = None

    cost: Annotated[float, Field(ge=0.001, le=1024)] | None = None  # cores, in a cluster
    node: dict[_Label, _Label] = Field(default_factory=dict)

    clips: bool | None = None  # unset, it is on where there is a `clip_source`
    clip_source: SecretStr | None = None
    clip_before: Annotated[float, Field(ge=0, le=60)] = 5
    clip_after: Annotated[float, Field(ge=0, le=60)] = 5
    clip_hevc: bool = False

    @field_validator("source")
    @classmethod
    def _locate(cls, source: SecretStr, info: ValidationInfo) -> SecretStr:
        text = source.get_secret_value()
        if not text.strip():
            raise ValueError("it is empty. Give a webcam's number, an address or a path")
        if is_address(text.strip()):
            Address.parse(text, SCHEMES)
            return SecretStr(text.strip())
        if webcam_name(text) or text == STANDARD_INPUT:
            return source
        path = str(beside_the_file(Path(text), info))
        special = webcam_name(path) or path == STANDARD_INPUT
        return SecretStr(f"./{path}" if special else path)  # `./0` is a folder

    @field_validator("clip_source")
    @classmethod
    def _a_stream(cls, source: SecretStr) -> SecretStr:
        Address.parse(source.get_secret_value(), SCHEMES)
        return source

    @property
    def is_live(self) -> bool:
        """Whether it is, or stands for, a camera: what that gave cannot be had a second time."""
        source = self.source.get_secret_value() if self.source else ""
        return self.live or is_address(source) or bool(webcam_name(source))

    @property
    def wants_clips(self) -> bool:
        return self.clip_source is not None if self.clips is None else self.clips

    @field_validator("pipeline", "model", "detector")
    @classmethod
    def _known(cls, name: str, info: ValidationInfo) -> str:
        try:
            find_document("pipelines" if info.field_name == "pipeline" else "models", name)
        except ConfigError as error:
            raise ValueError(str(error)) from None
        return name

    def overridden_by(self, other: CameraSettings) -> Self:
        changes = {key: getattr(other, key) for key in other.model_fields_set}
        if changes.get("model", self.model) != self.model and self.model:
            changes.setdefault("weights", None)  # they belonged to the other model
        return self.model_copy(update=changes)

    def under(self, recipe: Recipe) -> Self:
        """With the recipe's inference settings, for those that it has none of its own."""
        keys = recipe.inference.model_fields_set - self.model_fields_set
        return self.model_copy(update={key: getattr(recipe.inference, key) for key in keys})

    def fps_under(self, recipe: Recipe) -> float:
        return recipe.fps if self.fps is None else self.fps

    def step_options(self) -> dict[str, Any]:
        values = {key: getattr(self, key) for key in StepOptions.model_fields}
        return {key: value for key, value in values.items() if value is not None}


def _not_an_address(path: Any, remedy: str) -> None:
    """Or it would make a folder, which may be named with a password."""
    if resembles_address(str(path)):
        raise ValueError(f"{remedy}. If it is a path, begin it with ./")


def _picture_output(value: Any, info: ValidationInfo) -> Path | Address:
    if not isinstance(value, str | os.PathLike) or not str(value).strip():
        raise ValueError("give a path, or an rtsp:// address")
    if is_address(str(value).strip()):
        address = Address.parse(str(value), rtsp.PORTS)
        if not address.path.partition("?")[0].strip("/"):
            raise ValueError("the address needs a path, as in rtsp://host:8554/door")
        return address
    _not_an_address(value, "write an address as rtsp://user:password@host:8554/path")
    # Path drops the final slash, which is how a user says that `out.v2/` is a folder.
    path = Path(value, FOLDER_MARK) if str(value).endswith(("/", "\\")) else Path(value)
    return beside_the_file(path, info)


FOLDER_MARK = "*"


class RunSettings(Section):
    """What belongs to the whole run, and not to one camera."""

    output: Annotated[Path | Address, PlainValidator(_picture_output)] | None = None
    results: UserPath | None = None
    events: UserPath | None = None
    masks: UserPath | None = None
    summary: UserPath | None = None
    cluster: str | None = None
    state_dir: UserPath | None = None
    snapshot_megabytes: Annotated[float, Field(ge=0)] = 500
    clip_megabytes: Annotated[float, Field(gt=0)] = 2000
    clip_days: Annotated[float, Field(gt=0)] = 14
    show: bool | None = None
    mirror: bool = False
    readout: bool = True
    duration: Annotated[float, Field(gt=0)] | None = None
    max_frames: Annotated[int, Field(ge=1)] | None = None

    @field_validator("results", "events", "masks", "summary", "state_dir", mode="before")
    @classmethod
    def _a_path(cls, value: Any, info: ValidationInfo) -> Any:
        if not str(value).strip() and info.field_name != "state_dir":
            raise ValueError("give a path on this machine")
        _not_an_address(value, "give a path on this machine, and not an address")
        return value


class ConfigFile(RunSettings):
    version: Version = 1
    mqtt: MqttSettings | None = None
    web: WebSettings | None = None
    describe: DescribeSettings | None = None
    sinks: dict[str, dict[str, Any] | None] = Field(default_factory=dict)
    defaults: CameraSettings = Field(default_factory=CameraSettings)
    cameras: dict[Name, CameraSettings] = Field(default_factory=dict)

    @property
    def wants_snapshots(self) -> bool:
        """To keep, or to describe."""
        return bool(self.snapshot_megabytes or self.describe)
