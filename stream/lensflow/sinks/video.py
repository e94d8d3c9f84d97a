"""The painted frames as a video file, with the source's timing, sound and subtitles."""

from __future__ import annotations

import logging
import threading
import time
from collections import deque
from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any, Self

import av
from av.container import OutputContainer

from lensflow.core.errors import OutputError, describe
from lensflow.core.frame import Frame
from lensflow.core.result import Result
from lensflow.core.sink import BlockingSink, Sink
from lensflow.media.carried_tracks import CarriedTracks, Moment
from lensflow.media.encoder import Encoder
from lensflow.media.video_formats import CONTAINERS, Encoding
from lensflow.sinks.output import Earlier, FileTarget, OutputContext
from lensflow.system.files import set_aside, writing

log = logging.getLogger("lensflow")

_RETRY_SECONDS = 10


def moment_of(frame: Frame, start: float) -> Moment | None:
    """Its times in a video that begins at the media time `start`. None if no sound goes with it."""
    timing = frame.timing
    if timing.file_time is None:
        return None
    return Moment(timing.file_time, frame.media_time - start, timing.duration, timing.loops)


class VideoWriter:
    """One file, at the size of its first frame."""

    def __init__(self, target: VideoTarget, path: Path, first: Frame) -> None:
        kind = CONTAINERS[target.path.suffix.lower()]
        # Sound is muxed in step with the frames, so nothing need wait for it.
        options = {**kind.options, "flush_packets": "1", "max_interleave_delta": "500000"}
        self._container = av.open(f"file:{path}", "w", kind.name, container_options=options)
        self._encoder = target.encoder(self._container, first, self._mux)
        self._start = first.media_time
        self._in_the_encoder: deque[Moment] = deque()
        self._tracks = None
        if first.file and first.timing.file_time is not None and first.file.is_file():
            self._tracks = CarriedTracks(
                first.file, self._container, first.timing.file_time, only_sound=first.redacted
            )

    def add(self, frame: Frame) -> None:
        seconds = frame.media_time - self._start
        if self._tracks and (moment := moment_of(frame, self._start)):
            self._in_the_encoder.append(moment)
        self._encoder.add(frame.picture, seconds, frame.timing.duration, alpha=frame.metadata.alpha)

    def add_encoded(self, packet: av.Packet[Any], moment: Moment | None) -> None:
        """In place of `add`: a packet of another of the target's encoders, for the same `first`."""
        if self._tracks and moment:
            self._in_the_encoder.append(moment)
        packet.stream = self._encoder.stream
        self._mux(packet)

    def close(self, *, whole_source: bool) -> None:
        with self._container, ExitStack() as after:
            if self._tracks:
                after.callback(self._tracks.close, to_the_end=whole_source)
            self._encoder.flush()

    def _mux(self, packet: av.Packet[Any]) -> None:
        self._container.mux(packet)
        if self._tracks and self._in_the_encoder:
            self._tracks.follow(self._in_the_encoder.popleft())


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

    def __init__(self, target: VideoTarget, context: OutputContext) -> None:
        self.name = context.name
        self._target = target
        names = context.keep(VideoNames, VideoNames)
        names.reserve(target.path)
        self._next_name = partial(names.next_for, target.path, context.earlier)
        self._render = context.render
        self._read_to_end = context.read_to_end
        self._file: VideoWriter | None = None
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
                    self._file = VideoWriter(self._target, self._current, frame)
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
    forms = tuple(CONTAINERS)

    transparent: bool = False
    encoding: Encoding = field(default_factory=Encoding)

    def with_transparency(self) -> Self:
        if not CONTAINERS[self.path.suffix.lower()].alpha_codecs:
            return super().with_transparency()
        return replace(self, transparent=True)

    def with_encoding(self, encoding: Encoding) -> Self:
        encoding.codec_for(self.path, transparent=self.transparent)  # which raises if it cannot
        return replace(self, encoding=encoding)

    def encoder(
        self, container: OutputContainer, first: Frame, take: Callable[[av.Packet[Any]], None]
    ) -> Encoder:
        hurried = not first.is_video_file
        codec = self.encoding.codec_for(self.path, transparent=self.transparent, hurried=hurried)
        return Encoder(container, codec, first.picture, first.timing.duration, take)

    def locked_path(self, *, stills: bool) -> Path | None:
        return self.path

    def sink(self, context: OutputContext) -> Sink:
        return VideoSink(self, context)


def _holds_data(path: Path) -> bool:
    return path.is_file() and path.stat().st_size > 0
