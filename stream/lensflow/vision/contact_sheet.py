"""One picture from which to review a whole video: its tracks, and frames from all along it."""

from __future__ import annotations

from collections.abc import Sequence

import cv2
import numpy as np

from lensflow.core.detection import Box, Track
from lensflow.core.frame import Frame, Pixels, Size
from lensflow.vision.captions import BACKGROUND, lettered, stamp
from lensflow.vision.preprocess import letterbox
from lensflow.vision.snapshots import shrink

_WIDTH = 1920
_TRACK_SIZE, _FRAME_SIZE = (160, 240), (640, 360)
_MOST_TRACKS, _MOST_FRAMES = 600, 48
_PERSON = np.array([[-1.5, -1.25], [1.5, 3.25]])  # corners, in faces from the middle of one
_LETTERS = 16  # pixels


class ContactSheet:
    """Collects tiles from a video's frames, given in order, in a bounded amount of memory."""

    def __init__(self) -> None:
        self._tracks: dict[int, tuple[float, Pixels]] = {}  # with the width of the face
        self._frames: list[Pixels] = []
        self._count, self._stride = 0, 1

    def add(self, frame: Frame, tracks: Sequence[Track]) -> None:
        when = frame.stem or f"{int(frame.media_time // 60)}:{frame.media_time % 60:04.1f}"
        faces = {t.detection.track or 0: t.detection.box for t in tracks if t.seen and t.confirmed}
        for number, box in faces.items():
            width, _ = self._tracks.get(number, (0, None))
            if box[2] - box[0] > 1.2 * width and (width or len(self._tracks) < _MOST_TRACKS):
                person = _captioned(_around(frame, box), _TRACK_SIZE, f"{number} at {when}")
                self._tracks[number] = box[2] - box[0], person
        if self._count % self._stride == 0:
            self._frames.append(
                _captioned(shrink(frame.picture, _FRAME_SIZE[0]), _FRAME_SIZE, when)
            )
            if len(self._frames) > _MOST_FRAMES:
                self._frames, self._stride = self._frames[::2], 2 * self._stride
        self._count += 1

    def picture(self) -> Pixels | None:
        tracks = [picture for _, (_, picture) in sorted(self._tracks.items())]
        return np.vstack([*_rows(tracks), *_rows(self._frames)]) if self._frames else None


def _around(frame: Frame, face: Box) -> Pixels:
    corners = np.reshape(face, (2, 2))
    person = corners.mean(0) + _PERSON * max(np.ptp(corners, axis=0).max(), 2)
    return frame.crop(person.ravel().tolist())


def _captioned(picture: Pixels, size: Size, text: str) -> Pixels:
    tile = letterbox(picture, size, pad=BACKGROUND[0], centred=True)[0].copy()
    stamp(tile, lettered(text, _LETTERS), 0, size[1])
    cv2.rectangle(tile, (0, 0), (size[0] - 1, size[1] - 1), BACKGROUND)
    return tile


def _rows(tiles: Sequence[Pixels]) -> list[Pixels]:
    across = _WIDTH // tiles[0].shape[1] if tiles else 1
    rows = (np.hstack(tiles[start : start + across]) for start in range(0, len(tiles), across))
    return [np.pad(row, ((0, 0), (0, _WIDTH - row.shape[1]), (0, 0))) for row in rows]
