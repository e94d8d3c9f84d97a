import onnx
import pytest

import lensflow
from lensflow.inference.weights import Weights
from lensflow.tools.models.encrypt import encrypt
from support.media import quadrants, write_picture
from support.needs import ROOT
from support.networks import onnx_colours, strongest_colour

KEY = "a key that is long enough"


@pytest.fixture(autouse=True)
def _key(monkeypatch):
    monkeypatch.setenv("LENSFLOW_MODEL_KEY", KEY)


@pytest.mark.parametrize(
    ("suffix", "device"), [(".xml", "CPU"), (".onnx", "CPU"), (".onnx", "ORT")]
)
def test_an_encrypted_model_runs_and_writes_nothing(command, tmp_path, suffix, device):
    manifest = strongest_colour(tmp_path)
    onnx_colours(tmp_path / "colours.onnx")
    command("models", "encrypt", f"colours{suffix}", "--output", "m.enc").finish()
    assert b"Conv" not in (sealed := (tmp_path / "m.enc").read_bytes()) and b"ReLU" not in sealed
    (tmp_path / "key.txt").write_bytes(f"{KEY}\r\n".encode("utf-8-sig"))
    places = {
        name: str(tmp_path / "empty") for name in ("LENSFLOW_CACHE", "TMPDIR", "XDG_CACHE_HOME")
    }
    (tmp_path / "empty").mkdir()
    picture = write_picture(tmp_path / "p.png", quadrants())
    flags = "--model", manifest, "--weights", "m.enc", "--key-file", "key.txt", "--device", device
    run = command(
        "run",
        picture,
        "--pipeline",
        "segment",
        *flags,
        "--results",
        "-",
        env={**places, "LENSFLOW_MODEL_KEY": ""},
    )
    assert '"green": 0.25' in run.finish().out
    assert not [
        path for path in (tmp_path / "empty").rglob("*") if path.is_file() and path.stat().st_size
    ]


def test_a_wrong_key_or_any_changed_byte_is_a_clear_error(tmp_path, monkeypatch):
    encrypt(onnx_colours(tmp_path / "m.onnx"), path := tmp_path / "m.enc", None)
    sealed = path.read_bytes()
    faults = {
        0: "changed",
        8: "version",
        10: "first bytes",
        30: "first bytes",
        45: "changed",
        60: "changed",
    }
    for place, message in {**faults, len(sealed) - 1: "changed"}.items():
        path.write_bytes(sealed[:place] + bytes([sealed[place] ^ 4]) + sealed[place + 1 :])
        with pytest.raises(lensflow.ConfigError, match=message):
            Weights.at(path)
    path.write_bytes(sealed)
    for key, message in ((KEY.upper(), "not the key"), ("", "needs a key")):
        monkeypatch.setenv("LENSFLOW_MODEL_KEY", key)
        with pytest.raises(lensflow.ConfigError, match=message):
            Weights.at(path)


def test_onnx_with_its_weights_in_another_file_is_refused(tmp_path):
    model = onnx.load(onnx_colours(path := tmp_path / "m.onnx"))
    onnx.save(model, path, save_as_external_data=True, size_threshold=0)
    with pytest.raises(lensflow.ConfigError, match="would stay in the clear"):
        encrypt(path, None, None)


def test_version_1_still_opens():
    weights = Weights.at(ROOT / "tests/inference/encrypted-format-1.enc")
    assert (weights.suffix, weights.decrypted) == (".xml", (b"<net/>", b"\x00\x01"))
