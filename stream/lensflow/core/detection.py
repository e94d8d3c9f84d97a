"""Objects that were found in a frame, and the tracks that follow them."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal, Self, TypeAlias

from lensflow.core.errors import ConfigError
from lensflow.core.frame import Pixels
from lensflow.core.landmarks import Gaze, Head, HeadPose, Landmarks, Openness
from lensflow.core.masks import Mask
from lensflow.core.records import Record, data_field, rounded
from lensflow.core.transform import Floats

Point: TypeAlias = tuple[float, float]
Box: TypeAlias = tuple[float, float, float, float]  # left, top, right, bottom, in frame pixels
TopLabels: TypeAlias = tuple[tuple[str, float], ...]  # a classifier's best, with probabilities
Classifications: TypeAlias = Mapping[str, TopLabels]  # by each classifier's name


class Keypoints(tuple[Point, ...]):
    """A tuple of (x, y) points in frame pixels, which may have names, and scores from 0 to 1."""

    names: tuple[str, ...]
    scores: tuple[float, ...]

    def __new__(
        cls, points: Iterable[Point] = (), names: Sequence[str] = (), scores: Sequence[float] = ()
    ) -> Self:
        keypoints = super().__new__(cls, points)
        keypoints.names, keypoints.scores = tuple(names), tuple(scores)
        return keypoints

    def named(self, name: str) -> Point:
        """The point of that name, such as `nose`. Raises KeyError if there is none."""
        return dict(zip(self.names, self, strict=False))[name]

    def mapped(self, scale: float = 1, shift: Point = (0, 0)) -> Keypoints:
        moved = ((x * scale + shift[0], y * scale + shift[1]) for x, y in self)
        return Keypoints(moved, self.names, self.scores)


@dataclass(frozen=True, slots=True, kw_only=True, repr=False)
class Detection:
    """One object. A face's first key points are its right eye, left eye, nose and mouth.

    for face in result.objects:
        left, top, right, bottom = face.box
        lips = face.alpha("lips")
        if face.head_pose and abs(face.head_pose.yaw) > 30:
            print(f"face {face.track} looks aside")
    """

    label: str
    score: float
    box: Box
    keypoints: Keypoints = field(default_factory=Keypoints)
    track: int | None = None  # the same from frame to frame, within one camera
    stationary: bool = field(default=False, compare=False)  # it has stood still for some seconds
    name: str | None = field(default=None, compare=False)  # of the example that it is like
    plate: str | None = field(default=None, compare=False)  # capitals and digits
    colour: str | None = field(default=None, compare=False)  # its main ones, such as `red, black`
    signature: bytes | None = field(default=None, compare=False)  # of its looks, for the store
    # Of a parsed face: each of its classes' share of the frame.
    segments: Mapping[str, float] | None = field(default=None, compare=False)
    top_labels: TopLabels = field(default=(), compare=False)  # the last classifier's
    classifications: Classifications = field(default_factory=dict, compare=False)
    data: Mapping[str, Any] = field(default_factory=dict, compare=False)  # a step's own

    # Of a parsed face, or an instance. It holds the object's own crop, and not its frame.
    segmentation: Mask | None = field(default=None, compare=False)
    # From the step `face-mesh`, `hands` or `pose`. None where that makes out nothing.
    landmarks: Landmarks | None = field(default=None, compare=False)
    head: Head | None = field(default=None, compare=False)  # of a face that has landmarks
    handedness: Literal["left", "right"] | None = field(default=None, compare=False)  # of a hand
    gesture: str | None = field(default=None, compare=False)  # of a hand, such as `thumb_up`
    person: Detection | None = field(default=None, compare=False)  # whose hand or face it is
    meshed: bool = field(default=False, compare=False)  # `face-mesh` has looked at it
    shows_mesh: bool = field(default=False, compare=False)  # in place of its box
    geometry: Record | None = field(default=None, compare=False)  # for its record

    def __post_init__(self) -> None:
        if not isinstance(self.keypoints, Keypoints):
            object.__setattr__(self, "keypoints", Keypoints(self.keypoints))

    @property
    def mask(self) -> Pixels | None:
        """A parsed face's class numbers, or 1 where an object's instance mask is. Or None."""
        return self.segmentation.labels if self.segmentation else None

    def alpha(self, name: str) -> Pixels:
        """(height, width) uint8 opacity of a class or a group, of this face alone."""
        return self._parsed(name).alpha(name)

    def polygons(self, name: str) -> list[Pixels]:
        """The outlines of a class or a group, of this face alone, as `Result.polygons` gives."""
        return self._parsed(name).polygons(name)

    @property
    def head_pose(self) -> HeadPose | None:
        """The head's `yaw`, `pitch` and `roll` in degrees. None without landmarks."""
        return self.head.pose if self.head else None

    @property
    def openness(self) -> Openness | None:
        """How open the `right_eye`, `left_eye` and `mouth` are. None without landmarks."""
        return self.head.openness if self.head else None

    @property
    def gaze(self) -> Gaze | None:
        """The `yaw` and `pitch` of where the eyes look, in degrees. None without landmarks."""
        return self.head.gaze if self.head else None

    @property
    def blendshapes(self) -> Mapping[str, float]:
        """52 weights from 0 to 1, by names such as `eyeBlinkLeft`. Empty without landmarks."""
        return dict(self.head.blendshapes) if self.head else {}

    @property
    def transform(self) -> Floats | None:
        """The (4, 4) map from MediaPipe's canonical face to the camera's space, in centimetres."""
        return self.head.transform if self.head else None

    def __repr__(self) -> str:
        box = ", ".join(f"{edge:.0f}" for edge in self.box)
        track = "" if self.track is None else f", track={self.track}"
        return f"Detection(label={self.label!r}, score={self.score:.2f}, box=({box}){track})"

    def to_dict(self) -> Record:
        """Its part of a record or an event."""
        record: Record = {
            "label": self.label,
            "score": rounded(self.score, 3),
            "box": [rounded(edge) for edge in self.box],
            "track": None if self.track is None else int(self.track),
            **classifier_fields(self.top_labels, self.classifications),
        }
        if self.stationary:
            record["stationary"] = True
        told = {"name": self.name, "plate": self.plate, "colour": self.colour}
        record |= {key: value for key, value in told.items() if value}
        if self.segments is not None:
            record["segments"] = rounded_shares(self.segments)
        if self.handedness:
            record |= {"handedness": self.handedness, "gesture": self.gesture}
        if self.person:
            record["person"] = {key: self.person.to_dict()[key] for key in ("track", "box")}
        if (
            self.landmarks and self.landmarks.layout.bones
        ):  # a mesh is long, and has to be asked for
            record |= self.landmarks.to_dict()
        return record | (self.geometry or {}) | data_field(self.data)

    def scaled(self, scale: float, shift: Point = (0, 0)) -> Detection:
        """A copy whose box and points are scaled, and then shifted. Its mask is left as it is."""
        moved = zip(self.box, shift * 2, strict=True)
        left, top, right, bottom = (edge * scale + offset for edge, offset in moved)
        return replace(
            self,
            box=(left, top, right, bottom),
            keypoints=self.keypoints.mapped(scale, shift),
            landmarks=self.landmarks and self.landmarks.mapped(scale, shift),
            person=self.person and self.person.scaled(scale, shift),
        )

    def _parsed(self, name: str) -> Mask:
        if self.segmentation is None:
            raise ConfigError(
                f"This {self.label} was not parsed, so it has no {name!r}. Check that its `mask` "
                "is not None, or raise max_faces."
            )
        return self.segmentation


@dataclass(frozen=True, slots=True)
class Track:
    """An object that is thought to be there, even if this frame does not show it."""

    detection: Detection  # as it was last seen, with its `track` number
    confirmed: bool  # it has lasted long enough to be worth an event
    seen: bool  # in this very frame
    object_id: str | None = None  # of its events, once it has had its `new`
    mean_score: float | None = field(default=None, compare=False, repr=False)  # over its life
    lost: bool = field(default=False, compare=False, repr=False)  # `events` no longer counts it


def classifier_fields(last: TopLabels, by_name: Classifications) -> Record:
    def entries(labels: TopLabels) -> list[Record]:
        return [{"label": label, "score": rounded(score, 4)} for label, score in labels]

    named = {name: entries(labels) for name, labels in by_name.items()}
    fields = {"top_labels": entries(last), "classifications": named}
    return {key: value for key, value in fields.items() if value}


def rounded_shares(shares: Mapping[str, float]) -> Record:
    return {name: rounded(share, 7) for name, share in shares.items()}
