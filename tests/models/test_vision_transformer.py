import hashlib
import json

import numpy as np
import pytest
import yaml

from lensflow.core.errors import ConfigError, DownloadError
from lensflow.inference.openvino.devices import core
from lensflow.models.manifest import load_manifest
from lensflow.models.store import fetch_weights, find_weights


def test_the_graph_gives_what_transformers_does(example_model):
    picture = np.sin(np.arange(3 * 112 * 112, dtype=np.float32) / 50).reshape(1, 3, 112, 112)
    network = core().compile_model(example_model, "CPU", {"INFERENCE_PRECISION_HINT": "f32"})
    tokens = network(picture)[0][0]
    wanted = [-1.74, 1.43, -2.29, -0.41, -1.49, 3.76, -1.37, 1.44]
    assert tokens.shape == (65, 384)
    assert tokens[[0, 1, 30, 64], :2].ravel() == pytest.approx(wanted, abs=0.03)


def manifest_for(folder, content):
    source = {"name": "w.safetensors", "sha256": hashlib.sha256(content).hexdigest()}
    files = [{"name": "own.xml"}, {"name": "own.bin"}]
    keys = {"kind": "image-embedding", "input": {"size": "28x28"}, "files": files}
    (folder / "own.yaml").write_text(yaml.safe_dump(keys | {"convert_from": source}))
    return load_manifest(str(folder / "own.yaml"))


@pytest.mark.parametrize("header", [b"\xff", b"[]", json.dumps({"a": {"dtype": "F16"}}).encode()])
def test_other_weights_are_refused_and_nothing_is_kept(tmp_path, monkeypatch, header):
    monkeypatch.setenv("LENSFLOW_CACHE", str(tmp_path / "cache"))
    content = len(header).to_bytes(8, "little") + header
    manifest = manifest_for(tmp_path, content)
    with pytest.raises(DownloadError, match=r"needs w\.safetensors"):
        fetch_weights(manifest)
    (tmp_path / "w.safetensors").write_bytes(content)
    with pytest.raises(ConfigError, match="does not hold DINOv2's weights"):
        fetch_weights(manifest)
    assert find_weights(manifest) is None
