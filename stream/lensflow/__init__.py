"""Streaming video analytics. The names in `__all__` are public, as are those of
`lensflow.plugins`. Every other submodule is internal."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from lensflow.api.pipeline import Pipeline
    from lensflow.api.running import paint, run, stream
    from lensflow.api.showing import show
    from lensflow.core.detection import Detection, Keypoints, Track
    from lensflow.core.errors import ConfigError, LensflowError
    from lensflow.core.frame import Frame
    from lensflow.core.landmarks import Gaze, HeadPose, Landmarks, Openness
    from lensflow.core.masks import Mask, Matte
    from lensflow.core.result import Result

__all__ = [
    "ConfigError",
    "Detection",
    "Frame",
    "Gaze",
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
    "show",
    "stream",
]

# Imported on first use, so that `lensflow --help` loads neither NumPy nor OpenVINO.
_HOMES = {
    "api.pipeline": ("Pipeline",),
    "api.running": ("paint", "run", "stream"),
    "api.showing": ("show",),
    "core.detection": ("Detection", "Keypoints", "Track"),
    "core.errors": ("ConfigError", "LensflowError"),
    "core.frame": ("Frame",),
    "core.landmarks": ("Gaze", "HeadPose", "Landmarks", "Openness"),
    "core.masks": ("Mask", "Matte"),
    "core.result": ("Result",),
}


def __getattr__(name: str) -> Any:
    for home, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"lensflow.{home}"), name)
    raise AttributeError(f"module 'lensflow' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
