"""The step `blinks`."""

from __future__ import annotations

from collections import deque
from collections.abc import Sequence

from lensflow.core.events import Event
from lensflow.core.result import Result
from lensflow.core.step import Step
from lensflow.steps.custom_events import add_event

_RISE = 0.2  # of the blendshapes `eyeBlink`, whose level at rest differs from face to face
_CLOSING_SECONDS = 0.25  # within which they rise by that
_FALL = 0.45  # the share of the rise that has to be undone
_LONGEST_SECONDS = 0.7


class _Lids:
    """One face's eyelids. A blink is a quick rise and fall, whatever the level before it."""

    def __init__(self) -> None:
        self._recent: deque[tuple[float, float]] = deque()  # times and levels, while they are open
        self._closing: tuple[float, float, float] | None = None  # since, from which level, the peak
        self.untold: list[float] = []  # the durations of blinks that have had no event

    def update(self, level: float, now: float) -> None:
        if self._closing:
            since, rest, peak = self._closing
            if now - since > _LONGEST_SECONDS:
                self._closing = None
            elif peak - level > _FALL * (peak - rest):
                self._closing = None
                self._recent.append((now, level))
                self.untold.append(now - since)
            else:
                self._closing = since, rest, max(peak, level)
            return
        while len(self._recent) > 1 and now - self._recent[0][0] > _CLOSING_SECONDS:
            self._recent.popleft()
        rest = min((each for _, each in self._recent), default=level)
        if level - rest < _RISE:
            self._recent.append((now, level))
        else:
            self._closing = self._recent[-1][0], rest, level
            self._recent.clear()


class Blinks(Step):
    """Raises the event `blink` when a face shuts both eyes, and opens them again at once."""

    requires = ("landmarks", "tracks", "events")
    event_types = ("blink",)
    stateful = True
    changes_picture = False

    def __init__(self) -> None:
        self._lids: dict[int | None, _Lids] = {}

    async def process(self, result: Result) -> Result:
        announced = {each.detection.track for each in result.tracks if each.object_id}
        faces = [each for each in result.objects if each.blendshapes and each.track]
        self._lids = {face.track: self._lids.get(face.track) or _Lids() for face in faces}
        for face in faces:
            less, more = sorted(face.blendshapes[f"eyeBlink{side}"] for side in ("Left", "Right"))
            level = (3 * less + more) / 4  # so that a wink is none
            lids = self._lids[face.track]
            lids.update(level, result.frame.media_time)
            while lids.untold and face.track in announced:  # no event comes before a face's `new`
                details = {"duration": round(lids.untold.pop(0), 2)}
                result = add_event(result, "blink", face, details, snapshot=False)
        return result

    def interrupt(self) -> Sequence[Event]:
        self._lids = {}
        return ()
