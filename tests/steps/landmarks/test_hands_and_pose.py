import json
import pickle

import cv2
import numpy as np
import pytest

import lensflow
from support.media import frames_of
from support.needs import shared, wait_for


@pytest.fixture(scope="module")
def signing(body_models):
    """He raises his right thumb on his left palm, in frames 12 to 20."""
    return frames_of(shared("data/clips/signing/help.mkv"), 20)


@pytest.fixture(scope="module")
def hands(body_models):
    with lensflow.Pipeline("hands") as pipeline:
        yield pipeline


def gestures(result):
    return {each.handedness: each.gesture for each in result.objects}


def test_a_thumb_is_up_or_down_and_a_mirror_swaps_the_hands(hands, signing):
    frame = signing[16]
    assert gestures(hands(frame)) == {"right": "thumb_up", "left": None}
    assert gestures(hands(frame[:, ::-1]))["left"] == "thumb_up"
    assert gestures(hands(frame[::-1]))["left"] == "thumb_down"


@pytest.mark.parametrize(
    ("clip", "index", "gesture"),
    [("yes", 24, "fist"), ("brother", 40, "pointing"), ("walk", 0, None), ("please", 35, None)],
)
def test_gestures_are_named_and_idle_hands_make_none(hands, clip, index, gesture):
    frame = frames_of(shared(f"data/clips/signing/{clip}.mkv"), index + 1)[index]
    found = hands(frame).objects
    assert found
    assert {each.gesture for each in found} - {None} == {gesture} - {None}


def test_hands_that_type_and_rest_beside_a_keyboard_raise_no_gesture(body_models):
    told = []
    frames = frames_of(shared("data/webcam/desk.mp4"), 120)[70:]
    lensflow.run(frames, pipeline="hands", on_event=told.append)
    assert {each["type"] for each in told} == {"new", "end"}


def test_a_held_gesture_is_one_event_on_mqtt(signing, broker):
    seen = broker.start().subscribe()
    story = [signing[16]] * 25 + [signing[0]] * 12 + [signing[16]] * 5
    lensflow.run(story, pipeline="hands", mqtt=broker.url)
    wait_for(lambda: seen.last("lensflow/available") == b"offline")
    events = seen.json("lensflow/events")
    [told] = [each for each in events if each["type"] == "gesture"]
    assert (told["gesture"], told["handedness"], told["label"]) == ("thumb_up", "right", "hand")
    assert told["object_id"] in [each["object_id"] for each in events if each["type"] == "new"]
    assert np.shape(seen.json("lensflow/array/results")[0]["objects"][0]["landmarks"]) == (21, 3)


@pytest.mark.parametrize("pipeline", ["hands", "pose"])
def test_points_are_steadied_and_a_track_outlasts_a_gap_and_a_move(signing, pipeline):
    random, frame = np.random.default_rng(0), signing[16]
    noisy = [cv2.add(frame, random.integers(0, 12, frame.shape, np.uint8)) for _ in range(12)]
    story = [*noisy, *[0 * frame] * 2, *(np.roll(frame, 3 * n, 1) for n in range(12))]

    def followed(**options):
        with lensflow.Pipeline(pipeline, video=True, step_options={pipeline: options}) as find:
            return [{each.track: each.landmarks for each in find(f).objects} for f in story]

    steady, raw = followed(), followed(steady=False)
    jitter = [
        np.abs(np.diff([f[1][:17, :2] for f in r[3:12]], axis=0)).mean() for r in (steady, raw)
    ]
    assert jitter[0] < jitter[1] / 2
    assert (steady[12], steady[-1].keys()) == ({}, steady[11].keys())
    assert np.median(steady[-1][1].points - steady[11][1].points, 0)[:2] == pytest.approx(
        (33, 0), abs=4
    )


@pytest.mark.parametrize(("pipeline", "count"), [("hands", 2), ("pose", 1)])
def test_tracks_last_at_one_frame_a_second(signing, pipeline, count):
    told = []
    lensflow.run([(signing[16], n) for n in range(4)], pipeline=pipeline, on_event=told.append)
    assert [each["type"] for each in told].count("new") == count


def test_each_hand_and_face_knows_its_person(mesh_models, signing):
    one = signing[16][:, 140:520]
    with lensflow.Pipeline("holistic") as find:
        result = find(np.hstack([one, one[:, ::-1]]))
    parts = [each for each in result.objects if each.label != "person"]
    assert sorted(each.label for each in result.objects).count("person") == 2
    assert {each.label for each in parts} == {"face", "hand"}
    for part in pickle.loads(pickle.dumps(parts)):
        assert (part.box[0] < 380) == (part.person.box[0] < 380)
        assert part.to_dict()["person"]["box"] == part.person.to_dict()["box"]


def test_a_body_has_named_points_and_those_outside_the_frame_are_not_drawn(signing):
    with lensflow.Pipeline("pose") as find:
        result = find(signing[0])
    [person] = result.objects
    body, record = person.landmarks, json.loads(json.dumps(person.to_dict()))
    visible = dict(zip(body.names, record["visibility"], strict=True))
    assert body.named("right_shoulder")[0] < body.named("nose")[0] < body.named("left_shoulder")[0]
    assert (visible["left_elbow"] > 0.5, visible["left_ankle"]) == (True, 0)
    assert np.linalg.norm(body.world[11] - body.world[12]) == pytest.approx(0.35, abs=0.1)
    changed = (lensflow.paint(result) != signing[0]).any(2)
    x, y = map(int, body.named("left_elbow"))
    right, left = (int(body.named(f"{side}_hip")[0]) for side in ("right", "left"))
    assert changed[y, x] and not changed[-1, right - 10 : left + 10].any()  # his legs


def test_a_skeleton_has_no_points_on_a_hidden_face(signing, tmp_path):
    (recipe := tmp_path / "hide.yaml").write_text("steps: [detect: {model: blazeface}, hide-faces]")
    with lensflow.Pipeline(["pose", str(recipe)], colour="black") as hide:
        result = hide(signing[0])
    [body] = [each.landmarks for each in result.objects if each.label == "person"]
    drawn = (lensflow.paint(result) != result.frame.bgr).any(2)
    x, y = body.points[:13, :2].astype(int).T
    assert drawn[y, x].tolist() == [False] * 11 + [True] * 2


def test_pose_takes_the_people_of_an_earlier_detector(signing, tmp_path):
    (recipe := tmp_path / "watch.yaml").write_text(
        "steps:\n- detect: {model: yolox-cctv}\n- track\n- pose: {model: pose-landmarks}\n"
    )
    *_, result = lensflow.stream(signing[:4], pipeline=recipe)
    assert [(each.label, len(each.landmarks)) for each in result.objects] == [("person", 33)]


@pytest.mark.parametrize("size", [(1, 1), (3, 500), (240, 320)])
def test_nothing_is_found_in_noise_of_any_size(mesh_models, body_models, size):
    noise = np.random.default_rng(0).integers(0, 256, (3, *size, 3), np.uint8)
    assert not any(each.objects for each in lensflow.stream(list(noise), pipeline="holistic"))
