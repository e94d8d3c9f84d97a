"""Carries a camera's recipe, models and certificate to a node that may have none of them."""

from __future__ import annotations

import hashlib
import json
import logging
import shutil
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import SecretStr

from lensflow.cluster.connection import ray
from lensflow.config.recipe import ModelChoice, load_recipe
from lensflow.config.settings import CameraSettings
from lensflow.core.address import is_address
from lensflow.core.bundled import bundled_folder, find_document
from lensflow.core.errors import ConfigError, DownloadError, describe
from lensflow.core.files import prepare_folder, writing
from lensflow.inference.weights import files_of
from lensflow.models.manifest import load_manifest
from lensflow.models.store import cache_folder, fetch_weights, with_labels
from lensflow.schema.yaml_file import read_yaml
from lensflow.site.assembly import Overrides, choices_in
from lensflow.sources.webcam_devices import webcam_name

log = logging.getLogger("lensflow")


@dataclass(frozen=True, slots=True)
class CameraBundle:
    """Settings whose files are named `DIGEST/NAME`, and Ray's handle on each digest's folder."""

    settings: CameraSettings
    folders: Mapping[str, Any]

    def unpack(self) -> CameraSettings:
        """Blocks. Only what this node lacks crosses the network."""
        root, settings = cache_folder("cluster"), self.settings
        for digest, handle in self.folders.items():
            if not (root / digest).is_dir():
                _store(ray().get(handle), root / digest)
        authority = settings.ca_file and root / settings.ca_file
        return settings.model_copy(
            update={"pipeline": str(root / settings.pipeline), "ca_file": authority}
        )


def _store(files: Mapping[str, bytes], folder: Path) -> None:
    prepare_folder(folder.parent)
    with writing(folder):
        partial = Path(tempfile.mkdtemp(prefix=".lensflow-", dir=folder.parent))
        try:
            for name, content in files.items():
                (partial / name).write_bytes(content)
            partial.rename(folder)
        except OSError:
            shutil.rmtree(partial, ignore_errors=True)
            if not folder.is_dir():  # or else another worker here was quicker
                raise


class Bundler:
    """On the driver. It blocks while it downloads, and reads each model once."""

    def __init__(self) -> None:
        self._handles: dict[str, Any] = {}
        self._models: dict[object, str] = {}

    def pack(self, camera: CameraSettings) -> CameraBundle:
        try:
            return self._pack(camera)
        except DownloadError as error:
            fallback = None if camera.detector else load_recipe(camera.pipeline).fallback
            if not fallback:
                raise
            log.warning("%s Until then, '%s' runs in its place.", error, fallback)
            return self._pack(camera.model_copy(update={"pipeline": fallback}))

    def _pack(self, camera: CameraSettings) -> CameraBundle:
        recipe, used = load_recipe(camera.pipeline), list[str]()
        text = dict(read_yaml(find_document("pipelines", camera.pipeline)).data)
        overrides = Overrides(model=camera.model, weights=camera.weights, detector=camera.detector)
        steps = list(text["steps"])
        for index, (step, choice) in enumerate(
            zip(recipe.steps, choices_in(recipe, overrides), strict=True)
        ):
            if choice:
                model = self._model(choice, camera.scale or step.options.get("scale"))
                if "/" in model:
                    used.append(model)
                    model = f"../{model}"
                steps[index] = {
                    step.name: {**steps[index][step.name], "model": model, "weights": None}
                }
        text |= {"steps": steps, "fallback": None}
        used.append(pipeline := self._folder({f"{recipe.name}.yaml": _as_yaml(text)}))
        changes: dict[str, Any] = {
            "pipeline": pipeline,
            "model": None,
            "weights": None,
            "detector": None,
            "ca_file": None,
        }
        source = camera.source.get_secret_value() if camera.source else ""
        if not (is_address(source) or webcam_name(source)):  # a worker starts in another folder
            changes["source"] = SecretStr(str(Path(source).absolute()))
        if key_file := camera.under(recipe).key_file:
            changes["key_file"] = key_file.absolute()
        if camera.ca_file:
            used.append(authority := self._folder({"ca.pem": _read(camera.ca_file)}))
            changes["ca_file"] = authority
        digests = (path.partition("/")[0] for path in used)
        return CameraBundle(
            camera.model_copy(update=changes), {d: self._handles[d] for d in digests}
        )

    def _model(self, choice: ModelChoice, scale: int | None) -> str:
        """Its name if it comes with lensflow, and otherwise its manifest's place in a parcel."""
        manifest = with_labels(load_manifest(choice.model, {"scale": scale}), choice.weights)
        first = choice.weights or fetch_weights(manifest)
        if first.parent == manifest.folder == bundled_folder("models") and not choice.weights:
            return manifest.name
        others = () if choice.weights else manifest.files[1:]
        listed = (first.parent / Path(file.name).name for file in others)
        files = list(dict.fromkeys([*files_of(first), *listed]))
        facts = manifest.model_dump(
            mode="json", exclude_unset=True, exclude={"labels_file", "convert_from"}
        )
        text = _as_yaml(facts | {"files": [{"name": file.name} for file in files]})
        key = text, tuple((file, file.is_file() and file.stat().st_mtime_ns) for file in files)
        if key not in self._models:
            contents = {f"{manifest.name}.yaml": text} | {file.name: _read(file) for file in files}
            self._models[key] = self._folder(contents)
        return self._models[key]

    def _folder(self, files: Mapping[str, bytes]) -> str:
        """Returns the first file's place."""
        digests = [(name, hashlib.sha256(content).hexdigest()) for name, content in files.items()]
        digest = hashlib.sha256(repr(digests).encode()).hexdigest()[:24]
        if digest not in self._handles:
            self._handles[digest] = ray().put(files)
        return f"{digest}/{next(iter(files))}"


def _as_yaml(value: object) -> bytes:
    return json.dumps(value, ensure_ascii=False).replace("${", "$${").encode()


def _read(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise ConfigError(f"Cannot read {path}: {describe(error)}. Check the path.") from error
