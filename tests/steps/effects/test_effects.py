import cv2
import numpy as np
import pytest
from PIL import Image

import lensflow
from lensflow.steps.effects.hide_faces import HideFaces
from lensflow.vision.retouching import smooth_skin
from support.media import read_picture, write_video
from support.networks import fixed_detector
from support.scenes import YARD, play, thing


def changed(face, pipeline, **settings):
    """The picture, and a function that gives the inner part of some classes."""
    with lensflow.Pipeline(pipeline, **settings) as effect:
        result = effect(face)

    def inner(*names, by=15):
        where = np.isin(result.mask, [result.classes.index(name) for name in names])
        return cv2.erode(where.view(np.uint8), np.ones((by, by))) > 0

    return result.frame.bgr, inner


def detail(picture):
    grey = cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY).astype(np.float32)
    return grey - cv2.blur(grey, (15, 15))


@pytest.mark.parametrize("colour", ["blue", "#0000ff", "0000FF", "0, 0, 255", [0, 0, 255]])
def test_recoloured_hair_keeps_its_texture_and_the_rest_its_colour(face, colour):
    picture, inner = changed(face, "recolour-hair", colour=colour)
    blue, _, red = picture[inner("hair")].mean(0)
    assert blue > red + 30
    assert np.corrcoef(detail(picture)[inner("hair")], detail(face)[inner("hair")])[0, 1] > 0.8
    assert (picture == face)[inner("skin", "nose", by=25)].mean() > 0.97


@pytest.mark.parametrize("darkness", [0.4, 1])
def test_blonde_is_never_olive(face, darkness):
    picture, inner = changed((face * darkness).astype(np.uint8), "recolour-hair", colour="blonde")
    blue, green, red = picture[inner("hair")].mean(0)
    assert red > 1.1 * green > 1.2 * blue


def test_crimson_is_not_neon(face):
    picture, inner = changed(face, "recolour-hair", colour="crimson", strength=1)
    lab = cv2.cvtColor(picture.astype(np.float32) / 255, cv2.COLOR_BGR2Lab)[inner("hair")]
    assert 12 < np.hypot(lab[:, 1], lab[:, 2]).mean() < 50  # the colour itself has 78


def test_smoothing_weakens_a_blemish_and_keeps_pores_and_edges():
    rows, columns = np.indices((600, 600))
    pores = np.where((rows + columns) % 2, 3, -3)
    blemish = -16 * (np.hypot(rows - 300, columns - 150) < 8)
    before = (np.where(columns < 400, 170, 40) + pores + blemish).astype(np.uint8)
    after = cv2.cvtColor(before, cv2.COLOR_GRAY2BGR)
    smooth_skin(after, np.full((600, 600), 255, np.uint8), 1)
    assert after[298:302, 148:152].mean() > 170 - 9
    assert after[100:120, 100:120].std() == pytest.approx(3, abs=0.3)
    assert np.abs(after[:, 390:410, 0].astype(int) - before[:, 390:410]).max() < 4


def test_effects_in_a_row_leave_the_callers_frame_alone(face, tmp_path):
    (tmp_path / "both.yaml").write_text(
        "steps: [detect: {model: blazeface}, parse-faces: {model: face-parser}, smooth-skin,"
        " recolour: {classes: hair, colour: blue}, recolour: {classes: lips, colour: green}]"
    )
    before = face.copy()
    picture, inner = changed(face, tmp_path / "both.yaml")
    gain = picture.astype(int) - face
    assert gain[inner("hair")][:, 0].mean() > 15
    assert gain[inner("u_lip", "l_lip", by=3)][:, 2].mean() < -15
    assert (face == before).all()


def test_only_chosen_classes_are_shown_with_a_soft_edge(face):
    picture, inner = changed(face // 2, "show-only", classes="face, Hair", colour="white")
    assert (picture[inner("background", "cloth", by=31)] == 255).mean() > 0.98
    assert np.abs(picture.astype(int) - face // 2)[inner("skin", "hair", "nose")].mean() < 2
    assert ((picture[..., 1] > 140) & (picture[..., 1] < 240)).sum() > 300


def test_everything_but_the_head_is_blurred_when_that_is_the_class(face):
    picture, inner = changed(face, "blur-background", classes="head")
    assert np.abs(picture.astype(int) - face)[inner("skin", "nose")].mean() < 1
    behind = inner("background", by=31)
    assert detail(picture)[behind].std() < detail(face)[behind].std() / 4


@pytest.mark.parametrize(
    ("recipe", "message"),
    [
        (
            "- segment: {model: face-parser}\n- show-only: {classes: hiar}",
            "Did you mean 'hair'",
        ),
        ("- show-only: {classes: hair}", "has no mask"),
        ("- show-only: {classes: hair, colour: rouge}", "such as crimson"),
        ("- show-only:\n    classes: hair\n    colour: #ff0000", "put it in single quotes"),
    ],
)
def test_a_wrong_effect_is_refused_at_the_start(tmp_path, recipe, message):
    (tmp_path / "mine.yaml").write_text(f"steps:\n{recipe}\n")
    with pytest.raises(lensflow.ConfigError, match=message):
        lensflow.Pipeline(tmp_path / "mine.yaml")


def test_a_hidden_face_stays_hidden_through_misses_and_doubts():
    sure, doubtful = (
        thing(x, 150, label="face", size=(60, 60), score=s) for x, s in ((100, 0.9), (400, 0.35))
    )
    moments = [(0, YARD, [sure, doubtful]), (1, YARD, []), (2, YARD, [])]
    first, missed, gone = (r.frame.bgr for r in play([HideFaces(colour=(1, 2, 3))], moments)[0])
    for picture in (first, missed):
        assert (picture[96:144, 76:124] == (1, 2, 3)).all() and (
            picture[120, 400] == (1, 2, 3)
        ).all()
    assert (missed[120, 160] == (1, 2, 3)).all() and (first[120, 160] == YARD[120, 160]).all()
    assert (gone == YARD).all()


def test_no_output_shows_a_hidden_face(reference_models, face, tmp_path):
    clip, events = write_video(tmp_path / "v.mp4", [face] * 12), []
    outputs = {"output": tmp_path / "last.png", "state_dir": tmp_path, "on_event": events.append}
    lensflow.run(clip, pipeline="hide-faces", **outputs)
    lensflow.run(clip, pipeline="hide-faces", min_area=0.9, output=tmp_path / "ignored.png")
    assert [event["type"] for event in events] == ["new", "end"]
    with lensflow.Pipeline("faces") as find:
        for path in (tmp_path / "last.png", tmp_path / "ignored.png", events[0]["snapshot"]):
            assert not find(read_picture(path)).objects
    with pytest.raises(lensflow.ConfigError, match="would show the faces"):
        lensflow.run(clip, pipeline="hide-faces", clips=True)


@pytest.mark.parametrize("faces", [0, 3])
def test_a_large_photograph_loses_its_small_faces_and_its_exif(
    reference_models, face, tmp_path, faces
):
    picture, small = (
        cv2.resize(YARD, (2600, 700)),
        cv2.resize(face, (72, 54), interpolation=cv2.INTER_AREA),
    )
    lefts = [20, 600, 2500][:faces]
    for left in lefts:
        picture[300:354, left : left + 72] = small
    exif = Image.Exif()
    exif[0x8825] = {1: "N", 2: (1.0, 2.0, 3.0)}
    Image.fromarray(picture[..., ::-1]).save(tmp_path / "in.png", exif=exif, compress_level=1)
    lensflow.run(
        tmp_path / "in.png", pipeline="hide-faces", colour="lime", output=tmp_path / "out.png"
    )
    hidden = read_picture(tmp_path / "out.png")
    assert [hidden[324, left + 34].tolist() for left in lefts] == [[0, 255, 0]] * faces
    assert not Image.open(tmp_path / "out.png").getexif()


@pytest.mark.parametrize("label", ["Face", "class_0"])
def test_a_detector_whose_faces_would_stay_visible_is_refused(
    reference_models, tmp_path, face_clip, label
):
    detector = fixed_detector(tmp_path, label)
    (tmp_path / "mine.yaml").write_text("steps: [detect: {model: fixed.yaml}, hide-faces]")
    for pipeline in (tmp_path / "mine.yaml", "hide-faces"):  # the second has another detector too
        with pytest.raises(lensflow.ConfigError, match="labelled 'face', and 'fixed' has no such"):
            lensflow.Pipeline(pipeline, detector=detector)


def test_a_detector_of_other_things_may_stand_beside_one_of_faces(tmp_path, face_clip):
    fixed_detector(tmp_path, "car")
    steps = "detect: {model: fixed.yaml}, detect: {model: blazeface}, hide-faces"
    (tmp_path / "mine.yaml").write_text(f"steps: [{steps}]")
    lensflow.Pipeline(tmp_path / "mine.yaml").close()


def test_faces_that_labels_leaves_out_are_hidden_all_the_same(tmp_path):
    fixed_detector(tmp_path, "face, car")
    (tmp_path / "mine.yaml").write_text("steps: [detect: {model: fixed.yaml}, hide-faces]")
    with lensflow.Pipeline(tmp_path / "mine.yaml", labels="car", colour="white") as hide:
        result = hide(np.zeros((64, 64, 3), np.uint8))
    assert not result.objects and result.frame.bgr[32, 20].min() == 255


def test_parsing_refuses_a_detector_without_key_points(tmp_path):
    with pytest.raises(lensflow.ConfigError, match="needs key points, and 'fixed' gives none"):
        lensflow.Pipeline(detector=fixed_detector(tmp_path))
