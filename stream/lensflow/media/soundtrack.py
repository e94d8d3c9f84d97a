"""Carries a video file's sound into the video that is written from it."""

from __future__ import annotations

import logging
import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import av
from av.container import InputContainer, OutputContainer
from av.stream import Disposition

from lensflow.core.errors import describe
from lensflow.media.containers import open_input

log = logging.getLogger("lensflow")

# What players expect in each container. Any other sound is encoded again, as the first of these.
_PLAYABLE = {
    "mp4": ("aac", "mp3", "ac3", "eac3"),
    "mov": ("aac", "mp3", "ac3", "eac3", "alac"),
    "matroska": ("aac", "mp3", "ac3", "eac3", "opus", "vorbis", "flac"),
    "webm": ("opus", "vorbis"),
    "mpegts": ("aac", "mp3", "ac3"),
}
_ENCODERS = {"aac": "aac", "opus": "libopus"}


def _main_sound(source: InputContainer) -> av.AudioStream:
    return max(source.streams.audio, key=lambda s: bool(s.disposition & Disposition.default))


class Soundtrack:
    """Copies or transcodes a file's audio, in step with the video frames that are written.

    The sound up to each frame's end is written beside that frame.
    """

    def __init__(self, path: Path, source: InputContainer, output: OutputContainer) -> None:
        self._path = path
        self._source = source
        self._output = output
        stream = _main_sound(source)
        self._index = stream.index
        playable = _PLAYABLE[output.format.name]
        # A transport stream's AAC has its set-up in each packet, where other containers lack it.
        bare = stream.codec_context.name == "aac" and not stream.codec_context.extradata
        self._copying = stream.codec_context.codec.canonical_name in playable and not bare
        self._track: Any
        if self._copying:
            self._track = output.add_stream_from_template(stream)
        else:
            layout = "mono" if stream.codec_context.channels == 1 else "stereo"
            self._track = output.add_stream(_ENCODERS[playable[0]], rate=48_000, layout=layout)
        self._packets = self._read()
        self._waiting: av.Packet[Any] | None = None
        self._file_time = -math.inf
        self._offset = 0.0
        self._written_to = -math.inf

    @classmethod
    def of(cls, path: Path, output: OutputContainer) -> Soundtrack | None:
        """Open a file's soundtrack. None if it has no sound."""
        if not path.is_file():
            return None
        source = open_input(f"file:{path}")
        if source.streams.audio and _main_sound(source).codec_context is not None:
            return cls(path, source, output)
        source.close()
        return None

    def follow(self, file_time: float, output_time: float, duration: float) -> None:
        """Write the sound for a frame from `file_time` in the source, written at `output_time`."""
        if file_time < self._file_time - duration:  # the file has looped
            self._source.close()
            self._source = open_input(f"file:{self._path}")
            self._packets, self._waiting = self._read(), None
        self._file_time, self._offset = file_time, output_time - file_time
        self._write_until(file_time + duration)

    def close(self, *, to_the_end: bool) -> None:
        """Finish the track. `to_the_end` includes the sound that runs on after the last frame."""
        with self._source:
            if to_the_end:
                self._write_until(math.inf)
            if not self._copying:
                self._output.mux(self._track.encode(None))

    def _read(self) -> Iterator[av.Packet[Any]]:
        try:
            yield from (p for p in self._source.demux(self._index) if p.pts is not None)
        except av.FFmpegError as error:
            log.warning("The sound of %s breaks off: %s.", self._path, describe(error))

    def _write_until(self, file_time: float) -> None:
        while packet := self._waiting or next(self._packets, None):
            assert packet.pts is not None and packet.time_base
            start = float(packet.pts * packet.time_base)
            self._waiting = packet if start >= file_time else None
            if self._waiting:
                return
            # An encoder's lead-in may lie just before zero; sound from before the video may not.
            if start + self._offset > max(self._written_to + 0.001, -0.1):
                self._written_to = start + self._offset
                packet.pts = packet.dts = round(self._written_to / packet.time_base)
                self._write(packet)

    def _write(self, packet: av.Packet[Any]) -> None:
        if self._copying:
            packet.stream = self._track
            self._output.mux(packet)
            return
        try:
            encoded = [each for frame in packet.decode() for each in self._track.encode(frame)]
        except (av.InvalidDataError, ValueError):
            return  # one damaged packet is a click, and no reason to lose the video
        self._output.mux(encoded)
