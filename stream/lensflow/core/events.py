"""Things that happened, as against what one frame holds."""

from __future__ import annotations

import uuid
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, TypeAlias

from lensflow.core.result import SCHEMA, Detection, timestamp

EventType: TypeAlias = Literal["new", "update", "end", "zone_enter", "zone_leave", "line_cross"]
Record: TypeAlias = dict[str, Any]


def unique_id() -> str:
    return uuid.uuid4().hex


@dataclass(frozen=True, slots=True, kw_only=True, eq=False)
class Snapshot:
    """An object's best picture so far. Several events may share one."""

    jpeg: Callable[[], bytes]  # encoded on first use
    name: str = field(default_factory=unique_id)


@dataclass(frozen=True, slots=True, kw_only=True)
class Event:
    type: EventType
    camera: str
    time: float  # Unix time
    media_time: float
    object_id: str
    subject: Detection
    details: Mapping[str, str | float] = field(default_factory=dict)
    snapshot: Snapshot | None = None
    id: str = field(default_factory=unique_id)

    def to_dict(self) -> Record:
        return {
            "schema": SCHEMA,
            "id": self.id,
            "type": self.type,
            "camera": self.camera,
            "time": timestamp(self.time),
            "media_time": round(self.media_time, 6),
            "object_id": self.object_id,
            **self.subject.to_dict(),
            **self.details,
        }


@dataclass(frozen=True, slots=True, kw_only=True)
class Watchlist:
    """What a camera's events can be about, so that its counts can start at zero."""

    labels: tuple[str, ...] = ()
    open_ended: bool = False  # other labels may turn up
    zones: tuple[str, ...] = ()
    lines: tuple[str, ...] = ()
