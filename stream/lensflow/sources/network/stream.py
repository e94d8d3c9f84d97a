"""Cameras and videos on the network."""

from __future__ import annotations

import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace

from av.container import InputContainer

from lensflow.core.errors import LoginError, SourceError
from lensflow.sources.decoding import Opener
from lensflow.sources.files.video import read_recording
from lensflow.sources.live import is_picture_format, read_live
from lensflow.sources.network import onvif, srt
from lensflow.sources.network.connection import Endpoint, connect
from lensflow.sources.network.logins import Login
from lensflow.sources.reader import Decoded, Reader
from lensflow.system.address import SOCKET_SCHEMES
from lensflow.system.metrics import CameraMetrics

SCHEMES = ("rtsp", "rtsps", "rtmp", "rtmps", "http", "https", *onvif.SCHEMES, *SOCKET_SCHEMES)


class NetworkStream(Reader):
    """Reads a network address: a live stream, a video file, or a snapshot URL to poll."""

    live = True

    def __init__(self, endpoint: Endpoint, opener: Opener, *, poll_fps: float = 0) -> None:
        """With `poll_fps`, an address that answers with a picture is asked again at that rate."""
        self.listens = endpoint.listens
        self._endpoint = endpoint
        self._opener = opener
        self._poll_fps = poll_fps
        self._login = Login(endpoint.address)

    def check(self) -> None:
        if self._endpoint.address.scheme == "srt":
            srt.find_ffmpeg()
        if self._endpoint.address.scheme in onvif.SCHEMES:
            onvif.load_library()

    def read(self, stop: threading.Event, metrics: CameraMetrics) -> Iterator[Decoded]:
        polled = False
        try:
            with self._connect(stop) as container:
                over_http = self._endpoint.address.scheme.startswith("http")
                polled = bool(self._poll_fps and over_http and is_picture_format(container))
                self.live = polled or not _is_a_recording(container, over_http=over_http)
                self.bursty = self.live and container.format.name == "hls"
                if self.live:
                    yield from self._read_live(container, stop, metrics)
                else:
                    yield from read_recording(
                        container, "the video", self._opener, stop, metrics, tap=self.tap
                    )
        except SourceError:
            if not polled:  # a picture that is sent with no length ends in an error
                raise
        if polled:
            with self._login.connected():  # between its requests too
                yield from self._poll(stop, metrics)

    @contextmanager
    def _connect(self, stop: threading.Event) -> Iterator[InputContainer]:
        with ExitStack() as resources:
            with self._login.attempt():
                endpoint = self._endpoint
                if endpoint.address.scheme in onvif.SCHEMES:  # each time: its streams may change
                    address = onvif.stream_address(
                        endpoint.address, endpoint.trust, endpoint.timeout
                    )
                    endpoint = replace(endpoint, address=address)
                container = resources.enter_context(connect(endpoint, self._opener, stop))
            with self._login.connected():
                yield container

    def _read_live(
        self, container: InputContainer, stop: threading.Event, metrics: CameraMetrics
    ) -> Iterator[Decoded]:
        timeout, catch_up = self._endpoint.timeout, not self.bursty
        return read_live(
            container,
            self._opener,
            stop,
            metrics,
            timeout=timeout,
            catch_up=catch_up,
            still=self.still,
            tap=self.tap,
        )

    def _poll(self, stop: threading.Event, metrics: CameraMetrics) -> Iterator[Decoded]:
        """Ask for one picture after another. Failures count only once they outlast the time-out."""
        period, due = 1 / self._poll_fps, time.monotonic()
        give_up_at = due + period + self._endpoint.timeout
        while True:
            due = max(due + period, time.monotonic())
            if stop.wait(due - time.monotonic()):
                return
            fault = SourceError("its picture cannot be decoded. Check the address.")
            try:
                with self._connect(stop) as container:
                    for decoded in self._read_live(container, stop, metrics):
                        # Timed by the request, or `fps` would skip those that were answered sooner.
                        yield replace(decoded, stamp=due, duration=period)
                        give_up_at = time.monotonic() + period + self._endpoint.timeout
            except LoginError:
                raise
            except SourceError as error:
                fault = error
            if time.monotonic() > give_up_at:
                raise fault


def _is_a_recording(container: InputContainer, *, over_http: bool) -> bool:
    if container.format.name == "hls":
        return bool(container.duration)
    # Live fragmented MP4 has a duration too, that of its first fragment, but it has no size.
    has_size = over_http and container.size is not None
    return has_size and bool(container.duration or is_picture_format(container))
