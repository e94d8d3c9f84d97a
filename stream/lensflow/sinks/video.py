"""The painted frames as a video file, with the source's timing and sound."""

from __future__ import annotations

import logging
import time
from collections import deque
from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path

import av
import cv2
from av.video.reformatter import ColorRange, Colorspace, Interpolation, VideoReformatter

from lensflow.core.errors import OutputError, describe
from lensflow.core.files import writing
from lensflow.core.frame import Frame, Pixels
from lensflow.core.result import Result
from lensflow.core.stages import BlockingSink
from lensflow.sinks.pictures import Painter
from lensflow.sinks.soundtrack import Soundtrack
from lensflow.vision.fitting import letterbox

log = logging.getLogger("lensflow")

_TICK = Fraction(1, 90_000)
_BT709 = 1
_ROUNDED = Interpolation.BILINEAR | Interpolation.ACCURATE_RND  # or every copy is a shade darker
_RETRY_SECONDS = 10


@dataclass(frozen=True, slots=True)
class _Format:
    container: str
    container_options: dict[str, str]
    codec: str
    codec_options: dict[str, str]


_H264 = "libx264", {"preset": "superfast", "tune": "zerolatency", "crf": "21"}
_VP9 = "libvpx-vp9", {"deadline": "realtime", "cpu-used": "8", "crf": "30", "lag-in-frames": "0"}
# Written in fragments, which survive a crash, and made an ordinary MP4 by a clean end.
_FRAGMENTS = {"movflags": "hybrid_fragmented+delay_moov", "frag_duration": "1000000"}
_CLUSTERS = {"cluster_time_limit": "1000"}
FORMATS = {
    ".mp4": _Format("mp4", _FRAGMENTS, *_H264),
    ".m4v": _Format("mp4", _FRAGMENTS, *_H264),
    ".mov": _Format("mov", _FRAGMENTS, *_H264),
    ".mkv": _Format("matroska", _CLUSTERS, *_H264),
    ".webm": _Format("webm", _CLUSTERS, *_VP9),
    ".ts": _Format("mpegts", {}, *_H264),
}


class _VideoFile:
    """One file, at the size of its first picture."""

    def __init__(self, path: Path, first: Frame, picture: Pixels) -> None:
        kind = FORMATS[path.suffix.lower()]
        # Sound is muxed in step with the frames, so nothing need wait for it.
        options = {**kind.container_options, "flush_packets": "1", "max_interleave_delta": "500000"}
        self._container = av.open(f"file:{path}", "w", kind.container, container_options=options)
        rate = Fraction(1 / (first._duration or 0.04)).limit_denominator(1001)
        self._stream = self._container.add_stream(kind.codec, rate, kind.codec_options)
        assert isinstance(self._stream, av.VideoStream)
        height, width = picture.shape[:2]
        self._size = width, height
        context = self._stream.codec_context
        context.width, context.height = width + width % 2, height + height % 2  # as 4:2:0 needs
        context.pix_fmt, context.time_base = "yuv420p", _TICK
        context.colorspace = context.color_primaries = context.color_trc = _BT709
        context.color_range = ColorRange.MPEG
        self._stream.time_base = _TICK
        self._reformatter = VideoReformatter()
        self._start = first.media_time
        self._last_tick = -1
        self._durations: deque[int] = deque()
        has_sound = first.file and first._file_time is not None
        self._sound = (
            Soundtrack.of(first.file, self._container) if first.file and has_sound else None
        )

    def add(self, frame: Frame, picture: Pixels) -> None:
        if picture.shape[1::-1] != self._size:
            picture, _ = letterbox(picture, self._size)
        width, height = self._size
        if width % 2 or height % 2:
            picture = cv2.copyMakeBorder(picture, 0, height % 2, 0, width % 2, cv2.BORDER_REPLICATE)
        planes = self._reformatter.reformat(
            av.VideoFrame.from_ndarray(picture, "bgr24"),
            format="yuv420p",
            dst_colorspace=Colorspace.ITU709,
            dst_color_range=ColorRange.MPEG,
            interpolation=_ROUNDED,
            threads=1,
        )
        seconds = frame.media_time - self._start
        planes.pts = self._last_tick = max(round(seconds / _TICK), self._last_tick + 1)
        planes.time_base = _TICK
        self._durations.append(round(frame._duration / _TICK))
        self._encode(planes)
        if self._sound and frame._file_time is not None:
            self._sound.follow(frame._file_time, seconds, frame._duration)

    def close(self, *, whole_source: bool) -> None:
        with self._container, ExitStack() as after:
            if self._sound:
                after.callback(self._sound.close, to_the_end=whole_source)
            self._encode(None)

    def _encode(self, planes: av.VideoFrame | None) -> None:
        assert isinstance(self._stream, av.VideoStream)
        for packet in self._stream.encode(planes):
            packet.duration = self._durations.popleft()  # or the last frame would have no length
            self._container.mux(packet)


class VideoSink(BlockingSink):
    """A file that has been closed, or has failed, is kept: the video goes on in `NAME.2.mp4`."""

    name = "output"

    def __init__(self, path: Path, painter: Painter, read_to_end: Callable[[], bool]) -> None:
        self._path = path
        self._painter = painter
        self._read_to_end = read_to_end
        self._file: _VideoFile | None = None
        self._part = 1
        self._failure: tuple[float, OutputError] | None = None

    @property
    def _current(self) -> Path:
        suffix = self._path.suffix
        return self._path.with_suffix(f".{self._part}{suffix}" if self._part > 1 else suffix)

    def write(self, result: Result) -> None:
        if self._failure and time.monotonic() - self._failure[0] < _RETRY_SECONDS:
            raise OutputError(*self._failure[1].args)
        picture = self._painter(result).bgr
        try:
            with writing(self._current):
                if self._file is None:
                    if self._part > 1:
                        log.info("The video goes on in %s.", self._current)
                    self._file = _VideoFile(self._current, result.frame, picture)
                self._file.add(result.frame, picture)
        except Exception as error:
            self._failure = time.monotonic(), OutputError(describe(error))
            with suppress(OutputError, av.FFmpegError):
                self.finish()
            raise

    def finish(self) -> None:
        file, self._file, path = self._file, None, self._current
        if file is not None:
            try:
                with writing(path):
                    file.close(whole_source=self._read_to_end())
            finally:
                self._part += path.is_file() and path.stat().st_size > 0
