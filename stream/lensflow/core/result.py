"""What the steps found in one frame."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from lensflow.core.frame import Frame, Pixels, read_only

if TYPE_CHECKING:
    from lensflow.core.events import Event

SCHEMA = 1

Box: TypeAlias = tuple[float, float, float, float]  # left, top, right, bottom, in frame pixels
TopLabels: TypeAlias = tuple[tuple[str, float], ...]  # a classifier's best, with probabilities


def timestamp(unix_time: float) -> str:
    moment = datetime.fromtimestamp(unix_time, UTC)
    return moment.isoformat(timespec="milliseconds").replace("+00:00", "Z")


def _listed(labels: TopLabels) -> dict[str, Any]:
    entries = [{"label": label, "score": round(score, 4)} for label, score in labels]
    return {"top_labels": entries} if entries else {}


def _rounded(segments: Mapping[str, float]) -> dict[str, float]:
    return {name: round(float(share), 7) for name, share in segments.items()}


@dataclass(frozen=True, slots=True, kw_only=True)
class Detection:
    """One object. A face's first key points are its right eye, left eye, nose and mouth."""

    label: str
    score: float
    box: Box
    keypoints: tuple[tuple[float, float], ...] = ()
    track: int | None = None  # the same from frame to frame, within one camera
    # Of a parsed face: each of its classes' share of the frame.
    segments: Mapping[str, float] | None = field(default=None, compare=False)
    top_labels: TopLabels = field(default=(), compare=False)

    def to_dict(self) -> dict[str, Any]:
        box = [round(float(edge)) for edge in self.box]
        score = round(float(self.score), 3)
        record = {"label": self.label, "score": score, "box": box, "track": self.track}
        record |= _listed(self.top_labels)
        return record if self.segments is None else record | {"segments": _rounded(self.segments)}


@dataclass(frozen=True, slots=True)
class Track:
    """A tracked object that is still thought to be there."""

    last: Detection  # as it was last seen
    confirmed: bool  # it has lasted long enough to be worth an event
    seen: bool  # in this very frame


@dataclass(frozen=True, slots=True)
class Annotation:
    """A zone or a line to paint. Its points are fractions of the frame."""

    caption: str
    points: tuple[tuple[float, float], ...]
    lit: bool = False


@dataclass(frozen=True, slots=True, kw_only=True, eq=False)
class Result:
    """Shared by all sinks, so read-only: a step returns `dataclasses.replace(result, ...)`."""

    frame: Frame
    objects: tuple[Detection, ...] = ()
    # Each class's share of the frame, without the background.
    segments: Mapping[str, float] = field(default_factory=dict)
    classes: tuple[str, ...] = ()  # the name of each number in `mask`
    top_labels: TopLabels = ()
    latency_ms: float = 0.0
    mask_file: Path | None = None

    _mask: Callable[[], Pixels] | None = field(default=None, repr=False)
    _patches: tuple[Any, ...] = field(default=(), repr=False)  # what the mask is made from
    _paints: bool = field(default=True, repr=False)  # outputs draw the findings on the frame
    _fps: float | None = field(default=None, repr=False)  # the camera's rate, for the readout
    _gated: bool = field(default=False, repr=False)  # nothing has moved, so no model need run
    _weak: tuple[Detection, ...] = field(default=(), repr=False)  # too unsure to start a track
    _ignored: tuple[Detection, ...] = field(default=(), repr=False)  # by area, label or place
    _present: tuple[Track, ...] = field(default=(), repr=False)
    _events: tuple[Event, ...] = field(default=(), repr=False)  # not yet handed to the journal
    _annotations: tuple[Annotation, ...] = field(default=(), repr=False)

    @property
    def mask(self) -> Pixels | None:
        """(height, width) uint8 class numbers, made on first use. None if no step segments."""
        return None if self._mask is None else read_only(self._mask())

    def to_dict(self) -> dict[str, Any]:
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
            "segments": _rounded(self.segments),
            **_listed(self.top_labels),
        }
