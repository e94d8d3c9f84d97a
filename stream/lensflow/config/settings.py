"""The configuration file's keys. Flags and Python arguments go through the same checks."""

from __future__ import annotations

from datetime import datetime, tzinfo
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self, get_args

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    SecretStr,
    ValidationInfo,
    field_validator,
)

from lensflow.config.outputs import Outputs, refuse_address
from lensflow.config.recipe import Rate
from lensflow.config.shorthands import shorthand_section
from lensflow.config.web import WebSettings
from lensflow.core.errors import ConfigError
from lensflow.events.descriptions.settings import DescribeSettings
from lensflow.events.webhooks.settings import WebhookSettings
from lensflow.inference.settings import InferenceSettings
from lensflow.media.video_formats import CodecName, Encoding, Quality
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
from lensflow.sinks.json_lines import STANDARD_OUTPUT
from lensflow.sinks.mqtt.settings import MqttSettings
from lensflow.sources.files.pictures import names_pictures
from lensflow.sources.files.standard_input import STANDARD_INPUT
from lensflow.sources.network import onvif
from lensflow.sources.network.connection import Transport
from lensflow.sources.network.stream import SCHEMES
from lensflow.sources.webcam.devices import webcam_name
from lensflow.steps.options import (
    Areas,
    Name,
)
from lensflow.storage.folders import Kind
from lensflow.system.address import Address, is_address
from lensflow.system.bundled import bundled_names, find_document, names_a_file
from lensflow.system.files import default_state_folder
from lensflow.system.times import checked_zone_name, parse_time, zone_named

Hardware = Literal[
    "off", "auto", "cuda", "qsv", "vaapi", "videotoolbox", "d3d11va", "dxva2", "amf", "drm"
]

_Label = Annotated[str, Field(pattern=r"^[A-Za-z0-9]([\w.\-/]{0,61}[A-Za-z0-9])?$")]
_Days = Annotated[float, Field(gt=0, le=36_500)]
_SWITCH = dict.fromkeys(("true", "yes", "on"), "auto") | dict.fromkeys(("false", "no"), "off")


def _quarter_turn(value: Any) -> int:
    degrees = str(value).strip().rstrip("\u00b0")
    if degrees.removeprefix("-") not in ("0", "90", "180", "270"):
        raise ValueError("give 90, 180 or 270, the degrees to turn it clockwise")
    return int(degrees) % 360


def _a_time(value: Any) -> Any:
    return value if isinstance(value, datetime) else parse_time(str(value))


def pipeline_names(value: Any) -> Any:
    """A list of pipelines, from a list, from one, or from `a,b`. A file's path may have commas."""
    if isinstance(value, list | tuple):
        if not value:
            raise ValueError("it is empty. Name a pipeline, such as none")
        return [name for each in value for name in _split(each)]
    return _split(value)


def _split(value: Any) -> list[Any]:
    if not (isinstance(value, str) and "," in value):
        return [value]
    names = [name.strip() for name in value.split(",")]
    each_is_one = all(names_a_file(name) or name in bundled_names("pipelines") for name in names)
    return names if each_is_one or not names_a_file(value) else [value]


if TYPE_CHECKING:
    Shorthands = Section
else:
    Shorthands = shorthand_section()


class CameraSettings(InferenceSettings, Shorthands):
    """The keys of one camera, of `defaults`, or of the flags that go to every camera."""

    source: Annotated[SecretStr, FromPath] | None = None
    """A webcam's number or name, a stream's URL, a video, an image or a folder. Required."""
    username: str | None = None
    """The login of a network camera."""
    password: SecretStr | None = None
    """Its password. Write it as `${VARIABLE}`."""
    ca_file: UserPath | None = None
    """The only CA to trust. Default: the system's, or else the camera's first certificate."""
    timeout: Annotated[float, Field(ge=0.5, le=600)] = 5
    """Seconds without video before the camera is offline."""
    transport: Annotated[Transport, Lower] | None = None
    """For RTSP. If unset, TCP is tried first, and then UDP."""
    rotate: Annotated[int, BeforeValidator(_quarter_turn)] = 0
    """Degrees to rotate the video clockwise: 90, 180 or 270."""
    size: PictureSize = (1280, 720)
    """The resolution to request from a webcam."""
    capture_fps: Annotated[float, Field(gt=0, le=1000)] = 30
    """The frame rate to request from a webcam."""
    hardware_decoding: Annotated[Hardware, also_spelt(_SWITCH)] = "off"
    """The hardware decoder to use. `lensflow devices` lists those available."""
    idle_decoding: Annotated[Literal["reduced", "full"], Lower] = "reduced"
    """With `reduced`, most frames are not decoded while the motion gate sees no change."""
    live: bool = False
    """Play a file at its own speed, as if it were a camera; or poll a snapshot URL."""
    loop: bool = False
    """Restart a file when it ends."""

    pipeline: Annotated[tuple[NameOrFile, ...], BeforeValidator(pipeline_names)] = ("face-parsing",)
    """A built-in pipeline, or the path of a recipe; or a list of them, which are stacked."""
    model: NameOrFile | None = None
    """Replaces the pipeline's main model: a built-in name, or the path of a manifest."""
    weights: UserPath | None = None
    """Replaces the weights of the main model."""
    detector: NameOrFile | None = None
    """Replaces the model of the first `detect` step."""
    commercial: bool = False
    """Use only models whose licence allows commercial use."""
    faces: bool | None = None
    """Find and parse faces in a background effect too. If unset, only where an output has them."""
    landmarks: bool | None = None
    """Give faces landmarks, in `face-parsing` and `faces`. If unset, only for Python code."""
    recognise: bool = True
    """Use the examples in the site's `known` folder."""
    steps: dict[str, dict[str, Any] | None] = Field(default_factory=dict, repr=False)
    """Options for single steps, by the step's name; or for one pipeline of a stack, by its."""
    fps: Rate | None = None
    """Frames to analyse per second; 0 is all. The default comes from the pipeline."""
    outputs: Outputs = ()
    """Outputs for this camera alone."""

    cost: Annotated[float, Field(ge=0.001, le=1024)] | None = None
    """In a cluster, the CPU cores to reserve. The default is an estimate."""
    node: dict[_Label, _Label] = Field(default_factory=dict)
    """In a cluster, the labels that its node must have."""

    clips: bool | None = None
    """Save a video clip of each event. If unset, it is on when there is a `clip_source`."""
    clip_source: SecretStr | None = None
    """A high-resolution stream of the same camera, for clips, recording, snapshots and
    recognition."""
    clip_before: Annotated[float, Field(ge=0, le=60)] = 5
    """Seconds of a clip before its event, up to 60."""
    clip_after: Annotated[float, Field(ge=0, le=60)] = 5
    """Seconds of a clip after its event, up to 60."""
    clip_hevc: bool = False
    """Keep H.265 in clips instead of converting it. Not every browser plays it."""
    record: bool = False
    """Record continuously."""
    mute: bool = False
    """Leave the camera's sound out of its recordings, clips, live video and output files."""
    privacy: Areas = ()
    """Polygons to black out before anything else sees the frame."""
    clip_privacy: Areas = ()
    """The same areas as the `clip_source` shows them. Needed if that has another shape or view."""
    start_time: Annotated[datetime, BeforeValidator(_a_time)] | None = None
    """When a video file began, such as `2026-01-05T09:00`, for the times of its events."""

    @field_validator("source")
    @classmethod
    def _locate(cls, source: SecretStr, info: ValidationInfo) -> SecretStr:
        text = source.get_secret_value()
        if not text.strip():
            raise ValueError("it is empty. Give a webcam's number, an address or a path")
        if is_address(text.strip()):
            onvif.check(Address.parse(text, SCHEMES))
            return SecretStr(text.strip())
        if webcam_name(text) or text == STANDARD_INPUT:
            return source
        path = str(beside_the_file(Path(text), info))
        special = webcam_name(path) or path == STANDARD_INPUT
        return SecretStr(f"./{path}" if special else path)  # `./0` is a folder

    @field_validator("clip_source")
    @classmethod
    def _a_stream(cls, source: SecretStr) -> SecretStr:
        onvif.check(Address.parse(source.get_secret_value(), SCHEMES))
        return source

    @property
    def source_text(self) -> str:
        """The source as text, which may hold a password."""
        return self.source.get_secret_value() if self.source else ""

    @property
    def password_text(self) -> str:
        return self.password.get_secret_value() if self.password else ""

    @property
    def record_source(self) -> str:
        """The stream for clips and recordings, unless that is the source. It may be secret."""
        if self.clip_source:
            return self.clip_source.get_secret_value()
        return onvif.main_stream_of(self.source_text) if self.record or self.clips else ""

    @property
    def logins(self) -> set[tuple[str, str]]:
        """Each server that is sent a password, with that password."""
        texts = filter(is_address, (self.source_text, self.record_source))
        addresses = (Address.parse(t, SCHEMES).with_login(None, self.password_text) for t in texts)
        return {(f"{a.scheme}://{a.server}", a.password) for a in addresses if a.password}

    @property
    def is_live(self) -> bool:
        """Whether it is, or stands for, a camera: what that gave cannot be had a second time."""
        return self.live or is_address(self.source_text) or bool(webcam_name(self.source_text))

    @property
    def reads_stills(self) -> bool:
        return bool(self.source) and not self.is_live and names_pictures(Path(self.source_text))

    @property
    def wants_clips(self) -> bool:
        return self.clip_source is not None if self.clips is None else self.clips

    @field_validator("pipeline", "model", "detector")
    @classmethod
    def _known(cls, given: Any, info: ValidationInfo) -> Any:
        is_stack = info.field_name == "pipeline"
        try:
            for name in given if is_stack else [given]:
                find_document("pipelines" if is_stack else "models", name)
        except ConfigError as error:
            raise ValueError(str(error)) from None
        return given

    def overridden_by(self, other: CameraSettings) -> Self:
        changes = {key: getattr(other, key) for key in other.model_fields_set}
        if changes.get("model", self.model) != self.model and self.model:
            changes.setdefault("weights", None)  # they belonged to the other model
        return self.model_copy(update=changes)

    def over(self, inference: InferenceSettings) -> Self:
        """A copy that has a recipe's inference settings wherever it has none of its own."""
        keys = inference.model_fields_set - self.model_fields_set
        return self.model_copy(update={key: getattr(inference, key) for key in keys})


class RunSettings(Section):
    """What belongs to the whole run, and not to one camera."""

    output: Outputs = ()
    """Outputs for every camera: a video, an image, a folder, `rtsp://…`, `virtual-camera` or
    `-`."""
    codec: CodecName | None = None
    """The codec of video files. The default is H.264, or VP9 in `.webm`."""
    quality: Quality | None = None
    """The quality of video files: `low`, `medium` (the default), `high`, or a CRF."""
    results: UserPath | None = None
    """A JSON Lines file with a record for each frame. `-` is standard output."""
    events: UserPath | None = None
    """A JSON Lines file of events. `-` is standard output."""
    masks: UserPath | None = None
    """A folder for a PNG of class numbers for each frame."""
    summary: UserPath | None = None
    """A JSON file for the final statistics. `-` is standard output."""
    cluster: str | None = None
    """The address of a Ray cluster: `auto`, or `HOST:PORT`."""
    state_dir: UserPath | None = None
    """The folder for the event database, snapshots, clips and recordings. The default is `lensflow`
    in the user's data folder."""
    known: UserPath | None = None
    """The folder of named examples: faces, objects, plates and states. The default is `known`
    beside the configuration file."""
    snapshot_megabytes: Annotated[float, Field(ge=0)] | None = None
    """The most disk space for snapshots. If unset, what the disk has. With 0, none are taken."""
    clip_megabytes: Annotated[float, Field(gt=0)] | None = None
    """The most disk space for clips. If unset, what the disk has."""
    clip_days: Annotated[float, Field(gt=0)] = 14
    """Days to keep clips."""
    event_days: _Days | None = None
    """Days to keep events and their snapshots. If unset, the value last used, or 30."""
    record_dir: UserPath | None = None
    """The folder for recordings. The default is `recordings` in `state_dir`."""
    record_megabytes: Annotated[float, Field(gt=0)] | None = None
    """The most disk space for the site's recordings on one machine. If unset, what the disk has."""
    record_days: _Days = 3
    """Days to keep recordings in which nothing happened."""
    record_event_days: _Days = 14
    """Days to keep recordings within 5 s of motion, or of an object that is not parked."""
    record_alert_days: _Days = 30
    """Days to keep recordings of an alert, and segments that a crash cut short."""
    time_zone: Annotated[str, AfterValidator(checked_zone_name)] | None = None
    """For schedules, searches and counts, such as `Europe/Berlin`. The default is the machine's."""
    show: bool | None = None
    """Open a window. If unset, one opens for a webcam that has no other output."""
    mirror: bool = False
    """Mirror the video in the window."""
    readout: bool = True
    """Draw the legend, and on live video the frame rate and latency."""
    duration: Annotated[float, Field(gt=0)] | None = None
    """Stop after this many seconds."""
    max_frames: Annotated[int, Field(ge=1)] | None = None
    """Stop after this many results from each camera."""

    @field_validator("results", "events", "masks", "summary", "state_dir", "known", mode="before")
    @classmethod
    def _a_path(cls, value: Any, info: ValidationInfo) -> Any:
        if not str(value).strip() and info.field_name != "state_dir":
            raise ValueError("give a path on this machine")
        refuse_address(value, "give a path on this machine, and not an address")
        return value

    @property
    def encoding(self) -> Encoding:
        return Encoding(self.codec, self.quality)


class ConfigFile(RunSettings):
    """The whole of a configuration file."""

    version: Version = 1
    """The version of the file format."""
    name: Name | None = None
    """The site's name, to which its history and its files belong. If unset, the file's."""
    modes: Annotated[tuple[Name, ...], Field(min_length=1)] = ("home", "away", "night")
    """The modes that the site can be set to, for alert rules. It begins in the first."""
    mqtt: MqttSettings | None = None
    """The MQTT broker."""
    web: WebSettings | None = None
    """The web UI and HTTP API: a port, or a section."""
    describe: DescribeSettings | None = None
    """A vision-language model that describes events."""
    webhooks: dict[Name, WebhookSettings] = Field(default_factory=dict)
    """Where to send events, by name."""
    sinks: dict[str, dict[str, Any] | None] = Field(default_factory=dict, repr=False)
    """Plug-in sinks that get the results of every camera, by name."""
    defaults: CameraSettings = Field(default_factory=CameraSettings)
    """Camera keys that apply to every camera."""
    cameras: dict[Name, CameraSettings] = Field(default_factory=dict)
    """The cameras, by name."""

    @property
    def keeps_snapshots(self) -> bool:
        return self.snapshot_megabytes != 0

    @property
    def wants_snapshots(self) -> bool:
        """To keep, or to describe."""
        return bool(self.keeps_snapshots or self.describe)

    @property
    def state_folder(self) -> Path:
        return self.state_dir or default_state_folder()

    @property
    def media_folders(self) -> dict[Kind, Path]:
        folders = {kind: self.state_folder / f"{kind}s" for kind in get_args(Kind)}
        folders["recording"] = self.record_dir or folders["recording"]
        return {kind: folder.absolute() for kind, folder in folders.items()}

    @property
    def zone(self) -> tzinfo:
        return zone_named(self.time_zone)

    def known_folder(self, config: Path | None) -> Path | None:
        """The folder of examples, for these settings in that file."""
        return self.known or (config and config.parent / "known")

    @property
    def zone_name(self) -> str | None:
        """By which another machine finds the same zone."""
        return self.time_zone or getattr(self.zone, "key", None)

    @property
    def record_files(self) -> dict[str, Path]:
        """The files that all cameras share, by their flags."""
        files = {"--results": self.results, "--events": self.events, "--summary": self.summary}
        return {flag: path for flag, path in files.items() if path and path != STANDARD_OUTPUT}
