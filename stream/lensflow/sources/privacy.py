"""Blacks out areas of a camera's picture, in its frames and in its packets."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import replace

import cv2
import numpy as np

from lensflow.core.detection import Point
from lensflow.core.frame import Pixels, Size
from lensflow.media.packet_encoders import H264Encoder
from lensflow.media.packets import PacketStream, VideoPacket
from lensflow.sources.packet_tap import PacketTap
from lensflow.sources.reader import Decoded

_MARGIN = 2  # pixels, since colour is stored for pairs of them
_FRAMES_FROM_A_PACKET = 4  # at most


class PrivacyMask:
    """Blacks out polygons, which are given in fractions of the upright frame."""

    def __init__(self, areas: Sequence[Sequence[Point]]) -> None:
        self._areas = areas

    def applied_to(self, decoded: Decoded) -> Decoded:
        # A photograph's EXIF may hold a preview of all of it.
        metadata = replace(decoded.metadata, exif=None)
        if metadata.alpha is not None:
            metadata = replace(metadata, alpha=self._filled(metadata.alpha, 255))
        picture = decoded.picture.edited(self._filled, decoded.picture.size)
        return replace(decoded, picture=picture, metadata=metadata)

    def _filled(self, pixels: Pixels, level: int) -> Pixels:
        picture = pixels.copy()
        size: Size = picture.shape[1], picture.shape[0]
        for area in self._areas:  # singly, or their overlaps would be left out
            corners = [np.multiply(area, size).round().astype(np.int32)]
            cv2.fillPoly(picture, corners, (level,) * 3)
            cv2.polylines(picture, corners, True, (level,) * 3, 2 * _MARGIN)
        return picture


class MaskedPackets:
    """Publishes masked frames, encoded afresh, in place of the camera's own video packets.

    Those end here. They give the timing, and the sound is passed on.
    """

    def __init__(self, packets: PacketStream, media_time: Callable[[], float], mute: bool) -> None:
        self._packets, unmasked = packets, PacketStream()
        self.tap = PacketTap(unmasked, media_time, mute=mute)
        unmasked.subscribe(self._publish_frames, packets.publish_audio)
        self._frames: deque[Decoded] = deque(maxlen=_FRAMES_FROM_A_PACKET)
        self._encoder: H264Encoder | None = None

    def add(self, masked: Decoded) -> None:
        """Hold a frame for the packet that completed it, which comes just after."""
        if self._packets.wants_video:
            self._frames.append(masked)

    def _publish_frames(self, like: VideoPacket) -> None:
        while self._frames:
            frame = self._frames.popleft()
            if self._encoder is None or self._encoder.size != frame.picture.size:
                self._encoder = H264Encoder(frame.picture, like.duration)
            pts = self.tap.pts_of(frame.stamp if like.ordered else None)
            for packet in self._encoder.encode(frame.picture, pts, like):
                self._packets.publish_video(packet)
