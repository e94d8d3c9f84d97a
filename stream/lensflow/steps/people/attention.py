"""The step `attention`."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Annotated

from pydantic import Field

from lensflow.core.detection import Detection
from lensflow.core.events import FACE_STATES, Event
from lensflow.core.result import Result
from lensflow.core.step import Step
from lensflow.schema.options import Option
from lensflow.steps.custom_events import add_event
from lensflow.steps.lasting import Lasting
from lensflow.steps.options import Seconds, Share

Degrees = Annotated[float, Field(ge=-90, le=90)]
Angle = Annotated[float, Field(gt=0, le=90)]

_EYES_IN_VIEW = 40  # degrees of yaw or pitch, beyond which lids cannot be judged


class Attention(Step):
    """Raises events when a face's eyes stay shut, and when it stays turned away."""

    requires = ("landmarks", "tracks", "events")
    event_types = tuple(name for pair in FACE_STATES.values() for name in pair)
    stateful = True
    changes_picture = False

    def __init__(
        self,
        *,
        closed_seconds: Annotated[Seconds, Option("For which both eyes have to be shut.")] = 1,
        closed_below: Annotated[Share, Option("The openness under which an eye is shut.")] = 0.25,
        away_seconds: Annotated[Seconds, Option("For which a head has to be turned away.")] = 2,
        max_yaw: Annotated[Angle, Option("Degrees to either side that are not yet away.")] = 25,
        max_pitch: Annotated[Angle, Option("The same, up or down.")] = 20,
        facing_yaw: Annotated[Degrees, Option("The yaw of a head that attends.")] = 0,
        facing_pitch: Annotated[Degrees, Option("Its pitch: below 0 under a high camera.")] = 0,
    ) -> None:
        self._seconds = {"eyes_closed": closed_seconds, "looking_away": away_seconds}
        self._closed_below = closed_below
        self._limits, self._facing = (max_yaw, max_pitch), (facing_yaw, facing_pitch)
        self._states: dict[int | None, dict[str, Lasting]] = {}

    async def process(self, result: Result) -> Result:
        tracks = [
            each for each in result.tracks if each.object_id and each.detection.label == "face"
        ]
        self._states = {
            each.detection.track: self._states.get(each.detection.track, {}) for each in tracks
        }
        in_view = {each.track: each for each in result.objects}
        for track in tracks:
            face = in_view.get(track.detection.track)
            for kind, seconds in self._changes(track.detection, face, result.frame.media_time):
                result = add_event(result, kind, track.detection, {"duration": round(seconds, 2)})
        return result

    def interrupt(self) -> Sequence[Event]:
        self._states = {}
        return ()

    def _changes(
        self, tracked: Detection, face: Detection | None, now: float
    ) -> Iterator[tuple[str, float]]:
        states = self._states[tracked.track]
        for name, holds in self._judged(face).items():
            if change := states.setdefault(name, Lasting()).update(holds, now, self._seconds[name]):
                begin, end = FACE_STATES[name]
                yield begin if change[0] else end, change[1]

    def _judged(self, face: Detection | None) -> dict[str, bool]:
        """Which states hold. A face turned too far for the detector, or for the mesh, is away."""
        if not (face and (pose := face.head_pose) and (gaps := face.openness)):
            beyond_max_faces = face is not None and not face.meshed
            return {"looking_away": not beyond_max_faces, "eyes_closed": False}
        offsets = pose.yaw - self._facing[0], pose.pitch - self._facing[1]
        away = any(abs(offset) > most for offset, most in zip(offsets, self._limits, strict=True))
        in_view = max(abs(pose.yaw), abs(pose.pitch)) < _EYES_IN_VIEW
        closed = in_view and max(gaps.right_eye, gaps.left_eye) < self._closed_below
        return {"looking_away": away, "eyes_closed": closed}
