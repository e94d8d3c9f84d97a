"""Events that any step may raise, besides those of an object's life."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from lensflow.core.detection import Detection
from lensflow.core.errors import ConfigError
from lensflow.core.events import OBJECT_EVENTS, Details, Event
from lensflow.core.records import data_field, json_safe
from lensflow.core.result import Result
from lensflow.vision.snapshots import snapshot_of


def with_event(
    result: Result,
    type: str,
    subject: Detection | None = None,
    data: Mapping[str, Any] | None = None,
    *,
    box: bool = True,
) -> Result:
    """A copy of the result that raises an event, with this frame as its snapshot.

    An event about a tracked `subject` has that object's `object_id`. One without a subject is
    labelled with its type. Its box is the whole frame, or with `box=False` it has none.
    """
    if type in OBJECT_EVENTS or not re.fullmatch(r"[a-z][a-z0-9_]{0,39}", type):
        raise ConfigError(
            f"'{type}' cannot be an event's type. Use up to 40 small letters, digits and _, and "
            f"none of {', '.join(OBJECT_EVENTS)}."
        )
    if subject and not box:
        raise ConfigError("An event has its subject's box. Leave out the subject, or box=False.")
    if subject:
        subject = replace(subject, data={**subject.data, **json_safe(data or {})})
        return add_event(result, type, subject, {})
    place = {"score": 1.0, "box": [0, 0, *result.frame.size], "track": None} if box else {}
    return add_event(result, type, None, place | data_field(data or {}))


def add_event(
    result: Result, type: str, subject: Detection | None, details: Details, *, snapshot: bool = True
) -> Result:
    """As `with_event`, with `details` that become keys of the event's record."""
    frame = result.frame
    object_ids = {track.detection.track: track.object_id for track in result.tracks}
    event = Event(
        type=type,
        camera=frame.camera,
        time=frame.time,
        media_time=frame.media_time,
        frame=frame.index,
        source_time=frame.source_time,
        object_id=object_ids.get(subject.track) if subject else None,
        subject=subject,
        details=details,
        snapshot=snapshot_of(frame, subject) if snapshot else None,
    )
    return replace(result, events=(*result.events, event))
