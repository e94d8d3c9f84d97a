"""Events: things that happened, as against what one frame holds."""

from __future__ import annotations

import uuid
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, TypeAlias

from lensflow.core.detection import Box, Detection
from lensflow.core.parked import is_parked
from lensflow.core.records import SCHEMA, Record, json_safe, source_time_field, timestamp

# Those of a tracked object's life. A step may raise others.
OBJECT_EVENTS = ("new", "update", "end", "zone_enter", "zone_leave", "line_cross")
# What a face can be for a while, with the events that begin and end it. Its `end` ends them too.
FACE_STATES = {
    "eyes_closed": ("eyes_closed", "eyes_opened"),
    "looking_away": ("looked_away", "looked_back"),
}
PRESENCE = "_presence"  # the type of a camera's notes to the store, which are not events


Details: TypeAlias = Mapping[str, Any]  # what an event has besides the keys that all have


def unique_id() -> str:
    return uuid.uuid4().hex


def id_of_end(object_id: str) -> str:
    """An object's `end` has one id, so that a consumer knows it even if a later run raises it."""
    return uuid.uuid5(uuid.NAMESPACE_OID, ascii(object_id)).hex


@dataclass(frozen=True, slots=True, weakref_slot=True, kw_only=True, eq=False)
class Snapshot:
    """An object's best picture so far. Several events may share one."""

    jpeg: Callable[[], bytes]  # encoded on first use
    name: str = field(default_factory=unique_id)
    box: Box | None = None  # where its object is, in fractions of the picture


@dataclass(frozen=True, slots=True, kw_only=True)
class Event:
    """Something that happened on a camera, which need not be about an object."""

    type: str
    camera: str
    time: float  # Unix time
    media_time: float
    frame: int | None = None  # the number of the frame that raised it
    source_time: float | None = None  # that frame's
    object_id: str | None = None  # only of a tracked object
    subject: Detection | None = None
    details: Details = field(default_factory=dict)
    snapshot: Snapshot | None = None
    files: Mapping[str, str] = field(default_factory=dict)  # paths of its `clip` and `snapshot`
    rest_changed: bool = False  # in an `update`: its object has just parked, or moved off
    id: str = field(default_factory=unique_id)

    @property
    def label(self) -> str:
        return self.subject.label if self.subject else str(self.details.get("label", self.type))

    @property
    def visit_id(self) -> str:
        """What groups events into a visit. One about no tracked object is a visit by itself."""
        return self.object_id or self.id

    @property
    def at_rest(self) -> bool:
        """Whether nothing more is expected of its object for now: it has ended, or is parked."""
        stationary = bool(self.subject and self.subject.stationary)
        return self.type == "end" or is_parked(self.label, stationary=stationary)

    def to_dict(self) -> Record:
        """Its record. Every record has an `object_id` and a `label`, by which it is searched."""
        return {
            "schema": SCHEMA,
            "id": id_of_end(self.visit_id) if self.type == "end" else self.id,
            "type": self.type,
            "camera": self.camera,
            "time": timestamp(self.time),
            "media_time": round(self.media_time, 6),
            **({} if self.frame is None else {"frame": self.frame}),
            **source_time_field(self.source_time),
            "object_id": self.visit_id,
            **(self.subject.to_dict() if self.subject else {"label": self.label}),
            **json_safe(self.details),
            **self.files,
        }
