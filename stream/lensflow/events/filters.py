"""The keys by which a webhook or an MQTT message chooses its events."""

from __future__ import annotations

import difflib

from pydantic import field_validator

from lensflow.core.events import FACE_STATES, OBJECT_EVENTS
from lensflow.core.records import Record
from lensflow.schema.validation import Names, Section
from lensflow.system.names import plain_label

_TYPES = {
    "all",
    "alert",
    "trigger",
    "recovered",
    "blink",
    "gesture",
    "state",
    *OBJECT_EVENTS,
}.union(*FACE_STATES.values())


class EventFilter(Section):
    types: Names = ("alert",)
    """The types of event to send, or `all`."""
    cameras: Names = ()
    """Only these cameras."""
    alerts: Names = ()
    """Only these alert rules."""
    labels: Names = ()
    """Only events with these labels."""
    zones: Names = ()
    """Only events in these zones."""

    @field_validator("types")
    @classmethod
    def _not_misspelt(cls, types: tuple[str, ...]) -> tuple[str, ...]:
        """Another package's step may raise any type, so only a near miss is refused."""
        for name in set(types) - _TYPES:
            if nearest := difflib.get_close_matches(name.lower(), _TYPES, n=1, cutoff=0.8):
                raise ValueError(f"no event has the type '{name}'. Write '{nearest[0]}'")
        return types

    def wants(self, event: Record) -> bool:
        return (
            ("all" in self.types or event["type"] in self.types)
            and (not self.cameras or event["camera"] in self.cameras)
            and (not self.alerts or "alert" not in event or event["alert"] in self.alerts)
            and (
                not self.labels or plain_label(str(event["label"])) in map(plain_label, self.labels)
            )
            and (not self.zones or event.get("zone") in self.zones)
        )
