"""The MQTT topics, from what a camera with everything publishes; the routes, from OpenAPI."""

from collections import Counter
from collections.abc import Iterator
from types import SimpleNamespace

from lensflow.core.control import SWITCHES
from lensflow.core.events import FACE_STATES
from lensflow.sinks.mqtt import retained
from lensflow.web.openapi import api_description
from reference.markdown import shown, table

_OF_THE_PROCESS = (
    ("lensflow/available", "`online` or `offline`. It is also the last will.", "yes", "1"),
    ("lensflow/stats", "The [statistics](formats.md#statistics).", "no", "0"),
    ("lensflow/events", "Each [event](formats.md#events), at least once and in order.", "no", "1"),
    (
        "lensflow/resend",
        "Publish anything to [send refused events again](../delivery.md).",
        "no",
        "1",
    ),
    (
        "lensflow/CAMERA/results",
        "Each frame's [record](formats.md#records), if asked for.",
        "no",
        "0",
    ),
    (
        "lensflow/mode",
        "The site's [mode](../control.md). Publish one to `lensflow/mode/set`.",
        "yes",
        "1",
    ),
    (
        "lensflow/CAMERA/trigger",
        "For you to publish to. It [raises an event](../control.md#raise-an-event).",
        "no",
        "1",
    ),
    ("lensflow/test", "Sent by the page's test button.", "no", "1"),
    ("homeassistant/device/ID/config", "[Discovery](../home-assistant.md).", "yes", "1"),
)
_CROSSINGS = "Crossings in that direction so far, across restarts."
_OF_A_CAMERA = {
    "status": "`online` or `offline`. It is stale after a crash, so read `available` too.",
    "enabled": "`ON` or `OFF`. Publish either to `…/enabled/set` to switch the camera.",
    "alerts": "`ON` or `OFF`. Publish either to `…/alerts/set` to arm or disarm the camera.",
    "record": "`ON` or `OFF`. Publish either to `…/record/set` to switch recordings and clips.",
    "count": "The objects in view now.",
    "zone": "The objects in the zone now.",
    "line": _CROSSINGS,
    "crossings": _CROSSINGS,
    "snapshot": "JPEG: the snapshot of the latest event.",
    "alert": "JPEG: the snapshot of that rule's latest alert.",
    "picture": "JPEG: a recent frame, from a live camera that has events.",
    "names": "A JSON list of the [recognised](../recognition.md) people and objects in view.",
    "plates": "A JSON list of the [number plates](../plates.md) in view.",
    "state": "The state of a [taught sensor](../sensors.md), or `unknown`.",
    "attention": "`ON` while that is true of any face, and otherwise `OFF`.",
}


def topics() -> Iterator[str]:
    yield "`lensflow` is the default `prefix`. [MQTT](../mqtt.md) explains the set-up and delivery."
    info = SimpleNamespace(zones=["ZONE"], lines=["LINE"], alerts=["RULE"], face_states=FACE_STATES)
    vars(info).update(named_labels=["LABEL"], reads_plates=True, sensors={"SENSOR": ()})
    layout = retained.TopicLayout(info, ("LABEL",), known=True, has_picture=True)
    switches = dict.fromkeys(SWITCHES, True)
    camera = retained.CameraTopics(
        layout, "online", switches, Counter(), {}, {}, frozenset(), {}, {}, (), (), {}
    )
    rows = list(_OF_THE_PROCESS)
    for topic in sorted(dict(retained._state_of(camera))):
        payload = _OF_A_CAMERA[topic.split("/")[0]]
        qos = "0" if payload.startswith("JPEG") else "1"
        rows.append((f"lensflow/CAMERA/{topic}", payload, "yes", qos))
    yield table(("topic", "payload", "retained", "QoS"), ((shown(a), *b) for a, *b in rows))


def routes() -> Iterator[str]:
    yield (
        "[The HTTP API](../api.md) explains tokens and editing. `/api/openapi.json` has the "
        "bodies too. Routes under `/page/` belong to the web UI, and may change."
    )
    rows = []
    for path, item in api_description()["paths"].items():
        for method, route in (pair for pair in item.items() if pair[0] != "parameters"):
            parameters = route.get("parameters", ())
            query = ", ".join(shown(each["name"]) for each in parameters if each["in"] == "query")
            rows.append((shown(f"{method.upper()} {path}"), route["summary"], query))
    yield table(("route", "purpose", "query parameters"), rows)
