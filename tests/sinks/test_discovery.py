"""The rules are those of Home Assistant's MQTT discovery schema."""

import json
import re

import jinja2
import pytest

from lensflow.core.events import OBJECT_EVENTS
from lensflow.core.info import PipelineInfo
from lensflow.sinks.mqtt.discovery import device, identifier

INFO = PipelineInfo(event_types=OBJECT_EVENTS, zones={"porch": None}, lines={"gate": None})
NAMES = ["Front Door", 'it\'s "{{ 7*7 }}" %}', "門 🚪"]


def render(template, payload):
    environment = jinja2.Environment()
    environment.filters["to_json"] = json.dumps
    return environment.from_string(template).render(value=payload, value_json=json.loads(payload))


def components(camera):
    described = device("home/cams", camera, ["person", "traffic light"], INFO)
    assert described["device"]["identifiers"]
    assert described["origin"]["name"]
    return {component["name"]: component for component in described["components"].values()}


@pytest.mark.parametrize("camera", NAMES)
def test_every_entity_has_what_its_platform_requires(camera):
    found = components(camera).values()
    required = {"image": "image_topic", "switch": "command_topic", "event": "event_types"}
    required["button"] = "command_topic"
    assert all(required.get(each["platform"], "state_topic") in each for each in found)
    assert {each["platform"] for each in found} == {*required, "sensor", "binary_sensor"}
    assert len({each["unique_id"] for each in found}) == len(found) == 20
    assert re.fullmatch(r"[a-zA-Z0-9_-]+", identifier("home/cams", camera))


@pytest.mark.parametrize("camera", NAMES)
def test_the_event_entity_takes_its_own_cameras_events_only(camera):
    template = components(camera)["Events"]["value_template"]
    own = {"camera": camera, "type": "new", "label": "person"}
    assert json.loads(render(template, json.dumps(own))) == {**own, "event_type": "new"}
    assert render(template, json.dumps({**own, "camera": "other"})) == ""


def test_occupancy_follows_the_count_and_is_unknown_while_the_camera_is_down():
    occupancy = components("door")["porch person occupancy"]
    assert occupancy["state_topic"] == "home/cams/door/zone/porch/person"
    assert [render(occupancy["value_template"], count) for count in "02"] == ["OFF", "ON"]
    assert {"topic": "home/cams/door/status"} in occupancy["availability"]


def test_names_that_look_alike_get_their_own_ids():
    assert identifier("a b") != identifier("a_b") != identifier("a", "b")
