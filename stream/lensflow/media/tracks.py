"""One sound or subtitle track of a file, on its way into another: copied, or encoded again."""

from __future__ import annotations

import logging
import math
from collections.abc import Iterator
from fractions import Fraction
from pathlib import Path
from typing import Any

import av
from av.container import InputContainer, OutputContainer
from av.stream import Discard
from av.subtitles.stream import SubtitleStream
from av.subtitles.subtitle import SubtitleSet

from lensflow.core.errors import describe
from lensflow.media.containers import codec_of, open_input, packets_of

log = logging.getLogger("lensflow")

_LOSSLESS = ("flac", "alac", "truehd", "pcm_s16le", "pcm_s24le", "pcm_s32le", "pcm_f32le")
# What players expect in each container. Any other is encoded again.
_SOUND = {
    "mp4": ("aac", "mp3", "ac3", "eac3"),
    "mov": (
        "aac",
        "mp3",
        "ac3",
        "eac3",
        "alac",
        "pcm_s16le",
        "pcm_s24le",
        "pcm_s16be",
        "pcm_s24be",
    ),
    "matroska": ("aac", "mp2", "mp3", "ac3", "eac3", "dts", "opus", "vorbis", *_LOSSLESS),
    "webm": ("opus", "vorbis"),
    "mpegts": ("aac", "mp2", "mp3", "ac3", "eac3"),
}
_TEXT = ("subrip", "ass", "webvtt", "mov_text")
_SUBTITLES = {
    "mp4": ("mov_text",),
    "mov": ("mov_text",),
    "matroska": ("subrip", "ass", "webvtt", "dvd_subtitle", "dvb_subtitle", "hdmv_pgs_subtitle"),
    "webm": ("webvtt",),
    "mpegts": ("dvb_subtitle",),
}
_LAYOUTS = {1: "mono", 2: "stereo", 7: "7.1", 8: "7.1"}  # and any other becomes 5.1
_BITS_FOR_EACH_CHANNEL = 80_000
# These have two codes each, and FFmpeg can write only one of them into a QuickTime file.
_QUICKTIME_LANGUAGES = {
    "deu": "ger",
    "fre": "fra",
    "nld": "dut",
    "swe": "sve",
    "ell": "gre",
    "zho": "chi",
    "cze": "ces",
}


JUMP_SECONDS = 0.3  # time stamps are out of order by less, in a file that does not order them
_PATIENCE_SECONDS = 3
_MILLISECOND = Fraction(1, 1000)
_ASS_FIELDS = 8  # before the text
# About the first six minutes of a DVD, which is read but not kept.
_LONG_PROBING = {"probesize": "300000000", "analyzeduration": "900000000", "fflags": "nobuffer"}


def open_with_all_tracks(path: Path) -> InputContainer:
    """Open a file, probing far: a DVD's lists no tracks, and subtitles may begin minutes in."""
    source = open_input(f"file:{path}")
    if source.format.name == "mpeg":
        source.close()
        source = open_input(f"file:{path}", container_options=_LONG_PROBING)
        source.seek(0, any_frame=True, unsupported_byte_offset=True)
    return source


def track_for(path: Path, stream: av.stream.Stream, output: OutputContainer) -> Mp4Track | None:
    """Add a track like that one to the output. None if the output cannot hold it."""
    codec, container = codec_of(stream), output.format.name
    if (
        isinstance(stream, av.AudioStream)
        and stream.codec_context
        and stream.codec_context.channels
    ):
        # A transport stream's AAC has its set-up in each packet, where other containers lack it.
        bare = codec == "aac" and not stream.codec_context.extradata
        copied = codec in _SOUND[container] and not bare
        return (Mp4Track if copied else _EncodedSound)(path, stream, output)
    if stream.type == "subtitle" and codec in _SUBTITLES[container]:
        return Mp4Track(path, stream, output)
    if codec in _TEXT and _SUBTITLES[container][0] in _TEXT:
        return _ConvertedText(path, stream, output)
    return None


class Mp4Track:
    """Copies a track's packets. It reads the file for itself, however that is interleaved."""

    def __init__(self, path: Path, stream: av.stream.Stream, output: OutputContainer) -> None:
        self._path, self._index, self._output = path, stream.index, output
        self._is_sound = stream.type == "audio"
        self._track = self._add(stream)
        self._track.disposition = stream.disposition
        for key, value in stream.metadata.items():
            if key.lower() in ("language", "title"):
                respelt = _QUICKTIME_LANGUAGES if output.format.name == "mov" else {}
                self._track.metadata[key.lower()] = respelt.get(value, value)
        self._written_to = -math.inf
        self._waiting: av.Packet[Any] | None = None
        self._offset: float | None = None  # from its own clock to the output's
        self._packets: Iterator[av.Packet[Any]] = iter(())
        self._stamp = -math.inf  # of the latest packet, on its own clock
        self._open()

    def rewind(self) -> None:
        self._source.close()
        self._open()

    def write_until(self, end: float, offset: float) -> None:
        """`end` is on the output's clock, and `offset` leads there from the video's own."""
        if self._offset is None or not self._is_sound:
            self._offset = offset
        while packet := self._waiting or next(self._packets, None):
            assert packet.pts is not None and packet.time_base
            self._waiting, stamp = packet, float(packet.pts * packet.time_base)
            if stamp < self._stamp - JUMP_SECONDS:  # as where two recordings were joined
                if offset == self._offset and end < self._written_to + _PATIENCE_SECONDS:
                    return  # until the video's clock has gone back too
                self._offset = self._written_to - stamp if offset == self._offset else offset
            self._stamp, start = stamp, stamp + self._offset
            if start >= end:
                return
            self._waiting = None
            if self._is_sound:
                # An encoder's lead-in may lie just before zero, and earlier sound may not.
                wanted = start > max(self._written_to + 0.0005, -0.1)
            else:  # two subtitles may begin together, and one may be showing at the start
                wanted = start + (packet.duration or 0) * packet.time_base >= 0
                start = max(start, self._written_to, 0)
            if wanted:
                self._written_to = start
                packet.pts = packet.dts = round(start / packet.time_base)
                self._write(packet)

    def finish(self) -> None:
        """Write what an encoder still holds."""

    def close(self) -> None:
        self._source.close()

    def _add(self, stream: Any) -> Any:
        track = self._output.add_stream_from_template(stream, opaque=True)
        if codec_of(stream) == "dvd_subtitle" and not stream.codec_context.extradata:
            video = stream.container.streams.video[0]  # by which players scale them
            track.codec_context.extradata = f"size: {video.width}x{video.height}\n".encode()
        return track

    def _write(self, packet: av.Packet[Any]) -> None:
        packet.stream = self._track
        self._output.mux(packet)

    def _open(self) -> None:
        self._source = open_with_all_tracks(self._path)
        self._stamp, self._offset = -math.inf, None
        for other in self._source.streams:
            if other.index != self._index:
                other.discard = Discard.all
        self._packets, self._waiting = self._read(), None

    def _read(self) -> Iterator[av.Packet[Any]]:
        try:
            yield from (p for p in packets_of(self._source, self._index) if p.pts is not None)
        except av.FFmpegError as error:
            log.warning(
                "Mp4Track %d of %s breaks off: %s.", self._index, self._path, describe(error)
            )


class _EncodedSound(Mp4Track):
    def finish(self) -> None:
        self._output.mux(self._track.encode(None))

    def _add(self, stream: av.AudioStream) -> Any:
        own, container = stream.codec_context, self._output.format.name
        layout = av.AudioLayout(_LAYOUTS.get(own.channels, "5.1"))
        if container == "matroska" and own.codec.lossless and not own.codec.lossy:
            depth = "s16" if own.format.bits <= 16 else "s32"
            return self._output.add_stream("flac", own.sample_rate, layout=layout, format=depth)
        encoder = "libopus" if container == "webm" else "aac"
        bit_rate = _BITS_FOR_EACH_CHANNEL * layout.nb_channels
        return self._output.add_stream(encoder, rate=48_000, layout=layout, bit_rate=bit_rate)

    def _write(self, packet: av.Packet[Any]) -> None:
        try:
            encoded = [each for frame in packet.decode() for each in self._track.encode(frame)]
        except (av.InvalidDataError, ValueError):
            return  # one damaged packet is a click, and no reason to lose the video
        self._output.mux(encoded)


class _ConvertedText(Mp4Track):
    """Converts text subtitles. An MP4 shows one at a time, so overlaps are split and merged."""

    def __init__(self, path: Path, stream: av.stream.Stream, output: OutputContainer) -> None:
        super().__init__(path, stream, output)
        self._showing: list[tuple[int, bytes]] = []  # each one's end, and its line of ASS
        self._cut_at = 0  # all in milliseconds

    def write_until(self, end: float, offset: float) -> None:
        super().write_until(end, offset)
        self._end_those_before(1000 * end)

    def finish(self) -> None:
        self._end_those_before(math.inf)

    def _add(self, stream: Any) -> Any:
        stream.codec_context.open(strict=False)
        track = self._output.add_stream(_SUBTITLES[self._output.format.name][0])
        assert isinstance(track, SubtitleStream)
        track.codec_context.subtitle_header = stream.codec_context.subtitle_header
        track.codec_context.time_base = track.time_base = _MILLISECOND
        return track

    def _write(self, packet: av.Packet[Any]) -> None:
        try:
            lines = [line.ass for line in packet.decode()]
        except av.InvalidDataError as error:
            log.warning("A subtitle of %s is left out: %s.", self._path, describe(error))
            return
        start = round(1000 * self._written_to)
        end = start + round((packet.duration or 0) * (packet.time_base or 0) / _MILLISECOND)
        self._end_those_before(start)
        self._cut(start)
        self._showing += [(end, line) for line in lines]

    def _end_those_before(self, time: float) -> None:
        while self._showing and (first_end := min(self._showing)[0]) <= time:
            self._cut(first_end)
            self._showing = [each for each in self._showing if each[0] > first_end]

    def _cut(self, time: int) -> None:
        start, self._cut_at = self._cut_at, max(time, self._cut_at)
        if self._showing and time > start:
            first, *others = (line for _, line in self._showing)
            text = rb"\N".join([first, *(line.split(b",", _ASS_FIELDS)[-1] for line in others)])
            made = self._track.codec_context.encode_subtitle(
                SubtitleSet.create(text, 0, time - start)
            )
            made.time_base, made.duration = _MILLISECOND, time - start
            made.pts = made.dts = start
            super()._write(made)
