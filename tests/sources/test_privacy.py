import io

import numpy as np
import pytest
from PIL import Image

import lensflow
from support.media import quadrants, read_lines, read_picture, read_sound, read_video, write_video
from support.scenes import showing, thing
from support.site import Site
from support.tunables import PATIENT

RIGHT = [[0.6, 0], [1, 0], [1, 1], [0.6, 1]]
WALK = [showing(thing(20 * step))[::2, ::2].copy() for step in range(1, 31)]


def is_masked(picture):
    """Black on the right, apart from any lettering or box, and not on the left."""
    edge = round(0.6 * picture.shape[1])
    return np.median(picture[:, edge:]) < 3 and picture[:, : edge // 2].mean() > 40


@pytest.mark.parametrize("rotate", [0, 90])
def test_no_frame_snapshot_output_or_clip_has_the_area(tmp_path, rotate):
    source = write_video(tmp_path / "v.mkv", WALK, rate=10, sound="aac")
    settings = {"clips": True, "state_dir": tmp_path, "output": tmp_path / "out.mp4"}
    settings |= {"privacy": [RIGHT], "rotate": rotate, "events": tmp_path / "e.jsonl"}
    frames = [each.frame.bgr for each in lensflow.stream(source, pipeline="motion", **settings)]
    assert not any(frame[:, round(0.6 * frame.shape[1]) :].any() for frame in frames)
    events = read_lines(tmp_path / "e.jsonl")
    clip, written = read_video(events[0]["clip"]), read_video(tmp_path / "out.mp4")
    assert np.diff([time for time, _ in clip]) == pytest.approx(0.1, abs=0.002)
    assert len(clip) > 25 and read_sound(events[0]["clip"])[0] > 2.5
    pictures = [picture for _, picture in clip + written] + [read_picture(events[0]["snapshot"])]
    assert {each.shape for each in pictures} == {frames[0].shape}
    assert all(map(is_masked, pictures))
    assert max(picture[:, round(0.6 * picture.shape[1]) + 8 :].max() for _, picture in clip) < 12


def test_masked_video_keeps_its_colours(tmp_path):
    pictures = [np.vstack([quadrants((320, 180)), each]) for each in WALK]
    source, events = write_video(tmp_path / "v.mp4", pictures, rate=10), []
    settings = {"clips": True, "state_dir": tmp_path, "privacy": [RIGHT]}
    lensflow.run(source, pipeline="motion", on_event=events.append, **settings)
    places = (40, 40, 130), (40, 175, 40)
    _, first = read_video(events[0]["clip"])[0]
    assert first[places] == pytest.approx(pictures[0][places].astype(int), abs=5)


def test_a_camera_keeps_its_mask_when_it_is_named_on_the_command_line(tmp_path, clip):
    (tmp_path / "site.yaml").write_text(f"cameras: {{a: {{source: {clip}, privacy: {RIGHT}}}}}")
    for result in lensflow.stream(clip, config=tmp_path / "site.yaml", pipeline="none"):
        assert result.frame.bgr[:, :9].all() and not result.frame.bgr[:, 40:].any()


def test_overlapping_areas_are_both_black_and_a_photograph_loses_its_exif(tmp_path):
    exif = Image.Exif()
    exif[0x010E] = "with a preview"
    Image.new("RGB", (64, 48), "white").save(tmp_path / "in.jpg", exif=exif)
    areas = [RIGHT, [[0.7, 0], [1, 0], [1, 1], [0.7, 1]]]
    lensflow.run(tmp_path / "in.jpg", pipeline="none", privacy=areas, output=tmp_path / "out.png")
    assert not read_picture(tmp_path / "out.png")[:, 39:].any()
    assert not Image.open(tmp_path / "out.png").getexif()


def test_the_sharper_stream_is_masked_too_on_every_route(command, cameras, tmp_path):
    cameras.start().publish("small", pictures=[each[::2, ::2].copy() for each in WALK])
    cameras.publish("large", pictures=WALK, sound=True)
    camera = {"source": cameras.url("small"), "clip_source": cameras.url("large"), "record": True}
    site = Site(command, tmp_path)
    site.tunables = PATIENT  # so that every file is finished
    site.start({"yard": camera | {"privacy": [RIGHT]}})
    [event] = site.run.until(lambda: site.json("/api/events?type=new&limit=1"))
    span = "/cameras/yard/recording.mp4?start=2020-01-01&end=2999-01-01"
    site.run.until(lambda: site.status(span) == site.status(event["clip_url"]) == 200)
    for path in ("/cameras/yard/latest.jpg", event["snapshot_url"]):
        assert is_masked(np.asarray(Image.open(io.BytesIO(site.open(path).read()))))
    site.run.stop()
    videos = [read_video(path) for path in (tmp_path / "state").rglob("*.mp4")]
    assert len(videos) > 1 and any(video[0][1].shape[1] == 320 for video in videos)
    assert all(is_masked(picture) for video in videos for _, picture in video)
