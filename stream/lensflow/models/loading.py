"""Joins a Model to an Engine, compiling each once however many cameras use it."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import Generic, TypeVar
from weakref import WeakValueDictionary

from lensflow.core.errors import ConfigError
from lensflow.inference.engine import Engine, InferQueue, Target
from lensflow.models.blazeface import BlazeFace
from lensflow.models.manifest import load_manifest
from lensflow.models.model import Model
from lensflow.models.segmentation import Segmenter
from lensflow.models.store import fetch_weights

M = TypeVar("M", bound=Model)

_KINDS: dict[str, type[Model]] = {"segmentation": Segmenter, "blazeface": BlazeFace}


@dataclass(frozen=True, slots=True)
class Runner(Generic[M]):
    """One camera's use of a model."""

    model: M
    engine: Engine
    queue: InferQueue


def load_model(name: str) -> Model:
    manifest = load_manifest(name)
    return _KINDS[manifest.kind](manifest)


class Loader:
    """Blocks while it downloads and compiles. An engine lasts as long as some camera uses it."""

    def __init__(self) -> None:
        self._engines: WeakValueDictionary[object, Engine] = WeakValueDictionary()

    def runner(
        self, model: M, weights: Path | None, target: Target, num_requests: int
    ) -> Runner[M]:
        key = weights or model.manifest.files, model.manifest.folder, model.contract, target
        engine = self._engines.get(key)
        if engine is None:
            engine = self._engines[key] = _compile(model, weights, target)
        return Runner(model, engine, engine.open_queue(num_requests))


def _compile(model: Model, weights: Path | None, target: Target) -> Engine:
    from lensflow.inference.openvino_devices import check_device
    from lensflow.inference.openvino_engine import OpenVinoEngine

    check_device(target.device)  # before a download that would be for nothing
    if weights and not weights.is_file():
        raise ConfigError(f"There is no weights file {weights}. Check the path.")
    return OpenVinoEngine(weights or fetch_weights(model.manifest), model.contract, target)
