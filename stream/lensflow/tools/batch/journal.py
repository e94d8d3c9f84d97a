"""`.lensflow-upscaled`: a line for each result in a folder, with the settings that made it."""

from __future__ import annotations

import hashlib
import json
from contextlib import suppress
from pathlib import Path

from lensflow.config.spec import CameraSpec
from lensflow.inference.weights import files_of
from lensflow.models.kinds.upscaler import UpscalerManifest
from lensflow.models.store import fetch_weights
from lensflow.system.files import read_text, write_atomically, writing

_HEADING = b"# lensflow upscaled files, version 1\n"


def fingerprint(camera: CameraSpec) -> str:
    """A digest of what decides a result: the model's weights, the size and the comparison."""
    [step] = camera.pipeline.steps
    assert step.model and isinstance(step.model.manifest, UpscalerManifest)
    options = {**step.options, "scale": step.model.manifest.upscaling.scale[0]}
    digest = hashlib.sha256(json.dumps(options, sort_keys=True).encode())
    for model in (step.model, *step.more_models):
        for path in files_of(model.weights or fetch_weights(model.manifest)):
            with path.open("rb") as file:
                digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()[:16]


class Journal:
    """The settings of each result. It is added to as each is finished, so a kill loses none."""

    def __init__(self, folder: Path) -> None:
        self._path = folder / ".lensflow-upscaled"
        self.made_with: dict[str, str] = {}
        self._ours = False  # the file is as we write it, and can be added to
        for line in read_text(self._path).splitlines() if self._path.exists() else ():
            with suppress(ValueError, TypeError):  # the heading, or half a line
                name, settings = json.loads(line)
                self.made_with[name] = settings

    def add(self, name: str, settings: str) -> None:
        self.made_with[name] = settings
        if self._ours:
            with writing(self._path), self._path.open("ab") as file:
                file.write(_line((name, settings)))
        else:
            write_atomically(self._path, _HEADING + b"".join(map(_line, self.made_with.items())))
            self._ours = True


def _line(entry: tuple[str, str]) -> bytes:
    return json.dumps(entry).encode() + b"\n"
