"""A snapshot from the main stream shows nothing that the camera's own would not."""

from pathlib import Path

import cv2
import pytest

from lensflow.api.job import Job
from lensflow.config.spec import Request
from support.media import read_lines, read_picture
from support.needs import wait_for
from support.scenes import walker, where_walker_is
from support.site import Site
from support.tunables import EVERY_SNAPSHOT, PATIENT, tune

TOP, BOTTOM = [[0, 0], [1, 0], [1, 0.2], [0, 0.2]], [[0, 0.9], [0.3, 0.9], [0.3, 1], [0, 1]]


@pytest.fixture
def streams(cameras):
    """Two of one scene. The small one is squeezed, and a third of a second ahead."""
    walk = [walker(index) for index in range(0, 150, 2)]  # which ends with an empty yard
    small = [cv2.resize(each, (256, 192), interpolation=cv2.INTER_AREA) for each in walk]
    cameras.start().publish("main", pictures=walk)
    cameras.publish("sub", pictures=small[5:] + small[:5])
    return cameras.url("sub"), {"clip_source": cameras.url("main"), "clips": False}


def test_both_masks_apply_and_the_box_is_on_its_object(streams, command, tmp_path):
    source, main = streams
    masks = {"privacy": [TOP, BOTTOM], "clip_privacy": [TOP]}
    site = Site(command, tmp_path)
    site.tunables = PATIENT | EVERY_SNAPSHOT
    door = {"source": source, "live": None, "loop": None, "patience": 1}
    site.start({"door": door | main | masks}, events="e.jsonl")

    def sharp(kind):
        if kind == "trigger":
            site.send("POST", "/api/cameras/door/trigger", {})
        events = [e for e in read_lines(tmp_path / "e.jsonl") if "snapshot" in e]
        pairs = [
            (e, read_picture(Path(e["snapshot"]))) for e in events if kind in (e["type"], None)
        ]
        return [(event, picture) for event, picture in pairs if picture.shape[:2] == (360, 640)]

    def is_boxed(event, picture):
        (left, top, right, bottom), (x, y) = event["snapshot_box"], where_walker_is(picture)
        return left < x < right and top < y < bottom

    # At first, motion may be seen where the walker no longer is.
    [*_, latest] = site.run.until(lambda: [s for s in sharp("new") if s[0]["media_time"] > 2])
    site.run.until(lambda: sharp("trigger"))
    site.run.stop()
    assert is_boxed(*latest)
    for _, picture in sharp(None):
        assert max(picture[:64].mean(), picture[330:, :180].mean()) < 3
    assert not list(tmp_path.rglob("*.mp4"))


def test_a_step_that_may_change_the_picture_gets_none(streams, watch, tmp_path, monkeypatch):
    tune(monkeypatch, **EVERY_SNAPSHOT)
    source, main = streams
    files = {"events": tmp_path / "e.jsonl", "state_dir": tmp_path / "state"}
    run = watch(source, after=[lambda result: result], pipeline="motion", **main, **files)
    run.more(1)
    host = run.job.site.host
    [(name, camera)] = host._supervisor.cameras.items()
    swap, _ = host._builder.build_swap(run.job.site.spec, name)
    for steps in camera._chain.steps, swap.steps:  # those before it still have the main stream
        wait_for(
            lambda s=steps[0]: (sharp := s.context.sharper(run.more(1))) and sharp().width > 256
        )

    run.job.site.trigger(name, {})
    wait_for(lambda: any(event["type"] == "trigger" for event in read_lines(files["events"])))
    assert {read_picture(path).shape[1] for path in tmp_path.rglob("*.jpg")} == {256}


def test_no_step_has_it_after_one_that_may_change_the_picture(cameras, tmp_path):
    flags = {"pipeline": "motion", "clip_source": cameras.url("main"), "state_dir": tmp_path}
    job = Job(Request(sources=[cameras.url()], flags=flags), before=[lambda result: result])
    job.site.start()
    [camera] = wait_for(lambda: list(job.site.host._supervisor.cameras.values()))
    job.site.stop()
    job.site.wait_closed()
    assert [
        step.context.sharper == camera._plan.main_stream.sharper for step in camera._chain.steps
    ][:2] == [True, False]
