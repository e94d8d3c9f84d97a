"""Encodes video again as H.264."""

from __future__ import annotations

import math
from collections.abc import Sequence
from contextlib import suppress

import av

from lensflow.core.picture import Picture, at_most, shrunk
from lensflow.media.encoder import TICK
from lensflow.media.orientation import Converter
from lensflow.media.packet_encoders import H264Encoder
from lensflow.media.packets import VideoPacket, decoder_for
from lensflow.media.planes import even

_LONGEST_SIDE = 1920  # of what has to be transcoded


def decode(decoder: av.VideoCodecContext, packet: VideoPacket | None) -> list[av.VideoFrame]:
    with suppress(av.InvalidDataError, av.EOFError):  # one damaged packet is only a smear
        return decoder.decode(packet.for_ffmpeg(TICK) if packet else None)
    return []


def _limited(picture: Picture) -> Picture:
    if max(picture.size) <= _LONGEST_SIDE:
        return picture
    width, height = size = even(at_most(picture.size, _LONGEST_SIDE))
    x, y = width / picture.size[0], height / picture.size[1]
    return picture.edited(lambda p, _: shrunk(p, (round(p.shape[1] * x), round(len(p) * y))), size)


class VideoTranscoder:
    """Converts any video, or several in turn, to one upright H.264 stream."""

    def __init__(self) -> None:
        self.earliest = -math.inf  # frames before this time stamp are left out
        self._latest: VideoPacket | None = None
        self._encoder: H264Encoder | None = None
        self._converter = Converter()

    def suits(self, packet: VideoPacket) -> bool:
        """Whether it would keep that packet's size."""
        streams = (each.stream.codec_context for each in (self._latest or packet, packet))
        return len({(each.width, each.height) for each in streams}) == 1

    def add(self, packet: VideoPacket) -> list[VideoPacket]:
        made = []
        if self._latest is None or self._latest.stream is not packet.stream:
            made = self.flush()
            self._decoder = decoder_for(packet.stream)
            self._counted_pts = packet.pts  # for a stream that does not say when each is shown
        self._latest = packet
        return made + self._encode(decode(self._decoder, packet), packet)

    def flush(self) -> list[VideoPacket]:
        latest, self._latest = self._latest, None
        return self._encode(decode(self._decoder, None), latest) if latest else []

    def _encode(self, frames: Sequence[av.VideoFrame], like: VideoPacket) -> list[VideoPacket]:
        made = []
        for frame in frames:
            pts = float((frame.pts or 0) * TICK) if like.ordered else self._counted_pts
            self._counted_pts += like.duration
            if pts < self.earliest:
                continue
            aspect = float(self._decoder.sample_aspect_ratio or 1)
            picture = _limited(self._converter.picture_of(frame, aspect))
            self._encoder = self._encoder or H264Encoder(picture, like.duration)
            made += self._encoder.encode(picture, pts, like)
        return made
