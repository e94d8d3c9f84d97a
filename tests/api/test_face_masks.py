import copy
import gc
import json
import pickle
import weakref

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis.extra.numpy import array_shapes, arrays
from pycocotools import mask as coco

import lensflow
from lensflow.core.shapes import run_lengths_of


@pytest.fixture(scope="module")
def parse(face_clip):
    with lensflow.Pipeline() as pipeline:
        yield pipeline


@pytest.fixture(scope="module")
def pair(face):
    return np.hstack([face, face[:, ::-1]])


def iou(one, other):
    return (one & other).sum() / (one | other).sum()


def test_each_face_has_its_own_mask_and_together_they_are_the_frames(parse, pair):
    result = parse(pair)
    left, right = sorted(result.objects, key=lambda face: face.box)
    assert not left.alpha("lips")[:, 480:].any()
    assert not right.alpha("lips")[:, :480].any()
    assert (np.maximum(left.mask, right.mask) == result.mask).mean() > 0.99


@pytest.mark.parametrize(("name", "numbers"), [("hair", [17]), ("Lips", [12, 13])])
def test_alpha_is_soft_and_agrees_with_the_mask_as_do_the_polygons(parse, face, name, numbers):
    result = parse(face)
    hard, alpha = np.isin(result.mask, numbers), result.alpha(name)
    assert (alpha.dtype, alpha.max(), alpha.flags.writeable) == (np.uint8, 255, False)
    assert len(np.unique(alpha)) > 50
    assert iou(alpha > 127, hard) > 0.8
    filled = cv2.fillPoly(np.zeros(hard.shape, np.uint8), result.polygons(name), 1)
    assert iou(filled > 0, hard) > 0.85


def test_person_is_the_matte_where_there_is_one_and_else_the_parsers_classes(parse, face):
    parsed = parse(face)
    assert iou(parsed.alpha("person") > 127, parsed.mask > 0) > 0.9
    with lensflow.Pipeline("blur-background", video=True, faces=True) as blur:
        result = blur(face)
        assert np.array_equal(result.alpha("person"), result.mattes["person"].alpha)
        assert result.objects[0].alpha("hair").any()


def test_with_no_face_alpha_is_clear_and_a_wrong_name_is_refused(parse):
    result = parse(np.zeros((40, 60, 3), np.uint8))
    assert (result.alpha("hair").shape, result.alpha("hair").max()) == ((40, 60), 0)
    assert result.polygons("hair") == []
    with pytest.raises(lensflow.ConfigError, match="Did you mean 'hair'"):
        result.alpha("hiar")


def test_a_kept_face_keeps_its_own_crop_and_not_its_frame(parse, face):
    result = parse(cv2.copyMakeBorder(face, 0, 200, 0, 600, cv2.BORDER_CONSTANT))
    [found], pixels = result.objects, weakref.ref(result.frame.bgr.base)
    labels, hair = result.mask, result.alpha("hair")
    del result
    parse(face)
    gc.collect()
    assert pixels() is None
    for each in (found, pickle.loads(pickle.dumps(found)), copy.deepcopy(found)):
        assert each == found and len(each.landmarks) == 478
        assert np.array_equal(each.mask, labels)
        assert iou(each.alpha("hair") > 127, hair > 127) > 0.97


def test_a_result_has_a_short_repr_and_a_picture(parse, face):
    result = parse(face)
    assert "480x360, 1 face" in repr(result)
    assert max(len(repr(each)) for each in (result, *result.objects)) < 80
    shown = cv2.imdecode(np.frombuffer(result._repr_jpeg_(), np.uint8), cv2.IMREAD_COLOR)
    assert cv2.PSNR(shown, lensflow.paint(result)) > 30


@given(arrays(bool, array_shapes(min_dims=2, max_dims=2, max_side=70)))
def test_run_lengths_are_what_pycocotools_writes(inside):
    wanted = coco.encode(np.asfortranarray(inside, np.uint8))
    assert run_lengths_of(inside) == {"size": wanted["size"], "counts": wanted["counts"].decode()}


@pytest.mark.filterwarnings("ignore:__array__ implementation")
def test_records_have_the_geometry_that_is_asked_for(mesh_models, pair, tmp_path):
    path, everything = (
        tmp_path / "records.jsonl",
        "keypoints,landmarks,pose,blendshapes,polygons,rle",
    )
    [result] = lensflow.stream([pair], geometry=everything, results=path)
    record = json.loads(path.read_text())
    for written, face in zip(record["objects"], result.objects, strict=True):
        assert written["keypoints"]["nose"] == pytest.approx(face.keypoints.named("nose"), abs=0.06)
        assert np.allclose(written["landmarks"], face.landmarks, atol=0.06)
        assert np.allclose(written["transform"], face.transform, atol=0.001)
        assert written["blendshapes"] == pytest.approx(face.blendshapes, abs=0.001)
        assert written["gaze"] == pytest.approx(face.gaze._asdict(), abs=0.06)
        assert written["head_pose"] == pytest.approx(face.head_pose._asdict(), abs=0.06)
        assert written["polygons"]["nose"] == [ring.tolist() for ring in face.polygons("nose")]
        labels = sum(
            result.classes.index(n) * coco.decode(rle) for n, rle in written["rle"].items()
        )
        assert np.array_equal(labels, face.mask)
    [plain] = lensflow.stream([pair])
    assert {*plain.to_dict()["objects"][0]} == {"label", "score", "box", "track", "segments"}


@pytest.mark.parametrize("video", [False, True])
def test_a_whole_frames_shapes_are_in_the_record_itself(face, video):
    with lensflow.Pipeline("blur-background", video=video, geometry="rle") as blur:
        record = blur(face).to_dict()
    assert {*record["rle"]} == {"person"}
    assert "hair" in record["objects"][0]["rle"]
    with pytest.raises(lensflow.ConfigError, match="Did you mean 'polygons'"):
        lensflow.Pipeline(geometry="polygon")
