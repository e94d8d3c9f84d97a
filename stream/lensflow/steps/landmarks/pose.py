"""The step `pose`."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Annotated, Any

from lensflow.core.detection import Detection
from lensflow.core.frame import Frame
from lensflow.core.landmarks import Landmarks
from lensflow.models.kinds.pose import PoseModel
from lensflow.models.loading import Runner
from lensflow.models.model import Detector
from lensflow.schema.options import Option
from lensflow.steps.landmarks.follower import Follower
from lensflow.steps.landmarks.landmark_step import Steady
from lensflow.steps.landmarks.search import detect_in
from lensflow.steps.landmarks.searching_step import SearchingStep
from lensflow.steps.options import Count, MinScore, Patience
from lensflow.vision.skeletons import BODY

_NOSE_AND_SHOULDERS = [0, 11, 12]
_MARGIN = 0.08  # of a box's longer side
_LEAST_SIDE = 0.12  # of the frame's height
_LEAST_ALIGNMENT, _SURE_WITHOUT_A_FACE = 0.5, 0.7  # scores


class Pose(SearchingStep[PoseModel]):
    """Finds and tracks people, each with 33 points. After a detector of people, it takes those."""

    model_type = PoseModel
    provides = ("objects", "tracks", "poses")
    labels = ("person",)
    telling_points, least_apart = slice(13), 0.05  # the head and the shoulders
    top_speed = 1
    looks_closely = False
    seconds_per_frame = 0.02

    def __init__(
        self,
        runner: Runner[PoseModel],
        detector: Runner[Detector],
        aligner: Runner[Detector],
        *,
        max_people: Annotated[Count, Option("The most people to follow.")] = 6,
        min_score: MinScore = 0.5,
        patience: Patience = 2,
        steady: Steady = True,
    ) -> None:
        super().__init__(
            runner,
            detector,
            aligner,
            most=max_people,
            min_score=min_score,
            patience=patience,
            steady=steady,
        )
        self._aligner = aligner

    @classmethod
    def more_models(cls, options: Mapping[str, Any]) -> Sequence[str]:
        return ["yolox-cctv", "blazepose"]

    def seconds_between_looks(self, followed: int, lost: int) -> float:
        return 0.4 if followed else 0.2

    def explains(self, follower: Follower, found: Detection) -> bool:
        assert follower.reading is not None
        nose, *shoulders = follower.reading.points[_NOSE_AND_SHOULDERS, :2]
        left, top, right, bottom = found.box
        across = nose[0], (shoulders[0][0] + shoulders[1][0]) / 2
        return all(left <= x <= right for x in across) and bool(top <= nose[1] <= bottom)

    async def find(self, frame: Frame, found: Detection, follower: Follower) -> None:
        """A box says little of where the hips are, or of which way is up. BlazePose does."""
        left, top, right, bottom = map(round, found.box)
        if max(right - left, bottom - top) < _LEAST_SIDE * frame.height:
            follower.reading = None
            return
        margin = round(_MARGIN * max(right - left, bottom - top)) + 1
        window = max(left - margin, 0), max(top - margin, 0), right + margin, bottom + margin
        seen = await detect_in(self._aligner, frame, window, _LEAST_ALIGNMENT)
        reading = await follower.find(frame, self.model.square_by_detection([*seen, found][0]))
        is_sure = seen or (reading and min(found.score, reading.score) >= _SURE_WITHOUT_A_FACE)
        if not (reading and is_sure and self.explains(follower, found)):
            follower.reading = None

    async def describe(self, frame: Frame, found: Detection, follower: Follower) -> Detection:
        if (reading := follower.reading) is None:
            return found
        assert reading.visibility is not None and reading.world is not None
        count = len(BODY.names)
        points = reading.points[:count]
        inside = ((points[:, :2] >= 0) & (points[:, :2] <= frame.size)).all(1)
        body = Landmarks(points, BODY, reading.visibility[:count] * inside, reading.world[:count])
        return replace(found, landmarks=body, shows_mesh=True)
