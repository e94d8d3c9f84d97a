"""The painted frames as a video file, with the source's timing and sound."""

from __future__ import annotations

import logging
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path

import av

from lensflow.core.errors import OutputError, describe
from lensflow.core.files import writing
from lensflow.core.frame import Frame
from lensflow.core.result import Result
from lensflow.core.stages import BlockingSink
from lensflow.sinks.encoder import H264, MP4_FRAGMENTS, VP9, Codec, Encoder
from lensflow.sinks.pictures import Painter
from lensflow.sinks.soundtrack import Soundtrack

log = logging.getLogger("lensflow")

_RETRY_SECONDS = 10


@dataclass(frozen=True, slots=True)
class _Format:
    container: str
    container_options: dict[str, str]
    codec: Codec


_CLUSTERS = {"cluster_time_limit": "1000"}
FORMATS = {
    ".mp4": _Format("mp4", MP4_FRAGMENTS, H264),
    ".m4v": _Format("mp4", MP4_FRAGMENTS, H264),
    ".mov": _Format("mov", MP4_FRAGMENTS, H264),
    ".mkv": _Format("matroska", _CLUSTERS, H264),
    ".webm": _Format("webm", _CLUSTERS, VP9),
    ".ts": _Format("mpegts", {}, H264),
}


class _VideoFile:
    """One file, at the size of its first frame."""

    def __init__(self, path: Path, first: Frame) -> None:
        kind = FORMATS[path.suffix.lower()]
        # Sound is muxed in step with the frames, so nothing need wait for it.
        options = {**kind.container_options, "flush_packets": "1", "max_interleave_delta": "500000"}
        self._container = av.open(f"file:{path}", "w", kind.container, container_options=options)
        self._encoder = Encoder(self._container, kind.codec, first.size, first._duration)
        self._start = first.media_time
        has_sound = first.file and first._file_time is not None
        self._sound = (
            Soundtrack.of(first.file, self._container) if first.file and has_sound else None
        )

    def add(self, frame: Frame) -> None:
        seconds = frame.media_time - self._start
        self._encoder.add(frame.bgr, seconds, frame._duration)
        if self._sound and frame._file_time is not None:
            self._sound.follow(frame._file_time, seconds, frame._duration)

    def close(self, *, whole_source: bool) -> None:
        with self._container, ExitStack() as after:
            if self._sound:
                after.callback(self._sound.close, to_the_end=whole_source)
            self._encoder.flush()


class VideoSink(BlockingSink):
    """A file that has been closed, or has failed, is kept: the video goes on in `NAME.2.mp4`."""

    name = "output"

    def __init__(
        self,
        path: Path,
        painter: Painter,
        read_to_end: Callable[[], bool],
        *,
        resumed: bool = False,
    ) -> None:
        self._path = path
        self._painter = painter
        self._read_to_end = read_to_end
        self._file: _VideoFile | None = None
        self._part = 1
        while resumed and self._current.exists():
            self._part += 1
        self._failure: tuple[float, OutputError] | None = None

    @property
    def _current(self) -> Path:
        suffix = self._path.suffix
        return self._path.with_suffix(f".{self._part}{suffix}" if self._part > 1 else suffix)

    def write(self, result: Result) -> None:
        if self._failure and time.monotonic() - self._failure[0] < _RETRY_SECONDS:
            raise OutputError(*self._failure[1].args)
        frame = self._painter(result)
        try:
            with writing(self._current):
                if self._file is None:
                    if self._part > 1:
                        log.info("The video goes on in %s.", self._current)
                    self._file = _VideoFile(self._current, frame)
                self._file.add(frame)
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
