import json
import time

import cv2
import numpy as np
import pytest

import lensflow
from lensflow.models.kinds.blaze import BlazeFace
from lensflow.steps.people.parse_faces import ParseFaces
from support.media import read_picture, write_picture, write_video
from support.needs import shared


@pytest.fixture(scope="module")
def parse(face_clip):
    with lensflow.Pipeline() as pipeline:
        yield pipeline


def middle_of(result, name):
    return np.argwhere(result.mask == result.classes.index(name)).mean(0)[::-1]


def test_the_parts_of_a_face_are_where_they_belong(parse, face):
    result = parse(face)
    [found] = result.objects
    heights = [middle_of(result, part)[1] for part in ("hair", "nose", "l_lip", "cloth")]
    assert heights == sorted(heights)
    assert middle_of(result, "nose") == pytest.approx(found.keypoints[2], abs=15)
    assert middle_of(result, "r_brow")[0] < middle_of(result, "l_brow")[0]  # the subject's right
    assert result.segments["skin"] == pytest.approx((result.mask == 1).mean(), rel=0.03)
    assert json.loads(json.dumps([result.segments, found.segments])) == [result.segments] * 2


def test_a_tilted_face_gets_the_same_mask_tilted(parse, face):
    tilt = cv2.getRotationMatrix2D((240, 180), 25, 1)
    wanted = cv2.warpAffine(parse(face).mask, tilt, (480, 360), flags=cv2.INTER_NEAREST) == 1
    found = parse(cv2.warpAffine(face, tilt, (480, 360))).mask == 1
    assert (wanted & found).sum() / (wanted | found).sum() > 0.8


def test_every_face_is_parsed(parse, face):
    result = parse(np.vstack([np.hstack([face[:, 80:400]] * 2)] * 2))
    assert len(result.objects) == 4
    quarters = [part for half in np.vsplit(result.mask, 2) for part in np.hsplit(half, 2)]
    assert all((quarter == result.classes.index("nose")).sum() > 200 for quarter in quarters)


@pytest.mark.parametrize("shape", [(90, 160, 3), (1, 1, 3), (2, 900), (30, 30, 4)])
def test_a_picture_without_a_face_has_an_empty_mask(parse, shape):
    result = parse(np.full(shape, 90, np.uint8))
    assert (result.objects, dict(result.segments)) == ((), {})
    assert result.mask.shape == shape[:2]
    assert not result.mask.any()


def test_a_file_gives_the_same_results_whatever_num_requests_is(face_clip):
    def records(num_requests):
        results = lensflow.stream(face_clip, num_requests=num_requests, max_frames=15)
        return [(r.frame.index, r.objects, dict(r.segments)) for r in results]

    assert records(1) == records(5)


def test_without_its_detector_a_file_is_refused_with_the_remedy(face, tmp_path, monkeypatch):
    for name, value in {
        "LENSFLOW_CACHE": tmp_path,
        "LENSFLOW_MODELS": "",
        "PIP_NO_INDEX": 1,
    }.items():
        monkeypatch.setenv(name, str(value))
    clip = write_video(tmp_path / "face.mp4", [face[:300, 90:390]])
    with pytest.raises(lensflow.LensflowError, match=r"(?s)Cannot download.*Fetch it yourself"):
        lensflow.run(clip, output=tmp_path / "out.mp4")
    assert not (tmp_path / "out.mp4").exists()


def test_labelled_portraits_are_parsed_well(parse):
    right = []
    for path in sorted(shared("data/faces/val/images").iterdir())[:20]:
        truth = read_picture(path.parent.parent / "masks" / f"{path.stem}.png")
        right.append((parse(read_picture(path)).mask == truth).mean())
    assert np.median(right) > 0.9


def test_bisenets_manifest_fits_a_bisenet(face):
    weights = shared("models/bisenet-reference.onnx")
    with lensflow.Pipeline(model="bisenet", weights=weights) as pipeline:
        assert {"skin", "hair", "nose"} <= pipeline(face).segments.keys()


def test_a_face_is_followed_between_detections_and_its_mask_goes_when_it_does(face, tmp_path):
    moving = [np.roll(face, 4 * step, axis=1) for step in range(11)]
    clip = write_video(tmp_path / "v.mp4", [*moving, np.full_like(face, 90)], rate=30)
    *results, gone = lensflow.stream(clip)
    lefts = [result.objects[0].box[0] for result in results]
    assert np.diff(lefts)[:5] == pytest.approx([4] * 5, abs=1.5)
    assert len({result.objects[0].score for result in results}) == 2  # two runs of the detector
    assert (gone.objects, gone.mask.any()) == ((), False)


def test_each_face_has_its_own_track_and_segments_and_the_largest_go_first(face, tmp_path):
    pair = np.hstack(
        [face[:, 80:400], cv2.resize(face[:, 80:400], (256, 288))[np.r_[0:288, [287] * 72]]]
    )
    clip = write_video(tmp_path / "v.mp4", [pair] * 3)
    *_, both = lensflow.stream(clip)
    left, right = sorted(both.to_dict()["objects"], key=lambda found: found["box"])
    assert {left["track"], right["track"]} == {1, 2}
    assert right["segments"]["skin"] / left["segments"]["skin"] == pytest.approx(0.64, abs=0.1)
    assert both.segments["skin"] == pytest.approx(sum(f.segments["skin"] for f in both.objects))
    *_, one = lensflow.stream(clip, max_faces=1)
    assert [f.segments is None for f in sorted(one.objects, key=lambda f: f.box)] == [False, True]
    assert one.mask[:, :320].any() and not one.mask[:, 400:].any()


def test_a_new_face_is_noticed_within_a_third_of_a_second(face, tmp_path):
    both = np.hstack([face[:, 80:400]] * 2)
    alone = both.copy()
    alone[:, 320:] = 90
    clip = write_video(tmp_path / "v.mp4", [alone, *[both] * 11], rate=30)
    noticed = next(r.frame.media_time for r in lensflow.stream(clip) if len(r.objects) == 2)
    assert noticed - 1 / 30 < 1 / 3


def test_a_face_that_the_detector_misses_keeps_its_mask_for_a_second(face, tmp_path, monkeypatch):
    sizes, decode = [], BlazeFace.decode

    def twice_only(model, outputs, transform, size, score):
        sizes.append(size)  # a second look at a new face has another
        return decode(model, outputs, transform, size, score) if sizes.count(sizes[0]) < 3 else []

    monkeypatch.setattr(BlazeFace, "decode", twice_only)
    results = lensflow.stream(write_video(tmp_path / "v.mp4", [face] * 20, rate=10))
    masked = [result.frame.media_time for result in results if result.segments]
    assert masked == pytest.approx(np.arange(len(masked)) / 10) and 1.2 < masked[-1] < 1.7


def test_a_resting_face_flickers_less_and_a_jump_leaves_no_trail(parse, face, tmp_path):
    random = np.random.default_rng(0)
    scenes = [*[face] * 14, np.roll(face, 14, axis=1)]
    noisy = [np.clip(s + random.normal(0, 6, s.shape), 0, 255).astype(np.uint8) for s in scenes]
    results = list(lensflow.stream(write_video(tmp_path / "v.mp4", noisy, rate=30)))
    steady, single = np.array([(r.mask, parse(r.frame.bgr).mask) for r in results]).swapaxes(0, 1)
    assert 3 * (steady[7:13] != steady[8:14]).mean() < (single[7:13] != single[8:14]).mean()
    # It is as like the new frame's own mask as any two noisy frames' masks are like each other.
    assert (steady[-1] != single[-1]).mean() < 1.3 * (
        np.roll(single[-2], 14, 1) != single[-1]
    ).mean()


def test_the_parser_rests_on_a_still_face_but_not_through_a_blink(
    parse, face, tmp_path, monkeypatch
):
    blinking, skin = face.copy(), face[parse(face).mask == 1].mean(0).tolist()
    for x, y in parse(face).objects[0].keypoints[:2]:
        cv2.ellipse(blinking, (round(x), round(y)), (12, 5), 0, 0, 360, skin, -1)
    clip = write_video(tmp_path / "v.mp4", [*[face] * 6, blinking], rate=30)
    parses, decode = [], ParseFaces.decode

    def noted(step, result, faces):
        parses.extend(face.inference for face in faces)
        return decode(step, result, faces)

    monkeypatch.setattr(ParseFaces, "decode", noted)

    def parsed_frames(**settings):
        parses.clear()
        lensflow.run(clip, sinks=[bool], **settings)
        return [index for index, each in enumerate(parses) if parses.index(each) == index]

    assert parsed_frames() == [0, 4, 6]
    recipe = tmp_path / "unsteady.yaml"
    recipe.write_text(
        "steps: [detect: {model: blazeface}, track, parse-faces: {model: face-parser, steady: no}]"
    )
    assert parsed_frames(pipeline=str(recipe)) == list(range(7))


def test_yunet_agrees_with_opencvs_own_decoding(reference_models, face):
    crowd = np.zeros((640, 640, 3), np.uint8)
    crowd[:540] = np.tile(cv2.resize(face, (160, 135)), (4, 4, 1))
    weights = shared("models/face_detection_yunet_2023mar.onnx")
    _, wanted = cv2.FaceDetectorYN.create(str(weights), "", (640, 640), 0.5).detect(crowd)
    with lensflow.Pipeline(detector="yunet") as pipeline:
        faces = pipeline(crowd).objects
    assert len(faces) == len(wanted) == 16 and all(found.segments["skin"] for found in faces)
    for found in faces:
        eyes_and_nose = np.ravel(found.keypoints[:3])
        assert np.abs(wanted[:, 4:10] - eyes_and_nose).max(1).min() < 3


@pytest.mark.slow
def test_the_large_parser_agrees_with_the_small_one(parse, face):
    with lensflow.Pipeline(model="face-parser-large") as large:
        result = large(face)
    for name in ("l_eye", "r_eye", "nose", "l_lip"):
        assert middle_of(result, name) == pytest.approx(middle_of(parse(face), name), abs=4)


@pytest.mark.parametrize("model", ["face-parser", "face-parser-large"])
def test_a_hand_before_the_face_is_left_out(face_clip, model):
    video = cv2.VideoCapture(str(shared("data/clips/face-expressions.mp4")))
    video.set(cv2.CAP_PROP_POS_FRAMES, 130)
    with lensflow.Pipeline(model=model) as pipeline:
        result = pipeline(video.read()[1])
    fingers, forehead = np.s_[270:330, 365:395], np.s_[110:150, 410:490]
    assert (result.mask[fingers] == 0).mean() > 0.9
    assert (result.mask[forehead] == result.classes.index("skin")).mean() > 0.9


def test_a_sheen_on_dark_hair_is_no_hat(face_clip):
    results = list(lensflow.stream(shared("data/clips/face-small.mkv")))
    assert all("hair" in result.segments for result in results)
    assert sum("hat" in result.segments for result in results) < 0.1 * len(results)


def test_a_parser_is_scored_class_by_class(command, parse, face, tmp_path):
    truth = parse(face).mask.copy()
    truth[:20] = 255
    truth[truth == 10] = 1  # the nose, labelled as skin
    write_picture(tmp_path / "faces/images/a.png", face)
    (tmp_path / "faces/masks").mkdir()
    assert "a.png has no mask" in command("models", "score", "faces").finish(1).log
    write_picture(tmp_path / "faces/masks/a.png", truth)
    lines = command("models", "score", "faces").finish().out.splitlines()
    rows = {line.split()[0]: line.split()[1:] for line in lines if line}
    assert (rows["hair"][2], rows["nose"][2], rows["skin"][0]) == ("100.0", "-", "100.0")
    assert 80 < float(rows["skin"][1]) < 99


def test_a_frame_that_fails_lets_no_later_one_overtake(face, tmp_path, monkeypatch):
    order, crop, conclude = [], ParseFaces.crop, ParseFaces.decode

    def slow_then_failing(step, frame, *rest):
        time.sleep(0.3 * (frame.index == 0))
        return 1 / (frame.index - 1) and crop(step, frame, *rest)

    def noted(step, result, *rest):
        order.append(result.frame.index)
        return conclude(step, result, *rest)

    monkeypatch.setattr(ParseFaces, "crop", slow_then_failing)
    monkeypatch.setattr(ParseFaces, "decode", noted)
    with pytest.raises(lensflow.LensflowError, match="1 of 6 frames"):
        lensflow.run(write_video(tmp_path / "v.mp4", [face] * 6), sinks=[bool], num_requests=4)
    assert order == [0, 2, 3, 4, 5]


@pytest.mark.parametrize("quarters", [1, 2, 3])
def test_a_face_on_its_side_or_upside_down_is_parsed_as_an_upright_one(parse, face, quarters):
    upright, turned = parse(face), parse(np.rot90(face, quarters))
    [found] = turned.objects
    assert found.box[0] < found.keypoints[2][0] < found.box[2]
    assert (np.rot90(turned.mask, -quarters) == upright.mask)[upright.mask > 0].mean() > 0.85


def lettering():
    random = np.random.default_rng(3)
    for index, word in enumerate(("BOOK", "Zoo", "808", "Soon", "Door") * 5):
        ground = np.full((540, 960, 3), random.integers(30, 220, 3), np.uint8)
        place, size = random.integers((150, 250), (500, 420)).tolist(), random.uniform(2, 6)
        for colour, weight in (((20, 40, 110), 9), ((70, 160, 235), 5)):
            cv2.putText(ground, word, place, index % 8, size, colour, round(weight * size))
        yield ground


def test_lettering_that_looks_like_a_face_gets_no_mask(parse, tmp_path):
    with lensflow.Pipeline("faces", step_options={"detect": {"confirm": False}}) as glance:
        ghosts = [picture for picture in lettering() if glance(picture).objects]
    assert ghosts and not any(parse(picture).objects for picture in ghosts)
    video = write_video(tmp_path / "v.mp4", [ghost for ghost in ghosts for _ in range(4)])
    assert not any(result.objects for result in lensflow.stream(video))


def test_lettering_that_takes_the_place_of_a_face_does_not_inherit_its_mask(parse, face, tmp_path):
    with lensflow.Pipeline("faces", step_options={"detect": {"confirm": False}}) as glance:
        ghosts = [(each, found[0].box) for each in lettering() if (found := glance(each).objects)]
    left, top, right, _ = parse(face).objects[0].box
    assert ghosts
    for title, box in ghosts:
        scale = (box[2] - box[0]) / (right - left)
        move = np.array([[scale, 0, box[0] - scale * left], [0, scale, box[1] - scale * top]])
        shot = cv2.warpAffine(face, move, (960, 540), title.copy(), 1, cv2.BORDER_TRANSPARENT)
        video = write_video(tmp_path / "v.mp4", [shot] * 6 + [title] * 10)
        masked = [result.mask.any() for result in lensflow.stream(video)]
        assert masked == [True] * 6 + [False] * 10


def test_a_face_keeps_its_mask_when_the_light_changes(face, tmp_path):
    dim = (face * (0.7, 0.5, 0.35)).astype(np.uint8)
    video = write_video(tmp_path / "v.mp4", [face] * 4 + [dim] * 12)
    assert all(result.mask.any() for result in lensflow.stream(video))


@pytest.mark.parametrize("as_video", [False, True])
def test_small_faces_in_a_large_frame_are_parsed_once_each(face, reference_models, as_video):
    wide = np.full((1080, 1920, 3), 110, np.uint8)
    for left in (200, 1400):
        wide[500:650, left : left + 200] = cv2.resize(
            face, (200, 150), interpolation=cv2.INTER_AREA
        )
    with lensflow.Pipeline(video=as_video) as pipeline:
        *_, result = (pipeline(wide) for _ in range(3))
    assert sorted(found.box[0] // 1000 for found in result.objects) == [0, 1]
    assert all(found.segments["skin"] > 0 for found in result.objects)
