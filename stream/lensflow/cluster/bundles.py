"""Carries a camera's spec, models and certificate to a node that may have none of them."""

from __future__ import annotations

import hashlib
import logging
import shutil
import tempfile
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from pydantic import SecretStr

from lensflow.cluster.connection import ray
from lensflow.config.spec import CameraSpec, ModelSpec, PipelineSpec, StepSpec
from lensflow.core.errors import ConfigError, DownloadError, describe
from lensflow.inference.weights import files_of
from lensflow.models.manifest import ImageManifest, StoredFile
from lensflow.models.store import cache_folder, fetch_weights, with_labels
from lensflow.sources.webcam.devices import webcam_name
from lensflow.system.address import is_address
from lensflow.system.bundled import bundled_folder
from lensflow.system.files import prepare_folder, writing
from lensflow.system.step_files import module_of

log = logging.getLogger("lensflow")

_BUILT_IN = Path()  # stands for the folder of the models that come with lensflow


@dataclass(frozen=True, slots=True)
class CameraBundle:
    """A camera whose files are named `DIGEST/NAME`, and Ray's handle on each digest's folder."""

    spec: CameraSpec
    folders: Mapping[str, Any]

    def unpack(self) -> CameraSpec:
        """Fetch what this node lacks, which blocks, and point the spec at the files."""
        root = cache_folder("cluster")
        for digest, handle in self.folders.items():
            if not (root / digest).is_dir():
                _store(ray().get(handle), root / digest)

        def placed(model: ModelSpec) -> ModelSpec:
            folder = model.manifest.folder
            folder = bundled_folder("models") if folder == _BUILT_IN else root / folder
            return replace(model, manifest=model.manifest.moved_to(folder))

        authority = self.spec.settings.ca_file
        spec = self.spec.with_settings(ca_file=authority and root / authority)
        return replace(spec, pipeline=_with_models(spec.pipeline, placed))


def _with_models(pipeline: PipelineSpec, change: Callable[[ModelSpec], ModelSpec]) -> PipelineSpec:
    def changed(step: StepSpec) -> StepSpec:
        more = tuple(map(change, step.more_models))
        return replace(step, model=step.model and change(step.model), more_models=more)

    return replace(pipeline, steps=tuple(map(changed, pipeline.steps)))


def _is_worth_carrying(step: StepSpec) -> bool:
    """Whether its model can be had, or has to be."""
    if step.optional and step.model:
        try:
            models = step.model, *step.more_models
            return all(each.weights or fetch_weights(each.manifest) for each in models)
        except DownloadError as error:
            log.warning("%s Until then, '%s' is left out.", error, step.name)
            return False
    return True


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
    """Makes bundles, on the driver. It blocks while it downloads, and reads each model once."""

    def __init__(self) -> None:
        self._handles: dict[str, Any] = {}
        self._digests: dict[object, str] = {}  # by the files' paths and times

    def pack(self, camera: CameraSpec) -> CameraBundle:
        """A worker starts in another folder, so every path that stays is made absolute."""
        steps, settings = tuple(filter(_is_worth_carrying, camera.pipeline.steps)), camera.settings
        for module in filter(None, (module_of(s.factory) for s in camera.pipeline.recipe.steps)):
            ray().cloudpickle.register_pickle_by_value(module)  # since no node can import it
        pipeline = _with_models(replace(camera.pipeline, steps=steps), self._portable)
        models = (model for step in pipeline.steps for model in (step.model, *step.more_models))
        digests = {model.manifest.folder.name for model in models if model} - {""}
        changes: dict[str, Any] = {"key_file": settings.key_file and settings.key_file.absolute()}
        if not (is_address(settings.source_text) or webcam_name(settings.source_text)):
            changes["source"] = SecretStr(str(Path(settings.source_text).absolute()))
        if settings.ca_file:
            digests.add(digest := self._folder([settings.ca_file]))
            changes["ca_file"] = Path(digest, settings.ca_file.name)
        spec = replace(
            camera.with_settings(**changes),
            pipeline=pipeline,
            outputs=tuple(target.absolute() for target in camera.outputs),
            masks=camera.masks and camera.masks.absolute(),
        )
        return CameraBundle(spec, {digest: self._handles[digest] for digest in digests})

    def _portable(self, model: ModelSpec) -> ModelSpec:
        manifest = with_labels(model.manifest, model.weights)
        first = model.weights or fetch_weights(manifest)
        if first.parent == manifest.folder == bundled_folder("models") and not model.weights:
            return replace(model, manifest=manifest.moved_to(_BUILT_IN))
        others = () if model.weights else manifest.files[1:]
        listed = (first.parent / Path(file.name).name for file in others)
        files = list(dict.fromkeys([*files_of(first), *listed]))
        facts = {"files": tuple(StoredFile(name=file.name) for file in files), "convert_from": None}
        if isinstance(manifest, ImageManifest):
            facts["labels_file"] = None
        carried = manifest.model_copy(update=facts).moved_to(Path(self._folder(files)))
        return replace(model, manifest=carried, weights=None)

    def _folder(self, files: Sequence[Path]) -> str:
        """Put the files into Ray's store, and return the digest that names them."""
        key = tuple((file, file.is_file() and file.stat().st_mtime_ns) for file in files)
        if key not in self._digests:
            contents = {file.name: _read(file) for file in files}
            sums = [(name, hashlib.sha256(each).hexdigest()) for name, each in contents.items()]
            digest = self._digests[key] = hashlib.sha256(repr(sums).encode()).hexdigest()[:24]
            if digest not in self._handles:
                self._handles[digest] = ray().put(contents)
        return self._digests[key]


def _read(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise ConfigError(f"Cannot read {path}: {describe(error)}. Check the path.") from error
