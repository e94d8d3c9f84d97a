"""Where faces may be in a frame, from their sightings before and after it."""

from __future__ import annotations

import bisect
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from lensflow.core.detection import Box
from lensflow.core.transform import Floats
from lensflow.vision.boxes import iou

_SAME_FACE = 0.25  # intersection over union
# Of its width, each way and each second, for as long as a face is not seen. With a look ahead,
# the gaps in which it moves on are bridged, and little need be left to chance.
_SPREAD, _SPREAD_IF_FORESEEN, _LONGEST_SPREAD = 0.5, 0.1, 1.0
_SPEED_SECONDS = 0.3  # over which a speed is measured, and for which it is trusted
_SMEAR_SECONDS = 0.03
_REACH = 3.0  # seconds that a face may go unseen for each second that it was seen, if foreseen
_OVER_THE_SPARED = 0.5  # seconds unseen, after which a cover gives way to a spared face
_DOUBTFUL = 0.25  # what a doubtful sighting counts for


@dataclass(slots=True)
class _Trail:
    shot: int
    times: list[float] = field(default_factory=list)
    boxes: list[Floats] = field(default_factory=list)
    evidence: float = 0.0  # seconds

    def carried(self, now: float) -> Floats:
        """Its nearer end's box, moved on as it was moving there."""
        end = 0 if now < self.times[0] else -1
        inner = self.times[end] + (-_SPEED_SECONDS if end else _SPEED_SECONDS)
        other = min(bisect.bisect_left(self.times, inner), len(self.times) - 1)
        seconds = self.times[end] - self.times[other]
        if abs(seconds) < _SPEED_SECONDS / 3:
            return self.boxes[end]
        shift = np.tile((self.boxes[end] - self.boxes[other]).reshape(2, 2).mean(0), 2)
        since = min(max(now - self.times[end], -_SPEED_SECONDS), _SPEED_SECONDS)
        moved: Floats = self.boxes[end] + shift * since / seconds
        return moved

    def speed(self, now: float) -> Floats:
        """In pixels a second along x and y, without a sign, around that time."""
        nearest = min(bisect.bisect_left(self.times, now), len(self.times) - 1)
        first, last = max(nearest - 2, 0), min(nearest + 2, len(self.times) - 1)
        shift = (self.boxes[last] - self.boxes[first]).reshape(2, 2).mean(0)
        speed: Floats = np.abs(shift) / max(self.times[last] - self.times[first], _SMEAR_SECONDS)
        return speed

    def forget_before(self, time: float) -> None:
        old = max(bisect.bisect_left(self.times, time) - 1, 0)
        del self.times[:old], self.boxes[:old]


class FaceTrails:
    """Note the frames in their order, and ask about them in their order."""

    def __init__(self, hold: float, *, fast: bool = False) -> None:
        """What is `fast`, as a plate is, may move by more than its own size in one frame."""
        self._hold, self._fast = hold, fast
        self._trails: list[_Trail] = []
        self._noted = -np.inf
        self._cuts: list[float] = []  # times, whose number before a frame is that of its shot

    def cut(self, now: float) -> None:
        """Another shot begins with the frame that is noted next. No cover reaches across."""
        self._cuts.append(now)

    def note(self, now: float, seconds: float, sure: Sequence[Box], weak: Sequence[Box]) -> None:
        """Record one frame's faces. `seconds` is for how long that frame is shown."""
        if now < self._noted:
            self._trails, self._cuts = [], []
        self._noted, boxes = now, np.array([*sure, *weak])
        shot = len(self._cuts)
        open_trails = [
            t for t in self._trails if t.shot == shot and now - t.times[-1] <= self._hold
        ]
        owners: dict[int, _Trail] = {}
        if open_trails and len(boxes):
            expected = np.array([each.carried(now) for each in open_trails])
            fits = iou(expected, boxes)
            if self._fast:  # the speed of a new trail is not known yet
                is_new = np.array([[len(each.times) < 4] for each in open_trails])
                wide, near = (iou(_around(expected, n), _around(boxes, n)) for n in (2, 1))
                fits = np.where(is_new, wide, near)
            while fits.max() >= _SAME_FACE:
                row, column = np.unravel_index(fits.argmax(), fits.shape)
                owners[int(column)], fits[row], fits[:, column] = open_trails[row], 0, 0
        for index, box in enumerate(boxes):
            if (trail := owners.get(index)) is None:
                self._trails.append(trail := _Trail(shot))
            trail.times.append(now)
            trail.boxes.append(box)
            trail.evidence += seconds * (1 if index < len(sure) else _DOUBTFUL)

    def at(self, now: float, *, foreseen: bool, spared: Sequence[Box] = ()) -> list[Box]:
        """The boxes to cover in that frame, in which the `spared` faces are to be left bare."""
        self._trails = [each for each in self._trails if now - each.times[-1] <= self._hold]
        for trail in self._trails:
            # A face that is lost is likeliest where it was last seen, but a plate goes on.
            trail.forget_before((min(now, trail.times[-1]) if self._fast else now) - _SPEED_SECONDS)
        shot = bisect.bisect_right(self._cuts, now)
        trails = (trail for trail in self._trails if trail.shot == shot)
        return [box for trail in trails for box in self._places(trail, now, foreseen, spared)]

    def _places(
        self, trail: _Trail, now: float, foreseen: bool, spared: Sequence[Box]
    ) -> Iterator[Box]:
        times = trail.times
        unseen = min(abs(now - time) for time in times)
        if times[0] <= now <= times[-1]:
            box = np.array([np.interp(now, times, edge) for edge in np.transpose(trail.boxes)])
        elif foreseen and unseen > _REACH * trail.evidence:
            return
        else:
            box = trail.carried(now) if foreseen else trail.boxes[0 if now < times[0] else -1]
        if spared and unseen > _OVER_THE_SPARED and iou(box[None], np.array(spared)).max() > 0.1:
            return
        spread = _SPREAD_IF_FORESEEN if foreseen else _SPREAD
        more = spread * min(unseen, _LONGEST_SPREAD) * (box[2] - box[0])
        if self._fast:  # it speeds up as it comes nearer, and is smeared along its way
            more += np.tile(
                trail.speed(now) * (_SMEAR_SECONDS + min(unseen, _SPEED_SECONDS) / 2), 2
            )
        left, top, right, bottom = (box + more * np.array([-1, -1, 1, 1])).tolist()
        yield left, top, right, bottom


def _around(boxes: Floats, times: float) -> Floats:
    """Squares that are so many times as wide."""
    centres, halves = (boxes[:, :2] + boxes[:, 2:]) / 2, times * (boxes[:, 2:3] - boxes[:, :1]) / 2
    return np.hstack([centres - halves, centres + halves])
