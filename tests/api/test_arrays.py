import asyncio
import threading
import typing
from pathlib import Path

import cv2
import numpy as np
import pytest

import lensflow
from lensflow.api.settings import BuiltInPipeline, Settings
from lensflow.config.settings import CameraSettings, RunSettings
from support.needs import ROOT, wait_for

GREY = np.full((48, 64, 3), 90, np.uint8)


def times(source, **settings):
    return [
        round(r.frame.media_time, 3) for r in lensflow.stream(source, pipeline="none", **settings)
    ]


def test_arrays_and_a_loop_of_ones_own_give_what_their_file_gives(face_clip):
    from_file = list(lensflow.stream(face_clip, max_frames=12))
    timed = [(result.frame.bgr, 100 + result.frame.media_time) for result in from_file]
    with lensflow.Pipeline(video=True) as parse:
        called = [parse(*pair) for pair in timed]
    for results in (list(lensflow.stream(timed)), called):
        assert [result.objects[0].track for result in results] == [1] * 12
        for own, wanted in zip(results, from_file, strict=True):
            assert (own.mask == wanted.mask).mean() > 0.999


def test_arrays_without_times_come_at_30_a_second():
    assert times([GREY] * 3) == times(np.stack([GREY] * 3)) == [0, 0.033, 0.067]
    assert times([GREY] * 7, fps=10) == [0, 0.1, 0.2]
    assert times([(GREY, np.float32(5)), (GREY, 5.5), (GREY, 7)]) == [0, 0.5, 2]
    with pytest.raises(lensflow.LensflowError, match="gave no frame"):
        times([])


def test_a_buffer_that_is_filled_again_does_not_change_earlier_frames():
    def frames():
        buffer = GREY.copy()
        for level in range(5):
            buffer[:] = level
            yield buffer

    results = list(lensflow.stream(frames(), pipeline="none"))
    assert [result.frame.bgr.max() for result in results] == [0, 1, 2, 3, 4]


async def test_an_async_iterable_runs_on_the_callers_loop_and_may_be_left_while_it_waits():
    loops, left = set(), asyncio.Event()

    async def frames():
        try:
            for _ in range(2):
                loops.add(asyncio.get_running_loop())
                yield GREY
            await asyncio.Event().wait()
        finally:
            left.set()

    results = aiter(lensflow.stream(frames(), pipeline="none"))
    assert [(await anext(results)).frame.index for _ in range(2)] == [0, 1]
    await results.aclose()
    await left.wait()
    assert loops == {asyncio.get_running_loop()}
    await asyncio.to_thread(
        wait_for, lambda: all(each.name != "read array" for each in threading.enumerate())
    )


async def test_a_closed_stream_takes_no_more_items():
    queue = asyncio.Queue()

    async def frames():
        while True:
            yield await queue.get()

    for _ in range(40):
        queue.put_nowait(GREY)
    results = aiter(lensflow.stream(frames(), pipeline="none"))
    await anext(results)
    await asyncio.sleep(0.3)  # for the reader to fill its channel
    while not queue.empty():
        queue.get_nowait()
    await results.aclose()
    queue.put_nowait(GREY)
    await asyncio.sleep(0.05)
    assert queue.qsize() == 1


def test_an_async_iterable_serves_a_plain_loop_too():
    async def frames():
        for _ in range(2):
            await asyncio.sleep(0)
            yield GREY

    assert times(frames()) == [0, 0.033]


def test_a_generators_own_error_reaches_the_loop():
    def frames():
        yield GREY
        raise ZeroDivisionError

    with pytest.raises(ZeroDivisionError):
        times(frames())


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (GREY, r"one array of \(48, 64, 3\)"),
        (cv2.VideoCapture(), "iterable that gives a uint8 array .* got VideoCapture"),
        ([GREY.astype(float)], r"uint8 array of \(height, width, 3\) .* float64"),
        ([GREY.transpose(2, 0, 1)], r"got uint8 \(3, 48, 64\)"),
        ([GREY, None], "got NoneType. The camera or file may have ended"),
        (["a.mp4"], "got str"),
        ([(True, GREY)], r"\(array, seconds\), and got \(bool, ndarray\)"),
        ([(GREY, float("nan"))], "number of seconds, and got nan"),
    ],
)
def test_a_wrong_source_or_item_says_what_was_wanted(source, message):
    with pytest.raises(lensflow.ConfigError, match=message):
        times(source)


def test_what_needs_time_is_refused_for_still_pictures():
    with (
        lensflow.Pipeline("none") as nothing,
        pytest.raises(lensflow.ConfigError, match="video=True"),
    ):
        nothing(GREY, 1.0)
    with pytest.raises(lensflow.ConfigError, match="video=True"):
        lensflow.Pipeline("faces", patience=1)


def test_a_steps_own_picture_is_written_as_it_is(face, tmp_path):
    def inverted(result):
        return result.showing(255 - result.frame.bgr)

    lensflow.run([face], steps=[inverted], output=tmp_path / "own.png")
    assert np.array_equal(cv2.imread(str(tmp_path / "own.png")), 255 - face)
    with (
        lensflow.Pipeline("none") as nothing,
        pytest.raises(lensflow.ConfigError, match="48, 64, 3"),
    ):
        nothing(GREY).showing(GREY[1:])


def test_the_typed_settings_are_all_that_there_are():
    flags = {*CameraSettings.model_fields, *RunSettings.model_fields} - {"source", "steps"}
    assert Settings.__optional_keys__ == flags | {"step_options", "mqtt", "mqtt_results", "web"}
    recipes = {path.stem for path in Path(ROOT, "pipelines").glob("*.yaml")}
    assert set(typing.get_args(BuiltInPipeline)) == recipes
