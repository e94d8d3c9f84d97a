"""Each needs its framework, which is too large for the usual suite, and skips without it."""

import numpy as np
import pytest

import lensflow
from lensflow.models.conversion import convert
from lensflow.models.manifest import load_manifest
from lensflow.models.store import fetch_weights
from lensflow.sources.files.picture_file import read_picture
from support.needs import shared

pytestmark = pytest.mark.timeout(900)


def agrees(source, tmp_path, shape=None):
    done = convert(str(source), tmp_path / "m.xml", shape, half=True)
    assert done.difference is not None, done.not_compared
    return done.difference < 0.01


def test_torchscript_and_an_exported_program_but_no_checkpoint(tmp_path):
    torch = pytest.importorskip("torch")
    module, example = torch.nn.Conv2d(3, 4, 3).eval(), torch.zeros(1, 3, 16, 16)
    torch.jit.trace(module, example).save(tmp_path / "m.pt")
    torch.export.save(torch.export.export(module, (example,)), tmp_path / "m.pt2")
    torch.save(module.state_dict(), tmp_path / "m.pth")
    assert agrees(tmp_path / "m.pt", tmp_path, example.shape) and agrees(
        tmp_path / "m.pt2", tmp_path
    )
    with pytest.raises(lensflow.ConfigError, match="a checkpoint has no graph"):
        agrees(tmp_path / "m.pth", tmp_path)


def test_a_saved_model_and_a_frozen_graph(tmp_path):
    tf = pytest.importorskip("tensorflow")
    from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2

    module = tf.Module()
    module.kernel = tf.Variable(np.random.default_rng(0).random((3, 3, 3, 4), np.float32))
    serve = tf.function(lambda x: tf.nn.relu(tf.nn.conv2d(x, module.kernel, 1, "SAME")))
    serve = serve.get_concrete_function(tf.TensorSpec([None, 16, 16, 3]))
    tf.saved_model.save(module, tmp_path / "saved", signatures=serve)
    frozen = convert_variables_to_constants_v2(serve).graph.as_graph_def()
    (tmp_path / "m.pb").write_bytes(frozen.SerializeToString())
    assert agrees(tmp_path / "saved", tmp_path) and agrees(tmp_path / "m.pb", tmp_path)


def test_tflite(tmp_path, face_clip):
    pytest.importorskip("ai_edge_litert")
    assert agrees(fetch_weights(load_manifest("blazeface")), tmp_path)


def test_paddle(tmp_path, monkeypatch):
    monkeypatch.setenv("FLAGS_enable_pir_api", "0")  # the format that OpenVINO reads
    paddle = pytest.importorskip("paddle")
    inputs = [paddle.static.InputSpec([1, 3, 16, 16], name="x")]
    paddle.jit.save(paddle.nn.Conv2D(3, 4, 3), str(tmp_path / "m"), inputs)
    assert agrees(tmp_path / "m.pdmodel", tmp_path)


def test_resnet_50_answers_as_it_does_in_pytorch(tmp_path, monkeypatch):
    torch, transformers = (pytest.importorskip(name) for name in ("torch", "transformers"))
    from PIL import Image

    monkeypatch.setenv("LENSFLOW_CACHE", str(tmp_path))
    original = transformers.ResNetForImageClassification.from_pretrained("microsoft/resnet-50")
    prepare = transformers.ConvNextImageProcessor.from_pretrained("microsoft/resnet-50")
    same, apart = [], []
    with lensflow.Pipeline("classify", precision="f32") as pipeline, torch.no_grad():
        for path in sorted(shared("data/coco/images").iterdir())[:20]:
            inputs = prepare(Image.open(path).convert("RGB"), return_tensors="pt")
            chance, number = original(**inputs).logits[0].softmax(0).max(0)
            label, score = pipeline(read_picture(path)[0]).top_labels[0]
            same.append(original.config.id2label[int(number)].startswith(label))
            apart.append(abs(score - float(chance)))
    assert all(same) and max(apart) < 0.02, apart
