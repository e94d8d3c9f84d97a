"""The step `hands`."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Annotated, Any
from weakref import WeakKeyDictionary

from lensflow.core.detection import Detection
from lensflow.core.frame import Frame
from lensflow.core.landmarks import Landmarks
from lensflow.models.kinds.hand import HandModel
from lensflow.models.loading import Runner
from lensflow.models.model import Detector
from lensflow.schema.options import Option
from lensflow.steps.landmarks.follower import Follower
from lensflow.steps.landmarks.landmark_step import Steady
from lensflow.steps.landmarks.searching_step import SearchingStep
from lensflow.steps.options import Count, MinScore, Patience
from lensflow.vision.gestures import gesture_of
from lensflow.vision.skeletons import HAND

_PALM = [0, 1, 2, 5, 9, 13, 17]
# Between looks: for a first hand; and for a third, which would be another person's.
_FIRST_SECONDS, _PAIRED_SECONDS = 0.09, 0.5
_CLEAR = 0.9  # the score of a hand whose fingers can be trusted
_SAME_PALM = 0.4  # of its box
_MOST_VOTES = 3.0  # so that a mistaken side is put right within ten frames


class Hands(SearchingStep[HandModel]):
    """Finds and tracks hands, each with 21 points, its side and its gesture."""

    model_type = HandModel
    provides = ("objects", "tracks", "hands")
    labels = ("hand",)
    telling_points, least_apart = slice(None), 0.2
    top_speed = 12
    looks_closely = True
    seconds_per_frame = 0.015

    def __init__(
        self,
        runner: Runner[HandModel],
        detector: Runner[Detector],
        *,
        max_hands: Annotated[Count, Option("The most hands to follow.")] = 4,
        min_score: MinScore = 0.5,
        patience: Patience = 1,
        steady: Steady = True,
    ) -> None:
        super().__init__(
            runner, detector, most=max_hands, min_score=min_score, patience=patience, steady=steady
        )
        self._votes: WeakKeyDictionary[Follower, float] = WeakKeyDictionary()

    @classmethod
    def more_models(cls, options: Mapping[str, Any]) -> Sequence[str]:
        return ["blazepalm"]

    def seconds_between_looks(self, followed: int, lost: int) -> float:
        if followed and followed % 2 == 0:
            return _PAIRED_SECONDS
        return 0 if followed or lost else _FIRST_SECONDS

    def explains(self, follower: Follower, found: Detection) -> bool:
        assert follower.reading is not None
        palm, (left, top, right, bottom) = follower.reading.points[_PALM, :2], found.box
        distance = math.dist(palm.mean(0), ((left + right) / 2, (top + bottom) / 2))
        return distance < _SAME_PALM * max(right - left, bottom - top)

    async def describe(self, frame: Frame, found: Detection, follower: Follower) -> Detection:
        if (reading := follower.reading) is None:
            return found
        votes = self._votes.get(follower, 0) + reading.right - 0.5
        self._votes[follower] = min(max(votes, -_MOST_VOTES), _MOST_VOTES)
        gesture = gesture_of(reading.points, right=votes > 0)
        return replace(
            found,
            landmarks=Landmarks(reading.points, HAND, world=reading.world),
            handedness="right" if votes > 0 else "left",
            gesture=gesture if reading.score >= _CLEAR else None,
            shows_mesh=True,
        )
