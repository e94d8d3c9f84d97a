"""Hands a source's packets on, for clips."""

from __future__ import annotations

import time
from collections.abc import Callable
from typing import Any

import av

from lensflow.media.packets import EncodedPacket, copy_of

_FALLBACK_RATE = 25
_LEAST_STEP = 0.001
_REORDERING_SECONDS = 0.25
_JUMP_SECONDS = 10
_BARE = ("avi", "h264", "hevc")


class PacketTap:
    """Call it with each packet of the video, on the source's thread, across reconnections."""

    def __init__(self, take: Callable[[EncodedPacket], None], moment: Callable[[], float]) -> None:
        self._take = take
        self._moment = moment
        self._stream: av.VideoStream | None = None
        self._coding: av.VideoStream | None = None
        self._kind: object = None
        self._offset: float | None = None  # from the source's stamps to the packets'
        self._dts = self._arrival = 0.0

    def __call__(self, stream: av.VideoStream, packet: av.Packet[Any], *, untimed: bool) -> None:
        if stream is not self._stream:
            if not (packet.is_keyframe and stream.codec_context.width):
                return  # nothing before the first key frame can be shown
            self._begin(stream)
        assert self._coding is not None
        tick, now = float(packet.time_base or 0), time.monotonic()
        duration = (packet.duration or 0) * tick or float(
            1 / (stream.guessed_rate or _FALLBACK_RATE)
        )
        if untimed:
            duration = min(now - self._arrival, 1)
        stamps = (None, None) if untimed else (packet.dts, packet.pts)
        dts, pts = self._timed(
            *(None if s is None else s * tick for s in stamps), duration=duration
        )
        self._dts, self._arrival = dts, now
        encoded = EncodedPacket(
            data=bytes(packet),
            key=packet.is_keyframe,
            dts=dts,
            pts=pts,
            duration=duration,
            ordered=not (
                stream.codec_context.has_b_frames and stream.container.format.name in _BARE
            ),
            moment=self._moment(),
            coding=self._coding,
        )
        self._take(encoded)

    def _begin(self, stream: av.VideoStream) -> None:
        self._stream, self._offset, context = stream, None, stream.codec_context
        kind = context.name, context.width, context.height, context.extradata
        if kind != self._kind:
            self._kind, self._coding = kind, copy_of(stream)

    def _timed(
        self, dts: float | None, pts: float | None, *, duration: float
    ) -> tuple[float, float]:
        """Matroska begins without dts, AVI has no pts, and RTSP may begin with neither."""
        following, stamp = self._dts + duration, pts if dts is None else dts
        if stamp is None:
            return following, following
        if self._offset is None or not -1 < stamp + self._offset - self._dts < _JUMP_SECONDS:
            self._offset = following - stamp + (_REORDERING_SECONDS if dts is None else 0)
        decoded = max(self._dts + _LEAST_STEP, 0 if dts is None else dts + self._offset)
        return decoded, max(decoded, 0 if pts is None else pts + self._offset)
