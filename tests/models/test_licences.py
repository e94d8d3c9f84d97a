import tomllib
from pathlib import Path

from lensflow.models.manifest import load_manifest

ROOT = Path(__file__).parents[2]


def test_the_package_declares_the_licence_of_all_the_weights_that_it_holds():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    declared, terms = project["license"].split(" AND "), (ROOT / "LICENSE-face-parsers").read_text()
    assert "LICENSE-face-parsers" in project["license-files"]
    assert f"SPDX identifier: {declared[-1]}\n" in terms
    manifests = [load_manifest(path.stem) for path in ROOT.glob("models/*.yaml")]
    held = list(ROOT.glob("models/*.onnx"))
    assert held
    for path in held:
        manifest = max(
            (m for m in manifests if path.name.startswith(m.name)), key=lambda m: len(m.name)
        )
        assert manifest.is_non_commercial == (f" {path.name}\n" in terms)
        assert manifest.is_non_commercial or manifest.licence in declared


def test_the_log_says_once_that_a_model_is_non_commercial(command, clip, face_clip):
    parsing = command("run", clip, face_clip, "--max-frames", 1, "--results", "parsed.jsonl")
    upscaling = command(
        "run", clip, "--pipeline", "upscale", "--max-frames", 1, "--output", "a.png"
    )
    assert parsing.finish().log.count("'face-parser' is for non-commercial use only") == 1
    assert "non-commercial" not in upscaling.finish().log
