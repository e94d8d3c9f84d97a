"""Joins a Model to an Engine, compiling each once however many cameras use it."""

from __future__ import annotations

import asyncio
import functools
import logging
import threading
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Generic, TypeVar
from weakref import WeakValueDictionary

from lensflow.core.frame import Size
from lensflow.inference import selection
from lensflow.inference.engine import Engine, InferQueue, Target
from lensflow.inference.timed_queue import TimedQueue
from lensflow.inference.weights import Weights
from lensflow.models.manifest import Manifest
from lensflow.models.model import Model
from lensflow.models.store import cache_folder, fetch_weights, with_labels
from lensflow.system.bundled import bundled_folder
from lensflow.system.registry import MODEL_KINDS

log = logging.getLogger("lensflow")

M = TypeVar("M", bound=Model)

_MAX_SIZES = 4  # each takes memory, and some videos change size again and again


@dataclass(slots=True)
class Runner(Generic[M]):
    """One camera's use of a model: the Model, its shared Engine, and the camera's own queue."""

    model: M
    engine: Engine
    queue: InferQueue
    # Blocks. Gives the same weights at another size, or None if they cannot take it.
    resize: Callable[[Size], Runner[M] | None] | None = None
    _resized: dict[Size, asyncio.Task[Runner[M] | None]] = field(default_factory=dict)

    async def for_frame(self, frame: Size) -> Runner[M]:
        """The quickest runner for a frame of this size. Each size is compiled when first needed."""
        return await self.at_size(self.model.size_for(frame))

    async def at_size(self, size: Size) -> Runner[M]:
        """The same weights with that input size, if they can take it. Or else this runner."""
        if self.resize is None or size == self.model.size:
            return self
        if size not in self._resized:
            if len(self._resized) >= _MAX_SIZES:
                return self
            self._resized[size] = asyncio.create_task(asyncio.to_thread(self.resize, size))
        return await asyncio.shield(self._resized[size]) or self

    def variants(self) -> list[Runner[M]]:
        ready = (t for t in self._resized.values() if t.done() and not t.cancelled())
        return [self, *filter(None, (task.result() for task in ready if not task.exception()))]


def load_model(manifest: Manifest, weights: Path | None = None) -> Model:
    """Make the Model of a manifest's kind. That may download the file of its labels."""
    model: Model = MODEL_KINDS.load(manifest.kind)(with_labels(manifest, weights))
    return model


@functools.cache  # once in a process, however many cameras and reloads there are
def _mention_licence(name: str) -> None:
    log.info("The model '%s' is for non-commercial use only. --commercial does without it.", name)


class Loader:
    """Loads models into Runners, and blocks while it downloads and compiles.

    An engine lasts as long as some camera uses it.
    """

    def __init__(self, *, reuse_compiled: bool = True) -> None:
        self._reuse_compiled = reuse_compiled
        self._engines: WeakValueDictionary[object, Engine] = WeakValueDictionary()
        self._fetched: dict[object, Path] = {}
        self._compiling = threading.Lock()
        self._unsupported_sizes: set[tuple[Path, Size, Target]] = set()

    def runner(
        self, model: M, weights: Path | None, target: Target, num_requests: int
    ) -> Runner[M]:
        """Make one camera's Runner, compiling the model unless an engine for it exists.

        Raises WrongFileError if the device cannot run the model's kind of file.
        """
        selection.check_device(target.device)  # before a download that would be for nothing
        manifest = model.manifest
        path = weights or self._fetch(manifest)
        built_in = weights is None and manifest.folder == bundled_folder("models")
        cache = cache_folder(manifest.name) if self._reuse_compiled else None
        if (model.needs_f32 or manifest.needs_f32) and target.device == "CPU":
            target = replace(target, precision=target.precision or "f32")
        if target.device.startswith("NPU"):  # it has no free sizes
            model = model.with_fixed_size()

        def run(variant: M, *, keep: bool = built_in) -> Runner[M]:
            key = path, variant.contract, target
            with self._compiling:
                if (engine := self._engines.get(key)) is None:
                    opened = Weights.at(path, target.key_file)
                    engine = selection.open_engine(opened, key[1], target, cache, built_in=keep)
                    self._engines[key] = engine
            return Runner(
                variant, engine, TimedQueue(engine.open_queue(num_requests), manifest.name)
            )

        def resize(size: Size) -> Runner[M] | None:
            key = path, size, target
            try:
                if key not in self._unsupported_sizes and path.stat().st_mtime == written:
                    # The cache stays bounded if it has only the sizes that a manifest lists.
                    listed = size in model.listed_sizes
                    return run(type(model)(manifest, size), keep=built_in and listed)
            except Exception as error:  # it saves time, and nothing depends on it
                log.debug("The model cannot be compiled for %dx%d: %s", *size, str(error))
                self._unsupported_sizes.add(key)
            return None

        first, written = run(model), path.stat().st_mtime
        if weights is None and manifest.is_non_commercial:  # a user's weights have their own terms
            _mention_licence(manifest.name)
        return replace(first, resize=resize if selection.can_reshape(path, target) else None)

    def _fetch(self, manifest: Manifest) -> Path:
        key = manifest.folder, manifest.files
        if key not in self._fetched or not self._fetched[key].is_file():
            self._fetched[key] = fetch_weights(manifest)
        return self._fetched[key]
