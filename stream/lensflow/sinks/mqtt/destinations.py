"""Describes the delivery of events to Home Assistant, whose sensors read the statistics."""

from __future__ import annotations

import json
from collections.abc import Iterable
from typing import Any

from lensflow.sinks.mqtt.discovery import Component, identifier

RESEND = "resend"  # under the prefix: any message there has the events set aside sent again

_COUNT = {"platform": "sensor", "state_class": "measurement"}
_PROBLEM = {"platform": "binary_sensor", "device_class": "problem"}
# Each entity, and its state as an expression in the destination's statistics.
_ENTITIES: dict[str, tuple[Component, str]] = {
    "backlog": (_COUNT, "own.backlog"),
    "set aside": (_COUNT, "own.set_aside"),
    "problem": (_PROBLEM, "'ON' if own.failing or own.set_aside else 'OFF'"),
    "last error": ({"platform": "sensor"}, "(own.last_error or 'no error')[:255]"),
}


def device(prefix: str, destinations: Iterable[str]) -> dict[str, Any]:
    resend = {"platform": "button", "name": "Resend", "command_topic": f"{prefix}/{RESEND}"}
    entities: dict[tuple[str, ...], Component] = {(RESEND,): resend}
    for name in destinations:
        own = f"value_json.outputs.get({json.dumps(name, ensure_ascii=False)})"
        for what, (kind, state) in _ENTITIES.items():
            entities[name, what] = kind | {
                "name": f"{name} {what}",
                "state_topic": f"{prefix}/stats",
                "value_template": f"{{% set own = {own} %}}{{{{ ({state}) if own else None }}}}",
                "entity_category": "diagnostic",
            }
    return {
        "device": {
            "identifiers": [identifier(prefix, "/destinations")],
            "name": f"{prefix} delivery",
            "manufacturer": "lensflow",
        },
        "origin": {"name": "lensflow"},
        "availability": [{"topic": f"{prefix}/available"}],
        "components": {
            identifier(*key): each | {"unique_id": identifier(prefix, "/destinations", *key)}
            for key, each in entities.items()
        },
        "qos": 1,
    }
