"""RTSP, RTMP and HTTP streams."""

from __future__ import annotations

import threading
import time
from collections.abc import Iterator
from pathlib import Path

import av
from av.container import InputContainer

from lensflow.core.address import Address
from lensflow.core.counters import CameraCounters
from lensflow.core.errors import SourceError, describe
from lensflow.sources.decoding import Opener
from lensflow.sources.live import read_live, silence
from lensflow.sources.reader import Decoded, Reader
from lensflow.sources.recording import read_recording

SCHEMES = ("rtsp", "rtsps", "rtmp", "rtmps", "http", "https")

_WRONG_PATH = "Check the path in its address, and that the stream is on."
_CAUSES: dict[type[Exception], str] = {
    av.HTTPUnauthorizedError: "wrong username or password (401). Check the camera's login.",
    av.HTTPForbiddenError: "this user may not watch (403). Check the username and password.",
    av.HTTPNotFoundError: f"no stream at that path (404). {_WRONG_PATH}",
    av.HTTPBadRequestError: f"the path was refused (400). {_WRONG_PATH}",
    ConnectionRefusedError: "connection refused. Check the host and port, and that it is on.",
    av.InvalidDataError: "the answer is not a video stream. Check the address and the port.",
}


class NetworkStream(Reader):
    live = True

    def __init__(
        self, address: Address, opener: Opener, *, timeout: float, ca_file: Path | None = None
    ) -> None:
        self._address = address
        self._opener = opener
        self._timeout = timeout
        self._ca_file = ca_file

    def read(self, stop: threading.Event, counters: CameraCounters) -> Iterator[Decoded]:
        try:
            with self._open() as container:
                self.live = not self._is_a_recording(container)
                self.bursty = self.live and container.format.name == "hls"
                if not self.live:
                    yield from read_recording(
                        container, "the video", self._opener, stop, counters, tap=self.tap
                    )
                    return
                yield from read_live(
                    container,
                    self._opener,
                    stop,
                    counters,
                    timeout=self._timeout,
                    catch_up=not self.bursty,
                    tap=self.tap,
                )
        except av.FFmpegError as error:
            raise self._explain(error) from None  # FFmpeg's own text has the password

    def _open(self) -> InputContainer:
        options = {
            # By default FFmpeg watches for five seconds before it gives the first frame.
            "analyzeduration": "500000",
            "fpsprobesize": "0",
            # Cameras sign their own certificates, so there is only something to check them
            # against if the user gives it.
            "tls_verify": "1" if self._ca_file else "0",
        }
        if self._ca_file:
            options["ca_file"] = str(self._ca_file)
        if self._address.scheme.startswith("rtsp"):
            options["rtsp_transport"] = "tcp"  # UDP smears pictures under load
        url = self._address.secret_url()
        deadline = time.monotonic() + self._timeout
        try:
            return self._opener.open(url, container_options=options, timeout=self._timeout)
        except av.InvalidDataError:  # RTSP's word for no answer, as well as for a wrong one
            if time.monotonic() < deadline:
                raise
            raise silence(self._timeout) from None

    def _is_a_recording(self, container: InputContainer) -> bool:
        if container.format.name == "hls":
            return bool(container.duration)
        # Live fragmented MP4 has a duration too, that of its first fragment, but it has no size.
        has_size = self._address.scheme.startswith("http") and container.size is not None
        one_picture = container.format.name in ("image2", "jpeg_pipe", "png_pipe")
        return has_size and bool(container.duration or one_picture)

    def _explain(self, error: av.FFmpegError) -> SourceError:
        if isinstance(error, av.ExitError | TimeoutError):
            return silence(self._timeout)
        known = (cause for kind, cause in _CAUSES.items() if isinstance(error, kind))
        certificate = ", its certificate" if self._ca_file else ""
        other = f"{describe(error)}. Check the host's name{certificate} and the network."
        return SourceError(next(known, other))
