import asyncio

import cv2
import numpy as np
import pytest

import lensflow
from lensflow import Frame, Result
from lensflow.config.known_folder import list_known
from lensflow.core.picture import Picture
from lensflow.core.step import StepContext
from lensflow.inference.engine import Target
from lensflow.models.loading import Loader, load_model
from lensflow.models.manifest import load_manifest
from lensflow.site.learning import Learner
from lensflow.steps.recognition.sensor import Sensor
from lensflow.steps.recognition.states import States
from lensflow.vision.state_matching import Match
from support.examples import grainy, teach
from support.media import read_lines, write_video
from support.needs import shared

with_the_model = pytest.mark.usefixtures("example_model")
AREA = [0.2, 0.55, 0.45, 0.95]
PATCHES = np.eye(4, dtype=np.float32)


def yard(parcel_at=None):
    picture = cv2.resize(cv2.imread(str(shared("data/cctv/images/empty-0012.jpg"))), (320, 180))
    if parcel_at:
        x, y = parcel_at
        cv2.rectangle(picture, (x, y), (x + 26, y + 22), (60, 100, 150), cv2.FILLED)
        cv2.rectangle(picture, (x + 11, y), (x + 15, y + 22), (150, 190, 215), cv2.FILLED)
    return picture


@pytest.fixture
def known(tmp_path):
    """Taught at twice the camera's size."""
    sensor = tmp_path / "known/states/yard/porch"
    for state, picture in (("none", yard()), ("parcel", yard((72, 108)))):
        for seed in (1, 2):
            teach(sensor / state / f"{seed}.jpg", cv2.resize(grainy(picture, seed), (640, 360)))
    (sensor / "area.yaml").write_text(f"box: {AREA}")
    return tmp_path / "known"


def states_of(looks, blocked=False):
    """Each second's state. A look is a state's letter, `?` for a misfit, or `~` for dim light."""
    sensor, states = Sensor(), ""
    for now, look in enumerate(looks):
        misfit, oddity = {"?": (0.7, 0.6), "~": (0.65, 0.1)}.get(look, (0.1, 0.05))
        match = Match(
            state=look if look.isalpha() else "a", doubt=0.2, misfit=misfit, oddity=oddity
        )
        sensor.see(match, PATCHES, now, blocked=blocked)
        states += {None: "-", "unknown": "?"}.get(sensor.state, sensor.state)
    return states


@pytest.mark.parametrize(
    ("looks", "states"),
    [
        ("abbbaa", "aaaaaa"),
        ("abbbbb", "aaaabb"),
        ("??a", "--a"),
        ("a" + "?" * 9 + "a", "a" * 11),
        ("a" + "?" * 11 + "aaaa", "a" * 11 + "????a"),
        ("a" + "b?" * 6, "a" * 12 + "?"),
        ("a" + "~" * 20, "a" * 21),
        ("b" + "~" * 11, "b" * 11 + "?"),
    ],
)
def test_a_change_has_to_last(looks, states):
    assert states_of(looks) == states


def test_someone_in_front_keeps_the_state_for_a_minute():
    assert states_of("a" + "?" * 61, blocked=True) == "a" * 61 + "?"


def test_a_still_area_is_seldom_looked_at_and_a_busy_one_not_every_second():
    sensor, looked = Sensor(), []
    match = Match(state="a", doubt=0, misfit=0, oddity=0)
    for now in range(80):
        level = 20 * (now - 64) if 65 <= now < 75 else 0
        if sensor.needs_a_look(np.full((32, 32, 3), level, np.uint8), now, []):
            sensor.see(match, PATCHES, now, blocked=False)
            looked.append(now)
    assert looked == [0, 60, 65, 69, 73, 76]


@with_the_model
@pytest.mark.parametrize("pipeline", ["none", "objects"])
def test_a_video_has_an_event_for_each_change_and_an_alert_for_one_that_lasts(
    known, tmp_path, pipeline
):
    passing = yard()
    cv2.ellipse(passing, (100, 130), (16, 45), 0, 0, 360, (30, 30, 160), cv2.FILLED)
    scenes = [yard()] * 2 + [passing] * 3 + [yard() * 0.7] * 3 + [yard((72, 108))] * 9
    scenes += [yard((72, 108)) * 0.01] * 12
    clip = write_video(tmp_path / "yard.mp4", [grainy(s, n) for n, s in enumerate(scenes)], rate=1)
    log, rules = tmp_path / "events.jsonl", {"post": {"answers": {"porch": "parcel"}, "dwell": 4}}
    settings = {"pipeline": pipeline, "known": known, "alerts": rules, "events": log}
    records = [result.to_dict() for result in lensflow.stream(clip, **settings)]
    events = read_lines(log)
    changes = [each for each in events if each["type"] == "state"]
    assert [(e["label"], e["previous"], e["state"], e.get("initial")) for e in changes] == [
        ("porch", None, "none", True),
        ("porch", "none", "parcel", None),
        ("porch", "parcel", "unknown", None),
    ]
    assert 11 <= changes[1]["media_time"] <= 12
    [alert] = (each for each in events if each["type"] == "alert")
    assert alert["media_time"] == changes[1]["media_time"] + 4
    assert records[7]["classifications"]["porch"][0]["label"] == "none"


def answers(known, pictures, **frame):
    learnt = Learner().learn(list_known(known))
    runner = Loader().runner(load_model(load_manifest("dinov2-small")), None, Target(), 1)
    step = States(runner, **States.options_for(list_known(known).examples))
    step.context = StepContext(known=lambda: learnt)

    async def run():
        for index, each in enumerate(pictures):
            shown = Frame(camera="yard", index=index, picture=Picture.of(each), **frame)
            result = await step.process(Result(frame=shown))
            yield result.classifications.get("porch", [[None]])[0][0]
            await step._aside.finish()
        await step.close()

    async def gather():
        return [each async for each in run()]

    return asyncio.run(gather())


@with_the_model
def test_a_still_is_answered_at_once_and_what_was_not_taught_is_unknown(known):
    pictures = yard(), yard((72, 108)), yard((114, 146)), yard() * 0.01, yard()[::-1]
    found = answers(known, [grainy(each, 3) for each in pictures], stem="")
    assert found == ["none", "parcel", "unknown", "unknown", "unknown"]


@with_the_model
def test_a_live_frame_does_not_wait_for_its_look(known):
    assert answers(known, [grainy(yard(), 3)] * 2) == [None, "none"]


@with_the_model
def test_a_sensor_with_one_state_gives_that_or_unknown(known):
    (known / "states/yard/porch/parcel/1.jpg").unlink()
    pictures = [grainy(each, 3) for each in (yard(), yard((72, 108)))]
    assert answers(known, pictures, stem="") == ["none", "unknown"]


@with_the_model
def test_a_broken_picture_and_a_tiny_area_are_explained(known):
    (known / "states/yard/porch/none/3.jpg").write_text("not a picture")
    (known / "states/yard/porch/area.yaml").write_text("box: [0.5, 0.5, 0.51, 0.6]")
    faults = Learner().learn(list_known(known)).faults
    assert "is damaged" in faults[known / "states/yard/porch/none/3.jpg"]
    assert "is 6x36 pixels" in faults[known / "states/yard/porch/none/1.jpg"]
