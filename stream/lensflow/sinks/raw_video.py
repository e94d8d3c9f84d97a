"""Uncompressed video for another program: `--output -`, as YUV4MPEG2 on standard output."""

from __future__ import annotations

import os
import sys
from contextlib import suppress
from dataclasses import dataclass
from fractions import Fraction
from typing import Protocol, Self

from lensflow.core.errors import ConfigError, OutputClosedError, OutputError, describe
from lensflow.core.frame import Frame, Pixels, Size
from lensflow.core.result import Result
from lensflow.core.sink import BlockingSink, Sink
from lensflow.media.planes import BT709, Colours, Planes, as_i420, even
from lensflow.sinks.output import OutputContext, OutputTarget

if sys.platform == "linux":
    import fcntl

_USUAL_FPS = 30
_LARGEST_PIPE = 1 << 20  # bytes, that Linux allows any user


class RawOutput(Protocol):
    """Takes frames of one size, as 4:2:0 planes."""

    def start(self, size: Size, fps: Fraction, colours: Colours) -> None: ...

    def write(self, planes: Pixels) -> None: ...

    def close(self) -> None: ...


class RawVideo:
    """One unbroken stream at the size of its first frame. It outlasts its camera's reloads."""

    def __init__(self, output: RawOutput, *, keeps_colours: bool = False) -> None:
        """It is BT.601 of limited range, unless it `keeps_colours` of its first frame's planes."""
        self._output, self._keeps_colours = output, keeps_colours
        self._size: Size | None = None
        self._colours = Colours()

    def add(self, frame: Frame, fps_limit: float) -> None:
        if self._size is None:
            if self._keeps_colours and isinstance(frame.picture, Planes):
                self._colours = frame.picture.colours
            fps = 1 / frame.timing.duration if frame.timing.duration else _USUAL_FPS
            rate = Fraction(min(fps, fps_limit or fps)).limit_denominator(1001)
            self._output.start(even(frame.size), rate, self._colours)
            self._size = even(frame.size)
        self._output.write(as_i420(frame.picture, self._size, self._colours))

    def close(self) -> None:
        self._output.close()


class RawVideoSink(BlockingSink):
    backlog = 2  # whoever reads it wants it live, and each frame that waits is a delay

    def __init__(self, video: RawVideo, context: OutputContext) -> None:
        self.name = context.name
        self._video, self._context = video, context

    def write(self, result: Result) -> None:
        self._video.add(self._context.render(result), self._context.fps_limit)


class _Yuv4Mpeg:
    def start(self, size: Size, fps: Fraction, colours: Colours) -> None:
        if sys.platform == "linux":  # or a frame would take a turn of each process for every 64 kB
            with suppress(OSError):  # it is no pipe
                fcntl.fcntl(1, fcntl.F_SETPIPE_SZ, min(size[0] * size[1], _LARGEST_PIPE))
        rate = f"{fps.numerator}:{fps.denominator}"
        tags = f"XCOLORRANGE={'FULL' if colours.full_range else 'LIMITED'}"
        tags += " XCOLORMATRIX=BT709" * (colours.matrix == BT709)  # the format has no such field
        self._send(f"YUV4MPEG2 W{size[0]} H{size[1]} F{rate} Ip A1:1 C420jpeg {tags}\n".encode())

    def write(self, planes: Pixels) -> None:
        self._send(b"FRAME\n")
        self._send(planes.reshape(-1).data)

    def close(self) -> None: ...

    @staticmethod
    def _send(content: bytes | memoryview) -> None:
        """Write past Python's buffer, whose lock a stalled reader would keep from the rest."""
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
        video = context.keep(
            self, lambda: RawVideo(_Yuv4Mpeg(), keeps_colours=context.only_decodes)
        )
        return RawVideoSink(video, context)
