"""Networks that are quantized only in part."""

import logging

import numpy as np
import pytest

import lensflow
from lensflow.inference.openvino.devices import core, ov
from lensflow.inference.openvino.graph import read_folded
from lensflow.inference.weights import Weights
from lensflow.models.conversion import convert
from lensflow.models.loading import load_model
from lensflow.models.manifest import load_manifest
from lensflow.tools.models.inspect import inspect
from support import tflite
from support.media import quadrants
from support.needs import ROOT
from support.networks import MANIFEST, onnx_colours, onnx_file

ops = ov.opset13


def layers_of(name, weights):
    """The type and precision of each layer that the CPU runs, with two streams."""
    network = read_folded(Weights.at(weights), load_model(load_manifest(str(name))).contract)
    running = core().compile_model(network, "CPU", {"NUM_STREAMS": "2"}).get_runtime_model()
    for node in running.get_ordered_ops():
        yield node, *(node.get_rt_info()[k].astype(str) for k in ("layerType", "runtimePrecision"))


@pytest.mark.parametrize(("kind", "zero"), [("i8", 0), ("u8", 128), ("i4", 0)])
def test_no_stream_is_left_to_expand_integer_weights(tmp_path, kind, zero):
    """They race to do it, and only sometimes spoil them: so the cause is what is tested."""
    picture = scores = ops.parameter([1, 3, 32, 32], np.float32)
    for shape in ((16, 3), (16, 16), (3, 16)):
        codes = (4 * np.eye(*shape)[..., None, None] + zero).astype(int)
        stored = ov.op.Constant(
            getattr(ov.Type, kind), ov.Shape(codes.shape), codes.ravel().tolist()
        )
        centred = ops.subtract(ops.convert(stored, "f32"), np.float32(zero))
        weights = ops.multiply(centred, np.full((shape[0], 1, 1, 1), 0.25, "f"))
        scores = ops.relu(ops.convolution(scores, weights, [1, 1], [0, 0], [0, 0], [1, 1]))
    ov.save_model(ov.Model([scores], [picture]), tmp_path / "colours.xml")
    (manifest := tmp_path / "colours.yaml").write_text(MANIFEST)
    constants = [
        n for n, kind, _ in layers_of(manifest, tmp_path / "colours.xml") if kind == "Const"
    ]
    assert min(node.get_output_element_type(0).bitwidth for node in constants) > 8
    with lensflow.Pipeline("segment", model=manifest, streams=2) as segment:
        assert segment(quadrants((32, 32))).mask[[4, 4, 28], [4, 28, 4]].tolist() == [0, 1, 2]


def test_a_fully_quantized_network_stays_so():
    layers = layers_of("face-parser", ROOT / "models/face-parser.onnx")
    assert {precision for _, kind, precision in layers if kind == "Convolution"} <= {"u8", "i8"}


def classifier(folder, weights, more=""):
    (folder / "m.yaml").write_text(
        f"kind: classifier\ninput: {{size: 1x1, fit: stretch, {more}}}\n"
        f"labels: [red, green, blue]\nfiles: [{{name: {weights.name}}}]\n"
    )
    return folder / "m.yaml"


@pytest.mark.parametrize(("kind", "mean"), [("u8", 0), ("i8", 128)])
def test_a_tflite_model_with_8_bit_ends_gives_real_scores(tmp_path, kind, mean):
    scales = (1 / 32, 128 - mean), (1 / 256, -mean)
    path = tflite.one_operator(tmp_path / "m.tflite", tflite.LOGISTIC, [1, 1, 1, 3], kind, scales)
    pixel = np.uint8([[[58, 101, 141]]])  # whose logistics are 0.1, 0.3 and 0.6
    manifest = classifier(tmp_path, path, f"layout: NHWC, mean: {mean}")
    with lensflow.Pipeline("classify", model=manifest) as classify:
        found = dict(classify(pixel).top_labels)
    assert found == pytest.approx({"red": 0.6, "green": 0.3, "blue": 0.1}, abs=0.01)

    manifest = classifier(tmp_path, path, "layout: NHWC, mean: 127.5, std: 127.5")
    with pytest.raises(lensflow.ConfigError, match=f"Give its input 'mean: {mean}' and 'std: 1'"):
        lensflow.Pipeline("classify", model=manifest)


def test_the_draft_for_a_signed_input_centres_it(tmp_path, capsys):
    scales = (1 / 255, -128), (1 / 256, -128)
    inspect(
        tflite.one_operator(tmp_path / "m.tflite", tflite.LOGISTIC, [1, 8, 8, 3], "i8", scales),
        None,
        None,
    )
    assert "mean: 128" in capsys.readouterr().out


@pytest.mark.parametrize("device", ["CPU", "ORT"])
def test_8_bit_scores_with_no_scale_are_refused_unless_they_are_only_ranked(tmp_path, device):
    cast = [("Cast", ["y"], "z", {"to": 2})]
    manifest = classifier(tmp_path, onnx_colours(tmp_path / "m.onnx", (1, 3, 1, 1), cast))
    with pytest.raises(lensflow.ConfigError, match=r"raw uint8.*float outputs"):
        lensflow.Pipeline("classify", model=manifest, device=device)

    onnx_colours(tmp_path / "colours.onnx", then=cast)
    manifest.write_text(MANIFEST.replace(".xml", ".onnx"))
    with lensflow.Pipeline("segment", model=manifest, device=device) as segment:
        assert segment(quadrants((32, 32))).mask[[4, 4, 28], [4, 28, 4]].tolist() == [0, 1, 2]


def test_an_operator_that_openvino_lacks_is_named(tmp_path):
    onnx_file(tmp_path / "m.onnx", [1, 3, 4, 4], [("Mystery", ["x"], "z", {})], ["z"])
    tflite.one_operator(tmp_path / "m.tflite", "Mystery", [1, 4, 4, 3])
    picture = ops.parameter([1, 3, 4, 4], np.float32)
    ov.save_model(ov.Model([ops.relu(picture)], [picture]), graph := tmp_path / "m.xml")
    graph.write_text(graph.read_text().replace('"ReLU"', '"Mystery"'))
    for name in ("m.onnx", "m.tflite", "m.xml"):
        with pytest.raises(lensflow.ConfigError, match="OpenVINO lacks: Mystery"):
            inspect(tmp_path / name, None, None)
    with pytest.raises(lensflow.ConfigError, match="OpenVINO lacks: Mystery"):
        convert(str(tmp_path / "m.tflite"), tmp_path / "out.xml", None, half=True)
    assert logging.getLogger().level == logging.WARNING
