import json
import pickle

import cv2
import numpy as np
import pytest

import lensflow
from lensflow.core.errors import DownloadError
from support.media import frames_of
from support.needs import shared

SHUT, SHOUTING = 42, 62  # frames of the sample clip


@pytest.fixture(scope="module")
def mesh(mesh_models):
    with lensflow.Pipeline("face-mesh") as pipeline:
        yield pipeline


def turned(picture, degrees):
    """Clockwise."""
    return cv2.warpAffine(picture, cv2.getRotationMatrix2D((240, 180), -degrees, 1), (480, 360))


def test_named_points_lie_on_the_parsers_classes(mesh_models, face):
    with lensflow.Pipeline() as parse:
        result = parse(face)
    [found] = result.objects
    wanted = {"nose_tip": "nose", "right_iris": "r_eye", "left_iris": "l_eye", "left_cheek": "skin"}
    for point, part in wanted.items():
        x, y = map(int, found.landmarks.named(point))
        assert result.classes[result.mask[y, x]] == part
    assert np.asarray(found.landmarks).shape == (478, 3)
    assert found.landmarks[1, 2] < found.landmarks[234, 2]  # the nose is nearer than an ear
    with pytest.raises(KeyError, match="Did you mean 'nose_tip'"):
        found.landmarks.named("nosetip")


@pytest.mark.parametrize("degrees", [-30, 15, 45, 90, 180])
def test_roll_follows_a_turned_picture_and_the_rest_of_the_pose_stays(mesh, face, degrees):
    before, after = (mesh(each).objects[0].head_pose for each in (face, turned(face, degrees)))
    assert (after.roll - before.roll - degrees + 180) % 360 - 180 == pytest.approx(0, abs=2.5)
    assert after[:2] == pytest.approx(before[:2], abs=5)


def test_yaw_is_positive_where_the_nose_points_to_the_pictures_right(mesh, frames):
    faces = [mesh(frame).objects[0] for frame in frames[::20]]
    for face in (
        min(faces, key=lambda f: f.head_pose.yaw),
        max(faces, key=lambda f: f.head_pose.yaw),
    ):
        nose, right, left = (
            np.array(face.landmarks.named(n)) for n in ("nose_tip", "right_ear", "left_ear")
        )
        assert np.sign((2 * nose - right - left) @ (left - right)) == np.sign(face.head_pose.yaw)


def test_openness_tells_shut_eyes_and_a_shout(mesh, frames):
    shut, shouting = (mesh(frames[index]).objects[0].openness for index in (SHUT, SHOUTING))
    assert max(shut.left_eye, shut.right_eye) < 0.1
    assert min(shouting) > 0.45


def test_blendshapes_tell_the_same_by_mediapipes_names(mesh, frames):
    shut, shouting = (mesh(frames[index]).objects[0].blendshapes for index in (SHUT, SHOUTING))
    names = list(shut)
    assert (len(names), names[9], names[25], names[38], names[51]) == (
        52,
        *("eyeBlinkLeft", "jawOpen", "mouthPucker", "noseSneerRight"),
    )
    assert min(shut["eyeBlinkLeft"], shut["eyeBlinkRight"]) > 0.5 > 5 * shouting["eyeBlinkLeft"]
    assert shouting["jawOpen"] > 0.25 > 3 * shut["jawOpen"]


def test_a_turned_head_has_mediapipes_transform_and_its_shut_eyes_are_shut(mesh):
    """The figures are FaceLandmarker's. She looks at a screen to the left, and then down."""
    frames = frames_of(shared("data/webcam/desk.mp4"), 13)
    looking, shut = (mesh(frames[index]).objects[0] for index in (0, 12))
    assert looking.transform[:3, 3] == pytest.approx((10.7, 13.2, -53.3), abs=1)
    assert shut.head_pose[:2] == pytest.approx((-34, -29), abs=2.5)
    assert max(shut.openness[:2]) < 0.2 and min(looking.openness[:2]) > 0.5
    assert shut.gaze.pitch < looking.gaze.pitch - 10


def test_the_gaze_stays_on_the_camera_while_the_head_is_thrown_back(mesh, frames):
    face = mesh(frames[SHOUTING]).objects[0]
    assert face.head_pose.pitch > 15
    assert face.gaze == pytest.approx((0, 0), abs=8)


@pytest.mark.parametrize("light", [1, 0.25])
def test_a_blink_of_one_frame_is_an_event_and_a_long_rest_is_none(mesh_models, frames, light):
    story = [*frames[25:55], *[frames[SHUT]] * 30, *frames[45:55]]
    told = []
    dimmed = [cv2.convertScaleAbs(frame, alpha=light) for frame in story]
    lensflow.run(dimmed, pipeline="face-mesh", on_event=told.append)
    [new, blink] = [each for each in told if each["type"] in ("new", "blink")]
    assert blink["object_id"] == new["object_id"]
    assert 30 * blink["media_time"] == pytest.approx(SHUT - 25 + 1.5, abs=1)


def test_a_manifest_of_the_older_mesh_still_gives_its_468_points(mesh_models, face, tmp_path):
    (manifest := tmp_path / "older.yaml").write_text(
        "kind: face-mesh\ninput: {size: 192x192, layout: NHWC, std: 255}\n"
        f"files: [{{name: {shared('models/face_landmark.tflite')}}}]\n"
    )
    with lensflow.Pipeline("face-mesh", model=manifest) as older:
        [found] = older(face).objects
    assert (len(found.landmarks), found.blendshapes, found.gaze) == (468, {}, None)
    assert found.head_pose.roll == pytest.approx(-12.5, abs=3)


def test_a_noisy_face_at_rest_is_steadied_and_a_moving_one_is_not_left_behind(mesh_models, face):
    random = np.random.default_rng(1)
    shifts = [0] * 20 + [8, 16, 24, 32]
    noisy = [
        (np.roll(face, shift, 1) + random.normal(0, 6, face.shape)).clip(0, 255).astype(np.uint8)
        for shift in shifts
    ]

    def points(**options):
        results = lensflow.stream(noisy, pipeline="face-mesh", step_options={"face-mesh": options})
        return np.array([result.objects[0].landmarks[:, :2] for result in results])

    steady, raw = points(), points(steady=False)
    jitter = [np.abs(np.diff(each[5:20], axis=0)).mean() for each in (steady, raw)]
    assert jitter[0] < jitter[1] / 2
    assert (steady[-1] - steady[19]).mean(0) == pytest.approx((32, 0), abs=1.5)


def test_without_irises_there_are_468_points(mesh_models, face):
    with lensflow.Pipeline("face-mesh", step_options={"face-mesh": {"irises": False}}) as plain:
        landmarks = plain(face).objects[0].landmarks
    assert len(landmarks) == 468
    assert "left_iris" not in landmarks.names


@pytest.mark.parametrize("pipeline", ["face-parsing", "faces"])
def test_a_program_gets_landmarks_unless_it_declines_them(mesh_models, frames, pipeline):
    [meshed] = lensflow.stream(frames[:1], pipeline=pipeline)
    [plain] = lensflow.stream(frames[:1], pipeline=pipeline, landmarks=False)
    assert (len(meshed.objects[0].landmarks), plain.objects[0].landmarks) == (478, None)
    assert np.array_equal(lensflow.paint(meshed), lensflow.paint(plain))


@pytest.mark.parametrize(
    ("settings", "loaded"),
    [
        ({}, False),
        ({"landmarks": True}, True),
        ({"geometry": "pose"}, True),
        ({"sinks": [id]}, True),
        ({"sinks": [id], "landmarks": False}, False),
    ],
)
def test_a_run_loads_the_mesh_only_for_a_reader(mesh_models, frames, settings, loaded):
    [camera] = lensflow.run(frames[:1], **settings)["cameras"].values()
    assert ("face-mesh" in camera["models"]) == loaded


def test_a_mesh_that_cannot_be_had_is_one_warning_unless_it_was_asked_for(
    face_clip, face, without_model, caplog
):
    without_model("face-mesh")
    with lensflow.Pipeline() as parse:
        assert [parse(face).objects[0].head_pose for _ in range(2)] == [None, None]
    assert caplog.text.count("'face-mesh' is left out") == 1
    with pytest.raises(DownloadError):
        lensflow.Pipeline(landmarks=True)


def test_landmarks_and_masks_move_with_the_picture(mesh_models, face, tmp_path):
    recipe = tmp_path / "larger.yaml"
    recipe.write_text(
        "steps:\n- detect: {model: blazeface}\n- face-mesh: {model: face-mesh, on_demand: true}\n"
        "- parse-faces: {model: face-parser}\n- upscale: {model: upscaler, scale: 2}\n"
    )
    with lensflow.Pipeline(recipe) as enlarge:
        result = enlarge(face)
    [found] = result.objects
    x, y = map(int, found.landmarks.named("nose_tip"))
    assert found.mask.shape == (720, 960)
    assert result.classes[found.mask[y, x]] == "nose"


def test_a_pickled_result_keeps_its_faces_landmarks_and_masks(mesh_models, face):
    with lensflow.Pipeline() as parse:
        result = parse(face)
    [copy], [found] = pickle.loads(pickle.dumps(result)).objects, result.objects
    assert copy.head_pose == found.head_pose
    assert np.array_equal(copy.alpha("lips"), found.alpha("lips"))


def test_the_mesh_is_drawn_in_place_of_a_box(mesh, face):
    result = mesh(face)
    changed = (lensflow.paint(result) != face).any(2)
    x, y = map(int, result.objects[0].landmarks.named("chin"))
    left, top, _, _ = map(round, result.objects[0].box)
    assert changed[y, x]
    assert not changed[top, left]
    assert "landmarks" not in json.dumps(result.to_dict())
