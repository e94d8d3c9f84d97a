"""What every kind of source has in common."""

from __future__ import annotations

import threading
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

from lensflow.core.errors import SourceError
from lensflow.core.frame import ImageMetadata, Size
from lensflow.core.picture import Picture
from lensflow.media.orientation import Orientation
from lensflow.sources.packet_tap import PacketTap
from lensflow.system.metrics import CameraMetrics

MAX_SIDE = 32_000  # OpenCV's warps use 16-bit coordinates


@dataclass(frozen=True, slots=True, kw_only=True)
class Decoded:
    """A decoded picture, before it is given an index and a media time as a Frame."""

    picture: Picture
    stamp: float | None  # seconds on the source's own clock, which may jump or be missing
    duration: float
    captured_at: float | None = None  # Unix time, by the camera's own clock
    file: Path | None = None
    stem: str | None = None
    metadata: ImageMetadata = field(default_factory=ImageMetadata)

    @property
    def source_time(self) -> float | None:
        return self.stamp if self.file and self.stem is None else self.captured_at

    def rotated(self, degrees: int) -> Decoded:
        """A copy, rotated clockwise by 90, 180 or 270 degrees."""
        turn, alpha = Orientation.clockwise(degrees), self.metadata.alpha
        metadata = replace(self.metadata, alpha=None if alpha is None else turn.apply(alpha))
        return replace(self, picture=turn.turn(self.picture), metadata=metadata)


class Reader(ABC):
    """Reads a file once through, or a camera for one connection."""

    live = False  # a live reader is never made to wait, and is opened again when it ends
    bursty = False  # its frames come faster than they happened, and need pacing
    repeats = True  # it can be read again from its start
    listens = False  # the camera sends to it, so it must not be away for long
    tap: PacketTap | None = None  # is given its packets, where there are any
    still: threading.Event | None = None  # is set while nothing happens, so it may decode less

    def check(self) -> None:  # noqa: B027
        """Raise SourceError for whatever can be known to be wrong before the run."""

    @abstractmethod
    def read(self, stop: threading.Event, metrics: CameraMetrics) -> Iterator[Decoded]:
        """Yield decoded pictures, blocking for each. Raises SourceError.

        One thread opens, reads and closes.
        """


def check_size(what: str, size: Size, megapixels: int) -> None:
    if size[0] * size[1] > megapixels * 1e6 or max(size) > MAX_SIDE:
        raise SourceError(
            f"{what} is {size[0]}x{size[1]}, over the limit of {megapixels} megapixels and "
            f"{MAX_SIDE} pixels a side. Scale it down first."
        )
