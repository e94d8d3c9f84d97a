"""Chooses the engine, by a model's file and the device. None is imported until it is used."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

from lensflow.core.errors import ConfigError
from lensflow.inference.engine import Contract, Engine, Target
from lensflow.inference.weights import Weights

_ONNX_RUNTIME = ("ORT", "CUDA", "TENSORRT")
# Each of these runs one kind of file, which nothing else runs.
_COMPILED = {
    "ASCEND": (".om", "lensflow.inference.npu.ascend:AscendSession"),
    "CIX": (".cix", "lensflow.inference.npu.cix:CixSession"),
}


class WrongFileError(ConfigError):
    """The device's engine does not read that kind of file."""


def _family(device: str) -> str:
    return device.partition(".")[0]


def is_openvino(device: str) -> bool:
    return _family(device) not in (*_ONNX_RUNTIME, *_COMPILED)


def can_reshape(path: Path, target: Target) -> bool:
    compiled = any(path.suffix.lower() == suffix for suffix, _ in _COMPILED.values())
    return is_openvino(target.device) and not compiled


def check_device(device: str) -> None:
    family, _, number = device.partition(".")
    if is_openvino(device):
        from lensflow.inference.openvino import devices

        devices.check_device(device)
    elif family != "ORT" and number and not (number.isdecimal() and int(number) < 256):
        raise ConfigError(f"There is no device '{device}'. Write it as {family}, or {family}.0.")
    elif family in _ONNX_RUNTIME:
        from lensflow.inference.onnxruntime_engine import provider_of

        provider_of(device)


def target_for(weights: Weights, target: Target) -> Target:
    """A compiled file goes to its own kind of device. Raises WrongFileError."""
    family, _, number = target.device.partition(".")
    for own, (suffix, _) in _COMPILED.items():
        if weights.suffix == suffix:
            card = int(number) if family == own and number else 0
            return replace(target, device=own if own == "CIX" else f"{own}.{card}")
    if not is_openvino(target.device):
        needed = _COMPILED[family][0] if family in _COMPILED else ".onnx"
        if weights.suffix != needed:
            raise WrongFileError(
                f"{target.device} runs only {needed} files, and {weights} is not one. "
                "Choose a --model that is one, or give --weights; see docs/engines.md."
            )
    return target


def open_engine(
    weights: Weights, contract: Contract, target: Target, cache: Path | None, *, built_in: bool
) -> Engine:
    """Blocks. `target` is from `target_for`."""
    cache = None if weights.decrypted else cache  # which would hold it in the clear
    if is_openvino(target.device):
        from lensflow.inference.openvino.engine import OpenVinoEngine

        # It compiles quickly, so only the built-in models are kept, which bounds the cache.
        return OpenVinoEngine(weights, contract, target, cache if built_in else None)
    if _family(target.device) in _ONNX_RUNTIME:
        from lensflow.inference.onnxruntime_engine import OnnxRuntimeEngine

        return OnnxRuntimeEngine(weights, contract, target, cache)
    from lensflow.inference.npu.isolated import IsolatedEngine

    return IsolatedEngine(_COMPILED[_family(target.device)][1], weights, contract, target)
