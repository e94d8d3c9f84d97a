"""The keyword arguments of `Pipeline`, `stream` and `run`, for editors and type checkers."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any, Literal, TypeAlias, TypedDict

FileName: TypeAlias = str | os.PathLike[str]
Names: TypeAlias = str | Sequence[str]  # a list, or "a, b"
Colour: TypeAlias = str | Sequence[int]  # as in CSS, or red, green and blue
Points: TypeAlias = Sequence[Sequence[float]]  # x and y, as fractions of the frame
BuiltInPipeline: TypeAlias = Literal[
    "attention",
    "auto-frame",
    "blur-background",
    "classify",
    "classify-objects",
    "face-mesh",
    "face-parsing",
    "faces",
    "hands",
    "hide-faces",
    "holistic",
    "low-light",
    "motion",
    "none",
    "objects",
    "plates",
    "pose",
    "recolour-hair",
    "recolour-lips",
    "replace-background",
    "segment",
    "show-only",
    "smooth-skin",
    "upscale",
    "upscale-and-parse",
    "video-call",
]
Pipelines: TypeAlias = BuiltInPipeline | FileName | Sequence[BuiltInPipeline | FileName]


class PipelineSettings(TypedDict, total=False):
    """What `Pipeline` takes."""

    model: FileName | None
    weights: FileName | None
    detector: Literal["blazeface", "yunet"] | FileName | None
    commercial: bool
    faces: bool | None
    landmarks: bool | None
    geometry: Names
    step_options: Mapping[str, Mapping[str, Any]]

    labels: Names
    min_score: float
    min_area: float
    max_area: float
    ignore: Sequence[Points] | Points | Mapping[str, Points]
    max_faces: int | None

    classes: Names
    colour: Colour
    strength: float
    background: Colour | FileName
    opacity: float
    max_zoom: float
    cover: Literal["pixelate", "blur"]
    hide: Names
    spare: FileName | Sequence[int | FileName]
    scale: int
    width: int
    height: int
    compare: bool

    device: str
    precision: Literal["f32", "bf16", "f16"] | None
    performance: Literal["LATENCY", "THROUGHPUT"]
    streams: int | None
    threads: int | None
    num_requests: int
    engine_options: Mapping[str, str | int | bool]
    key_file: FileName | None


class VideoSettings(PipelineSettings, total=False):
    """What `Pipeline` takes with `video=True`."""

    patience: float
    motion_gate: bool
    motion_threshold: float
    min_change: float


class Settings(VideoSettings, total=False):
    """What `stream` and `run` take."""

    pipeline: Pipelines
    fps: float | None
    zones: Mapping[str, Points | Mapping[str, Any]]
    lines: Mapping[str, Points]
    alerts: Mapping[str, Mapping[str, Any]]
    ground: Mapping[str, Any]
    contact_sheets: FileName | None

    live: bool
    loop: bool
    rotate: Literal[0, 90, 180, 270]
    privacy: Sequence[Points] | Points | Mapping[str, Points]
    clip_privacy: Sequence[Points] | Points | Mapping[str, Points]
    start_time: str | datetime | None
    size: str | tuple[int, int]
    capture_fps: float
    username: str | None
    password: str | None
    ca_file: FileName | None
    timeout: float
    transport: Literal["tcp", "udp"] | None
    hardware_decoding: str
    idle_decoding: Literal["reduced", "full"]
    duration: float | None
    max_frames: int | None

    output: FileName | Sequence[FileName] | None
    outputs: Sequence[FileName | Mapping[str, Any]]
    codec: Literal["h264", "h265", "vp9", "av1", "prores", "ffv1"] | None
    quality: Literal["low", "medium", "high"] | int | None
    results: FileName | None
    events: FileName | None
    masks: FileName | None
    summary: FileName | None
    mqtt: str | None
    mqtt_results: bool | None
    web: str | int | None
    show: bool | None
    mirror: bool
    readout: bool

    known: FileName | None
    recognise: bool
    state_dir: FileName | None
    snapshot_megabytes: float | None
    clips: bool | None
    clip_source: str | None
    clip_before: float
    clip_after: float
    clip_hevc: bool
    clip_megabytes: float | None
    clip_days: float
    event_days: float
    mute: bool
    record: bool
    record_dir: FileName | None
    record_megabytes: float | None
    record_days: float
    record_event_days: float
    record_alert_days: float
    time_zone: str | None

    cluster: str | None
    cost: float | None
    node: Mapping[str, str]
