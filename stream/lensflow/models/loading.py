"""Joins a Model to an Engine, compiling each once however many cameras use it."""

from __future__ import annotations

import logging
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Generic, TypeVar
from weakref import WeakValueDictionary

from lensflow.core.bundled import bundled_folder
from lensflow.core.errors import ConfigError
from lensflow.core.frame import Size
from lensflow.core.lazy import Lazy
from lensflow.inference import engines
from lensflow.inference.engine import Engine, InferQueue, Target
from lensflow.inference.weights import Weights
from lensflow.models.blazeface import BlazeFace
from lensflow.models.boxes import Ssd, Yolov8
from lensflow.models.classifier import Classifier
from lensflow.models.manifest import Manifest, load_manifest
from lensflow.models.model import Model
from lensflow.models.segmentation import Segmenter
from lensflow.models.store import cache_folder, fetch_weights, with_labels
from lensflow.models.upscaler import Upscaler
from lensflow.models.yolox import Yolox
from lensflow.models.yunet import YuNet

log = logging.getLogger("lensflow")

M = TypeVar("M", bound=Model)

_KINDS: dict[str, type[Model]] = {
    "segmentation": Segmenter,
    "blazeface": BlazeFace,
    "yolox": Yolox,
    "yunet": YuNet,
    "yolov8": Yolov8,
    "ssd": Ssd,
    "classifier": Classifier,
    "upscaler": Upscaler,
}
_FIXED_TILE = 256, 256


@dataclass(slots=True)
class Runner(Generic[M]):
    """One camera's use of a model."""

    model: M
    engine: Engine
    queue: InferQueue
    wide: Runner[M] | None = None  # the same weights, compiled for the manifest's `wide_size`

    def for_frame(self, size: Size) -> Runner[M]:
        """The wide one, if the frame fills its width."""
        if self.wide and size[0] * self.wide.model.size[1] >= size[1] * self.wide.model.size[0]:
            return self.wide
        return self

    def variants(self) -> list[Runner[M]]:
        return [self, self.wide] if self.wide else [self]


def load_model(name: str, scale: int | None = None, weights: Path | None = None) -> Model:
    manifest = with_labels(load_manifest(name, scale), weights)
    return _KINDS[manifest.kind](manifest)


class Loader:
    """Blocks while it downloads and compiles. An engine lasts as long as some camera uses it."""

    def __init__(self, *, reuse_compiled: bool = True) -> None:
        self._reuse_compiled = reuse_compiled
        self._engines: WeakValueDictionary[object, Engine] = WeakValueDictionary()
        self._fetched: dict[object, Path] = {}
        self._never_wide: set[tuple[Path, Target]] = set()

    def runner(
        self, model: M, weights: Path | None, target: Target, num_requests: int
    ) -> Runner[M]:
        """Raises WrongFileError if the device cannot run the model's kind of file."""
        engines.check_device(target.device)  # before a download that would be for nothing
        manifest = model.manifest
        path = weights or self._fetch(manifest)
        opened = Lazy(lambda: Weights.at(path, target.key_file))  # decrypting takes a while
        built_in = weights is None and manifest.folder == bundled_folder("models")
        cache = cache_folder(manifest.name) if self._reuse_compiled else None
        if isinstance(model, Upscaler) and target.device.startswith("NPU"):  # it has no free sizes
            model = type(model)(manifest, manifest.input.size or _FIXED_TILE)

        def run(variant: M) -> Runner[M]:
            key = path, variant.contract, target
            if (engine := self._engines.get(key)) is None:
                place = engines.target_for(opened(), target)
                engine = engines.open_engine(opened(), key[1], place, cache, built_in=built_in)
                self._engines[key] = engine
            return Runner(variant, engine, engine.open_queue(num_requests))

        def run_wide(size: Size) -> Runner[M] | None:
            try:
                return run(type(model)(manifest, size))
            except ConfigError as error:  # it saves time, and nothing depends on it
                log.debug("Wide frames will be padded: %s", str(error))
                self._never_wide.add((path, target))
                return None

        wide_size = manifest.input.wide_size
        if (
            not wide_size
            or (path, target) in self._never_wide
            or not engines.can_reshape(path, target)
        ):
            return run(model)
        with ThreadPoolExecutor(1) as pool:
            wide = pool.submit(run_wide, wide_size)
            return replace(run(model), wide=wide.result())

    def _fetch(self, manifest: Manifest) -> Path:
        key = manifest.folder, manifest.files
        if key not in self._fetched or not self._fetched[key].is_file():
            self._fetched[key] = fetch_weights(manifest)
        return self._fetched[key]
