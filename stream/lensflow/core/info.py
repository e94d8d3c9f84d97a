"""What a camera can report, as its steps have declared it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from lensflow.core.detection import Point
from lensflow.core.events import FACE_STATES

USUAL_OPACITY = 0.4


@dataclass(frozen=True, slots=True, kw_only=True)
class DetectorInfo:
    model: str
    labels: tuple[str, ...]  # all that the model has
    recipe_labels: tuple[str, ...]  # those of the recipe's own model, which it may have replaced
    min_score: float
    has_keypoints: bool
    has_masks: bool = False


@dataclass(frozen=True, slots=True, kw_only=True)
class ClassifierInfo:
    labels: tuple[str, ...]
    of_objects: bool
    follows_events: bool  # so that events lack its answers
    is_sensor: bool = False  # its answers are taught states, and a change of them is an event


@dataclass(frozen=True, slots=True)
class ZoneInfo:
    points: tuple[Point, ...]
    dwell: float


@dataclass(frozen=True, slots=True, kw_only=True)
class OverlayStyle:
    """How a mask is drawn."""

    opacity: float = USUAL_OPACITY
    classes: tuple[str, ...] = ()  # none is the usual ones
    legend: bool | None = None  # None is wherever the readout is on
    paints_mask: bool = True
    mesh_over_mask: bool = False
    unpainted: tuple[str, ...] = ()  # the labels of objects that outputs do not draw


@dataclass(frozen=True, slots=True, kw_only=True)
class PipelineInfo:
    """What the results hold after some steps. Each step is given one, and returns the next."""

    known: bool = True  # not while its camera waits for a model
    labels: tuple[str, ...] = ()  # of objects
    more_labels: bool = False  # others may turn up
    detectors: tuple[DetectorInfo, ...] = ()
    classifiers: Mapping[str, ClassifierInfo] = field(default_factory=dict)
    named_labels: tuple[str, ...] = ()  # of the objects that may be given a `name`
    reads_plates: bool = False
    landmarks: bool = False  # of faces
    skeletons: bool = False  # the landmarks of hands or bodies
    masks: tuple[tuple[str, ...], ...] = ()  # each one's classes
    mattes: tuple[str, ...] = ()
    event_types: tuple[str, ...] = ()
    zones: Mapping[str, ZoneInfo] = field(default_factory=dict)
    lines: Mapping[str, tuple[Point, ...]] = field(default_factory=dict)
    alerts: tuple[str, ...] = ()  # the names of its rules
    models: Mapping[str, Mapping[str, str]] = field(default_factory=dict)  # device and precision
    overlay: OverlayStyle = OverlayStyle()
    private_picture: bool = False  # the last step made the frame's pixels, and nobody else has them

    @property
    def event_labels(self) -> tuple[str, ...]:
        """The labels of the objects that get events."""
        return self.labels if "new" in self.event_types else ()

    @property
    def sensors(self) -> dict[str, tuple[str, ...]]:
        """The states that each taught sensor can be in."""
        return {name: each.labels for name, each in self.classifiers.items() if each.is_sensor}

    @property
    def face_states(self) -> tuple[str, ...]:
        return tuple(
            state for state, (begin, _) in FACE_STATES.items() if begin in self.event_types
        )


@dataclass(frozen=True, slots=True, kw_only=True)
class CameraInfo:
    """What stays the same until the camera is reloaded."""

    pipeline: PipelineInfo = field(default_factory=PipelineInfo)
    live: bool = False
    paints: bool = True
    shows_own_video: bool = False  # no step hides or paints anything that a browser could not
    rotate: int = 0  # clockwise degrees, by which its own video has to be turned
    privacy: Sequence[Sequence[Point]] = ()  # the areas that are blacked out
    records: bool = False
    saves_video: bool = False  # recordings or clips
    reframes: bool = False  # a step moves the picture, so places in it are not the camera's
    fps_limit: float = 0
