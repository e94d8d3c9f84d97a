"""Whether a track is an object, by all its sightings and not by the latest alone."""

from __future__ import annotations

import math
import statistics
from collections import deque
from dataclasses import dataclass

import numpy as np

from lensflow.core.detection import Box, Detection
from lensflow.core.parked import is_parked
from lensflow.vision.background import Background
from lensflow.vision.box_change import Place

_FOREGROUND = Place.ARRIVAL, Place.STIRRING
_CONFIRM_SECONDS = 0.35
_LOOK_SECONDS, _LOOKS = 0.15, 6  # between the sightings that are weighed, and how many are
_MAJORITY = 0.6
_SURE = 0.3  # the power of `min_score` that leaves no doubt
_TRAVEL = 0.7  # of its own size, from which it has gone somewhere and does not merely sway
_WEAK_LOOKS = 5  # the scores of a weak track must add up to so many of the least
_LASTING = 4  # strong sightings
_SMOOTH_LOOKS, _JERK = 3, 0.3  # the second is in units of its size
_LEAST_STILL_PIXELS = 16  # any speck may look like a car, and only its moving makes it one
_FIRST_SECONDS = 5.0  # after which a parked thing that had been missed is more likely a mistake
_BLIND_LOOKS = 3  # after which a background that cannot say is not waited for
_WEAK_SECONDS = 10.0  # for which weak boxes keep a doubtful track


@dataclass(frozen=True, slots=True)
class _Look:
    time: float
    box: Box
    score: float
    place: Place


class Evidence:
    """Without a background, two strong sightings confirm a track. With one, the less a thing does,
    the surer the detector has to be: see the table in docs/monitoring.md.
    """

    def __init__(
        self,
        found: Detection,
        now: float,
        min_score: float,
        background: Background | None,
        *,
        strong: bool,
        since: float = math.inf,
    ) -> None:
        """`since` is when something came that was lost at this place, and may be the same."""
        self._since = since
        self._min_score, self._background = min_score, background
        self._origin, self._born_at, self._confirmed_at = found.box, now, math.inf
        self._looks: deque[_Look] = deque(maxlen=_LOOKS)
        self._strong_hits, self._strong_at = 0, now
        self._has_travelled, self._best_score = False, 0.0
        self.add(found, now, strong=strong)

    @property
    def confirmed(self) -> bool:
        return self._confirmed_at < math.inf

    @property
    def came_at(self) -> float:
        return min(self._born_at, self._since)

    @property
    def is_credible(self) -> bool:
        """Whether it is among the objects. Weak boxes and doubtful scenery are not, unconfirmed."""
        is_scenery = bool(self._looks) and self._looks[-1].place.is_background
        return self.confirmed or (self._strong_hits > 0 and (not is_scenery or self._reaches(0.5)))

    def confirm(self, now: float) -> None:
        self._confirmed_at = min(self._confirmed_at, now)

    def add(self, found: Detection, now: float, *, strong: bool, overlapped: bool = False) -> None:
        """Weigh a sighting. `overlapped` says that another object's box reaches into its own."""
        if strong:
            self._strong_hits, self._strong_at = self._strong_hits + 1, now
        self._has_travelled = self._has_travelled or _distance(self._origin, found.box) > _TRAVEL
        self._best_score = max(self._best_score, found.score)
        if self.confirmed:
            return
        is_due = not self._looks or now - self._looks[-1].time >= _LOOK_SECONDS
        # A statue does not come to life because someone walks past it.
        is_passed = overlapped and self._scores(Place.SCENERY) and not self._has_travelled
        if self._background and is_due and not is_passed:
            place = self._background.place_of(found.box, self._since)
            self._looks.append(_Look(now, found.box, found.score, place))
        is_old = now - self._born_at >= _CONFIRM_SECONDS
        if self._is_obvious(found) or (is_old and self._is_enough(found.label)):
            self.confirm(now)

    def admits(self, weak: Detection, now: float, *, in_foreground: bool) -> bool:
        """Whether a weak box may go on with the track."""
        if not (self._background and self.confirmed):
            return in_foreground or self.is_credible
        if self._has_travelled:  # it must not be left behind on a post that it has passed
            judged_at = min(self._confirmed_at, self._since)
            return (
                in_foreground
                or _distance(self._origin, weak.box) < _TRAVEL
                or not self._background.place_of(weak.box, judged_at).is_background
            )
        return (
            now - self._strong_at < _WEAK_SECONDS
            or self._best_score >= self._min_score**_SURE
            or is_parked(weak.label, stationary=True)
            or self._background.place_of(weak.box, self.came_at) == Place.ARRIVAL
        )

    def _reaches(self, power: float) -> bool:
        """Whether the recent sightings' mean score is at least `min_score` to that power."""
        return statistics.fmean(look.score for look in self._looks) >= math.pow(
            self._min_score, power
        )

    def _scores(self, *places: Place) -> list[float]:
        return [look.score for look in self._looks if look.place in places]

    def _is_mostly(self, *places: Place) -> bool:
        known = len(self._looks) - len(self._scores(Place.UNKNOWN))
        count = len(self._scores(*places))
        return self._looks[-1].place in places and count >= max(2, _MAJORITY * known)

    def _is_obvious(self, latest: Detection) -> bool:
        """Whether the detector is twice sure of something that was not there: it need not wait."""
        return (
            self._strong_hits >= 2
            and len(self._scores(Place.ARRIVAL)) == len(self._looks) > 0
            and self._reaches(_SURE)
            and latest.score >= self._min_score**_SURE
        )

    def _is_enough(self, label: str) -> bool:
        is_strong = self._strong_hits >= 2
        if not self._background:
            return is_strong
        if self._has_travelled and self._is_mostly(*_FOREGROUND):
            total = sum(self._scores(*_FOREGROUND))
            is_likely = self._reaches(2) and total >= _WEAK_LOOKS * self._min_score**2
            # A box that takes in an umbrella, and then does not, is jerky too. But it lasts.
            is_sure = is_strong and self._reaches(0.75 if self._strong_hits >= _LASTING else 0.5)
            return is_sure or ((is_strong or is_likely) and self._moves_smoothly())
        if not is_strong:
            return False
        if self._is_mostly(Place.ARRIVAL) or len(self._scores(Place.UNKNOWN)) >= _BLIND_LOOKS:
            return self._reaches(1) and not self._looks[-1].place.is_background
        if self._is_mostly(*_FOREGROUND):
            return self._reaches(0.75)
        if self._is_mostly(*_FOREGROUND, Place.TREMOR) and self._reaches(_SURE):
            return True
        left, top, right, bottom = self._looks[-1].box
        is_early = self._born_at - self._background.known_since < _FIRST_SECONDS
        return (
            self._reaches(0.5 if is_early else _SURE)
            and is_parked(label, stationary=True)
            and max(right - left, bottom - top) >= _LEAST_STILL_PIXELS
            # It is decided once, or a score that wavers would make news of it hours later.
            and self._looks[0].time == self._born_at
        )

    def _moves_smoothly(self) -> bool:
        """Whether each box lies between the one before and the one after, as flakes' do not."""
        if len(self._looks) < _SMOOTH_LOOKS:
            return False
        times = np.array([[look.time] for look in self._looks])
        boxes = np.array([look.box for look in self._looks])
        shares = (times[1:-1] - times[:-2]) / (times[2:] - times[:-2])
        errors = np.abs(boxes[:-2] + shares * (boxes[2:] - boxes[:-2]) - boxes[1:-1]).max(1)
        sizes = np.sqrt((boxes[1:-1, 2:] - boxes[1:-1, :2]).prod(1))
        return bool(np.mean(errors / sizes) < _JERK)


def _distance(one: Box, other: Box) -> float:
    """How far the box has shifted as a whole, in units of its size."""
    moves = [other[n] - one[n] for n in range(4)]
    # Where only one of two opposite edges has moved, it has been reshaped, or half hidden.
    across, down = (min(abs(a), abs(b)) if a * b > 0 else 0 for a, b in (moves[0::2], moves[1::2]))
    sizes = (math.sqrt((box[2] - box[0]) * (box[3] - box[1])) for box in (one, other))
    return math.hypot(across, down) / max(min(sizes), 1)
