"""Whether a new track is a visitor who has already raised an alert, and was lost for a moment."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from lensflow.core.detection import Box
from lensflow.core.frame import Frame, Size
from lensflow.core.transform import Floats
from lensflow.events.object_state import ObjectState
from lensflow.steps.tracking.stationary import overlap
from lensflow.steps.tracking.tracker import appearance_of

_HIDDEN_SECONDS = 15  # after which someone who comes back is on another visit
_HAND_OVER_SECONDS = 0.5  # for which a lost track and its successor may both be seen
_BLINK_SECONDS = 1.5  # in which nobody else can have taken its place
_ALIKE, _NOT_UNLIKE = 0.75, 0.5  # cosines between two sightings' colours
_SAME_PLACE = 0.3  # intersection over union
_WALKING = 0.2  # of its own size, each second
_FASTER = 1.5  # than it was last seen to go


@dataclass(frozen=True, slots=True)
class _Visit:
    state: ObjectState
    appearance: Floats


class Visits:
    """The visitors that one rule has told of. In doubt, a track is someone else."""

    def __init__(self, dwell: float) -> None:
        self._memory = _HIDDEN_SECONDS + dwell + 60  # a successor may take a while to match
        self._visits: list[_Visit] = []

    def add(self, state: ObjectState, frame: Frame) -> None:
        horizon = frame.media_time - self._memory
        kept = (v for v in self._visits if v.state.seen_at > horizon and v.state is not state)
        self._visits = [*kept, _Visit(state, appearance_of(frame.picture, state.last.box))]

    def remove(self, state: ObjectState) -> None:
        self._visits = [each for each in self._visits if each.state is not state]

    def predecessor(self, state: ObjectState, frame: Frame, zone: str | None) -> ObjectState | None:
        """The lost track that this one goes on from, in that zone if any. It takes its place."""
        if not self._visits or (zone and not _was_found_in(state, zone)):
            return None
        later = _Visit(state, appearance_of(frame.picture, state.last.box))
        for index, earlier in enumerate(self._visits):
            has_left = zone and not earlier.state.zones[zone].inside
            if earlier.state is not state and not has_left and _goes_on(earlier, later, frame):
                self._visits[index] = later
                return earlier.state
        return None


def _was_found_in(state: ObjectState, zone: str) -> bool:
    """Whether it was there from the first, and so has not been seen to enter."""
    stay = state.zones[zone]
    return stay.entries <= 1 and state.seen_at - stay.seconds - state.began_at < _BLINK_SECONDS


def _goes_on(earlier: _Visit, later: _Visit, frame: Frame) -> bool:
    lost, found = earlier.state, later.state
    gap = found.began_at - lost.seen_at
    is_unseen = lost.seen_at < frame.media_time and -_HAND_OVER_SECONDS < gap < _HIDDEN_SECONDS
    if lost.last.label != found.last.label or not is_unseen:
        return False
    velocity, likeness = _velocity(lost), float(earlier.appearance @ later.appearance)
    if gap > _HAND_OVER_SECONDS and _has_walked_out(lost.last.box, velocity, frame.size):
        return False
    at_a_side = _edges_beside(found.origin, frame.size)[[0, 2]].any()  # where people walk in
    if overlap(lost.last.box, found.origin) > _SAME_PLACE:
        return gap < _BLINK_SECONDS or likeness > (_ALIKE if at_a_side else _NOT_UNLIKE)
    on_course = _is_on_course(lost.last.box, velocity * gap, found.origin)
    return on_course and likeness > _ALIKE and not at_a_side


def _centre(box: Box) -> Floats:
    return np.array([(box[0] + box[2]) / 2, (box[1] + box[3]) / 2])


def _size(box: Box) -> float:
    return math.sqrt(max((box[2] - box[0]) * (box[3] - box[1]), 1))


def _velocity(state: ObjectState) -> Floats:
    """In pixels a second, just before it was last seen."""
    (began, first), (ended, last) = state.recent[0], state.recent[-1]
    velocity: Floats = (_centre(last) - _centre(first)) / max(ended - began, 0.2)
    return velocity


def _edges_beside(box: Box, frame: Size) -> NDArray[np.bool_]:
    """Whether it is at the frame's left, top, right and bottom."""
    return np.array([box[0], box[1], frame[0] - box[2], frame[1] - box[3]]) < _size(box) / 2


def _has_walked_out(box: Box, velocity: Floats, frame: Size) -> bool:
    speeds = np.array([*-velocity, *velocity])
    return bool((_edges_beside(box, frame) & (speeds > _WALKING * _size(box))).any())


def _is_on_course(lost: Box, travel: Floats, found: Box) -> bool:
    """Whether it was found beside the way that the lost one would have gone."""
    offset = _centre(found) - _centre(lost)
    along = np.clip(offset @ travel / max(travel @ travel, 1), 0, _FASTER)
    slack = _size(lost) + along * np.linalg.norm(travel) / 4
    return bool(np.linalg.norm(offset - along * travel) < slack)
