"""Webcams, through Video4Linux, AVFoundation or DirectShow."""

from __future__ import annotations

import errno
import threading
from collections.abc import Iterator
from functools import partial
from typing import Any

import av
from av.container import InputContainer

from lensflow.core.errors import SourceError, describe
from lensflow.core.frame import Size
from lensflow.sources.decoding import Opener
from lensflow.sources.faults import timeout_fault
from lensflow.sources.live import read_live
from lensflow.sources.reader import Decoded, Reader
from lensflow.sources.webcam.devices import JOIN_THE_GROUP, LISTING, capture_format, find_webcam
from lensflow.sources.webcam.watchdog import Watchdog
from lensflow.system.metrics import CameraMetrics

# FFmpeg's time-out does nothing for a device. With this flag a read returns when there is no frame.
_NONBLOCKING = {"fflags": "+4"}
# Probing would spin while it waits for frames, so it is asked to find out no more than it must.
_MINIMAL_PROBING = {"max_ts_probe": "0", "fpsprobesize": "0"}
_USUAL_RATES = (60, 59.94, 50, 30, 29.97, 25, 24, 20, 15, 10, 7.5, 5)
_HIGHEST_RATE = 1000


class Webcam(Reader):
    """Reads a local camera, at the size and frame rate asked for if it has them."""

    live = True

    def __init__(
        self,
        source: str,
        opener: Opener,
        *,
        size: Size,
        fps: float,
        timeout: float,
        ask: float = 30,
    ) -> None:
        """Someone has `ask` seconds to answer when macOS asks whether to allow the camera."""
        self._source = source
        self._opener = opener
        self._size = size
        self._fps = fps
        self._timeout, self._first_timeout = timeout, max(timeout, ask)
        self._watchdog = Watchdog()

    def check(self) -> None:
        find_webcam(self._source)

    def read(self, stop: threading.Event, metrics: CameraMetrics) -> Iterator[Decoded]:
        try:
            if capture_format() == "avfoundation":  # which blocks whatever it is asked
                read = partial(self._read, metrics=metrics)
                yield from self._watchdog.read(read, first=self._first_timeout, then=self._timeout)
            else:
                yield from self._read(stop, metrics)
        except (av.ExitError, TimeoutError):
            raise timeout_fault(self._timeout) from None
        except av.FFmpegError as error:
            raise self._explain(error) from None

    def _read(self, stop: threading.Event, metrics: CameraMetrics) -> Iterator[Decoded]:
        container, fps = self._open()
        with container:
            yield from read_live(
                container,
                self._opener,
                stop,
                metrics,
                timeout=self._timeout,
                tap=self.tap,
                prepare=partial(_detached, fps=fps),
            )

    def _requests(self) -> list[dict[str, str]]:
        """The capture options to try in turn, from the preferred mode down to any mode."""
        size, rate = {"video_size": "{}x{}".format(*self._size)}, {"framerate": f"{self._fps:g}"}
        if capture_format() == "v4l2":  # USB 2 carries 720p at 30 fps only as MJPEG
            return [{**size, **rate, "input_format": "mjpeg"}, size | rate, {}]
        if capture_format() == "dshow":  # its default buffer is smaller than two raw frames
            return [{**request, "rtbufsize": "32M"} for request in (size | rate, size, rate, {})]
        # AVFoundation has to be given a rate, and takes only one that is some mode's highest.
        rates = sorted({self._fps, *_USUAL_RATES}, key=lambda fps: abs(fps - self._fps))
        return [{**mode, "framerate": f"{fps:g}"} for mode in (size, {}) for fps in rates]

    def _open(self) -> tuple[InputContainer, float]:
        """Open the camera, and return it with the frame rate that it was asked for."""
        device, requests = find_webcam(self._source), self._requests()
        while True:
            request = requests.pop(0)
            try:
                container = self._opener.open(
                    device,
                    format=capture_format(),
                    container_options=request | _NONBLOCKING | _MINIMAL_PROBING,
                    timeout=self._timeout,
                )
            except av.FFmpegError as error:
                silent = isinstance(error, av.ExitError)
                if silent or error.errno in (errno.EBUSY, errno.EACCES) or not requests:
                    raise
            else:
                return container, float(request.get("framerate", self._fps))

    def _explain(self, error: av.FFmpegError) -> SourceError:
        name = f"Webcam {self._source}"
        if error.errno == errno.EBUSY:
            return SourceError(f"{name} is busy. Close the program that is using it.")
        if capture_format() != "v4l2":  # both give one error number for everything
            remedy = "Close other programs that use it, and allow it in the privacy settings."
        elif error.errno == errno.EACCES:
            remedy = JOIN_THE_GROUP
        else:
            remedy = f"Check its cable; {LISTING}"
        return SourceError(f"{name} cannot be read: {describe(error)}. {remedy}")


def _detached(packet: av.Packet[Any], *, fps: float) -> av.Packet[Any]:
    """Copy a packet into our own memory, and give it a reliable duration.

    The packet points into the driver's buffer, as would a raw frame that is decoded from it. That
    is unmapped when the camera closes, while frames may still be on their way through the steps.
    """
    if not packet.size:
        return packet
    copy: av.Packet[Any] = av.Packet(packet.size)
    copy.update(bytes(packet))
    copy.stream, copy.time_base = packet.stream, packet.time_base
    copy.pts, copy.dts, copy.duration = packet.pts, packet.dts, packet.duration
    copy.is_keyframe, copy.is_corrupt = packet.is_keyframe, packet.is_corrupt
    tick = float(packet.time_base or 0)
    if tick and (packet.duration or 0) * tick < 1 / _HIGHEST_RATE:  # FFmpeg had to guess the rate
        copy.duration = round(1 / fps / tick)
    return copy
