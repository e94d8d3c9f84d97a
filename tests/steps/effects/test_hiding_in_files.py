"""What `hide-faces` does in a video file: it looks ahead, spares, mutes and makes a sheet."""

import subprocess
from itertools import islice

import av
import cv2
import numpy as np
import pytest

import lensflow
from lensflow.plugins import with_event
from lensflow.runtime.step_chain import StepChain
from lensflow.steps.effects.face_trails import FaceTrails
from lensflow.steps.effects.hide_faces import HideFaces
from lensflow.steps.function import FunctionStep
from lensflow.steps.tracking.track import TrackObjects
from support.media import read_picture, read_video, result_of, write_picture, write_video
from support.needs import shared
from support.scenes import YARD
from support.specs import camera_spec
from support.tunables import tune

LIME = (0, 255, 0)
NOSE = 175, 215  # row and column in the sample picture


def shown(source, **settings):
    results = lensflow.stream(source, pipeline="hide-faces", **settings)
    return [each.frame.bgr for each in results]


def is_lime(picture, row, column):
    return tuple(picture[row, column]) == LIME


@pytest.fixture
def arrival(reference_models, face, tmp_path):
    """Nobody for twenty frames, and then a face, in the same shot."""
    empty = face.copy()
    empty[90:240, 150:330] = face[90:240, 150:330].mean((0, 1))
    return write_video(tmp_path / "v.mp4", [empty] * 20 + [face] * 10, sound="aac")


@pytest.mark.parametrize("requests", [1, 4])
def test_a_face_is_covered_before_it_is_first_found(arrival, requests):
    covered = [
        is_lime(each, *NOSE) for each in shown(arrival, colour="lime", num_requests=requests)
    ]
    assert len(covered) == 30 and not any(covered[:4]) and all(covered[14:])


@pytest.mark.parametrize("most", [1, 2, 13, 14])
def test_looking_ahead_stops_with_the_frames(arrival, most):
    assert len(shown(arrival, max_frames=most)) == most


def test_a_cameras_face_is_covered_a_moment_before_it_is_found(reference_models, face, monkeypatch):
    tune(monkeypatch, look_ahead_stall=60)
    pictures = [YARD[:, :480].copy()] * 20 + [face] * 5
    covered = [is_lime(each, *NOSE) for each in shown(pictures, colour="lime")]
    assert len(covered) == 25 and not any(covered[:8]) and all(covered[11:])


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


@pytest.fixture
def people(reference_models):
    """Two portraits, framed alike before one wall."""
    paths = sorted(shared("data/faces/val/images").iterdir())[:2]
    faces = (cv2.resize(read_picture(path), (240, 240)) for path in paths)
    return [cv2.copyMakeBorder(each, 0, 0, 120, 120, cv2.BORDER_CONSTANT) for each in faces]


@pytest.mark.parametrize("by_photograph", [False, True])
def test_a_person_is_spared_in_every_shot_and_nobody_in_her_place(people, tmp_path, by_photograph):
    shots = [0] * 7 + [1] * 7 + [0] * 7
    clip = write_video(tmp_path / "v.mp4", [people[each] for each in shots])
    write_picture(photograph := tmp_path / "her.jpg", people[0][:, ::-1])
    pictures = shown(clip, colour="lime", spare=photograph if by_photograph else "1")
    assert [int(is_lime(each, 130, 240)) for each in pictures] == shots


def test_no_frame_of_a_dissolve_from_a_spared_face_is_bare(people, tmp_path):
    her, other = people
    blends = [cv2.addWeighted(her, 1 - n / 8, other, n / 8, 0) for n in range(1, 8)]
    clip = write_video(tmp_path / "v.mp4", [her] * 16 + blends + [other] * 8)
    covered = [is_lime(each, 130, 240) for each in shown(clip, colour="lime", spare="1")]
    assert not covered[0] and all(covered[16:])


@pytest.mark.parametrize(("count", "fault"), [(0, "no clear face"), (2, "2 faces")])
def test_a_photograph_to_spare_has_one_face(people, tmp_path, count, fault):
    write_picture(tmp_path / "p.jpg", np.hstack(people) if count else YARD)
    with pytest.raises(lensflow.ConfigError, match=fault):
        lensflow.Pipeline("hide-faces", spare=tmp_path / "p.jpg")


@pytest.mark.parametrize(("angle", "frames"), [(90, 1), (180, 1), (270, 12)])
def test_a_small_face_is_covered_whichever_way_up(people, tmp_path, angle, frames):
    small = cv2.resize(people[0][:, 120:360], (80, 80), interpolation=cv2.INTER_AREA)
    picture = np.full((360, 640, 3), 120, np.uint8)
    picture[100:180, 400:480] = np.rot90(small, angle // 90)
    write_picture(source := tmp_path / "p.png", picture)
    source = source if frames == 1 else write_video(tmp_path / "v.mp4", [picture] * frames)
    assert all(is_lime(each, 140, 440) for each in shown(source, colour="lime"))


@pytest.mark.parametrize(("side", "turns"), [(36, 0), (100, 1)])
def test_a_camera_is_searched_as_closely_as_a_file(people, side, turns):
    small = cv2.resize(people[0][:, 120:360], (side, side), interpolation=cv2.INTER_AREA)
    picture = np.full((1080, 1920, 3), 120, np.uint8)
    picture[500 : 500 + side, 900 : 900 + side] = np.rot90(small, turns)
    with lensflow.Pipeline("hide-faces", video=True, colour="lime") as hide:
        assert is_lime(hide(picture).frame.bgr, 500 + side // 2, 900 + side // 2)


def test_a_whole_person_can_be_hidden_and_an_unknown_label_is_refused(reference_models, face):
    with lensflow.Pipeline("hide-faces", hide="face,person", colour="lime") as hide:
        picture = hide(face).frame.bgr
    assert is_lime(picture, *NOSE) and is_lime(picture, 340, 220)
    with pytest.raises(lensflow.ConfigError, match="Did you mean 'person'"):
        lensflow.Pipeline("hide-faces", hide="persons")


def test_a_label_to_hide_may_have_any_spelling():
    def steps(label):
        return len(
            camera_spec(pipeline="hide-faces", model="yolox-nano", hide=label).pipeline.steps
        )

    assert steps("Fire_Hydrant") == steps("fire hydrant")


def test_the_cover_takes_in_the_crown_and_the_ears(reference_models):
    """Of labelled portraits: all but the background, the neck and the clothes, above the mouth."""
    shares = []
    with lensflow.Pipeline("hide-faces", colour="lime") as hide:
        for path in sorted(shared("data/faces/test/images").iterdir())[:12]:
            labels = cv2.imread(str(path.parents[1] / "masks" / f"{path.stem}.png"), 0)[::2, ::2]
            covered = (hide(cv2.imread(str(path))[::2, ::2].copy()).frame.bgr == LIME).all(2)
            head = ~np.isin(labels, (0, 14, 15, 16))
            head[np.argwhere(labels == 13)[:, 0].min() :] = False
            shares.append(covered[head].mean())
    assert np.mean(shares) > 0.98


@pytest.mark.parametrize("early", ["events", "upscale: {model: upscaler, compare: true}"])
def test_no_step_may_show_a_face_before_it_is_hidden(tmp_path, early):
    recipe = tmp_path / "mine.yaml"
    recipe.write_text(f"steps: [detect: {{model: blazeface}}, track, {early}, hide-faces]")
    with pytest.raises(lensflow.ConfigError, match="Put it after 'hide-faces'"):
        lensflow.Pipeline(recipe)


def test_an_event_from_before_the_hiding_has_no_snapshot():
    early, late = FunctionStep(id), FunctionStep(id)
    chain, result = StepChain([early, HideFaces(), late]), with_event(result_of(), "bell")
    assert [bool(chain.events_of(each, result)[0].snapshot) for each in (early, late)] == [
        False,
        True,
    ]


@pytest.mark.parametrize(
    "hiding", [{"pipeline": "hide-faces"}, {"privacy": [[0, 0], [1, 0], [1, 1]]}]
)
def test_only_the_sound_and_its_language_are_carried_over(arrival, face, tmp_path, hiding):
    write_picture(cover := tmp_path / "Informant.jpg", face)
    (subtitles := tmp_path / "s.srt").write_text("1\n00:00:00,000 --> 00:00:01,000\nInformant\n")
    tags = "-metadata title=Informant -metadata:s:a title=Informant -metadata:s:a language=deu"
    more = f"-c copy -attach {cover} -metadata:s:t mimetype=image/jpeg {tags}"
    source, output = tmp_path / "in.mkv", tmp_path / "out.mkv"
    subprocess.run(["ffmpeg", "-i", arrival, "-i", subtitles, *more.split(), source], check=True)
    lensflow.run(source, **{"pipeline": "none", **hiding}, output=output, max_frames=3)
    assert b"Informant" not in output.read_bytes()
    with av.open(output) as video:
        assert [(each.type, each.language) for each in video.streams][1:] == [("audio", "deu")]


@pytest.mark.parametrize("fps", [0, 2])
def test_a_turned_face_that_enters_is_covered_at_any_rate(people, tmp_path, fps):
    picture = (empty := np.full((360, 640, 3), 120, np.uint8)).copy()
    picture[100:180, 400:480] = cv2.resize(
        people[0][::-1, 120:360], (80, 80), interpolation=cv2.INTER_AREA
    )
    clip = write_video(tmp_path / "v.mp4", [empty] * 3 + [picture] * 13)
    results = lensflow.stream(clip, pipeline="hide-faces", colour="lime", fps=fps)
    covered = [is_lime(each.frame.bgr, 140, 440) for each in results if each.frame.index >= 3]
    assert covered and all(covered)


def test_hiding_people_hides_a_face_whose_body_is_missed(people):
    picture = np.full((360, 640, 3), 120, np.uint8)
    picture[100:180, 400:480] = cv2.resize(
        people[0][::-1, 120:360], (80, 80), interpolation=cv2.INTER_AREA
    )
    with lensflow.Pipeline("hide-faces", hide="person", labels="face", colour="lime") as hide:
        assert is_lime(hide(picture).frame.bgr, 140, 440)


def test_a_pipeline_that_would_not_hide_is_refused():
    with pytest.raises(lensflow.ConfigError, match="would ignore 'hide'"):
        lensflow.Pipeline("none", hide="face")


def test_a_fast_plate_that_speeds_up_unseen_stays_covered():
    trails = FaceTrails(1, fast=True)
    for frame in range(8):
        trails.note(frame / 10, 0.1, [(60 * frame, 0, 60 * frame + 100, 20)], [])
    [(left, _, right, _)] = trails.at(0.9, foreseen=True)
    assert left <= 540 and right >= 700  # at its old speed, and at half as much again
