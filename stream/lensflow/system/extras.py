"""Importing what only some users install."""

from __future__ import annotations

import importlib
import os
import sys
from typing import Any

from lensflow.core.errors import ConfigError

# Each library reads its own while it is imported. Nothing leaves the machine unasked.
_NO_TELEMETRY = {
    "onnxruntime": {"ORT_DISABLE_TELEMETRY": "1"},
    "nncf": {"NNCF_CI": "1", "OPENVINO_TELEMETRY_OPTOUT": "1"},
    "transformers": {"HF_HUB_DISABLE_TELEMETRY": "1"},
    "ray": {"RAY_USAGE_STATS_ENABLED": "0"},
}
_NOT_ON_3_15 = ("onnxruntime", "quantize", "cluster", "virtual-camera")


def optional(module: str, purpose: str, remedy: str) -> Any:
    """Import a module that may be absent. Raises ConfigError with `remedy`: what to install."""
    package = module.partition(".")[0]
    for name, value in _NO_TELEMETRY.get(package, {}).items():
        os.environ.setdefault(name, value)
    try:
        return importlib.import_module(module)
    except ImportError as error:
        absent = isinstance(error, ModuleNotFoundError) and module.startswith(error.name or "?")
        state = "is not installed" if absent else f"does not load ({error})"
        raise ConfigError(f"{purpose} needs {package}, which {state}. {remedy}") from error


def extra(module: str, purpose: str, name: str) -> Any:
    """Import a module that comes with lensflow's extra of that `name`."""
    remedy = f"Install lensflow again with that extra; in a clone, pip install '.[{name}]'"
    if sys.version_info >= (3, 15) and name in _NOT_ON_3_15:
        remedy += ", on Python 3.14 or earlier"
    return optional(module, purpose, remedy)
