"""Chooses the engine, by the device and the model's file."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import Any

from lensflow.core.errors import ConfigError
from lensflow.inference.engine import Contract, Device, Engine, Target
from lensflow.inference.weights import Weights
from lensflow.system.registry import ENGINES

_DEFAULT = "cpu"


class WrongFileError(ConfigError):
    """The device's engine does not read that kind of file."""


def _family(device: str) -> str:
    return device.partition(".")[0].lower()


def _load(family: str) -> Any:
    try:
        return ENGINES.load(family if family in ENGINES else _DEFAULT)
    except ValueError as error:
        raise ConfigError(f"Cannot use the device {family.upper()}: {error}") from error


def _exclusive_family(suffix: str) -> str | None:
    engines = ENGINES.built_in().items()
    return next((name for name, e in engines if e.exclusive and suffix in e.suffixes), None)


def is_openvino(device: str) -> bool:
    return _family(device) == _DEFAULT or _family(device) not in ENGINES


def can_reshape(path: Path, target: Target) -> bool:
    return bool(_load(_exclusive_family(path.suffix.lower()) or _family(target.device)).reshapes)


def check_device(device: str) -> None:
    _load(_family(device)).check_device(device)


def list_devices() -> list[Device]:
    """List every engine's devices. A plug-in engine that lists none appears under its name."""
    found: list[Device] = []
    built_in = ENGINES.built_in()
    for engine in dict.fromkeys(built_in.values()):
        found += engine.devices()
    for name in ENGINES.names():
        if name not in built_in:
            found += _load(name).devices() or [Device(name.upper(), "from another package")]
    return found


def open_engine(
    weights: Weights, contract: Contract, target: Target, cache: Path | None, *, built_in: bool
) -> Engine:
    """Compile a model, which blocks. A vendor's compiled file goes to its own kind of device.

    Raises WrongFileError if the device cannot read the file.
    """
    family = _exclusive_family(weights.suffix) or _family(target.device)
    if family != _family(target.device):
        target = replace(target, device=family.upper())
    kind = _load(family)
    if kind.suffixes and weights.suffix not in kind.suffixes:
        raise WrongFileError(
            f"{target.device} runs only {' and '.join(kind.suffixes)} files, and {weights} is not "
            "one. Choose a --model that is one, or give --weights; see docs/engines.md."
        )
    # A cache would hold an encrypted model in the clear, and users' models would fill it.
    if weights.decrypted or (kind.compiles_quickly and not built_in):
        cache = None
    engine: Engine = kind(weights, contract, target, cache)
    return engine
