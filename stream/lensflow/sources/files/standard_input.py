"""Video that is piped into the process."""

from __future__ import annotations

import os
import queue
import threading
import time
from collections.abc import Iterator
from dataclasses import replace

import av

from lensflow.core.errors import SourceError
from lensflow.sources.decoding import QUICK_PROBING, Opener
from lensflow.sources.faults import timeout_fault
from lensflow.sources.files.video import read_recording
from lensflow.sources.live import is_untimed
from lensflow.sources.reader import Decoded, Reader
from lensflow.system.metrics import CameraMetrics

STANDARD_INPUT = "-"


class StandardInput(Reader):
    """Reads a video from standard input, once."""

    repeats = False

    def __init__(self, opener: Opener, *, as_camera: bool = False) -> None:
        self._opener = opener
        self._as_camera = as_camera

    def check(self) -> None:
        if os.isatty(0):
            raise SourceError("'-' is standard input, which is a terminal. Pipe a video into it.")

    def read(self, stop: threading.Event, metrics: CameraMetrics) -> Iterator[Decoded]:
        try:  # unlike `pipe:`, this can seek where it is given a file
            container = self._opener.open("fd:", container_options=QUICK_PROBING)
        except av.FFmpegError:
            remedy = "Send a format that can be streamed, such as MPEG-TS or Matroska"
            raise SourceError(
                f"Standard input holds no video that can be read. {remedy}."
            ) from None
        with container:
            # Paced by the rate that FFmpeg makes up, a faster camera would fall behind.
            by_arrival = self._as_camera and is_untimed(container)
            for decoded in read_recording(
                container, "Standard input", self._opener, stop, metrics, tap=self.tap
            ):
                yield replace(decoded, stamp=time.monotonic()) if by_arrival else decoded


class PipedCamera(StandardInput):
    """Standard input with a camera behind it, which is offline while nothing comes.

    A pipe cannot be opened again, so one thread reads it across all the silences.
    """

    live = bursty = listens = True

    def __init__(self, opener: Opener, timeout: float) -> None:
        super().__init__(opener, as_camera=True)
        self._timeout = timeout
        self._arrivals: queue.Queue[Decoded | Exception | None] = queue.Queue(1)
        self._started = False

    def read(self, stop: threading.Event, metrics: CameraMetrics) -> Iterator[Decoded]:
        if not self._started:
            self._started = True
            frames = super().read(stop, metrics)
            threading.Thread(target=self._pump, args=[frames], name="stdin", daemon=True).start()
        try:
            while isinstance(arrival := self._arrivals.get(timeout=self._timeout), Decoded):
                yield arrival
        except queue.Empty:
            raise timeout_fault(self._timeout) from None
        self.live = False  # it has ended, and is not to be tried again
        if arrival:
            raise arrival

    def _pump(self, frames: Iterator[Decoded]) -> None:
        try:
            for decoded in frames:
                self._arrivals.put(decoded)
            self._arrivals.put(None)
        except Exception as error:
            self._arrivals.put(error)
