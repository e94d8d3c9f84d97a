import asyncio

import cv2
import numpy as np
import pytest

import lensflow
from lensflow.core.step import Step
from lensflow.events.step import EventStep
from lensflow.steps.recognition.appearance import Appearance
from lensflow.steps.tracking.track import TrackObjects
from lensflow.storage.likeness import likeness_of
from support.needs import shared
from support.scenes import YARD, play, thing

RED, BLUE, BLACK, GREEN = (30, 30, 190), (170, 70, 20), (25, 25, 25), (40, 150, 50)
STREET = cv2.addWeighted(YARD, 0.3, np.full_like(YARD, 140), 0.7, 0)


class Pause(Step):
    """Lets a live camera's look be taken."""

    async def process(self, result):
        await asyncio.sleep(0)
        return result


def dressed(top, legs, head=(120, 150, 200), *, ground=STREET, seen=lambda picture: picture):
    """The object of the last event of someone who walks by, and fills half of their box."""
    moments = []
    for step in range(8):
        picture, x = ground.copy(), 200 + 6 * step
        for colour, rows in ((head, (200, 216)), (top, (216, 250)), (legs, (250, 300))):
            picture[slice(*rows), x - 10 : x + 10] = colour
        moments.append((step / 5, seen(picture), [thing(x)]))
    results, events = play([TrackObjects(), Appearance(), Pause(), EventStep()], moments)
    [found] = results[-1].objects
    assert events[-1].get("colour") == found.colour and "signature" not in events[-1]
    return found


def test_a_person_has_the_colours_of_their_top_and_legs_and_not_of_the_lawn():
    lawn = STREET.copy()
    lawn[150:] = GREEN
    assert dressed(BLUE, BLACK, ground=lawn).colour == "blue, black"
    assert dressed(RED, RED).colour == "red"


@pytest.mark.parametrize("tint", [(1, 1, 1), (1, 0.8, 0.95)])
def test_an_infrared_picture_gives_no_colour(tint):
    def infrared(picture):
        return np.uint8(cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY)[..., None] * np.float32(tint))

    found = dressed(BLUE, BLACK, seen=infrared)
    assert (found.colour, found.signature) == (None, None)


def test_a_signature_holds_in_other_light_and_has_nothing_of_the_head():
    own = dressed(BLUE, BLACK).signature
    assert dressed(BLUE, BLACK, head=GREEN).signature == own
    warm = dressed(BLUE, BLACK, seen=lambda picture: np.uint8(picture * [0.75, 0.85, 0.95]))
    others = [warm, dressed(BLACK, BLUE), dressed(RED, BLACK)]
    same, *different = likeness_of(own, np.array([[*each.signature] for each in others]))
    assert same > 0.9 and max(different) < 0.6


def test_a_parked_car_keeps_its_colour_at_dusk():
    car, moments = thing(300, label="car", size=(120, 60)), []
    for minute in range(60):
        picture = STREET.copy()
        picture[240:300, 240:360] = (240, 240, 240) if minute < 30 else (60, 60, 60)
        moments.append((60.0 * minute, picture, [car]))
    results, _ = play([TrackObjects(patience=100), Appearance(), Pause()], moments)
    assert results[-1].objects[0].colour == "white"


@pytest.mark.usefixtures("reference_models")
@pytest.mark.parametrize(
    ("pipeline", "colours"), [("objects", {"red"}), (["objects", "hide-faces"], {None})]
)
def test_a_real_car_is_red_unless_the_camera_hides_something(pipeline, colours):
    video = cv2.VideoCapture(str(shared("data/cctv/clips/cars-from-above.mp4")))
    video.set(cv2.CAP_PROP_POS_FRAMES, 205)
    with lensflow.Pipeline(pipeline) as find:
        objects = find(video.read()[1]).objects
    assert objects and {each.colour for each in objects} - {"white", "grey"} == colours
