"""What the steps found in one frame."""

from __future__ import annotations

import threading
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from lensflow.core.detection import (
    Detection,
    Point,
    TopLabels,
    Track,
    rounded_shares,
    top_labels_field,
)
from lensflow.core.events import Event
from lensflow.core.frame import Frame, Pixels
from lensflow.core.info import OverlayStyle
from lensflow.core.masks import Mask, Matte
from lensflow.core.records import SCHEMA, Record, data_field, timestamp


@dataclass(frozen=True, slots=True)
class Annotation:
    """A zone or a line to draw. Its points are fractions of the frame."""

    caption: str
    points: tuple[Point, ...]
    lit: bool = False


class Display:
    """How a finished Result is to be shown, and the renderings that its outputs share."""

    def __init__(self, paints: bool = True, fps: float | None = None, live: bool = False) -> None:
        self.paints = paints  # the findings are drawn on the frame
        self.fps = fps  # the camera's rate, for the readout
        self.live = live  # a file has no rate or latency that its viewer cares about
        self.renderings: dict[object, Frame] = {}
        self.lock = threading.Lock()

    def __reduce__(self) -> tuple[Any, ...]:
        return Display, (self.paints, self.fps, self.live)


@dataclass(frozen=True, slots=True, kw_only=True, eq=False)
class Result:
    """A frame, and all that was found in it.

    Every sink gets the same one, so it is read-only: a step returns `dataclasses.replace(result)`.
    """

    frame: Frame
    objects: tuple[Detection, ...] = ()
    tracks: tuple[Track, ...] = ()
    masks: tuple[Mask, ...] = ()  # one for each step that segments, in their order
    mattes: Mapping[str, Matte] = field(default_factory=dict)
    # Of the last mask: each class's share of the frame, and the name of each number.
    segments: Mapping[str, float] = field(default_factory=dict)
    classes: tuple[str, ...] = ()
    top_labels: TopLabels = ()
    data: Mapping[str, Any] = field(default_factory=dict)  # a step's own
    latency_ms: float = 0.0
    mask_file: Path | None = None

    _gated: bool = field(default=False, repr=False)  # nothing has moved, so no model need run
    _weak: tuple[Detection, ...] = field(default=(), repr=False)  # too unsure to start a track
    _ignored: tuple[Detection, ...] = field(default=(), repr=False)  # by area, label or place
    _events: tuple[Event, ...] = field(default=(), repr=False)  # not yet handed on
    _annotations: tuple[Annotation, ...] = field(default=(), repr=False)
    _overlay: OverlayStyle = field(default=OverlayStyle(), repr=False)
    _display: Display | None = field(default=None, repr=False)

    @property
    def mask(self) -> Pixels | None:
        """The last mask's (height, width) uint8 class numbers. None if no step segments."""
        return self.masks[-1].labels if self.masks else None

    def to_dict(self) -> Record:
        """The record that `--results` writes and MQTT carries."""
        frame = self.frame
        paths = {"file": frame.file, "mask_file": self.mask_file}
        return {
            "schema": SCHEMA,
            "camera": frame.camera,
            "frame": frame.index,
            "time": timestamp(frame.time),
            "media_time": round(frame.media_time, 6),
            "width": frame.width,
            "height": frame.height,
            "latency_ms": round(self.latency_ms, 2),
            **{key: str(path) for key, path in paths.items() if path is not None},
            "objects": [found.to_dict() for found in self.objects],
            "segments": rounded_shares(self.segments),
            **top_labels_field(self.top_labels),
            **data_field(self.data),
        }
