import cv2
import numpy as np
import pytest

import lensflow
from lensflow.inference.openvino.infer_queue import OpenVinoQueue
from lensflow.vision.search_windows import tiles_for
from support.needs import shared


@pytest.fixture(scope="module")
def walkers():
    """People 42 pixels tall, at five frames a second."""
    clip = next(shared("data/tracking").glob("TUD*.mp4"))
    results = lensflow.stream(clip, pipeline="none", fps=5, max_frames=6)
    return [
        cv2.resize(r.frame.bgr, None, fx=0.22, fy=0.22, interpolation=cv2.INTER_AREA)
        for r in results
    ]


def in_a_field(pictures, size):
    for index, picture in enumerate(pictures):
        frame = np.full((size[1], size[0], 3), 120, np.uint8)
        frame[200 : 200 + len(picture), 400 : 400 + picture.shape[1]] = picture
        yield frame, index / 5


def test_distant_people_are_found_within_the_budget(reference_models, walkers, monkeypatch):
    calls, infer = [], OpenVinoQueue.infer
    monkeypatch.setattr(OpenVinoQueue, "infer", lambda *given: calls.append(1) or infer(*given))

    def run(size, **settings):
        calls.clear()
        *_, last = lensflow.stream(
            in_a_field(walkers, size), pipeline="objects", labels="person", **settings
        )
        return last.objects, len(calls)

    people, spent = run((2560, 1440))
    assert len(people) >= 3
    assert all(390 < each.box[0] < 545 and each.box[3] - each.box[1] < 75 for each in people)
    assert spent <= 3 * len(walkers)
    assert run((2560, 1440), step_options={"detect": {"regions": 0}}) == ((), len(walkers))
    assert run((640, 360))[1] == len(walkers)


@pytest.mark.parametrize("size", [(1300, 200), (4000, 3000), (700, 5000)])
def test_whatever_is_small_lies_whole_in_a_tile_at_full_resolution(size):
    covered = np.zeros(size[::-1], bool)
    for left, top, right, bottom in tiles_for(size, (640, 640)):
        if max(right - left, bottom - top) <= 640:
            covered[top : bottom - 150, left : right - 150] = True
    assert covered[:-150, :-150].all()
