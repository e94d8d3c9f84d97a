"""A picture, or a video that repeats, to stand behind a person."""

from __future__ import annotations

import threading
from collections.abc import Generator
from pathlib import Path

import cv2

from lensflow.core.errors import ConfigError, SourceError
from lensflow.core.frame import Pixels, Size
from lensflow.core.picture import Picture
from lensflow.sources.decoding import Opener
from lensflow.sources.files.picture_file import SUFFIXES, read_picture
from lensflow.sources.files.video import VideoFile
from lensflow.sources.reader import Decoded
from lensflow.system.metrics import CameraMetrics
from lensflow.vision.compositing import blend, plain

_LONGEST_STEP = 0.5  # seconds. After a longer gap in the camera, the video goes on where it was
_USUAL_DURATION = 0.04


class Backdrop:
    """Reads its first picture at once, so that a bad file is refused before the run."""

    def __init__(self, path: Path) -> None:
        self._frames: Generator[Decoded] | None = None
        self._fitted: Pixels | None = None
        self._camera_time: float | None = None
        try:
            if path.suffix.lower() in SUFFIXES:
                self._shown = _still(path)
            else:
                self._frames = _for_ever(path)
                self._shown = next(self._frames)
        except SourceError as error:
            raise ConfigError(f"The background cannot be used. {error}") from None
        self._left = self._shown.duration or _USUAL_DURATION  # until the next frame is due

    def at(self, camera_time: float, size: Size) -> Pixels:
        """What to show at that time, cropped to fill that size. It must not be changed."""
        if self._frames and self._camera_time is not None:
            self._left -= min(max(camera_time - self._camera_time, 0), _LONGEST_STEP)
            while self._left < 1e-4:
                self._shown, self._fitted = next(self._frames, self._shown), None
                self._left += self._shown.duration or _USUAL_DURATION
        self._camera_time = camera_time
        if self._fitted is None or self._fitted.shape[1::-1] != size:
            self._fitted = _filling(self._shown.picture.bgr(), size, once=self._frames is None)
        return self._fitted

    def close(self) -> None:
        if self._frames:
            self._frames.close()


def _still(path: Path) -> Decoded:
    picture, metadata = read_picture(path)
    size = picture.shape[1], len(picture)
    if metadata.alpha is not None:
        picture = blend(plain(size, (255, 255, 255)), picture, metadata.alpha)
    return Decoded(picture=Picture.of(picture), stamp=None, duration=0)


def _for_ever(path: Path) -> Generator[Decoded]:
    video, never, uncounted = VideoFile(path, Opener()), threading.Event(), CameraMetrics()
    while True:
        yield from video.read(never, uncounted)


def _filling(picture: Pixels, size: Size, *, once: bool) -> Pixels:
    height, width = picture.shape[:2]
    scale = max(size[0] / width, size[1] / height)
    across, down = max(round(size[0] / scale), 1), max(round(size[1] / scale), 1)
    left, top = (width - across) // 2, (height - down) // 2
    careful = cv2.INTER_AREA if scale < 1 else cv2.INTER_CUBIC
    part = picture[top : top + down, left : left + across]
    return cv2.resize(part, size, interpolation=careful if once else cv2.INTER_LINEAR)
