import runpy
from pathlib import Path

import cv2
import numpy as np
import onnx
import onnxruntime
import pytest

from lensflow import ConfigError
from lensflow.core.transform import Transform
from lensflow.inference.openvino.devices import core
from lensflow.models.manifest import load_manifest
from lensflow.vision.patches import patch_from_scores

MODELS = Path(__file__).parents[2] / "models"
LINEAR_LAYER = """
<ir_version: 9, opset_import: ["" : 20]>
layer (float[1, 197, 96] input) => (float[1, 197, 48] output) <float step = {0.125}> {
    rounded = QuantizeLinear(input, step, zero)
    tokens = DequantizeLinear(rounded, step, zero)
    matrix = DequantizeLinear<axis = 1>(weights, scales)
    output = MatMul(tokens, matrix)
}
"""


def in_openvino(model, tensor):
    network = core().read_model(model.SerializeToString())
    return core().compile_model(network, "CPU", {"INFERENCE_PRECISION_HINT": "f32"})(tensor)[0]


def in_onnxruntime(model, tensor):
    return onnxruntime.InferenceSession(model.SerializeToString()).run(None, {"input": tensor})[0]


@pytest.mark.parametrize("run", [in_openvino, in_onnxruntime])
@pytest.mark.parametrize("zero", [0, -20])
def test_a_linear_layer_gives_the_same_results_as_a_convolution(run, zero):
    random = np.random.default_rng(0)
    weights = random.integers(-64, 64, (96, 48), np.int8)
    scales = random.uniform(0.01, 0.1, 48).astype("f")
    tokens = random.integers(-100, 100, (1, 197, 96)).astype("f") / 8
    model = onnx.parser.parse_model(LINEAR_LAYER)
    for name, value in {"weights": weights, "scales": scales, "zero": np.int8(zero)}.items():
        model.graph.initializer.append(onnx.numpy_helper.from_array(np.asarray(value), name))
    script = runpy.run_path(MODELS / "training/parser_graph.py")
    script["linear_layers_to_convolutions"](model.graph)
    assert "MatMul" not in {node.op_type for node in model.graph.node}
    np.testing.assert_allclose(run(model, tokens), tokens @ (weights * scales), atol=0.01)


@pytest.mark.parametrize("name", ["face-parser", "face-parser-large"])
def test_both_runtimes_give_a_built_in_parser_the_same_labels(name, face):
    model = onnx.load(MODELS / f"{name}.onnx")
    side = model.graph.input[0].type.tensor_type.shape.dim[-1].dim_value
    picture = cv2.dnn.blobFromImage(face, 1 / 57.5, (side, side), (104, 116, 124), crop=True)
    first, second = (run(model, picture).argmax(1) for run in (in_openvino, in_onnxruntime))
    assert len(np.unique(first)) > 8
    assert (first == second).mean() > 0.98


def test_the_rule_for_small_hats_belongs_to_the_built_in_parsers_alone(tmp_path):
    built_in = load_manifest("face-parser")
    hair, hat = map(built_in.labels.index, ("hair", "hat"))
    scores = np.zeros((len(built_in.labels), 8, 8), np.float32)
    scores[hair], scores[hat, 0] = 1, 2
    patch = patch_from_scores(scores, Transform(np.eye(2, 3)))
    text = f"kind: segmentation\ninput: {{size: 8x8}}\nlabels: {list(built_in.labels)}\n"
    (own := tmp_path / "own.yaml").write_text(text)
    assert hat not in built_in.corrected(patch).labels
    assert hat in load_manifest(str(own)).corrected(patch).labels
    own.write_text(text + "scraps: [{label: cap, beside: hair, least: 0.4}]")
    with pytest.raises(ConfigError, match="lacks 'cap'"):
        load_manifest(str(own))
