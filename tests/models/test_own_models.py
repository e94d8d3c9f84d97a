"""From an unfamiliar file to results, by way of the manifest that `inspect` drafts."""

import numpy as np
import pytest

import lensflow
from lensflow.tools.models.calibration import sample
from lensflow.tools.models.inspect import inspect
from lensflow.vision.boxes import iou
from support.media import number_of, quadrants, read_video, write_picture, write_video
from support.needs import shared
from support.networks import colour_namer, onnx_answers, onnx_colours
from support.scenes import showing, thing
from support.specs import camera_spec

WIDE = np.zeros((100, 200, 3), np.uint8)


def drafted(onnx, *changes):
    manifest = onnx.parent / "elsewhere" / "mine.yaml"
    inspect(onnx, manifest, None)
    text = manifest.read_text()
    for old, new in changes:
        assert old in text
        text = text.replace(old, new)
    manifest.write_text(text)
    return lensflow.Pipeline(
        text.partition("--pipeline ")[2].split()[0], model=manifest, precision="f32"
    )


def found_by(pipeline):
    return [
        (f.label, pytest.approx(f.score), [round(edge) for edge in f.box])
        for f in pipeline(WIDE).objects
    ]


@pytest.mark.parametrize("unit", [1, 64])
def test_yolov8_in_pixels_or_fractions_with_its_own_labels(tmp_path, unit):
    columns = np.zeros((1, 6, 84))
    columns[0, :, 5:8] = np.array(
        [[32, 32, 32, 16, 0.1, 0.9], [33, 32, 32, 16, 0, 0.8], [9, 9, 4, 4, 0.2, 0]]
    ).T
    columns[0, :4] /= unit
    notes = {"names": str({0: "cat", 1: "dog: ${x}"})}
    onnx = onnx_answers(tmp_path / "m.onnx", (1, 3, 64, 64), notes=notes, output0=columns)
    assert found_by(drafted(onnx)) == [("dog: ${x}", 0.9, [50, 25, 150, 75])]


def test_classic_yolov5_and_a_finished_list(tmp_path):
    anchors, rows = np.zeros((1, 252, 7)), np.zeros((1, 30, 6))
    anchors[0, :3] = (
        [32, 32, 32, 16, 0.9, 0, 1],
        [33, 32, 32, 16, 0.8, 0, 1],
        [9, 9, 4, 4, 0.6, 0.6, 0],
    )
    rows[0, :2] = [16, 24, 48, 40, 0.9, 1], [17, 24, 49, 40, 0.8, 1]
    for name, output, count in (("v5", anchors, 1), ("list", rows, 2)):
        (tmp_path / name).mkdir()
        notes = {"names": str({0: "cat", 1: "dog"})}
        onnx = onnx_answers(tmp_path / name / "m.onnx", (1, 3, 64, 64), notes=notes, out=output)
        found = found_by(drafted(onnx))
        assert (found[0], len(found)) == (("dog", 0.9, [50, 25, 150, 75]), count)


@pytest.mark.slow
def test_a_trained_end_to_end_export_finds_a_person(tmp_path, face):
    (tmp_path / "m.onnx").symlink_to(shared("models/yolo26n_int8.onnx"))
    assert drafted(tmp_path / "m.onnx")(face).objects[0].label == "person"


@pytest.mark.parametrize("notes", [{"task": "pose", "kpt_shape": "[17, 3]"}, None])
def test_a_pose_model_gives_named_points_and_draws_the_sure_ones(tmp_path, notes):
    columns = np.zeros((1, 56, 84))
    columns[0, :11, 0] = 32, 32, 32, 16, 0.9, 32, 32, 0.8, 40, 36, 0.1
    result = drafted(onnx_answers(tmp_path / "m.onnx", (1, 3, 64, 64), notes=notes, out=columns))(
        WIDE
    )
    [found], painted = result.objects, lensflow.paint(result)
    assert found.keypoints.named("nose") == pytest.approx((100, 50))
    assert found.keypoints.scores[:2] == pytest.approx((0.8, 0.1))
    assert painted[50, 100].any() and not painted[62, 125].any()


def test_an_instance_mask_ends_at_its_box(tmp_path):
    columns, prototypes = np.zeros((1, 7, 84)), np.zeros((1, 2, 16, 16))
    columns[0, :, 0] = 32, 32, 32, 16, 0.9, 1, -1
    prototypes[0, 0, :, :8], prototypes[0, 1, :, 8:] = 5, 5
    onnx = onnx_answers(tmp_path / "m.onnx", (1, 3, 64, 64), a=columns, b=prototypes)
    result = drafted(onnx)(WIDE)
    [found], wanted = result.objects, np.zeros((100, 200), bool)
    wanted[25:75, 50:100] = True
    assert (found.mask == wanted).mean() > 0.98
    assert ((found.alpha(found.label) > 127) == wanted).mean() > 0.98
    assert lensflow.paint(result)[50, 75].any()


@pytest.mark.parametrize(("shape", "notes"), [((1, 300, 9), None), ((1, 20, 84), {"task": "obb"})])
def test_what_is_not_recognised_gets_no_draft(tmp_path, shape, notes):
    onnx = onnx_answers(tmp_path / "m.onnx", (1, 3, 64, 64), notes=notes, out=np.zeros(shape))
    with pytest.raises(lensflow.LensflowError, match="no draft"):
        drafted(onnx)


def test_ssd_with_one_output_and_with_three(tmp_path):
    rows = [[0, 2, 0.75, 0.1, 0.2, 0.5, 0.8], [-1, 0, 0, 0, 0, 0, 0], [0, 1, 0.99, 0, 0, 1, 1]]
    one = onnx_answers(tmp_path / "m.onnx", (1, 3, 30, 30), found=[[rows]])
    assert found_by(drafted(one)) == [("class_2", 0.75, [20, 20, 100, 80])]
    (tmp_path / "tf").mkdir()
    parts = {"scores": [[0.75, 0.1]], "boxes": [[[0.2, 0.1, 0.8, 0.5]] * 2], "classes": [[2, 1]]}
    three = onnx_answers(tmp_path / "tf/m.onnx", (1, 30, 30, 3), **parts, count=[2])
    assert found_by(drafted(three)) == [("class_2", 0.75, [20, 20, 100, 80])]


@pytest.mark.parametrize("number", [2000, 2004])
@pytest.mark.slow
def test_a_surveillance_detector_finds_the_walkers_and_is_recognised(number, tmp_path):
    weights = shared(f"models/person-vehicle-bike-detection-{number}.xml")
    street = read_video(shared("data/tracking/TUD-Campus.mp4"))[0][1]
    model = {"model": f"surveillance-{number}", "weights": weights, "precision": "f32"}
    with lensflow.Pipeline("objects", **model) as pipeline:
        walkers = [each.box for each in pipeline(street).objects if each.label == "person"]
    truth = np.loadtxt(shared("data/tracking/TUD-Campus.txt"), delimiter=",")
    corners = truth[truth[:, 0] == 1, 2:6]
    corners[:, 2:] += corners[:, :2]
    assert (iou(corners, np.array(walkers)).max(1) > 0.5).sum() >= 3
    for each in (weights, weights.with_suffix(".bin")):
        (tmp_path / f"m{each.suffix}").symlink_to(each)
    found = drafted(tmp_path / "m.xml")(street).objects
    boxes = [each.box for each in found if each.label == "class_1"]
    assert np.array(boxes) == pytest.approx(np.array(walkers), abs=0.01)


def test_a_real_yolox_is_recognised(tmp_path, face):
    (tmp_path / "m.onnx").symlink_to(shared("models/yolox_nano.onnx"))
    assert drafted(tmp_path / "m.onnx")(face).objects[0].label == "person"


@pytest.mark.parametrize(
    ("then", "wanted"),
    [
        ((), [0, 1, 2]),
        ([("Transpose", ["y"], "z", {"perm": [0, 2, 3, 1]})], [0, 1, 2]),
        ([("ArgMax", ["y"], "z", {"axis": 1})], [0, 1, 2]),
        ([("Gather", ["y", "green"], "g", {"axis": 1}), ("Sigmoid", ["g"], "z", {})], [0, 1, 0]),
    ],
)
def test_each_form_of_mask_with_free_shapes(tmp_path, then, wanted):
    onnx = onnx_colours(tmp_path / "m.onnx", ("n", 3, "h", "w"), then, green=[1])
    mask = drafted(onnx)(quadrants((90, 60))).mask
    assert [mask[15, 20], mask[15, 70], mask[45, 20]] == wanted


def test_an_upscaler_and_a_classifier_are_recognised(tmp_path):
    for name in "ab":
        (tmp_path / name).mkdir()
    resize = [("Resize", ["y", "", "by"], "z", {})]
    upscaler = onnx_colours(
        tmp_path / "a/m.onnx", (1, 3, "h", "w"), resize, by=np.float32([1, 1, 3, 3])
    )
    (tmp_path / "a/m.labels.txt").write_text("LABEL_0")  # as converting from Transformers leaves
    assert (drafted(upscaler)(quadrants()).frame.bgr == quadrants((192, 144))).all()
    pooled = onnx_colours(tmp_path / "b/m.onnx", then=[("GlobalAveragePool", ["y"], "z", {})])
    assert (
        drafted(pooled)(np.full((50, 70, 3), (0, 200, 0), np.uint8)).top_labels[0][0] == "class_1"
    )


def test_an_unknown_layout_gets_no_draft(capsys):
    inspect(shared("models/face_detection_yunet_2023mar.onnx"), None, None)
    assert all(line.startswith("#") for line in capsys.readouterr().out.splitlines())


def test_a_wrong_count_of_labels_is_caught_at_load(tmp_path):
    onnx = onnx_answers(tmp_path / "m.onnx", (1, 3, 64, 64), output0=np.zeros((1, 6, 84)))
    with pytest.raises(lensflow.ConfigError, match=r"expected an output of 1x9x\?, found 1x6x84"):
        drafted(onnx, ("labels: 2", "labels: 5"))


def test_a_frame_gets_its_top_labels_with_probabilities(tmp_path):
    with lensflow.Pipeline("classify", model=colour_namer(tmp_path), precision="f32") as pipeline:
        record = pipeline(np.full((40, 90, 3), (64, 0, 32), np.uint8)).to_dict()
    assert [(top["label"], round(top["score"], 2)) for top in record["top_labels"]] == [
        ("blue", 0.67), ("red", 0.24), ("green", 0.09)
    ]  # fmt: skip


def test_each_object_is_classified_and_its_events_say_so(tmp_path):
    colour_namer(tmp_path)
    columns = np.zeros((1, 5, 84))
    columns[0, :, :2] = np.array([[10, 39, 10, 10, 0.9], [50, 39, 10, 10, 0.9]]).T
    inspect(
        onnx_answers(tmp_path / "d.onnx", (1, 3, 64, 64), out=columns), tmp_path / "d.yaml", None
    )
    picture = showing(
        thing(100, size=(100, 100)), thing(500, size=(100, 100)), colours=[(0, 0, 255), (255, 0, 0)]
    )
    events = []
    models = {"model": tmp_path / "namer.yaml", "detector": tmp_path / "d.yaml"}
    lensflow.run(
        write_video(tmp_path / "v.mp4", [picture] * 20),
        pipeline="classify-objects",
        on_event=events.append,
        step_options={"detect": {"regions": 0}},  # this detector finds the two in any part
        **models,
    )
    named = {e["box"][0]: e["top_labels"][0]["label"] for e in events if e["type"] == "new"}
    assert named == {50: "red", 450: "blue"}


def test_onnx_is_converted_to_fp16_and_compared(command, tmp_path):
    scaled = [("Mul", ["y", "third"], "z", {})]
    onnx_colours(
        tmp_path / "m.onnx", ("n", 3, "h", "w"), scaled, third=np.full((3, 1, 1), 1 / 3, "f")
    )
    assert (
        "by at most 0.0"
        in command("models", "convert", "m.onnx", "--shape", "1,3,24,32").finish().out
    )
    assert 'element_type="f16"' in (tmp_path / "m.xml").read_text()
    assert "size: 32x24" in command("models", "inspect", "m.xml").finish().out
    (tmp_path / "bad.onnx").write_bytes(b"not a model")
    assert "cannot convert" in command("models", "convert", "bad.onnx").finish(2).log
    assert not (tmp_path / "bad.xml").exists()


def test_quantizing_reports_and_writes_frames_as_the_model_gets_them(command, tmp_path):
    inspect(onnx_colours(tmp_path / "m.onnx"), tmp_path / "m.yaml", None)
    for number in range(20):
        write_picture(tmp_path / f"in/{number:02}.png", np.roll(quadrants((64, 32)), 2 * number, 1))
    outputs = "--output", "small.xml", "--npy", "c.npy"
    out = (
        command("models", "quantize", "m.yaml", "--calibration", "in", "--frames", 7, *outputs)
        .finish()
        .out
    )
    assert "Agreement on 1 other frames: 100.0%" in out
    assert "FakeQuantize" in (tmp_path / "small.xml").read_text()
    samples = np.load(tmp_path / "c.npy")
    assert (samples.shape, samples.dtype) == ((7, 3, 32, 32), np.float32)
    assert samples[0, 0, [0, 10], 4] == pytest.approx((np.array([114, 255]) - 123.675) / 58.395)


def test_calibration_frames_are_spread_over_a_video(tmp_path):
    camera = camera_spec(write_video(tmp_path / "v.mp4", 40))
    assert [number_of(picture) for picture in sample(camera, 4)] == [0, 10, 20, 30]


def test_a_network_for_levels_up_to_255_passes_its_conversion(command):
    out = command("models", "convert", shared("models/yolox_nano.onnx")).finish().out
    assert float(out.partition("at most ")[2].partition("%")[0]) < 5


def test_tensors_that_suggest_no_kind_get_no_manifest(tmp_path):
    network = shared("models/face_detection_full_range_sparse.tflite")
    with pytest.raises(lensflow.LensflowError, match="copy the manifest of blazeface"):
        inspect(network, tmp_path / "m.yaml", None)
    assert not (tmp_path / "m.yaml").exists()


def test_a_smaller_size_has_to_be_smaller(tmp_path):
    text = "kind: yolox\nlabels: 1\ninput: {size: 512x256, smaller_sizes: 640x192}"
    (tmp_path / "m.yaml").write_text(text)
    with pytest.raises(lensflow.ConfigError, match="has to fit inside 'size'"):
        lensflow.Pipeline("objects", model=tmp_path / "m.yaml")


def test_labels_that_are_not_utf8_are_refused(tmp_path):
    manifest = colour_namer(tmp_path)
    (tmp_path / "names.txt").write_bytes("rot\ngrün\nblau".encode("cp1252"))
    with pytest.raises(lensflow.ConfigError, match=r"names\.txt is not UTF-8 text"):
        lensflow.Pipeline("classify", model=manifest)
