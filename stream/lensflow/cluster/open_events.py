"""Knows which of a worker's objects have had no `end`, so that they can get one without it."""

from __future__ import annotations

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from lensflow.core.events import Event, EventType, unique_id


@dataclass(slots=True)
class _Object:
    last: Event
    zones: list[str] = field(default_factory=list)


class OpenEvents:
    def __init__(self) -> None:
        self._objects: dict[str, _Object] = {}

    def note(self, events: Sequence[Event]) -> None:
        for event in events:
            known = self._objects.setdefault(event.object_id, _Object(event))
            known.last = event
            if event.type == "zone_enter":
                known.zones.append(str(event.details["zone"]))
            elif event.type == "zone_leave":
                known.zones = [zone for zone in known.zones if zone != event.details["zone"]]
            elif event.type == "end":
                del self._objects[event.object_id]

    def endings(self) -> Iterator[Event]:
        objects, self._objects = self._objects.values(), {}
        for known in objects:
            yield from (_after(known.last, "zone_leave", zone=zone) for zone in known.zones)
            yield _after(known.last, "end")


def _after(last: Event, kind: EventType, **details: str) -> Event:
    clip = {key: value for key, value in last.details.items() if key == "clip"}
    told = {**clip, **details, "reason": "worker_lost"}
    return replace(last, type=kind, id=unique_id(), time=time.time(), details=told)
