"""The event that a command raises, for a doorbell or a door contact."""

from __future__ import annotations

import time

from lensflow.core.errors import ConfigError
from lensflow.core.events import Details, Event
from lensflow.core.frame import Frame
from lensflow.core.records import Record, data_field
from lensflow.vision.snapshots import snapshot_of

_LONGEST_LABEL, _LONGEST_DATA = 64, 4096  # characters


def trigger_details(given: Record) -> Details:
    """From a command's JSON object, whose other keys become `data`. Raises ConfigError."""
    label = given.get("label", "trigger")
    if not (isinstance(label, str) and label.strip() and label.isprintable()):
        raise ConfigError("'label' should be one line of text, such as \"doorbell\".")
    if len(label) > _LONGEST_LABEL:
        raise ConfigError(f"'label' is too long. Use up to {_LONGEST_LABEL} characters.")
    data = {key: value for key, value in given.items() if key != "label"}
    if len(str(data)) > _LONGEST_DATA:
        raise ConfigError(f"The trigger has too much data. Send up to {_LONGEST_DATA} characters.")
    return {"label": label.strip(), **data_field(data)}


def trigger_event(camera: str, details: Details, media_time: float, frame: Frame | None) -> Event:
    """`frame` is the latest, with all that is to be hidden covered. An offline camera has none."""
    return Event(
        type="trigger",
        camera=camera,
        time=time.time(),
        media_time=media_time,
        frame=frame.index if frame else None,
        source_time=frame.source_time if frame else None,
        details=details,
        snapshot=snapshot_of(frame) if frame else None,
    )
