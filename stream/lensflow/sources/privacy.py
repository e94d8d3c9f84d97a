"""Blacks out areas of a camera's picture, in its frames and in its packets."""

from __future__ import annotations

import logging
import math
from collections import deque
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import cv2

from lensflow.core.errors import SourceError
from lensflow.core.frame import Pixels, Size
from lensflow.core.picture import Picture, at_most
from lensflow.media.packet_encoders import H264Encoder
from lensflow.media.packets import PacketStream, VideoPacket
from lensflow.sources.packet_tap import PacketTap
from lensflow.sources.reader import Decoded
from lensflow.vision.areas import Polygons, filled
from lensflow.vision.views import VIEW_SIZE, show_same_view

log = logging.getLogger("lensflow")

_FRAMES_FROM_A_PACKET = 4  # at most
_SAME_SHAPE = 0.01  # by which aspect ratios may differ, since encoders round their sizes
_FRAMES_BETWEEN_LOOKS = 5  # at whether two streams show the same view
_LOOKS_BEFORE_WARNING = 10
_REMEDY = "The masked source is saved in its place, until you give its own areas as 'clip_privacy'."


class PrivacyMask:
    """Blacks out polygons, which are given in fractions of the upright frame."""

    def __init__(self, areas: Polygons) -> None:
        self.areas = areas
        self.size: Size | None = None  # of the latest frame
        self._view: Pixels | None = None  # small and not masked, only for `shows_view_of`
        self._is_view_wanted = False

    def shows_view_of(self, other: Picture) -> bool | None:
        """Compare a recent frame with another stream's, on that one's thread.

        None if no frame has come since the last call.
        """
        view, self._view, self._is_view_wanted = self._view, None, True
        return None if view is None else show_same_view(view, _view_of(other))

    def applied_to(self, decoded: Decoded) -> Decoded | None:
        """The masked frame, or None if it must be left out."""
        self.size = size = decoded.picture.size
        if self._is_view_wanted:
            self._is_view_wanted, self._view = False, _view_of(decoded.picture)
        # A photograph's EXIF may hold a preview of all of it.
        metadata = replace(decoded.metadata, exif=None)
        if metadata.alpha is not None:
            metadata = replace(metadata, alpha=filled(self.areas, metadata.alpha, 255))
        picture = decoded.picture.edited(partial(filled, self.areas), size)
        return replace(decoded, picture=picture, metadata=metadata)


class BorrowedMask(PrivacyMask):
    """The source's mask on a camera's second stream, once that is seen to show the same view."""

    def __init__(self, source: PrivacyMask, camera: str) -> None:
        super().__init__(source.areas)
        self._source, self._camera = source, camera
        self._fits_at: tuple[Size, Size] | None = None  # the streams' sizes when they matched
        self._frames = self._misses = 0

    def applied_to(self, decoded: Decoded) -> Decoded | None:
        """None until the mask is known to fit. Raises SourceError if the shapes differ."""
        size, other = decoded.picture.size, self._source.size
        if other is None:
            return None
        if not math.isclose(size[0] / size[1], other[0] / other[1], rel_tol=_SAME_SHAPE):
            raise SourceError(
                f"it is {size[0]}x{size[1]}, and the privacy mask was drawn for a source of "
                f"another shape, {other[0]}x{other[1]}. {_REMEDY}"
            )
        if self._fits_at != (size, other) and not self._is_seen_to_fit(decoded.picture):
            return None
        self._fits_at = size, other
        return super().applied_to(decoded)

    def _is_seen_to_fit(self, picture: Picture) -> bool:
        is_due, self._frames = self._frames % _FRAMES_BETWEEN_LOOKS == 0, self._frames + 1
        if not is_due or (fits := self._source.shows_view_of(picture)) is None:
            return False
        self._misses = 0 if fits else self._misses + 1
        if self._misses == _LOOKS_BEFORE_WARNING:
            log.warning(
                "%s's clip_source cannot be seen to show the view that the privacy mask was drawn "
                "for. %s",
                *(self._camera, _REMEDY),
            )
        return fits


def _view_of(picture: Picture) -> Pixels:
    """By way of a larger size, since a quick reduction of two sizes would alias differently."""
    width, height = VIEW_SIZE
    larger = picture.resized(at_most(picture.size, 4 * width), grey=True)
    return cv2.resize(larger, (width, height), interpolation=cv2.INTER_AREA)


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
