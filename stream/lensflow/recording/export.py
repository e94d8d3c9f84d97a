"""Joins a span of recorded segments into one MP4."""

from __future__ import annotations

import io
import logging
import math
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import datetime, tzinfo
from pathlib import Path
from typing import Any

import av
import numpy as np
from av.bitstream import BitStreamFilterContext
from av.container import InputContainer

from lensflow.core.errors import ConfigError, describe
from lensflow.media.containers import open_input
from lensflow.media.mp4_boxes import playable_part
from lensflow.media.packet_encoders import AacEncoder, silence
from lensflow.media.packets import AnyPacket, EncodedPacket, copy_of, copy_of_audio
from lensflow.media.transcoding import VideoTranscoder
from lensflow.recording.coverage import Coverage, Splice
from lensflow.recording.mp4_file import Mp4File, Pipe, kind_of
from lensflow.storage.segments import Segment
from lensflow.system.times import span_in

log = logging.getLogger("lensflow")

_PACKETS_AT_ONCE = 25
_NOTICE_SECONDS = 5  # for which a subtitle tells of a splice
_LAST_NOTICE_SECONDS = 1  # by which one outlasts the video, if the end is missing


def recorded_span(given: Mapping[str, str | None], zone: tzinfo) -> tuple[float, float]:
    """The `start` and `end` that a user typed. Raises ConfigError."""
    start, end = span_in(given, ("start", "end"), zone)
    if not 0 < end - start < math.inf:
        raise ConfigError("Give a 'start' and a later 'end', such as 2026-01-02T15:04.")
    return start, end


def nothing_recorded(camera: str) -> str:
    return (
        f"{camera} has no recording from that time. Check the time and its zone, and that the "
        "camera has 'record: true'. Old recordings are removed."
    )


def export_name(camera: str, start: float, zone: tzinfo) -> str:
    """An export's file name, without the characters that Windows refuses."""
    camera = re.sub(r'[<>:"|?*]', "_", camera)
    return f"{camera}_{datetime.fromtimestamp(start, zone):%Y-%m-%d_%H-%M-%S}.mp4"


class Export:
    """One video of a recording, from the key frame before `start` until `end`, in Unix time.

    Gaps are closed up. Each is named in a subtitle, and once it is closed in `splices`.

    Video is copied, unless the segments differ in their codec or it is to be `transcoded`.
    What is transcoded is H.264, and begins at `start` itself.
    """

    def __init__(
        self,
        target: Path | Pipe,
        segments: Sequence[Segment],
        start: float,
        end: float,
        zone: tzinfo,
        *,
        transcoded: bool = False,
    ) -> None:
        self._target, self._start, self._end = target, start, end
        mixed = len({segment.codec for segment in segments}) > 1
        self._transcoder = VideoTranscoder() if mixed or transcoded else None
        self._varies = len({segment.setup for segment in segments}) > 1
        sounds = Counter(segment.sound for segment in segments if segment.sound)
        self._sound = max(sounds, key=sounds.__getitem__, default=None)
        self._file: Mp4File | None = None
        self._next_dts = 0.0
        self._coverage, self._zone = Coverage(start, end), zone
        self._notice = -math.inf, ""  # until which time stamp, and its text

    @property
    def splices(self) -> Sequence[Splice]:
        return self._coverage.splices

    @property
    def has_video(self) -> bool:
        return self._file is not None

    def add(self, segment: Segment, content: bytes) -> None:
        """Give it each of the segments, in order."""
        for _ in self.adding(segment, content):
            pass

    def adding(self, segment: Segment, content: bytes) -> Iterator[bool]:
        """As `add`, with a pause after each second or so, in which the output can be sent."""
        packets = _cut(list(_packets_in(segment, content)), self._start, self._end)
        video = [packet for packet in packets if packet.is_video]
        if not video:
            return
        shift = self._next_dts - video[0].dts
        if splice := self._coverage.add(video[0].time, video[-1].time + video[-1].duration):
            self._notice = self._next_dts + _NOTICE_SECONDS, splice.text(self._zone)
        if self._transcoder and not self._next_dts:
            self._transcoder.earliest = self._start - segment.start + shift
        self._next_dts = video[-1].dts + shift + max(video[-1].duration, 0.001)
        ordered = sorted([*video, *self._sound_of(packets, video)], key=lambda each: each.dts)
        for number, packet in enumerate(ordered, 1):
            moved = replace(packet, dts=packet.dts + shift, pts=packet.pts + shift)
            transcoder = self._transcoder if packet.is_video else None
            self._write(transcoder.add(moved) if transcoder else [moved])
            if number == len(ordered) or (self._transcoder and number % _PACKETS_AT_ONCE == 0):
                yield True

    def close(self) -> None:
        last = self._coverage.close()
        if self._transcoder:
            self._write(self._transcoder.flush())
        if self._file:
            if last:
                self._notice = math.inf, last.text(self._zone)
            self._file.close(more_subtitles=_LAST_NOTICE_SECONDS if last else 0)

    def _sound_of(
        self, packets: Sequence[AnyPacket], video: Sequence[AnyPacket]
    ) -> list[AnyPacket]:
        """A track has one kind of sound from end to end, so a silent segment gets silence."""
        own = [packet for packet in packets if not packet.is_video]
        if self._sound is None or (own and kind_of(own[0]) == self._sound):
            return own
        if own:
            encoder = AacEncoder(own[0].stream, self._sound)
            return [made for packet in own for made in encoder.add(packet)]
        quiet = silence(*self._sound)
        times = np.arange(video[0].pts, video[-1].dts + video[-1].duration, quiet.duration)
        return [replace(quiet, dts=time, pts=time) for time in times.tolist()]

    def _write(self, packets: Sequence[AnyPacket]) -> None:
        for packet in packets:
            if self._file:
                self._file.add(packet)
            elif packet.is_video:
                self._file = Mp4File(
                    self._target, packet, varies=self._varies, subtitles=self._subtitle
                )

    def _subtitle(self, stamp: float) -> str:
        return self._notice[1] if stamp < self._notice[0] else ""


def _cut(packets: Sequence[AnyPacket], start: float, end: float) -> list[AnyPacket]:
    keys = [packet for packet in packets if packet.is_video and packet.key]
    if not keys:
        return []
    first = max((key for key in keys if key.time <= start), key=lambda k: k.time, default=keys[0])
    return [packet for packet in packets if first.time <= packet.time < end]


def _packets_in(segment: Segment, content: bytes) -> Iterator[AnyPacket]:
    """A segment's packets by `time`. One that a crash cut short gives as many as it has."""
    found: list[AnyPacket] = []
    try:
        with open_input(io.BytesIO(playable_part(content)), format="mp4") as container:
            found.extend(_demux(container, segment))
    except (av.FFmpegError, IndexError, ValueError) as error:
        if segment.importance != "open":
            log.warning("A recording of %s is damaged: %s.", segment.folder, describe(error))
    return iter(sorted(found, key=lambda packet: packet.time))


def _demux(container: InputContainer, segment: Segment) -> Iterator[AnyPacket]:
    video = container.streams.video[0]
    streams: dict[int, Any] = {each.index: copy_of_audio(each) for each in container.streams.audio}
    streams[video.index] = copy_of(video)
    # Each key frame then carries its own parameters, which may differ from segment to segment.
    in_band = None
    if segment.codec in ("h264", "hevc"):
        name = f"{segment.codec}_mp4toannexb"
        in_band = BitStreamFilterContext(name, video, streams[video.index])
    for read in container.demux():
        if read.dts is None or read.pts is None or read.is_corrupt:
            continue
        tick, index = float(read.time_base or 0), read.stream_index
        dts, pts, duration = read.dts * tick, read.pts * tick, (read.duration or 0) * tick
        for packet in in_band.filter(read) if in_band and index == video.index else [read]:
            yield EncodedPacket(
                data=bytes(packet),
                key=packet.is_keyframe,
                dts=dts,
                pts=pts,
                duration=duration,
                ordered=True,
                media_time=0,
                stream=streams[index],
                time=segment.start + dts,
            )
