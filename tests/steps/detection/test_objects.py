import logging

import cv2
import numpy as np
import pytest
import yaml
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

import lensflow
from lensflow.config.resolve import Request, resolve
from lensflow.core.picture import Picture
from lensflow.core.transform import Transform
from lensflow.inference.engine import Target
from lensflow.models.loading import Loader, load_model
from lensflow.models.manifest import load_manifest
from lensflow.models.model import ImageModel
from support.needs import shared


@pytest.fixture
def yolox():
    return {"pipeline": "objects", "weights": shared("models/yolox_nano.onnx")}


def test_yolox_cells_become_boxes_and_only_their_own_class_suppresses():
    raw, cell = np.zeros((1, 3549, 85), np.float32), 52 * 52 + 3 * 26 + 5  # stride 16, at (5, 3)
    for offset, label, score in ((0, 0, 0.9), (1, 0, 0.8), (2, 16, 0.7)):
        raw[0, cell + offset, :5] = 0.5 - offset, 0.5, np.log(2), np.log(4), 1
        raw[0, cell + offset, 5 + label] = score
    half = Transform(np.array([[0.5, 0, 0], [0, 0.5, 0]]))
    found = load_model(load_manifest("yolox-nano")).decode([raw], half, (832, 832), 0.5)
    assert [each.label for each in found] == ["person", "dog"]
    assert found[0].box == pytest.approx((144, 48, 208, 176))
    assert load_model(load_manifest("yolox-nano")).decode([0 * raw], half, (832, 832), 0.5) == []


def ap50(yolox):
    truth = COCO(shared("data/coco/instances_val2017.json"))
    truth.dataset.setdefault("info", {})
    classes = {each["name"]: each["id"] for each in truth.cats.values()}
    found = [
        {
            "image_id": int(result.frame.file.stem),
            "category_id": classes[each.label],
            "score": each.score,
            "bbox": [*each.box[:2], *np.subtract(each.box[2:], each.box[:2])],
        }
        for result in lensflow.stream(shared("data/coco/images"), min_score=0.03, **yolox)
        for each in result.objects
    ]
    scoring = COCOeval(truth, truth.loadRes(found), "bbox")
    for stage in (scoring.evaluate, scoring.accumulate, scoring.summarize):
        stage()
    return 100 * scoring.stats[1]


@pytest.mark.slow
def test_yolox_has_its_known_precision_on_a_square_and_keeps_it_on_rectangles(yolox, monkeypatch):
    known, yolox = 47.7, yolox | {"precision": "f32"}  # bf16 gives up to two points less
    assert ap50(yolox) > known - 1
    monkeypatch.setattr(ImageModel, "size_for", lambda model, frame: model.size)
    assert ap50(yolox) == pytest.approx(known, abs=1)


async def test_a_frame_gets_the_least_input_that_holds_it_and_no_other_is_compiled(face_clip):
    runner = Loader().runner(load_model(load_manifest("blazeface")), None, Target(), 1)
    assert len(runner.variants()) == 1
    frames = (1280, 720), (640, 480), (1920, 1080)
    assert [(await runner.for_frame(size)).model.size for size in frames] == [
        *((192, 128), (192, 192), (192, 128))
    ]
    assert len(runner.variants()) == 2


@pytest.mark.parametrize(
    ("frame", "size"),
    [((640, 360), (416, 256)), ((640, 480), (416, 320)), ((720, 1280), (256, 416)), ((9, 9), None)],
)
def test_yolox_has_an_input_for_each_usual_shape(frame, size):
    assert load_model(load_manifest("yolox-nano")).size_for(frame) == (size or (416, 416))


@pytest.mark.parametrize(
    ("settings", "kept"),
    [
        ({"labels": "Face"}, 2),
        ({"min_score": 0.999}, 0),
        ({"min_area": 0.3}, 0),
        ({"max_area": 0.01}, 0),
        ({"ignore": [[0, 0], [0.5, 0], [0.5, 1], [0, 1]]}, 1),
    ],
)
def test_filters(face, settings, kept):
    with lensflow.Pipeline("faces", **settings) as pipeline:
        assert len(pipeline(np.hstack([face[:, 80:400]] * 2)).objects) == kept


def test_a_label_that_the_model_lacks_is_refused_with_the_nearest(yolox):
    with pytest.raises(lensflow.ConfigError, match=r"no label 'persons'\. Did you mean 'person'"):
        lensflow.Pipeline(labels=["car", "persons"], **yolox)


@pytest.mark.parametrize(
    ("settings", "model"),
    [
        ({}, "yolox-cctv"),
        ({"labels": ["Person", "dog"]}, "yolox-cctv"),
        ({"labels": "all"}, "yolox-nano"),
        ({"labels": ["person", "Cell_Phone"]}, "yolox-nano"),
        ({"alerts": {"moored": {"labels": ["boat"]}}}, "yolox-nano"),
        ({"weights": "own.onnx"}, "yolox-nano"),
        ({"model": "yolox-cctv", "weights": "own.onnx"}, "yolox-cctv"),
        ({"model": "surveillance-2004", "labels": "all"}, "surveillance-2004"),
    ],
)
def test_the_general_model_is_chosen_for_what_only_it_can_do(settings, model, tmp_path):
    (tmp_path / "own.onnx").touch()
    camera = {"source": "rtsp://127.0.0.1/yard", "pipeline": "objects", **settings}
    (path := tmp_path / "site.yaml").write_text(yaml.safe_dump({"cameras": {"yard": camera}}))
    [step] = [s for s in resolve(Request(config=path)).cameras["yard"].pipeline.steps if s.model]
    assert step.model.manifest.name == model


def test_objects_needs_no_download_and_reports_only_what_cameras_watch_for(monkeypatch, tmp_path):
    pictures = sorted(shared("data/coco/images").iterdir())[:12]

    def labels(**settings):
        with lensflow.Pipeline("objects", **settings) as find:
            return {
                each.label for picture in pictures for each in find(cv2.imread(picture)).objects
            }

    own = set(load_manifest("yolox-cctv").labels)
    assert labels(labels="all", weights=shared("models/yolox_nano.onnx")) - own
    monkeypatch.setenv("LENSFLOW_MODELS", "")
    monkeypatch.setenv("LENSFLOW_CACHE", str(tmp_path))
    assert {"person"} <= labels() <= own


def test_a_large_noisy_frame_is_averaged_on_its_way_to_the_model():
    noise = np.random.default_rng(0).integers(60, 196, (1080, 1920, 3), np.uint8)
    frame = lensflow.Frame(camera="yard", index=0, picture=Picture.of(noise))
    [tensor], transform = load_model(load_manifest("yolox-cctv")).prepare_frame(frame)
    assert tensor[0, :234].std() < noise.std() / 3
    assert transform.to_frame(np.array([416, 234])) == pytest.approx(frame.size)


def test_a_setting_that_no_step_takes_is_pointed_out(caplog):
    lensflow.Pipeline("none", labels="person").close()
    assert caplog.record_tuples[0][1:] == (
        logging.WARNING,
        "'labels' has no effect in the pipeline 'none'.",
    )


def test_gated_tracking_gives_the_same_whatever_num_requests_is(yolox):
    def run(num_requests):
        room, events = shared("data/clips/room-visits.mp4"), []
        options = {"labels": "person", "max_frames": 50, "num_requests": num_requests}
        summary = lensflow.run(room, on_event=events.append, **options, **yolox)
        return [(e["type"], e["media_time"], e["box"]) for e in events], summary["cameras"]

    (one, counts), (four, _) = run(1), run(4)
    assert one == four
    assert (one[0][0], one[-1][0]) == ("new", "end")
    assert counts["room-visits"]["gated"] > 10
