"""Blacks out areas of a camera's picture, in its frames and in its packets."""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Callable
from dataclasses import replace
from functools import partial

from lensflow.core.errors import SourceError
from lensflow.core.frame import Size
from lensflow.media.packet_encoders import H264Encoder
from lensflow.media.packets import PacketStream, VideoPacket
from lensflow.sources.packet_tap import PacketTap
from lensflow.sources.reader import Decoded
from lensflow.vision.areas import Polygons, filled

_FRAMES_FROM_A_PACKET = 4  # at most
_SAME_SHAPE = 0.01  # by which aspect ratios may differ, since encoders round their sizes


class PrivacyMask:
    """Blacks out polygons, which are given in fractions of the upright frame."""

    def __init__(self, areas: Polygons, drawn_for: PrivacyMask | None = None) -> None:
        self._areas, self._drawn_for = areas, drawn_for
        self._size: Size | None = None  # of the latest frame

    def borrowed(self) -> PrivacyMask:
        """For the camera's second stream, as long as that has the shape of this one's."""
        return PrivacyMask(self._areas, self)

    def applied_to(self, decoded: Decoded) -> Decoded | None:
        """None until a borrowed mask is known to fit. Raises SourceError if it does not."""
        self._size = size = decoded.picture.size
        if self._drawn_for:
            if (other := self._drawn_for._size) is None:
                return None
            if not math.isclose(size[0] / size[1], other[0] / other[1], rel_tol=_SAME_SHAPE):
                raise SourceError(
                    f"it is {size[0]}x{size[1]}, and the privacy mask was drawn for a source of "
                    f"another shape, {other[0]}x{other[1]}. The masked source is saved in its "
                    "place, until you give its own areas as 'clip_privacy'."
                )
        # A photograph's EXIF may hold a preview of all of it.
        metadata = replace(decoded.metadata, exif=None)
        if metadata.alpha is not None:
            metadata = replace(metadata, alpha=filled(self._areas, metadata.alpha, 255))
        picture = decoded.picture.edited(partial(filled, self._areas), size)
        return replace(decoded, picture=picture, metadata=metadata)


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
