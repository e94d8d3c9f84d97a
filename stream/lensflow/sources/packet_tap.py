"""Copies a source's packets off, as they are read."""

from __future__ import annotations

import math
import time
from collections.abc import Callable
from typing import Any

import av

from lensflow.media.packets import EncodedPacket, PacketStream, copy_of, copy_of_audio
from lensflow.media.parameter_sets import with_parameters_of
from lensflow.sources.clock import Timeline
from lensflow.sources.sound_clock import SoundClock

_FALLBACK_RATE = 25
_REORDERING_SECONDS = 0.25
_JUMP_SECONDS = 10
_SOUND_SECONDS = 0.02  # of a packet that does not say
_FORMATS_WITHOUT_PTS = ("avi", "h264", "hevc")
_FORMATS_WITH_TWO_CLOCKS = ("rtsp", "sdp", "rtp")  # whose packets are sent as they are made


class PacketTap:
    """Publishes a source's packets to its PacketStream, on the source's thread.

    Their time stamps stay continuous across reconnections. With `mute`, no sound gets further.
    """

    def __init__(
        self, packets: PacketStream, media_time: Callable[[], float], *, mute: bool = False
    ) -> None:
        self._packets, self._media_time, self._mute = packets, media_time, mute
        self._stream: av.VideoStream | None = None
        self._stream_copy: av.VideoStream | None = None
        self._kind: object = None
        self._audio: tuple[object, av.AudioStream] | None = None  # its kind, and a copy of it
        self._timeline = Timeline(reordering=1, longest_gap=_JUMP_SECONDS)
        self._timeline.now = self._dts = self._arrival = 0.0
        self._live = False

    def pts_of(self, stamp: float | None) -> float:
        """Where a frame that has just been decoded lies on the packets' timeline."""
        offset = self._timeline.offset
        pts = math.inf if stamp is None or offset is None else stamp + offset
        return pts if abs(pts - self._dts) < _JUMP_SECONDS else self._dts

    def add_other(self, packet: av.Packet[Any]) -> None:
        """Publish a packet that is not video, if it is of the first audio track."""
        offset = self._timeline.offset
        if self._mute or not self._packets.wants_audio or offset is None or packet.pts is None:
            return
        stream = packet.stream
        if not (isinstance(stream, av.AudioStream) and stream.codec_context and self._stream):
            return
        container = self._stream.container  # which is not the packet's just after a reconnection
        if stream.container is not container or stream.index != container.streams.audio[0].index:
            return
        tick, context = float(packet.time_base or 0), stream.codec_context
        duration = (packet.duration or 0) * tick
        video = self._dts + (time.monotonic() - self._arrival if self._live else 0)
        pts = self._sound.place(packet.pts * tick, duration or _SOUND_SECONDS, video, offset)
        kind = context.name, context.sample_rate, context.channels, context.extradata
        if self._audio is None or self._audio[0] != kind:
            self._audio = kind, copy_of_audio(stream)
        encoded = EncodedPacket(
            data=bytes(packet),
            key=True,
            dts=pts,
            pts=pts,
            duration=duration,
            ordered=True,
            media_time=self._media_time(),
            stream=self._audio[1],
        )
        self._packets.publish_audio(encoded)

    def add_video(
        self, stream: av.VideoStream, packet: av.Packet[Any], *, live: bool, untimed: bool = False
    ) -> None:
        """Publish a video packet. If `untimed`, it is stamped by its arrival."""
        if not self._packets.wants_video:
            self._stream = None
            return
        if stream is not self._stream:
            if not (packet.is_keyframe and stream.codec_context.width):
                return  # nothing before the first key frame can be shown
            self._begin(stream)
        assert self._stream_copy is not None
        if packet.is_keyframe:
            self._stream_copy = with_parameters_of(packet, self._stream_copy)
        tick, now = float(packet.time_base or 0), time.monotonic()
        duration = (packet.duration or 0) * tick or float(
            1 / (stream.guessed_rate or _FALLBACK_RATE)
        )
        if untimed:
            duration = min(now - self._arrival, 1)
        stamps = (None, None) if untimed else (packet.dts, packet.pts)
        dts, pts = (None if each is None else each * tick for each in stamps)
        # Matroska begins without dts, AVI has no pts, and RTSP may begin with neither.
        if dts is None and pts is not None and stream.codec_context.has_b_frames:
            dts = self._guessed_dts(pts, duration)
        stamp, waited = pts if dts is None else dts, now - self._arrival if live else None
        self._dts = self._timeline.place(stamp, duration, waited)
        self._arrival, self._live = now, live
        encoded = EncodedPacket(
            data=bytes(packet),
            key=packet.is_keyframe,
            dts=self._dts,
            pts=max(self._dts, self.pts_of(pts)),
            duration=duration,
            ordered=not (
                stream.codec_context.has_b_frames
                and stream.container.format.name in _FORMATS_WITHOUT_PTS
            ),
            media_time=self._media_time(),
            stream=self._stream_copy,
        )
        self._packets.publish_video(encoded)

    def _begin(self, stream: av.VideoStream) -> None:
        self._stream, context = stream, stream.codec_context
        self._timeline.restart()
        apart = stream.container.format.name in _FORMATS_WITH_TWO_CLOCKS
        self._sound = SoundClock(most_lead=1 if apart else _JUMP_SECONDS, may_drift=apart)
        kind = context.name, context.width, context.height, context.extradata
        if kind != self._kind:
            self._kind, self._stream_copy = kind, copy_of(stream)

    def _guessed_dts(self, pts: float, duration: float) -> float:
        """Early enough for any frame that follows, and is shown before this one."""
        if (offset := self._timeline.offset) is None:
            return pts - max(_REORDERING_SECONDS, 2 * duration)
        return self._dts - offset + duration / 2
