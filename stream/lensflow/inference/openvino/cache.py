"""Keeps compiled models between runs, in the clear.

OpenVINO's own cache would still have us read and fold the network, which is a third of the time.
"""

from __future__ import annotations

import hashlib
import io
import logging
from collections.abc import Callable
from pathlib import Path
from typing import Any

import cv2

from lensflow.core.errors import OutputError
from lensflow.inference.engine import Contract, Target
from lensflow.inference.openvino import graph, quantization, rewrites, threads
from lensflow.inference.openvino.devices import core, ov
from lensflow.system.cores import usable_cores
from lensflow.system.files import prepare_folder, write_atomically

log = logging.getLogger("lensflow")

_DIGEST_BYTES, _THREADS_BYTES = 32, 2


class CompiledCache:
    """Caches a compiled model on disk, in one file for each contract and target.

    The file begins with a digest of itself and of all that it was made from, so one that is stale
    or damaged is never loaded. Then come the threads that were chosen for the model.
    """

    def __init__(self, folder: Path, weights: Path, contract: Contract, target: Target) -> None:
        name = hashlib.sha256(repr((contract, target)).encode()).hexdigest()[:16]
        self._path = folder / f"compiled-{name}.blob"
        self._device = target.device
        device = core().get_property(target.device, "FULL_DEVICE_NAME")
        machine = ov.get_version(), device, cv2.getCPUFeaturesLine(), usable_cores()
        self._origin = hashlib.sha256(repr(machine).encode())
        self._origin.update(weights.read_bytes())
        for module in (graph, quantization, rewrites, threads):
            self._origin.update(Path(str(module.__file__)).read_bytes())

    def load(self, settings_for: Callable[[int], dict[str, Any]]) -> Any | None:
        """`settings_for` takes the threads that were saved with it."""
        try:
            content = self._path.read_bytes()
            blob = content[_DIGEST_BYTES:]
            if content[:_DIGEST_BYTES] == self._digest(blob):
                settings = settings_for(int.from_bytes(blob[:_THREADS_BYTES]))
                model = io.BytesIO(blob[_THREADS_BYTES:])
                return core().import_model(model, self._device, settings)
        except (OSError, RuntimeError) as error:
            log.debug("No compiled model to reuse: %s", str(error))
        return None

    def save(self, compiled: Any, chosen_threads: int) -> None:
        try:
            blob = chosen_threads.to_bytes(_THREADS_BYTES) + compiled.export_model().getvalue()
            prepare_folder(self._path.parent)
            write_atomically(self._path, self._digest(blob) + blob)
        except (OutputError, RuntimeError) as error:
            log.debug("The compiled model is not kept: %s", str(error))

    def _digest(self, blob: bytes) -> bytes:
        digest = self._origin.copy()
        digest.update(blob)
        return digest.digest()
