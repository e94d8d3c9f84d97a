"""Drafts for Ultralytics' exports, from small networks that carry the same metadata."""

import json
import math
import zipfile

import numpy as np
import openvino as ov
import pytest
import yaml

import lensflow
from lensflow.models.conversion import convert
from lensflow.tools.models.inspect import inspect
from support.needs import shared
from support.networks import onnx_answers, onnx_file

NAMES = {0: "cat", 1: "guinea pig", 2: "no"}
PICTURE = 1, 3, 64, 64


def exported(folder, output, form="onnx", shape=PICTURE, **notes):
    """A network with that output, as ONNX, as IR with its metadata.yaml, or as `bare` IR."""
    notes = {"task": "detect", "names": NAMES, **notes}
    texts = {key: str(value) for key, value in notes.items()} if form == "onnx" else None
    path = onnx_answers(folder / "m.onnx", shape, notes=texts, out=output)
    if form == "onnx":
        return path
    network = ov.Core().read_model(path)
    network.set_rt_info("YOLO", ["model_info", "model_type"])
    names = [name.replace(" ", "_") for name in notes["names"].values()]
    network.set_rt_info(names, ["model_info", "labels"])
    ov.save_model(network, folder / "m.xml", compress_to_fp16=False)
    if form == "ir":
        (folder / "metadata.yaml").write_text(yaml.safe_dump(notes))
    return folder / "m.xml"


def draft_of(model):
    """The draft's data, and the keys that it marks as guesses."""
    inspect(model, manifest := model.with_name("mine.yaml"), None)
    text = manifest.read_text()
    guesses = {line.split(":")[0].strip() for line in text.splitlines() if "# guess" in line}
    return yaml.safe_load(text), guesses


def found_by(model):
    """What its draft finds in a picture of 200x100."""
    with lensflow.Pipeline("objects", model=model.with_name("mine.yaml"), precision="f32") as run:
        objects = run(np.zeros((100, 200, 3), np.uint8)).objects
    return [(each.label, [round(edge) for edge in each.box]) for each in objects]


def rows(*first):
    table = np.zeros((1, 30, len(first[0])))
    table[0, : len(first)] = first
    return table


@pytest.mark.parametrize("form", ["onnx", "ir", "bare"])
def test_a_finished_list_has_its_own_names_in_each_form(tmp_path, form):
    model = exported(tmp_path, rows([16, 24, 48, 40, 0.9, 0]), form)
    draft, guesses = draft_of(model)
    assert found_by(model) == [("cat", [50, 25, 150, 75])]
    if form == "bare":
        assert draft["labels"] == ["cat", "guinea_pig", "no"] and {"kind", "labels"} <= guesses
    else:
        assert (draft["labels"], guesses) == (list(NAMES.values()), set())


@pytest.mark.parametrize("form", ["onnx", "ir", "bare"])
def test_a_classifier_has_no_mean(tmp_path, form):
    draft, _ = draft_of(exported(tmp_path, [[0.1, 0.2, 0.7]], form, task="classify"))
    assert [draft["input"][key] for key in ("mean", "std", "crop")] == [0, 255, 1]


@pytest.mark.parametrize("form", ["onnx", "bare"])
def test_oriented_boxes_are_merged_while_turned_and_given_upright(tmp_path, form):
    slant, columns = math.pi / 4, np.zeros((1, 8, 84))
    columns[0, :, :5] = np.transpose([
        [32, 32, 32, 2, 0.9, 0, 0, slant],
        [32, 32, 31, 2, 0.8, 0, 0, slant],  # the same one
        [34, 30, 32, 2, 0.7, 0, 0, slant],  # one that lies beside it
        [8, 32, 16, 8, 0, 0, 0.6, 2 * slant],
        [8, 32, 2.56, 2.56, 0, 0, 0.55, 0],  # a small one inside that
    ])  # fmt: skip
    draft_of(model := exported(tmp_path, columns, form, task="obb"))
    assert found_by(model) == [
        ("cat", [62, 12, 138, 88]), ("cat", [69, 6, 144, 81]),
        ("no", [12, 25, 38, 75]), ("no", [21, 46, 29, 54]),
    ]  # fmt: skip


def test_no_oriented_box_is_no_object(tmp_path):
    draft_of(model := exported(tmp_path, np.zeros((1, 8, 84)), task="obb"))
    assert found_by(model) == []


def test_a_finished_list_of_oriented_boxes_is_no_ssd(tmp_path):
    model = exported(tmp_path, rows([32, 32, 16, 32, 0.9, 2, math.pi / 2]), task="obb")
    draft_of(model)
    assert found_by(model) == [("no", [50, 25, 150, 75])]


@pytest.mark.parametrize("scores", [[0.9, 2], [0.1, 0, 0.9]])
def test_rt_detr_gives_centres_in_a_stretched_picture(tmp_path, scores):
    model = exported(tmp_path, rows([0.5, 0.25, 0.5, 0.1, *scores]), "ir", head="RTDETRDecoder")
    draft_of(model)
    assert found_by(model) == [("no", [50, 20, 150, 30])]


def test_a_free_size_and_the_names_of_points_come_from_the_notes(tmp_path):
    notes = {"imgsz": [32, 64], "kpt_shape": [2, 2], "kpt_names": {0: ["head", "tail"]}}
    model = exported(tmp_path, rows([0] * 10), shape=("n", 3, "h", "w"), task="pose", **notes)
    draft, guesses = draft_of(model)
    assert (draft["input"]["size"], draft["keypoints"]) == ("64x32", ["head", "tail"])
    assert not guesses


def test_without_notes_cocos_names_and_the_defaults_are_marked(tmp_path):
    draft, guesses = draft_of(onnx_answers(tmp_path / "m.onnx", PICTURE, out=rows([0] * 6)))
    assert draft["labels"][0] == "person"
    assert guesses == {"kind", "colour", "mean", "std", "fit", "labels"}


@pytest.mark.parametrize("text", ["names: {0: ant, 1: bee, 2: fly}", "names: [", "names: 3", ""])
def test_another_models_or_damaged_metadata_is_not_used(tmp_path, caplog, text):
    model = exported(tmp_path, rows([0] * 6), "bare")
    (tmp_path / "metadata.yaml").write_text(text)
    assert draft_of(model)[0]["labels"][0] == "cat"
    assert "is not used" in caplog.text


def test_litert_notes_are_read_and_outlast_a_conversion(tmp_path):
    model = tmp_path / "m.tflite"
    model.write_bytes(shared("models/face_landmark.tflite").read_bytes())
    with zipfile.ZipFile(model, "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("metadata.json", json.dumps({"task": "depth", "names": NAMES}))
    with pytest.raises(lensflow.LensflowError, match="whose task is 'depth'"):
        draft_of(model)
    convert(str(model), tmp_path / "m.xml", None, half=False)
    with pytest.raises(lensflow.LensflowError, match="whose task is 'depth'"):
        draft_of(tmp_path / "m.xml")


def test_rows_gathered_from_the_first_columns_compile(tmp_path):
    nodes = [
        ("ReduceMin", ["x"], "none", {"keepdims": 0}),
        ("Mul", ["none", "zero"], "nothing", {}),
        ("Add", ["table", "nothing"], "all", {}),
        ("Slice", ["all", "start", "stop", "axis"], "first", {}),
        ("GatherElements", ["first", "order"], "z", {"axis": 1}),
    ]
    table = np.float32(rows([0] * 8, [16, 24, 48, 40, 0.9, 0, 7, 7]))
    order = np.repeat([[[1], [0]]], 6, axis=2)
    cut = {"start": [0], "stop": [6], "axis": [-1], "zero": np.float32(0)}
    model = onnx_file(tmp_path / "m.onnx", PICTURE, nodes, ["z"], table=table, order=order, **cut)
    draft_of(model)
    assert found_by(model) == [("person", [50, 25, 150, 75])]
