"""Tells the store what events do not: how long a camera watched, and whom it has lost."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from lensflow.core.detection import Detection
from lensflow.core.events import PRESENCE, Event
from lensflow.core.frame import Size
from lensflow.core.result import Result
from lensflow.vision.boxes import covered_part

_NOTE_SECONDS = 1
_EDGE = 0.02  # of the frame's width or height
_COVERED = 0.3  # the share of a box behind another, from which a detector may miss it


class Headcount:
    """Follows one camera's results in order, as the step that names the objects gives them.

    Its notes travel as events, to keep their place among those. No consumer gets one.
    """

    def __init__(self) -> None:
        self._lost: dict[str, bool] = {}
        self._note: Event | None = None  # as it would be now, but for its details
        self._watched = 0.0  # seconds since the last note
        self._video: str | None = None

    def follow(self, result: Result, *, counts: bool) -> Sequence[Event]:
        """A note, if one is due. Time is told only for a camera that `counts` at a zone or line."""
        frame, is_first = result.frame, self._note is None
        if counts and self._note:
            self._watched += frame.media_time - self._note.media_time
        self._note = Event(
            type=PRESENCE, camera=frame.camera, time=frame.time, media_time=frame.media_time, id=""
        )
        self._video = str(frame.file) if frame.is_video_file else None
        before, self._lost = self._lost, _lost_in(result)
        is_due = is_first or before != self._lost or self._watched >= _NOTE_SECONDS
        return self._take() if is_due or result.events else ()

    def pause(self) -> Sequence[Event]:
        """The last note before a break, whose time is not watched."""
        self._lost = {}
        notes, self._note = self._take(), None
        return notes

    def _take(self) -> Sequence[Event]:
        if self._note is None:
            return ()
        details = {"watched": self._watched, "lost": self._lost, "video": self._video}
        self._watched = 0.0
        return [replace(self._note, details=details)]


def _lost_in(result: Result) -> dict[str, bool]:
    """Each lost object, and whether it was last seen at the edge, and so has surely left."""
    return {
        track.object_id: is_at_the_edge(track.detection, result.frame.size)
        for track in result.tracks
        if track.object_id and track.lost
    }


def is_at_the_edge(found: Detection, size: Size) -> bool:
    (left, top, right, bottom), (width, height) = found.box, size
    return min(left / width, 1 - right / width, top / height, 1 - bottom / height) < _EDGE


def is_behind(found: Detection, others: Sequence[Detection], size: Size) -> bool:
    """Whether one of the others stands where a missed object was last seen, and may hide it."""
    if not others or is_at_the_edge(found, size):
        return False
    shares = covered_part(np.array([found.box]), np.array([each.box for each in others]))
    return bool(shares.max() > _COVERED)
