"""Objects that were found in a frame, and the tracks that follow them."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self, TypeAlias

from lensflow.core.records import Record, data_field, rounded

Point: TypeAlias = tuple[float, float]
Box: TypeAlias = tuple[float, float, float, float]  # left, top, right, bottom, in frame pixels
TopLabels: TypeAlias = tuple[tuple[str, float], ...]  # a classifier's best, with probabilities


class Keypoints(tuple[Point, ...]):
    """A tuple of (x, y) points in frame pixels, which may have names."""

    names: tuple[str, ...]

    def __new__(cls, points: Iterable[Point] = (), names: Sequence[str] = ()) -> Self:
        keypoints = super().__new__(cls, points)
        keypoints.names = tuple(names)
        return keypoints

    def named(self, name: str) -> Point:
        """The point of that name, such as `nose`. Raises KeyError if there is none."""
        return dict(zip(self.names, self, strict=False))[name]

    def _mapped(self, scale: float = 1, shift: Point = (0, 0)) -> Keypoints:
        moved = ((x * scale + shift[0], y * scale + shift[1]) for x, y in self)
        return Keypoints(moved, self.names)


@dataclass(frozen=True, slots=True, kw_only=True)
class Detection:
    """One object. A face's first key points are its right eye, left eye, nose and mouth."""

    label: str
    score: float
    box: Box
    keypoints: Keypoints = field(default_factory=Keypoints)
    track: int | None = None  # the same from frame to frame, within one camera
    # Of a parsed face: each of its classes' share of the frame.
    segments: Mapping[str, float] | None = field(default=None, compare=False)
    top_labels: TopLabels = field(default=(), compare=False)
    data: Mapping[str, Any] = field(default_factory=dict, compare=False)  # a step's own

    def __post_init__(self) -> None:
        if not isinstance(self.keypoints, Keypoints):
            object.__setattr__(self, "keypoints", Keypoints(self.keypoints))

    def to_dict(self) -> Record:
        """Its part of a record or an event."""
        record: Record = {
            "label": self.label,
            "score": rounded(self.score, 3),
            "box": [rounded(edge) for edge in self.box],
            "track": None if self.track is None else int(self.track),
            **top_labels_field(self.top_labels),
        }
        if self.segments is not None:
            record["segments"] = rounded_shares(self.segments)
        return record | data_field(self.data)

    def _scaled(self, scale: float, shift: Point = (0, 0)) -> Detection:
        moved = zip(self.box, shift * 2, strict=True)
        left, top, right, bottom = (edge * scale + offset for edge, offset in moved)
        keypoints = self.keypoints._mapped(scale, shift)
        return replace(self, box=(left, top, right, bottom), keypoints=keypoints)


@dataclass(frozen=True, slots=True)
class Track:
    """An object that is thought to be there, even if this frame does not show it."""

    detection: Detection  # as it was last seen, with its `track` number
    confirmed: bool  # it has lasted long enough to be worth an event
    seen: bool  # in this very frame
    object_id: str | None = None  # of its events, once it has had its `new`


def top_labels_field(labels: TopLabels) -> Record:
    entries = [{"label": label, "score": rounded(score, 4)} for label, score in labels]
    return {"top_labels": entries} if entries else {}


def rounded_shares(shares: Mapping[str, float]) -> Record:
    return {name: rounded(share, 7) for name, share in shares.items()}
