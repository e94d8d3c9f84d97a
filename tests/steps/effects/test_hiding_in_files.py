"""What `hide-faces` does in a video file: it looks ahead, spares, mutes and makes a sheet."""

from itertools import islice

import av
import numpy as np
import pytest

import lensflow
from lensflow.steps.effects.face_trails import FaceTrails
from lensflow.steps.tracking.track import TrackObjects
from support.media import read_picture, read_video, write_video
from support.scenes import YARD

LIME = (0, 255, 0)
NOSE = 175, 215  # row and column in the sample picture


def shown(source, **settings):
    results = lensflow.stream(source, pipeline="hide-faces", **settings)
    return [each.frame.bgr for each in results]


def is_lime(picture, row, column):
    return tuple(picture[row, column]) == LIME


@pytest.fixture
def arrival(reference_models, face, tmp_path):
    """Nobody for twenty frames, and then a face."""
    return write_video(tmp_path / "v.mp4", [YARD[:, :480].copy()] * 20 + [face] * 10, sound="aac")


@pytest.mark.parametrize("requests", [1, 4])
def test_a_face_is_covered_before_it_is_first_found(arrival, requests):
    covered = [
        is_lime(each, *NOSE) for each in shown(arrival, colour="lime", num_requests=requests)
    ]
    assert len(covered) == 30 and not any(covered[:4]) and all(covered[14:])


@pytest.mark.parametrize("most", [1, 2, 13, 14])
def test_looking_ahead_stops_with_the_frames(arrival, most):
    assert len(shown(arrival, max_frames=most)) == most


def test_a_camera_is_not_kept_waiting(arrival):
    results = list(lensflow.stream(arrival, pipeline="hide-faces", colour="lime", live=True))
    assert not any(is_lime(r.frame.bgr, *NOSE) for r in results if r.frame.index < 16)


def test_a_failed_frame_holds_up_no_other(arrival, monkeypatch):
    process = TrackObjects.process

    async def failing(step, result):
        if result.frame.index == 5:
            raise ValueError("no luck")
        return await process(step, result)

    monkeypatch.setattr(TrackObjects, "process", failing)
    results = lensflow.stream(arrival, pipeline="hide-faces")
    assert [each.frame.index for each in islice(results, 29)] == [n for n in range(30) if n != 5]


def test_a_gap_is_bridged_along_the_way_and_a_lone_doubt_soon_forgotten():
    trails = FaceTrails(hold=1.5)
    trails.note(0, 0.04, [(0, 0, 50, 50)], [(400, 0, 450, 50)])
    trails.note(0.4, 0.04, [(20, 0, 70, 50)], [])
    assert len(trails.at(0, foreseen=True)) == 2
    assert trails.at(0.2, foreseen=True) == [pytest.approx((9, -1, 61, 51))]


def test_a_chosen_track_is_spared_and_the_sheet_shows_no_other(reference_models, face, tmp_path):
    clip = write_video(tmp_path / "v.mp4", [np.hstack([face, face])] * 14)
    first = next(iter(lensflow.stream(clip, pipeline="hide-faces")))
    left = min(first.objects, key=lambda each: each.box[0]).track
    pictures = shown(clip, colour="lime", spare=[left], contact_sheets=tmp_path / "review")
    assert not any(is_lime(each, *NOSE) for each in pictures)
    assert all(is_lime(each, NOSE[0], NOSE[1] + 480) for each in pictures)
    sheet = read_picture(tmp_path / "review/v.sheet.jpg")
    assert sheet.shape == (240 + 5 * 360, 1920, 3)
    is_covered = np.abs(sheet[:240].astype(int) - LIME).max(2) < 30
    assert [is_covered[:, x + 70 : x + 90].any() for x in (0, 160)] == [left != 1, left != 2]


def test_sparing_needs_tracks(face_clip, tmp_path):
    (tmp_path / "mine.yaml").write_text("steps: [detect: {model: blazeface}, hide-faces]")
    with pytest.raises(lensflow.ConfigError, match="track"):
        lensflow.run(face_clip, pipeline=tmp_path / "mine.yaml", spare="1, 2")


@pytest.mark.parametrize("mute", [False, True])
def test_a_blurred_face_loses_its_edges_and_its_voice_may_go(arrival, tmp_path, mute):
    output = tmp_path / "out.mp4"
    lensflow.run(arrival, pipeline="hide-faces", cover="blur", mute=mute, output=output)
    with av.open(output) as video:
        assert len(video.streams.audio) == (not mute)
    eyes = np.s_[120:150, 170:260]
    before, after = (read_video(path)[-1][1][eyes].astype(int) for path in (arrival, output))
    assert np.abs(np.diff(after, axis=0)).max() < np.abs(np.diff(before, axis=0)).max() / 3


def test_a_colour_and_a_blur_are_refused_together(reference_models):
    with pytest.raises(lensflow.ConfigError, match="Choose one"):
        lensflow.Pipeline("hide-faces", colour="red", cover="blur")
