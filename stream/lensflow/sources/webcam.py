"""Webcams, through Video4Linux, AVFoundation or DirectShow."""

from __future__ import annotations

import errno
import re
import sys
import threading
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import av
from av.container import InputContainer

from lensflow.core.counters import CameraCounters
from lensflow.core.errors import SourceError, describe
from lensflow.core.frame import Size
from lensflow.sources.decoding import Opener
from lensflow.sources.live import read_live, silence
from lensflow.sources.reader import Decoded, Reader

_WEBCAM = re.compile(r"(?:/dev/video)?([0-9]+)|/dev/v4l/.+")
_DEVICE_NAMES = {"v4l2": "{}", "dshow": "video={}", "avfoundation": "{}:none"}
_LIST = "'lensflow devices' lists the cameras."


@dataclass(frozen=True, slots=True)
class Attached:
    source: str  # what to type for it
    description: str
    device: str  # what FFmpeg calls it


def webcam_name(source: str) -> str | None:
    """None if the text does not name a webcam."""
    match = _WEBCAM.fullmatch(source)
    return f"webcam{match[1] or 0}" if match else None


def capture_format() -> str:
    return {"darwin": "avfoundation", "win32": "dshow"}.get(sys.platform, "v4l2")


def list_webcams() -> list[Attached]:
    try:
        found = av.enumerate_input_devices(capture_format())
    except (av.FFmpegError, ValueError):
        return []
    # Video4Linux gives no media types, and macOS lists the screen as a camera.
    cameras = [
        device
        for device in found
        if "video" in (device.media_types or ["video"])
        and not device.description.startswith("Capture screen")
    ]
    if capture_format() != "v4l2":
        return [Attached(str(n), c.description, c.name) for n, c in enumerate(cameras)]
    listed = [Attached(c.name.removeprefix("/dev/video"), c.description, c.name) for c in cameras]
    return sorted(listed, key=lambda camera: (len(camera.source), camera.source))


class Webcam(Reader):
    live = True

    def __init__(
        self, source: str, opener: Opener, *, size: Size, fps: float, timeout: float
    ) -> None:
        self._source = source
        self._opener = opener
        self._size = size
        self._fps = fps
        self._timeout = timeout

    def check(self) -> None:
        self._device()

    def read(self, stop: threading.Event, counters: CameraCounters) -> Iterator[Decoded]:
        try:
            with self._open() as container:
                yield from read_live(
                    container, self._opener, stop, counters, timeout=self._timeout, tap=self.tap
                )
        except av.FFmpegError as error:
            raise self._explain(error) from None

    def _device(self) -> str:
        if capture_format() == "v4l2":
            path = f"/dev/video{self._source}" if self._source.isdigit() else self._source
            if Path(path).exists():
                return path
        for camera in list_webcams():
            if camera.source == self._source:
                return _DEVICE_NAMES[capture_format()].format(camera.device)
        raise SourceError(f"There is no webcam {self._source}. Plug it in; {_LIST}")

    def _requests(self) -> list[dict[str, str]]:
        """What to ask for, from all that is wanted down to whatever the camera has."""
        rate = {"framerate": f"{self._fps:g}"}
        mode = {**rate, "video_size": f"{self._size[0]}x{self._size[1]}"}
        if capture_format() == "v4l2":  # USB 2 carries 720p at 30 fps only as MJPEG
            return [{**mode, "input_format": "mjpeg"}, mode, {}]
        if capture_format() == "dshow":  # its default buffer is smaller than two raw frames
            return [{**request, "rtbufsize": "32M"} for request in (mode, rate, {})]
        return [mode, rate, {"framerate": "30"}]  # AVFoundation's default, 29.97, is often refused

    def _open(self) -> InputContainer:
        device = self._device()
        *wishes, last = self._requests()
        for request in wishes:
            try:
                return self._open_with(device, request)
            except av.FFmpegError as error:
                if error.errno in (errno.EBUSY, errno.EACCES):
                    raise
        return self._open_with(device, last)

    def _open_with(self, device: str, request: dict[str, str]) -> InputContainer:
        return self._opener.open(
            device, format=capture_format(), container_options=request, timeout=self._timeout
        )

    def _explain(self, error: av.FFmpegError) -> SourceError:
        if isinstance(error, av.ExitError):
            return silence(self._timeout)
        name = f"Webcam {self._source}"
        if error.errno == errno.EBUSY:
            return SourceError(f"{name} is busy. Close the program that is using it.")
        if capture_format() != "v4l2":  # both give one error number for everything
            remedy = "Close other programs that use it, and allow it in the privacy settings."
        elif error.errno == errno.EACCES:
            remedy = "Add your user to the group 'video', and log in again."
        else:
            remedy = f"Check its cable; {_LIST}"
        return SourceError(f"{name} cannot be read: {describe(error)}. {remedy}")
