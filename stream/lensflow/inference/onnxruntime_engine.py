"""The ONNX Runtime engine. Work that would quietly go to the CPU is an error."""

from __future__ import annotations

import hashlib
import logging
import re
import subprocess
from collections.abc import Sequence
from contextlib import suppress
from importlib.metadata import distributions
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from lensflow.core.errors import ConfigError, describe, suggest
from lensflow.inference import shapes
from lensflow.inference.engine import Contract, Device, Engine, Target, Tensor
from lensflow.inference.tensor_formats import (
    all_from_network,
    blank_inputs,
    to_network,
)
from lensflow.inference.threaded import ThreadedQueue
from lensflow.inference.weights import Weights
from lensflow.system.cores import quota_cores
from lensflow.system.extras import extra, optional
from lensflow.system.files import prepare_folder

log = logging.getLogger("lensflow")

_CPU, _CUDA, _TENSORRT = (f"{name}ExecutionProvider" for name in ("CPU", "CUDA", "Tensorrt"))
_HEAVY = ("Conv", "MatMul", "Gemm", "Attention")  # arithmetic on shapes belongs on the CPU
_TYPES = {
    "float": "f4",
    "float16": "f2",
    "double": "f8",
    "uint8": "u1",
    "int8": "i1",
    "int32": "i4",
}
_UP_TO_A_SOURCE_LINE = re.compile(r"^.*\.(?:cc|h):\d+ (?:\S+ )?[\w:]+\([^()]*\) ")
_FOR_A_GPU = (
    "Remove any other onnxruntime package, and run: pip install 'onnxruntime-gpu[cuda,cudnn]'"
)


def runtime(purpose: str, *, gpu: bool = False) -> Any:
    """Import ONNX Runtime, or raise an error that says how to install it."""
    if gpu:
        return optional("onnxruntime", purpose, _FOR_A_GPU)
    return extra("onnxruntime", purpose, "onnxruntime")


def provider_of(device: str) -> str:
    """The execution provider for `CUDA.1`, `TENSORRT`, `ORT`, or `ORT.` and a provider's name."""
    family, _, rest = device.partition(".")
    gpu = family != "ORT"
    ort = runtime(f"The device {device}", gpu=gpu)
    name = (family if gpu else rest.partition(".")[0] or "CPU").removesuffix("EXECUTIONPROVIDER")
    present = {
        p.removesuffix("ExecutionProvider").upper(): p for p in ort.get_available_providers()
    }
    if name not in present:
        remedy = _FOR_A_GPU if gpu else f"Install a build that has. {suggest(name, present)}"
        raise ConfigError(f"This ONNX Runtime has no provider for {name}. {remedy}")
    return str(present[name])


class OnnxRuntimeEngine(Engine):
    """Runs ONNX files on one execution provider. With TensorRT, loading can take minutes."""

    suffixes = (".onnx",)

    @classmethod
    def check_device(cls, device: str) -> None:
        if device.partition(".")[0] != "ORT":  # whose dot is followed by a provider's name
            super().check_device(device)
        provider_of(device)

    @classmethod
    def devices(cls) -> list[Device]:
        if not find_spec("onnxruntime"):
            return []
        found = []
        for provider in runtime("Listing devices").get_available_providers():
            name = provider.removesuffix("ExecutionProvider").upper()
            device = {"CPU": "ORT", "CUDA": name, "TENSORRT": name}.get(name, f"ORT.{name}")
            precisions = ("f32", "f16") if provider == _TENSORRT else ("f32",)
            if name != "AZURE":  # which only calls a service
                found.append(Device(device, f"ONNX Runtime's {provider}", precisions))
        return found

    def __init__(
        self, weights: Weights, contract: Contract, target: Target, cache_folder: Path | None
    ) -> None:
        self._contract, self._provider = contract, provider_of(target.device)
        self.device = target.device
        half = self._provider == _TENSORRT and target.precision != "f32"
        self._session = session = self._load(weights, target, half, cache_folder)
        with shapes.reporting_mismatch(weights, contract):
            ports = session.get_inputs()
            order = shapes.inputs_in_order([port.name for port in ports], contract.inputs)
            self._inputs = [ports[position] for position in order]
            for port, picture in zip(self._inputs, contract.inputs, strict=True):
                shapes.check_rigid_input(shapes.normalise(port.shape), _type_of(port), picture)
            names = [port.name for port in session.get_outputs()]
            self._outputs = [names[shapes.output_position(names, o)] for o in contract.outputs]
            try:
                first = self._raw(blank_inputs(contract.inputs))
            except Exception as error:
                raise shapes.ShapeMismatchError(
                    f"a first run failed ({describe(error)})"
                ) from error
            shapes.check_first_run(first, contract)
        self.precision = "f16" if half or "float16" in self._inputs[0].type else "f32"
        if target.precision not in (None, self.precision):
            message = "%s cannot change to %s, so '%s' runs in %s."
            log.warning(message, self.device, target.precision, contract.model, self.precision)

    def open_queue(self, num_requests: int) -> ThreadedQueue:
        return ThreadedQueue(self._run, num_requests, self._contract.model)

    def _run(self, tensors: Sequence[Tensor]) -> list[Tensor]:
        return all_from_network(self._raw(tensors), self._contract)

    def _raw(self, tensors: Sequence[Tensor]) -> list[Tensor]:
        feeds = {}
        for port, tensor, picture in zip(self._inputs, tensors, self._contract.inputs, strict=True):
            feeds[port.name] = to_network(tensor, picture).astype(_type_of(port), copy=False)
        outputs: list[Tensor] = self._session.run(self._outputs, feeds)
        return outputs

    def _load(self, weights: Weights, target: Target, half: bool, cache: Path | None) -> Any:
        ort, provider = runtime("This device"), self._provider
        settings = ort.SessionOptions()
        settings.log_severity_level = 2 if log.isEnabledFor(logging.DEBUG) else 4
        settings.intra_op_num_threads = target.threads or quota_cores() or 0
        # Decoders need the cores.
        settings.add_session_config_entry("session.intra_op.allow_spinning", "0")
        reports = hasattr(ort.InferenceSession, "get_provider_graph_assignment_info")
        if provider != _CPU:
            key = "record_ep_graph_assignment_info" if reports else "disable_cpu_ep_fallback"
            settings.add_session_config_entry(f"session.{key}", "1")
        if provider in (_CUDA, _TENSORRT) and hasattr(ort, "preload_dlls"):
            ort.preload_dlls()
        number = target.device.rpartition(".")[2]
        card: dict[str, Any] = {"device_id": int(number)} if number.isdigit() else {}
        options: dict[str, Any] = {**card}
        if provider == _TENSORRT:
            options["trt_fp16_enable"] = half
            if cache:
                folder = cache / f"tensorrt-{_fingerprint(weights, self._contract, target, ort)}"
                prepare_folder(folder)
                options |= {"trt_engine_cache_enable": True, "trt_engine_cache_path": str(folder)}
        providers = [(provider, options | dict(target.options))]
        if weights.decrypted and any(
            w in k for k, _ in target.options for w in ("cache", "dump", "context")
        ):
            raise ConfigError(
                f"Those engine_options would write {weights} out in the clear. Remove them."
            )
        if provider == _TENSORRT:
            providers.append((_CUDA, card))  # for what TensorRT has no layer for
        model = weights.decrypted[0] if weights.decrypted else str(weights.path)
        try:
            session = ort.InferenceSession(model, settings, providers=providers, enable_fallback=0)
        except Exception as error:
            raise ConfigError(
                f"{target.device} cannot load {weights}: {_reason_of(error)}. "
                "Check the file, and the provider's libraries."
            ) from error
        session.disable_fallback()
        _check_placement(session, provider, reports=reports)
        return session


def _reason_of(error: Exception) -> str:
    """The end of an ONNX Runtime error. What comes before names places in its source."""
    return _UP_TO_A_SOURCE_LINE.sub("", " ".join(str(error).split()))[-300:].rstrip(".")


def _type_of(port: Any) -> np.dtype[Any]:
    return np.dtype(_TYPES.get(port.type.removeprefix("tensor(").rstrip(")"), "f4"))


def _check_placement(session: Any, provider: str, *, reports: bool) -> None:
    """Raise ConfigError if the model, or its heavy operators, fell back to the CPU."""
    if provider not in session.get_providers():
        raise ConfigError(
            f"{provider} did not start, and the model would run on the CPU. Check that its "
            "libraries match this ONNX Runtime; --verbose shows what failed."
        )
    if provider != _CPU and reports:
        parts = (p for p in session.get_provider_graph_assignment_info() if p.ep_name == _CPU)
        kinds = {node.op_type for part in parts for node in part.get_nodes()}
        if heavy := sorted(kind for kind in kinds if any(word in kind for word in _HEAVY)):
            raise ConfigError(
                f"{provider} leaves {', '.join(heavy)} to the CPU. Choose another --device, or "
                "export the model with operators that it has."
            )


def _fingerprint(weights: Weights, contract: Contract, target: Target, ort: Any) -> str:
    """The TensorRT cache key: a digest of the model, precision, card, ONNX Runtime and TensorRT."""
    cards = b""
    with suppress(OSError, subprocess.SubprocessError):
        asking = ["nvidia-smi", "--query-gpu=name,driver_version", "--format=csv"]
        cards = subprocess.run(asking, capture_output=True, timeout=10, check=True).stdout
    tensorrt = sorted(d.version for d in distributions() if str(d.name).startswith("tensorrt"))
    digest = hashlib.sha256(repr((contract, target, ort.__version__, tensorrt, cards)).encode())
    digest.update(weights.path.read_bytes())
    return digest.hexdigest()[:16]
