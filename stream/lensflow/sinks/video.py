"""The painted frames as a video file, with the source's timing and sound."""

from __future__ import annotations

import logging
import threading
import time
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import count
from pathlib import Path
from typing import Self

import av

from lensflow.core.errors import OutputError, describe
from lensflow.core.files import set_aside, writing
from lensflow.core.frame import Frame
from lensflow.core.result import Result
from lensflow.core.sink import BlockingSink, Sink
from lensflow.media.encoder import (
    H264,
    MP4_FRAGMENTS,
    PRORES_WITH_ALPHA,
    VP9,
    VP9_WITH_ALPHA,
    Codec,
    Encoder,
)
from lensflow.media.soundtrack import Soundtrack
from lensflow.sinks.output import Earlier, FileTarget, OutputContext

log = logging.getLogger("lensflow")

_RETRY_SECONDS = 10


@dataclass(frozen=True, slots=True)
class _Format:
    container: str
    container_options: dict[str, str]
    codec: Codec
    with_alpha: Codec | None = None


_CLUSTERS = {"cluster_time_limit": "1000"}
FORMATS = {
    ".mp4": _Format("mp4", MP4_FRAGMENTS, H264),
    ".m4v": _Format("mp4", MP4_FRAGMENTS, H264),
    ".mov": _Format("mov", MP4_FRAGMENTS, H264, PRORES_WITH_ALPHA),
    ".mkv": _Format("matroska", _CLUSTERS, H264, VP9_WITH_ALPHA),
    ".webm": _Format("webm", _CLUSTERS, VP9, VP9_WITH_ALPHA),
    ".ts": _Format("mpegts", {}, H264),
}


class _VideoFile:
    """One file, at the size of its first frame."""

    def __init__(self, path: Path, first: Frame, *, transparent: bool) -> None:
        kind = FORMATS[path.suffix.lower()]
        # Sound is muxed in step with the frames, so nothing need wait for it.
        options = {**kind.container_options, "flush_packets": "1", "max_interleave_delta": "500000"}
        self._container = av.open(f"file:{path}", "w", kind.container, container_options=options)
        codec = kind.with_alpha if transparent and kind.with_alpha else kind.codec
        self._encoder = Encoder(self._container, codec, first.size, first._duration)
        self._start = first.media_time
        has_sound = first.file and first._file_time is not None
        self._sound = (
            Soundtrack.of(first.file, self._container) if first.file and has_sound else None
        )

    def add(self, frame: Frame) -> None:
        seconds = frame.media_time - self._start
        self._encoder.add(frame.bgr, seconds, frame._duration, alpha=frame._metadata.alpha)
        if self._sound and frame._file_time is not None:
            self._sound.follow(frame._file_time, seconds, frame._duration)

    def close(self, *, whole_source: bool) -> None:
        with self._container, ExitStack() as after:
            if self._sound:
                after.callback(self._sound.close, to_the_end=whole_source)
            self._encoder.flush()


class VideoNames:
    """Gives out the names of a run's video files, each only once. Any thread may call.

    A camera's second file is `NAME.2.mp4`, which could be another camera's first.
    """

    def __init__(self) -> None:
        self._reserved: set[Path] = set()
        self._given: set[Path] = set()
        self._lock = threading.Lock()

    def reserve(self, path: Path) -> None:
        """Keep it for the first file of the camera whose output it is."""
        with self._lock:
            self._reserved.add(path)

    def next_for(self, path: Path, earlier: Earlier) -> Path:
        with self._lock:
            if path in self._given or (earlier == "resume" and path.exists()):
                taken = self._given | self._reserved
                parts = (path.with_stem(f"{path.stem}.{number}") for number in count(2))
                path = next(part for part in parts if part not in taken and not part.exists())
                log.info("The video goes on in %s.", path)
            elif earlier == "set aside":
                set_aside(path)
            self._given.add(path)
            return path


class VideoSink(BlockingSink):
    """Writes a video. A file that has failed is kept, and the video goes on in another."""

    def __init__(self, path: Path, context: OutputContext, *, transparent: bool = False) -> None:
        self.name = context.name
        self._transparent = transparent
        names = context.keep(VideoNames, VideoNames)
        names.reserve(path)
        self._next_name = partial(names.next_for, path, context.earlier)
        self._render = context.render
        self._read_to_end = context.read_to_end
        self._file: _VideoFile | None = None
        self._current: Path | None = None
        self._failure: tuple[float, OutputError] | None = None

    def write(self, result: Result) -> None:
        if self._failure and time.monotonic() - self._failure[0] < _RETRY_SECONDS:
            raise OutputError(*self._failure[1].args)
        frame = self._render(result)
        try:
            if self._current is None or (self._file is None and _holds_data(self._current)):
                self._current = self._next_name()
            with writing(self._current):
                if self._file is None:
                    self._file = _VideoFile(self._current, frame, transparent=self._transparent)
                self._file.add(frame)
        except Exception as error:
            self._failure = time.monotonic(), OutputError(describe(error))
            with suppress(OutputError, av.FFmpegError):
                self.finish()
            raise

    def finish(self) -> None:
        file, self._file = self._file, None
        if file and self._current:
            with writing(self._current):
                file.close(whole_source=self._read_to_end())


@dataclass(frozen=True)
class VideoTarget(FileTarget):
    forms = tuple(FORMATS)

    transparent: bool = False

    def with_transparency(self) -> Self:
        if FORMATS[self.path.suffix.lower()].with_alpha is None:
            return super().with_transparency()
        return replace(self, transparent=True)

    def locked_path(self, *, stills: bool) -> Path | None:
        return self.path

    def sink(self, context: OutputContext) -> Sink:
        return VideoSink(self.path, context, transparent=self.transparent)


def _holds_data(path: Path) -> bool:
    return path.is_file() and path.stat().st_size > 0
