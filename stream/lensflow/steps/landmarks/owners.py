"""Says whose each hand and each face is."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from lensflow.core.detection import Detection
from lensflow.vision.skeletons import BODY

# By label: the point that it shares with a body, and the body's points that may be that one.
_JOINTS = {"hand": ("wrist", ("left_wrist", "right_wrist")), "face": ("nose_tip", ("nose",))}
_REACH = 1.5  # in sides of the hand or the face
_OTHER_SIDE = 0.5  # what it costs, in the same unit, for a left hand to be on a right wrist


def with_owners(objects: Sequence[Detection]) -> tuple[Detection, ...]:
    """The objects, each hand and face with its `person`. A wrist or a neck has one at most."""
    people = [each for each in objects if each.landmarks and each.landmarks.layout is BODY]
    owners: dict[int, tuple[int, str]] = {}
    for _, part, place in sorted(_candidates(objects, people)) if people else ():
        if part not in owners and place not in owners.values():
            owners[part] = place
    return tuple(
        replace(each, person=people[owners[n][0]]) if n in owners else each
        for n, each in enumerate(objects)
    )


def _candidates(
    objects: Sequence[Detection], people: Sequence[Detection]
) -> Iterator[tuple[float, int, tuple[int, str]]]:
    for part, found in enumerate(objects):
        if not (found.landmarks and found.label in _JOINTS):
            continue
        own, joints = _JOINTS[found.label]
        point, side = found.landmarks.named(own), np.ptp(found.landmarks[:, :2], axis=0).max() or 1
        for number, person in enumerate(people):
            assert person.landmarks
            for joint in joints:
                distance = math.dist(point, person.landmarks.named(joint)) / side
                if distance < _REACH:
                    crossed = not joint.startswith(found.handedness or "")
                    yield distance + _OTHER_SIDE * crossed, part, (number, joint)
