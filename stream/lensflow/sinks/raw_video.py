"""Uncompressed video for another program: `--output -`, as YUV4MPEG2 on standard output."""

from __future__ import annotations

import os
from dataclasses import dataclass
from fractions import Fraction
from typing import Protocol, Self

import cv2

from lensflow.core.errors import ConfigError, OutputClosedError, OutputError, describe
from lensflow.core.frame import Frame, Pixels, Size
from lensflow.core.result import Result
from lensflow.core.sink import BlockingSink, Sink
from lensflow.sinks.output import OutputContext, OutputTarget
from lensflow.vision.preprocess import letterbox

_USUAL_FPS = 30


class RawOutput(Protocol):
    """Takes frames of one size, as BT.601 4:2:0 planes of limited range."""

    def start(self, size: Size, fps: Fraction) -> None: ...

    def write(self, planes: Pixels) -> None: ...

    def close(self) -> None: ...


class RawVideo:
    """One unbroken stream at the size of its first frame. It outlasts its camera's reloads."""

    def __init__(self, output: RawOutput) -> None:
        self._output = output
        self._size: Size | None = None

    def add(self, frame: Frame, fps_limit: float) -> None:
        if self._size is None:
            size = frame.width + frame.width % 2, frame.height + frame.height % 2
            fps = 1 / frame.timing.duration if frame.timing.duration else _USUAL_FPS
            self._output.start(size, Fraction(min(fps, fps_limit or fps)).limit_denominator(1001))
            self._size = size
        self._output.write(cv2.cvtColor(self._fitted(frame, self._size), cv2.COLOR_BGR2YUV_I420))

    def close(self) -> None:
        self._output.close()

    @staticmethod
    def _fitted(frame: Frame, size: Size) -> Pixels:
        right, below = size[0] - frame.width, size[1] - frame.height
        if not (right or below):
            return frame.bgr
        if {right, below} <= {0, 1}:  # an odd side gains a pixel, as 4:2:0 needs
            return cv2.copyMakeBorder(frame.bgr, 0, below, 0, right, cv2.BORDER_REPLICATE)
        return letterbox(frame.bgr, size)[0]


class RawVideoSink(BlockingSink):
    backlog = 2  # whoever reads it wants it live, and each frame that waits is a delay

    def __init__(self, video: RawVideo, context: OutputContext) -> None:
        self.name = context.name
        self._video, self._context = video, context

    def write(self, result: Result) -> None:
        self._video.add(self._context.render(result), self._context.fps_limit)


class _Yuv4Mpeg:
    def start(self, size: Size, fps: Fraction) -> None:
        rate = f"{fps.numerator}:{fps.denominator}"
        header = f"YUV4MPEG2 W{size[0]} H{size[1]} F{rate} Ip A1:1 C420jpeg XCOLORRANGE=LIMITED\n"
        self._send(header.encode())

    def write(self, planes: Pixels) -> None:
        self._send(b"FRAME\n")
        self._send(planes.reshape(-1).data)

    def close(self) -> None: ...

    @staticmethod
    def _send(content: bytes | memoryview) -> None:
        """Past Python's buffer, whose lock a stalled reader would keep from the rest of us."""
        left = memoryview(content)
        try:
            while left:
                left = left[os.write(1, left) :]
        except BrokenPipeError:
            raise OutputClosedError from None
        except OSError as error:
            raise OutputError(f"Cannot write to standard output: {describe(error)}.") from error


@dataclass(frozen=True)
class StandardOutputTarget(OutputTarget):
    local = True
    takes_standard_output = True

    @classmethod
    def from_address(cls, text: str) -> Self | None:
        return cls() if text == "-" else None

    def for_camera(self, camera: str) -> Self:
        raise ConfigError(
            "Standard output can carry one camera only. Put it in that one's outputs."
        )

    def prepare(self) -> None:
        if os.isatty(1):
            raise OutputError("Standard output is a terminal. Pipe it on, as in: | ffplay -")

    def sink(self, context: OutputContext) -> Sink:
        return RawVideoSink(context.keep(self, lambda: RawVideo(_Yuv4Mpeg())), context)
