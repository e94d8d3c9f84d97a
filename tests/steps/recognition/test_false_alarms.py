import asyncio
from dataclasses import replace

import cv2
import pytest

from lensflow import Detection, Frame, Result
from lensflow.config.known_folder import list_known
from lensflow.core.detection import Track
from lensflow.core.picture import Picture
from lensflow.core.step import StepContext
from lensflow.events.step import EventStep
from lensflow.inference.engine import Target
from lensflow.models.loading import Loader, load_model
from lensflow.models.manifest import load_manifest
from lensflow.site.learning import Learner
from lensflow.steps.recognition.false_alarms import FalseAlarms
from support.examples import grainy, teach
from support.needs import shared

PLACE = 300


def figure(name, box):
    left, top, right, bottom = box
    picture = cv2.imread(str(shared(f"data/cctv/images/{name}.jpg")))
    return cv2.resize(picture[top:bottom, left:right], (50, 110))


@pytest.fixture(scope="module")
def watch(example_model, tmp_path_factory):
    """Call it with each half second's (track, figure, x). Returns when each track was announced."""
    yard = cv2.imread(str(shared("data/cctv/images/empty-0012.jpg")))
    figures = {
        "statue": figure("day-0004", (394, 163, 464, 326)),
        "visitor": figure("infrared-0007", (490, 80, 580, 330)),
    }
    figures["darkness"] = figures["statue"] // 64
    folder = tmp_path_factory.mktemp("known")
    box = [PLACE / 640, 200 / 360, (PLACE + 50) / 640, 310 / 360]
    teach(folder / "nothing/yard/1.jpg", figures["statue"][2:-2, 2:-2], label="person", box=box)
    known = Learner().learn(list_known(folder))
    runner = Loader().runner(load_model(load_manifest("dinov2-small")), None, Target(), 1)

    async def run(moments, camera, live):
        step = FalseAlarms(replace(runner, queue=runner.engine.open_queue(1)))
        events, announced = EventStep(), {}
        step.context = StepContext(known=lambda: known)
        for index, things in enumerate(moments):
            picture, objects = yard.copy(), []
            for track, name, x in things:
                picture[200:310, x : x + 50] = figures[name]
                objects.append(
                    Detection(label="person", score=0.9, box=(x, 200, x + 50, 310), track=track)
                )
            shown = Picture.of(grainy(picture, index, 0.9))
            frame = Frame(
                camera=camera,
                index=index,
                media_time=index / 2,
                picture=shown,
                is_video_file=not live,
            )
            seen = all(name != "darkness" for _, name, _ in things)
            tracks = tuple(Track(each, True, seen) for each in objects)
            result = await step.process(Result(frame=frame, objects=tuple(objects), tracks=tracks))
            assert {*result.objects, *result.ignored} == {*objects}
            for event in (await events.process(result)).events:
                announced.setdefault(event.subject.track, index)
            await step._aside.finish()
        await step.close()
        return announced

    return lambda moments, camera="yard", live=False: asyncio.run(run(moments, camera, live))


@pytest.mark.parametrize("live", [False, True])
def test_the_statue_has_no_event_on_that_camera_and_at_that_place(watch, live):
    assert watch([[(1, "statue", PLACE), (2, "statue", 100)]] * 4, live=live) == {2: 0}
    assert watch([[(1, "statue", PLACE)]], camera="door", live=live) == {1: 0}


def test_once_it_moves_it_is_reported_at_once(watch):
    assert watch([[(1, "statue", PLACE + x)] for x in (0, 3, -3, 15, 0)]) == {1: 3}


def test_someone_who_walks_there_is_never_hidden_even_in_the_same_clothes(watch):
    moments = [[(1, "statue", x)] for x in (240, 270, PLACE, PLACE, PLACE)]
    assert watch(moments) == {1: 0}


@pytest.mark.parametrize("live", [False, True])
def test_someone_else_who_appears_there_is_reported(watch, live):
    assert watch([[(1, "visitor", PLACE)]] * 2, live=live) == {1: int(live)}


def test_someone_who_takes_over_its_track_is_reported(watch):
    assert watch([[(1, "statue", PLACE)]] * 2 + [[(1, "visitor", PLACE)]] * 4) == {1: 4}


def test_it_is_still_nothing_when_the_lamp_comes_on_again(watch):
    lit, dark = [[(1, "statue", PLACE)]] * 2, [[(1, "darkness", PLACE)]] * 6
    assert watch(lit + dark + lit) == {}


def test_someone_who_lingers_before_it_does_not_bring_it_to_life(watch):
    moments = [[(1, "statue", PLACE), (2, "visitor", x)] for x in (200, 240, *[290] * 6)]
    assert watch(moments) == {2: 0}
