"""Describes a camera to Home Assistant, by MQTT device discovery."""

from __future__ import annotations

import hashlib
import json
import re
from collections.abc import Iterator, Sequence
from typing import Any

from lensflow.core.info import PipelineInfo
from lensflow.system.names import safe_name

Component = dict[str, Any]

_ONLINE = {"payload_on": "online", "payload_off": "offline"}
_OCCUPIED = {"device_class": "occupancy", "value_template": "{{ 'ON' if value | int else 'OFF' }}"}
_LISTED = {"value_template": "{{ (value_json | join(', ') or '-')[:255] }}"}


def identifier(*parts: str) -> str:
    """An id of letters, digits and _. Its digest keeps `a b` and `a_b` apart."""
    digest = hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:8]
    return f"{re.sub(r'[^a-z0-9]+', '_', ' '.join(parts).lower()).strip('_')}_{digest}"


def device(
    prefix: str,
    camera: str,
    labels: Sequence[str],
    info: PipelineInfo,
    *,
    picture: bool = False,
    saves_video: bool = False,
) -> dict[str, Any]:
    ours = {"topic": f"{prefix}/available"}
    seeing = [ours, {"topic": f"{prefix}/{camera}/status"}]
    components = {}
    entities = [
        *_components(prefix, camera, labels, info),
        *_controls(prefix, camera, info, saves_video),
    ]
    if picture:
        own = {"platform": "camera", "name": None, "topic": f"{prefix}/{camera}/picture"}
        entities.append((("picture",), own))
    for key, component in entities:
        # A count of 0 from a camera that is down means "unknown", and not "nobody".
        is_live = key[0] in ("count", "occupancy", "attention", "picture", "recognised", "state")
        components[identifier(*key)] = {
            **component,
            "unique_id": identifier(prefix, camera, *key),
            "availability": seeing if is_live else [ours],
            "availability_mode": "all",
        }
    return {
        "device": {
            "identifiers": [identifier(prefix, camera)],
            "name": camera,
            "manufacturer": "lensflow",
        },
        "origin": {"name": "lensflow"},
        "components": components,
        "qos": 1,
    }


def site(prefix: str, modes: Sequence[str]) -> dict[str, Any]:
    """The device for what belongs to no camera."""
    mode = {
        "platform": "select",
        "name": "Mode",
        "unique_id": identifier(prefix, "mode"),
        "state_topic": f"{prefix}/mode",
        "command_topic": f"{prefix}/mode/set",
        "options": list(modes),
    }
    return {
        "device": {"identifiers": [identifier(prefix)], "name": prefix, "manufacturer": "lensflow"},
        "origin": {"name": "lensflow"},
        "availability": [{"topic": f"{prefix}/available"}],
        "components": {"mode": mode},
        "qos": 1,
    }


def _controls(
    prefix: str, camera: str, info: PipelineInfo, saves_video: bool
) -> Iterator[tuple[tuple[str, ...], Component]]:
    own = f"{prefix}/{camera}"
    for switch, is_useful in (("enabled", True), ("alerts", info.alerts), ("record", saves_video)):
        if is_useful:
            topics = {"state_topic": f"{own}/{switch}", "command_topic": f"{own}/{switch}/set"}
            yield (switch,), {"platform": "switch", "name": switch.capitalize(), **topics}
    if info.event_types or info.alerts or saves_video:
        button = {"command_topic": f"{own}/trigger", "payload_press": "button"}
        yield ("trigger",), {"platform": "button", "name": "Trigger", **button}


def _components(
    prefix: str, camera: str, labels: Sequence[str], info: PipelineInfo
) -> Iterator[tuple[tuple[str, ...], Component]]:
    def entity(platform: str, name: str, topic: str, **more: Any) -> Component:
        state = "image_topic" if platform == "image" else "state_topic"
        return {"platform": platform, "name": name, state: f"{prefix}/{camera}/{topic}", **more}

    def presence(name: str, topic: str, *key: str) -> Iterator[tuple[tuple[str, ...], Component]]:
        yield ("count", *key), entity("sensor", f"{name} count", topic, state_class="measurement")
        yield ("occupancy", *key), entity("binary_sensor", f"{name} occupancy", topic, **_OCCUPIED)

    status = entity("binary_sensor", "Status", "status", device_class="connectivity", **_ONLINE)
    yield ("status",), status | {"entity_category": "diagnostic"}
    if info.event_types or info.alerts:
        of_rules = ("alert", "recovered") if info.alerts else ()
        types = dict.fromkeys([*info.event_types, *of_rules, "trigger"])
        yield ("events",), _events(prefix, "Events", list(types), camera=camera)
    for label in labels:
        level, title = safe_name(label), label.capitalize()
        yield from presence(title, f"count/{level}", label)
        picture = entity("image", f"{title} snapshot", f"snapshot/{level}")
        yield ("snapshot", label), picture | {"content_type": "image/jpeg"}
        for zone in info.zones:
            yield from presence(f"{zone} {label}", f"zone/{zone}/{level}", "zone", zone, label)
    for state in info.face_states:
        title = state.replace("_", " ").capitalize()
        yield ("attention", state), entity("binary_sensor", title, f"attention/{state}")
    for topic, is_given in (("names", info.named_labels), ("plates", info.reads_plates)):
        if is_given:
            listed = entity("sensor", f"{topic.capitalize()} in view", topic, **_LISTED)
            yield ("recognised", topic), listed
    for sensor in info.sensors:
        yield ("state", sensor), entity("sensor", sensor, f"state/{sensor}")
    for line in info.lines:
        for way in ("in", "out"):
            total = entity("sensor", f"{line} {way}", f"line/{line}/{way}")
            yield ("line", line, way), total | {"state_class": "total_increasing"}
            for label in labels if len(labels) > 1 else ():
                topic = f"crossings/{line}/{way}/{safe_name(label)}"
                total = entity("sensor", f"{line} {way} {label}", topic)
                yield ("line", line, way, label), total | {"state_class": "total_increasing"}
    for name in info.alerts:
        alerts = _events(
            prefix, f"{name} alert", ["alert"], camera=camera, type="alert", alert=name
        )
        yield ("alert", name), alerts
        picture = entity("image", f"{name} alert snapshot", f"alert/{name}/snapshot")
        yield ("alert", name, "snapshot"), picture | {"content_type": "image/jpeg"}


def _events(prefix: str, name: str, types: Sequence[str], **fields: str) -> Component:
    """An event entity. All cameras share one topic, so it takes only events with these fields."""
    # JSON makes each a string in the template, whatever it holds.
    condition = " and ".join(
        f"value_json.get('{key}') == {json.dumps(value, ensure_ascii=False)}"
        for key, value in fields.items()
    )
    event = "{{ dict(value_json, event_type=value_json.type) | to_json }}"
    return {
        "platform": "event",
        "name": name,
        "state_topic": f"{prefix}/events",
        "event_types": list(types),
        "value_template": f"{{% if {condition} %}}{event}{{% endif %}}",
    }
