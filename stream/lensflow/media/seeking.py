"""Decodes chosen moments from the packets that a stream holds."""

from __future__ import annotations

import math
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from fractions import Fraction
from typing import NamedTuple

import av

from lensflow.core.picture import Picture
from lensflow.media.orientation import Converter
from lensflow.media.packets import VideoPacket, decoder_for

_TICK = Fraction(1, 90_000)
_RECENT_SECONDS, _RECENT_PIXELS = 0.5, 25e6  # of the latest frames, which are kept
_REORDERING_SECONDS = 1
_SECONDS_A_PIXEL = 2e-9  # a first guess at the time that decoding takes
_GUESS_WEIGHT = 10  # packets


class Shown(NamedTuple):
    pts: float
    picture: Picture


class Seeker:
    """Goes on from where it is, if that is quicker than from a key frame. For one thread."""

    def __init__(self) -> None:
        self._decoder: av.VideoCodecContext | None = None
        self._converter = Converter()
        self._fed: VideoPacket | None = None  # the latest that the decoder was given
        self._recent: deque[Shown] = deque()
        self._complete_after = math.inf  # each later frame is among the recent, or still to come
        self._seconds, self._packets = 0.0, 0  # that it has spent on decoding, and decoded

    def rest(self) -> None:
        """Let go of the decoder and its frames."""
        self._decoder = self._fed = None
        self._recent.clear()
        self._complete_after = math.inf

    def cost(self, packets: Sequence[VideoPacket], first: float, last: float) -> float:
        """The CPU seconds that `between` is likely to take."""
        start = packets[min(self._start(packets, first), len(packets) - 1)]
        count = sum(start.dts < each.dts <= last for each in packets) + 1
        count += round(max(last - packets[-1].dts, 0) / max(start.duration, 0.01))
        context = start.stream.codec_context
        guess = _SECONDS_A_PIXEL * context.width * context.height
        return count * (self._seconds + _GUESS_WEIGHT * guess) / (self._packets + _GUESS_WEIGHT)

    def between(
        self,
        packets: Sequence[VideoPacket],
        first: float,
        last: float,
        after: Callable[[VideoPacket], Sequence[VideoPacket]],
    ) -> Iterator[Shown]:
        """The frames with such a `pts`, in order. `after` waits for the packets that follow one."""
        start = self._start(packets, first)
        if not (start and packets[start - 1] is self._fed and self._complete_after < first):
            self.rest()
        frames, waiting = list(self._recent), deque(packets[start:])
        while True:
            for frame in frames:
                if first <= frame.pts <= last:
                    yield frame
                if frame.pts >= last:
                    return
            if not waiting and self._fed:
                waiting += after(self._fed)
            if not waiting or (self._fed and waiting[0].stream is not self._fed.stream):
                return
            if waiting[0].dts > last + _REORDERING_SECONDS:  # its packets give no frames
                return
            frames = self._decode(waiting.popleft(), first - _RECENT_SECONDS)

    def _start(self, packets: Sequence[VideoPacket], first: float) -> int:
        keys = (n for n, packet in enumerate(packets) if packet.key and packet.pts <= first)
        key = max(keys, default=0)
        if self._complete_after < first:
            for number in range(key, len(packets)):
                if packets[number] is self._fed:
                    return number + 1
        return key

    def _decode(self, packet: VideoPacket, wanted_from: float) -> list[Shown]:
        began = time.thread_time()
        if self._decoder is None:
            self._decoder, self._complete_after = decoder_for(packet.stream), packet.pts
        is_wanted = packet.key or packet.pts >= wanted_from
        self._decoder.skip_frame = "DEFAULT" if is_wanted else "NONREF"
        if not is_wanted:
            self._complete_after = max(self._complete_after, packet.pts)
        self._fed, shown = packet, []
        with suppress(av.FFmpegError):  # a damaged packet
            for frame in self._decoder.decode(packet.for_ffmpeg(_TICK)):
                if frame.pts is not None and not frame.is_corrupt:
                    aspect = float(self._decoder.sample_aspect_ratio or 1)
                    picture = self._converter.picture_of(frame, aspect)
                    shown.append(Shown(float(frame.pts * _TICK), picture))
        self._keep(shown)
        self._seconds, self._packets = self._seconds + time.thread_time() - began, self._packets + 1
        return shown

    def _keep(self, shown: Sequence[Shown]) -> None:
        recent = self._recent
        recent += shown
        while len(recent) > 1 and (
            recent[-1].pts - recent[0].pts > _RECENT_SECONDS
            or len(recent) * math.prod(recent[0].picture.size) > _RECENT_PIXELS
        ):
            self._complete_after = max(self._complete_after, recent.popleft().pts)
