"""The sections of a store's state, and the shape of each one's values."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cache
from typing import Any

from pydantic import BaseModel, Json, TypeAdapter, ValidationError

from lensflow.core.control import Switch
from lensflow.storage.database import StateKey

OBJECTS, LINE_TOTALS, LABELS, SWITCHES = "objects", "line_totals", "labels", "switches"
RUN = "run"
# Each switch's position, by camera. One that has never been set is on.
SECTION_OF_SWITCH: dict[Switch, str] = {"enabled": SWITCHES, "alerts": "armed", "record": "record"}
OFFLINE = "offline"  # for each camera that is, the Unix time since when
TOTALS = "totals"  # each camera's `crossings/LINE/WAY/LABEL`, `visits/ZONE/LABEL` and `dwell/…`
MASKS = "masks"  # each camera's privacy mask, and its last event from before that
VIDEOS = "videos"  # for each camera, the media time to which each video is in its totals
SENSORS = "sensors"  # for each camera, the latest state of each taught sensor
SET_ASIDE = "set_aside"  # the events that consumers have refused
WEBHOOK = "webhook"  # how the name of each one's consumer begins
MESSAGES = "messages"  # how the name of the consumer for the user's own MQTT messages begins
MQTT = "mqtt"  # which is also how the name of each broker's consumer begins


class _LastEvent(BaseModel, defer_build=True):
    camera: str
    label: str
    object_id: str


class _OpenObject(BaseModel, defer_build=True):
    last: _LastEvent
    zones: list[str]
    since: float = 0
    lag: float = 0
    entered: dict[str, float] = {}
    ended_for: list[str] = []


class _Mask(BaseModel, defer_build=True):
    areas: list[list[tuple[float, float]]]
    rotate: int
    sequence: int
    id: str  # which is new whenever an area is added


class _SetAside(BaseModel, defer_build=True):
    consumer: str
    sequence: int
    text: Json[dict[str, Any]]
    error: str
    at: float
    again: bool


_SHAPES: dict[str | StateKey, Any] = {
    OBJECTS: _OpenObject,
    LINE_TOTALS: dict[str, int],
    LABELS: list[str],
    **dict.fromkeys(SECTION_OF_SWITCH.values(), bool),
    TOTALS: dict[str, float],
    OFFLINE: float,
    MASKS: _Mask,
    VIDEOS: dict[str, float],
    SENSORS: dict[str, str],
    SET_ASIDE: _SetAside,
    (RUN, "cameras"): dict[str, str],
    (RUN, "seen_at"): float,
    (RUN, "event_days"): float,
    (RUN, "link_key"): str,
    (RUN, "mode"): str,
    (MQTT, "client"): str,
    (MQTT, "masks"): dict[str, str],
    (MQTT, "topics"): list[str],
    (MQTT, "entities"): dict[str, dict[str, str]],
}
_adapter = cache(TypeAdapter)


def misshapen_keys(state: Mapping[StateKey, Any]) -> list[StateKey]:
    """The keys whose values are JSON, but not of the shape that their section holds."""
    found = []
    for key, value in state.items():
        try:
            _adapter(_SHAPES.get(key) or _SHAPES.get(key[0], Any)).validate_python(value)
        except ValidationError:
            found.append(key)
    return found
