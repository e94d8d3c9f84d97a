"""Which faces a step for faces works on, and the check that it is given any."""

from __future__ import annotations

from collections.abc import Collection
from typing import Annotated

from lensflow.core.detection import Detection
from lensflow.core.errors import ConfigError
from lensflow.core.info import DetectorInfo, PipelineInfo
from lensflow.core.result import Result
from lensflow.schema.options import Option
from lensflow.steps.options import Count

_FACES_IN_A_VIDEO = 4
_HYSTERESIS = 1.3  # a face must be this much larger to take the place of one that is known

MaxFaces = Annotated[
    Count | None,
    Option("Work on only the largest faces. In a video it is 4.", "every", "N", editable=True),
]


def largest_faces(result: Result, most: int | None, known: Collection[int]) -> list[Detection]:
    """The largest faces, with a preference for the `known` tracks, which were chosen before."""

    def prominence(face: Detection) -> float:
        left, top, right, bottom = face.box
        return (right - left + bottom - top) * (_HYSTERESIS if face.track in known else 1)

    limit = most or (None if result.frame.is_still else _FACES_IN_A_VIDEO)
    faces = (f for f in result.objects if f.label == "face" and len(f.keypoints) >= 4)
    return sorted(faces, key=prominence, reverse=True)[:limit]


def require_faces(step: str, upstream: PipelineInfo, *, keypoints: bool) -> None:
    """Such a step passes over whatever else it gets, so a wrong detector would not show."""
    faults = [(each, fault) for each in upstream.detectors if (fault := _unfit(each, keypoints))]
    for detector, fault in faults:
        # Beside a detector that serves, another may be there for other things.
        meant_for_faces = "face" in map(str.lower, detector.recipe_labels)
        if meant_for_faces or len(faults) == len(upstream.detectors):
            raise ConfigError(f"The step '{step}' {fault}")


def _unfit(detector: DetectorInfo, keypoints: bool) -> str | None:
    if keypoints and not detector.has_keypoints:
        return (
            f"needs key points, and '{detector.model}' gives none. "
            "Use the detector blazeface or yunet."
        )
    if "face" not in detector.labels:
        return (
            f"takes only objects labelled 'face', and '{detector.model}' has no such label. "
            "Spell it so in the manifest's 'labels', or use the detector blazeface or yunet."
        )
    return None
