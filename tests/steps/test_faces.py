import cv2
import numpy as np
import pytest

import lensflow
from support.media import read_picture, write_video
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


def test_without_a_detector_the_whole_frame_is_parsed_and_that_is_said_once(
    face, tmp_path, monkeypatch, caplog
):
    for name, value in {
        "LENSFLOW_CACHE": tmp_path,
        "LENSFLOW_MODELS": "",
        "PIP_NO_INDEX": 1,
    }.items():
        monkeypatch.setenv(name, str(value))
    clip = write_video(tmp_path / "face.mp4", [face[:300, 90:390]])
    results = list(lensflow.stream(clip, clip))
    assert [(r.objects, r.segments["skin"] > 0.05) for r in results] == [((), True)] * 2
    assert caplog.text.count("'segment' runs in its place") == 1
    with pytest.raises(lensflow.LensflowError, match="Cannot download"):
        lensflow.Pipeline("faces")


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
    moving = [np.roll(face, 6 * step, axis=1) for step in range(8)]
    clip = write_video(tmp_path / "v.mp4", [*moving, np.full_like(face, 90)], rate=30)
    *results, gone = lensflow.stream(clip)
    lefts = [result.objects[0].box[0] for result in results]
    assert np.diff(lefts)[:5] == pytest.approx([6] * 5, abs=1.5)
    assert len({result.objects[0].score for result in results}) == 2  # two runs of the detector
    assert (gone.objects, gone.mask.any()) == ((), False)
