"""Streaming video analytics. The names in `__all__` are public, as are those of
`lensflow.plugins`. Every other submodule is internal."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from lensflow.api.pipeline import Pipeline
    from lensflow.api.running import paint, run, stream
    from lensflow.core.detection import Detection, Keypoints, Track
    from lensflow.core.errors import ConfigError, LensflowError
    from lensflow.core.frame import Frame
    from lensflow.core.landmarks import HeadPose, Landmarks, Openness
    from lensflow.core.masks import Mask, Matte
    from lensflow.core.result import Result

__all__ = [
    "ConfigError",
    "Detection",
    "Frame",
    "HeadPose",
    "Keypoints",
    "Landmarks",
    "LensflowError",
    "Mask",
    "Matte",
    "Openness",
    "Pipeline",
    "Result",
    "Track",
    "paint",
    "run",
    "stream",
]

# Imported on first use, so that `lensflow --help` loads neither NumPy nor OpenVINO.
_HOMES = {
    "ConfigError": "core.errors",
    "Detection": "core.detection",
    "Keypoints": "core.detection",
    "HeadPose": "core.landmarks",
    "Landmarks": "core.landmarks",
    "Openness": "core.landmarks",
    "Mask": "core.masks",
    "Matte": "core.masks",
    "Track": "core.detection",
    "Frame": "core.frame",
    "LensflowError": "core.errors",
    "Pipeline": "api.pipeline",
    "Result": "core.result",
    "paint": "api.running",
    "run": "api.running",
    "stream": "api.running",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'lensflow' has no attribute {name!r}")
    return getattr(import_module(f"lensflow.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
