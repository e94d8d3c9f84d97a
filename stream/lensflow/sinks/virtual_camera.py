"""A webcam that other programs can open, through pyvirtualcam."""

from __future__ import annotations

import logging
import re
import sys
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, Self

from lensflow.core.errors import ConfigError, OutputClosedError, OutputError
from lensflow.core.frame import Pixels, Size
from lensflow.core.sink import Sink
from lensflow.media.planes import Colours
from lensflow.sinks.output import OutputContext, OutputTarget
from lensflow.sinks.raw_video import RawVideo, RawVideoSink
from lensflow.system.extras import extra
from lensflow.system.metrics import OutputMetrics

log = logging.getLogger("lensflow")

_FOR_LINUX = (
    "Install and load its driver: sudo apt install v4l2loopback-dkms && "
    "sudo modprobe v4l2loopback exclusive_caps=1 card_label=lensflow"
)
_REMEDIES = {
    "darwin": (
        "It needs OBS's driver: brew install --cask obs. Start and stop OBS's virtual camera once, "
        "and allow it in System Settings."
    ),
    "win32": "It needs OBS's driver: winget install OBSProject.OBSStudio",
}


def _library() -> Any:
    return extra("pyvirtualcam", "A virtual camera", "virtual-camera")


def _open(device: str | None, size: Size, fps: float) -> Any:
    library = _library()
    try:
        return library.Camera(*size, fps, fmt=library.PixelFormat.I420, device=device)
    except RuntimeError as error:
        cause = str(error).splitlines()[0].partition("backend: ")[2].partition(" Did you")[0]
        remedy = _REMEDIES.get(sys.platform, _FOR_LINUX)
        if "permissions" in cause:
            remedy = "Join the group 'video': sudo usermod -aG video $USER, and log in again."
        raise OutputError(f"Cannot open a virtual camera: {cause.rstrip('.')}. {remedy}") from None


class _Device:
    """The virtual camera. It is opened for the first frame, since it has to be told the size."""

    def __init__(self, name: str | None, metrics: OutputMetrics) -> None:
        self._name, self._metrics = name, metrics
        self._camera: Any = None

    def start(self, size: Size, fps: Fraction, colours: Colours) -> None:
        try:
            self._camera = _open(self._name, size, float(fps))
        except OutputError as error:
            self._metrics.add_failure(error)
            raise OutputClosedError from error  # which ends the run: no driver comes by waiting
        log.info("The virtual camera is %s. Choose it in your call.", self._camera.device)

    def write(self, planes: Pixels) -> None:
        self._camera.send(planes)

    def close(self) -> None:
        if self._camera:
            self._camera.close()


@dataclass(frozen=True)
class VirtualCameraTarget(OutputTarget):
    device: str | None  # None is the first that the driver offers

    paced = True
    local = True

    @classmethod
    def from_address(cls, text: str) -> Self | None:
        if text.lower().replace("_", "-") == "virtual-camera":
            return cls(None)
        return cls(text) if re.fullmatch(r"/dev/video\d+", text) else None

    def for_camera(self, camera: str) -> Self:
        raise ConfigError("A virtual camera shows one camera only. Put it in that one's outputs.")

    def prepare(self) -> None:
        _library()

    def probe(self) -> None:
        _open(self.device, (640, 480), 30).close()

    def sink(self, context: OutputContext) -> Sink:
        video = context.keep(self, lambda: RawVideo(_Device(self.device, context.metrics)))
        return RawVideoSink(video, context)
