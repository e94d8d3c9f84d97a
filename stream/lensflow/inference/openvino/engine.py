"""The OpenVINO engine: one compiled model, and an AsyncInferQueue for each stream."""

from __future__ import annotations

import logging
from functools import partial
from pathlib import Path
from typing import Any

from lensflow.core.errors import ConfigError
from lensflow.inference.engine import Contract, Engine, Target
from lensflow.inference.openvino.cache import CompiledCache
from lensflow.inference.openvino.devices import check_device, core, list_devices
from lensflow.inference.openvino.graph import first_dynamic_layer, read_folded
from lensflow.inference.openvino.infer_queue import OpenVinoQueue, reason_of
from lensflow.inference.openvino.threads import compile_with_useful_threads
from lensflow.inference.weights import Weights
from lensflow.system.cores import quota_cores

log = logging.getLogger("lensflow")

_KERNELS_KEPT = 100
_PRECISION = "INFERENCE_PRECISION_HINT"


def _compile(
    weights: Weights, contract: Contract, target: Target, settings: dict[str, Any]
) -> tuple[Any, int]:
    """The compiled network, and the threads that were chosen for it, or 0."""
    network = read_folded(weights, contract)
    if target.device.startswith("NPU") and (layer := first_dynamic_layer(network)):
        raise ConfigError(
            f"{target.device} cannot run '{contract.model}': an NPU needs every shape fixed, and "
            f"that of {layer} is known only when it runs. Export the model with fixed shapes and "
            "without NMS, or use --device CPU or GPU."
        )

    def compile_with(threads: int) -> Any:
        wanted = _with_threads(settings, threads)
        try:
            return core().compile_model(network, target.device, wanted)
        except RuntimeError:
            if not target.device.startswith(("CPU", "AUTO")) or wanted.get(_PRECISION) == "f32":
                raise
            # A Xeon with AMX chooses bf16, and has no kernel in it for some INT8 convolutions.
            return core().compile_model(network, target.device, wanted | {_PRECISION: "f32"})

    try:
        if target.is_left_to_us and not (target.threads or contract.inputs[0].any_size):
            return compile_with_useful_threads(compile_with)
        return compile_with(0), 0
    except RuntimeError as error:
        raise ConfigError(
            f"{target.device} cannot run '{contract.model}': {reason_of(error)}. "
            "Try another --device, --precision or --streams."
        ) from error


def _with_threads(settings: dict[str, Any], threads: int) -> dict[str, Any]:
    return settings | {"INFERENCE_NUM_THREADS": threads} if threads else settings


class OpenVinoEngine(Engine):
    """Runs any format that OpenVINO reads, on any device that it finds."""

    reshapes = True
    compiles_quickly = True
    check_device = staticmethod(check_device)
    devices = staticmethod(list_devices)

    def __init__(
        self, weights: Weights, contract: Contract, target: Target, cache_folder: Path | None = None
    ) -> None:
        settings: dict[str, Any] = {"PERFORMANCE_HINT": target.performance}
        if target.streams:
            settings["NUM_STREAMS"] = str(target.streams)
        if (threads := target.threads or quota_cores()) and target.device == "CPU":
            settings["INFERENCE_NUM_THREADS"] = threads
        if target.precision:
            settings[_PRECISION] = target.precision
        if target.device == "CPU":
            settings["ENABLE_CPU_PINNING"] = False  # decoders share these cores
            if contract.inputs[0].any_size:
                # By default it keeps the kernels for 5000 layers' shapes, which take gigabytes.
                settings["CPU_RUNTIME_CACHE_CAPACITY"] = _KERNELS_KEPT
        if weights.decrypted and any("CACHE" in key.upper() for key, _ in target.options):
            raise ConfigError(f"A cache would hold {weights} in the clear. Remove that option.")
        settings |= target.options
        cache = None
        if cache_folder and target.device != "AUTO":  # which has no compiled form of its own
            cache = CompiledCache(cache_folder, weights.path, contract, target)
        self._compiled: Any = cache.load(partial(_with_threads, settings)) if cache else None
        if self._compiled is None:
            self._compiled, chosen = _compile(weights, contract, target, settings)
            if cache:
                cache.save(self._compiled, chosen)
        self._model = contract.model
        self.device = self._property("EXECUTION_DEVICES", [target.device])[0].strip("()")
        precision = self._property(_PRECISION, None)
        self.precision: str = precision.get_type_name() if precision is not None else "unknown"
        if target.precision and self.precision not in (target.precision, "unknown"):
            message = "%s cannot use %s for '%s', so that runs in %s."
            log.warning(message, self.device, target.precision, self._model, self.precision)

    def open_queue(self, num_requests: int) -> OpenVinoQueue:
        return OpenVinoQueue(self._compiled, num_requests, self._model)

    def _property(self, name: str, default: Any) -> Any:
        try:
            return self._compiled.get_property(name)
        except RuntimeError:  # each device has its own set
            return default
