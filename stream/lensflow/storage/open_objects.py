"""The objects that have had their `new` event and not yet their `end`."""

from __future__ import annotations

import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import TypeAlias

from lensflow.core.detection import Detection
from lensflow.core.events import FACE_STATES, OBJECT_EVENTS, id_of_end, unique_id
from lensflow.core.parked import ParkedObject, is_parked
from lensflow.core.records import Record, time_of, timestamp
from lensflow.storage.counts import Stay

Selection: TypeAlias = Callable[
    [str, bool], bool
]  # by an object's camera, and whether it is parked
Place: TypeAlias = tuple[str, str | None, str]

_OF_ONE_EVENT = (
    *("zone", "dwell", "line", "direction", "speed"),
    *("description", "amends", "snapshot_url", "clip_url"),
)
_STATE_OF = {kind: state for state, kinds in FACE_STATES.items() for kind in kinds}


class OpenObjects:
    """The site's record of open objects, kept from its events.

    One thread may change it, and any may read.

    Each entry is JSON, and is replaced whole: the object's `last` event, and the `zones` it is in.
    It may also have the Unix times `since` when it is there and when it `entered` each zone, the
    `lag` of its camera's time behind the clock (which for a file may be years), a
    face's `states`, and the consumers that it has `ended_for`, whose `end` the disk did not take.
    """

    def __init__(self, entries: Mapping[str, Record] | None = None) -> None:
        self._entries = dict(entries or {})
        # By camera, those that are out of sight, and whether each has surely left. It is not saved.
        self.lost: dict[str, Mapping[str, bool]] = {}

    @property
    def entries(self) -> dict[str, Record]:
        return self._entries.copy()

    def changes_for(self, events: Iterable[Record]) -> dict[str, Record | None]:
        """What these events would make of each object that they touch; None if it ends."""
        changes: dict[str, Record | None] = {}
        for event in events:
            subject, kind = event["object_id"], event["type"]
            entry = changes.get(subject, self._entries.get(subject))
            if entry and (state := _STATE_OF.get(kind)):
                states = [each for each in entry.get("states", ()) if each != state]
                if kind == FACE_STATES[state][0]:
                    states.append(state)
                changes[subject] = {**entry, "states": states}
            # A description may come after its object's end.
            if kind not in OBJECT_EVENTS or (entry is None and kind != "new"):
                continue
            zones = entry["zones"] if entry else []
            if kind in ("zone_enter", "zone_leave"):
                zones = [zone for zone in zones if zone != event["zone"]]
            if kind == "zone_enter":
                zones.append(event["zone"])
            updated = {**(entry or {}), "last": event, "zones": zones} | _times(entry, event)
            changes[subject] = None if kind == "end" else updated
        return changes

    def is_relabelled_by(self, event: Record) -> bool:
        entry = self._entries.get(event["object_id"]) if event["type"] == "update" else None
        return entry is not None and entry["last"]["label"] != event["label"]

    def ended_for(self, subject: str) -> list[str]:
        return list(self._entries.get(subject, {}).get("ended_for", ()))

    def end_for(self, subject: str, consumer: str) -> Record | None:
        """Note that one consumer has had an object's end. Returns its entry, if it is open."""
        if entry := self._entries.get(subject):
            self._entries[subject] = {**entry, "ended_for": [*self.ended_for(subject), consumer]}
        return self._entries.get(subject)

    def update(self, changes: Mapping[str, Record | None]) -> None:
        for subject, entry in changes.items():
            if entry is None:
                self._entries.pop(subject, None)
            else:
                self._entries[subject] = entry

    def counts(self) -> Counter[Place]:
        """How many are in sight, by camera, zone and label. A zone of None is the whole picture.

        A place is not empty while an object in it may only be hidden.
        """
        seen, perhaps = Counter[Place](), Counter[Place]()
        for subject, entry in self.entries.items():
            camera = entry["last"]["camera"]
            has_left = self.lost.get(camera, {}).get(subject)
            for zone in (None, *entry["zones"]):
                if has_left is None:
                    seen[camera, zone, entry["last"]["label"]] += 1
                elif not has_left:
                    perhaps[camera, zone, entry["last"]["label"]] = 1
        return seen | perhaps

    def states(self, camera: str) -> frozenset[str]:
        """The states, such as `eyes_closed`, that any of the camera's faces is in."""
        own = (entry for entry in self.entries.values() if entry["last"]["camera"] == camera)
        return frozenset(state for entry in own for state in entry.get("states", ()))

    def values_of(self, camera: str, key: str) -> list[str]:
        """What the camera's objects have as that field, such as `name`, in order."""
        lasts = (entry["last"] for entry in self.entries.values())
        return sorted({last[key] for last in lasts if last["camera"] == camera and key in last})

    def stays(self, running_at: float) -> list[Stay]:
        """The stays in zones that go on, up to a Unix time at which the site was running."""
        return [
            (
                {key: entry["last"][key] for key in ("camera", "label")} | {"zone": zone},
                since,
                max(running_at - entry.get("lag", 0), time_of(entry["last"])),
            )
            for entry in self.entries.values()
            for zone, since in entry.get("entered", {}).items()
            if zone in entry["zones"]
        ]

    @property
    def all_parked(self) -> bool:
        return all(map(_is_parked, self.entries.values()))

    def parked(self, camera: str) -> list[ParkedObject]:
        return [
            ParkedObject(
                camera=camera,
                object_id=subject,
                detection=Detection(
                    **{key: last[key] for key in ("label", "score", "track", "stationary")},
                    box=tuple(last["box"]),
                ),
                since=entry["since"],
                zones={zone: entry["entered"][zone] for zone in entry["zones"]},
            )
            for subject, entry in self.entries.items()
            if (last := entry["last"])["camera"] == camera and _is_parked(entry)
        ]

    def endings(
        self, reason: str, which: Selection = lambda *_: True, *, at: float | None = None
    ) -> Iterator[Record]:
        """The events that would close the selected objects `at` that Unix time, or else now."""
        for subject, entry in self.entries.items():
            if which(entry["last"]["camera"], _is_parked(entry)):
                last = {k: v for k, v in entry["last"].items() if k not in _OF_ONE_EVENT}
                now = time.time() if at is None else max(at - entry.get("lag", 0), time_of(last))
                last |= {"time": timestamp(now), "reason": reason}
                timed = reason == "stream_ended" and "since" in entry  # else its end was not seen
                for zone in entry["zones"]:
                    dwell = {"dwell": round(now - entry["entered"][zone], 2)} if timed else {}
                    yield last | {"id": unique_id(), "type": "zone_leave", "zone": zone} | dwell
                duration = {"duration": round(now - entry["since"], 2)} if timed else {}
                yield last | {"id": id_of_end(subject), "type": "end"} | duration


def _is_parked(entry: Record) -> bool:
    """Whether a next run of its camera could go on with it."""
    parked = is_parked(entry["last"]["label"], stationary=entry["last"].get("stationary", False))
    return parked and "since" in entry and not entry.get("ended_for")


def _times(entry: Record | None, event: Record) -> Record:
    if entry is None:
        return {"since": time_of(event), "lag": time.time() - time_of(event), "entered": {}}
    if event["type"] != "zone_enter" or "entered" not in entry:
        return {}
    came_at = time_of(event) - event.get("dwell", 0)
    return {"entered": {**entry["entered"], event["zone"]: came_at}}
