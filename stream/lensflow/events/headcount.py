"""Tells the store what events do not: how long a camera watched, and whom it has lost."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

from lensflow.core.detection import Detection
from lensflow.core.events import PRESENCE, Event
from lensflow.core.frame import Size
from lensflow.core.result import Result

LOST_SECONDS = 0.5  # for which an object is missed before it is no longer counted
_NOTE_SECONDS = 1
_EDGE = 0.02  # of the frame's width or height


class Headcount:
    """Follows one camera's results in order, as the step that names the objects gives them.

    Its notes travel as events, to keep their place among those. No consumer gets one.
    """

    def __init__(self) -> None:
        self._seen_at: dict[str, float] = {}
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
        before, self._lost = self._lost, dict(self._lost_in(result))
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

    def _lost_in(self, result: Result) -> Iterator[tuple[str, bool]]:
        """Each lost object, and whether it was last seen at the edge, and so has surely left."""
        now, seen_at, self._seen_at = result.frame.media_time, self._seen_at, {}
        for track in result.tracks:
            if name := track.object_id:
                found = track.detection
                is_there = track.seen or found.stationary or found in result.objects
                self._seen_at[name] = now if is_there else seen_at.get(name, now)
                if now - self._seen_at[name] > LOST_SECONDS:
                    yield name, is_at_the_edge(found, result.frame.size)


def is_at_the_edge(found: Detection, size: Size) -> bool:
    (left, top, right, bottom), (width, height) = found.box, size
    return min(left / width, 1 - right / width, top / height, 1 - bottom / height) < _EDGE
