from dataclasses import replace
from types import SimpleNamespace

import pytest

import lensflow
from lensflow.core.detection import Detection, Track
from lensflow.core.landmarks import HeadPose, Openness
from lensflow.steps.people.attention import Attention
from support.media import result_of
from support.needs import wait_for

FACE = Detection(label="face", score=1, box=(0, 0, 9, 9), track=1)
SEEN = {"o": (0, 1, 1), "-": (0, 0, 0), ";": (0, 0, 1), ">": (30, 1, 1), "]": (60, 0, 0)}


async def events_of(story, **options):
    """One letter for each quarter of a second; `_` is a face that is out of sight.

    `?` is one in which the mesh makes out nothing.
    """
    step, told = Attention(**options), []
    for index, letter in enumerate(story):
        faces = ()
        if letter in SEEN:
            yaw, *eyes = SEEN[letter]
            pose, gaps = HeadPose(yaw, 0, 0), Openness(*eyes, 0)
            faces = (SimpleNamespace(track=1, head_pose=pose, openness=gaps),)
        elif letter == "?":
            faces = (replace(FACE, meshed=True),)
        blank = result_of()
        frame = replace(blank.frame, media_time=index / 4)
        tracks = (Track(FACE, True, bool(faces), "abc"),)
        result = await step.process(replace(blank, frame=frame, objects=faces, tracks=tracks))
        told += [(e.type, e.media_time, e.details["duration"]) for e in result.events]
    return told


@pytest.mark.parametrize(
    ("story", "wanted"),
    [
        ("o--ooo--oo;;;;;;;;", []),
        ("o------ooo", [("eyes_closed", 1.25, 1), ("eyes_opened", 2, 1.25)]),
        ("--o---", [("eyes_closed", 1, 1)]),
        (">>>>_____oo", [("looked_away", 2, 2), ("looked_back", 2.5, 2)]),
        ("?????????", [("looked_away", 2, 2)]),
        ("-]]]]]]-o", []),
        ("-----]]", [("eyes_closed", 1, 1), ("eyes_opened", 1.5, 1)]),
        ("]]]]]]]]]", [("looked_away", 2, 2)]),
    ],
)
async def test_only_what_lasts_is_an_event(story, wanted):
    assert await events_of(story) == wanted


async def test_a_camera_to_one_side_is_allowed_for():
    assert await events_of(">" * 12, facing_yaw=25) == []


def test_home_assistant_gets_sensors_that_follow_the_eyes(mesh_models, frames, broker):
    seen, topic = broker.start().subscribe(), "lensflow/array/attention/eyes_closed"

    def story():
        yield from [frames[42]] * 45
        wait_for(lambda: seen.last(topic) == b"ON")
        yield from [frames[0]] * 25
        wait_for(lambda: seen.last(topic) == b"OFF")
        yield from [frames[42]] * 45
        wait_for(lambda: seen.last(topic) == b"ON")

    lensflow.run(story(), pipeline="attention", mqtt=broker.url, geometry="pose")
    wait_for(lambda: seen.last(topic) == b"OFF")  # the face's end ends it
    wait_for(lambda: seen.last("lensflow/available") == b"offline")
    told = [each for each in seen.json("lensflow/events") if each["type"] != "update"]
    assert [each["type"] for each in told] == [
        "new",
        "eyes_closed",
        "eyes_opened",
        "eyes_closed",
        "end",
    ]
    assert len({each["object_id"] for each in told}) == 1
    assert seen.json("lensflow/array/results")[0]["objects"][0]["openness"]["left_eye"] < 0.25
    configs = {m.topic for m in seen.messages if m.topic.startswith("homeassistant/")}
    entities = [each for c in configs for each in seen.json(c)[-1]["components"].values()]
    sensors = {each.get("name"): each for each in entities}
    assert sensors["Eyes closed"]["state_topic"] == topic
    assert sensors["Looking away"]["platform"] == "binary_sensor"
