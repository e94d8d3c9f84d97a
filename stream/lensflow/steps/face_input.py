"""The check that a step for faces is given faces.

Such a step passes over whatever else it gets, so a wrong detector would not show.
"""

from __future__ import annotations

from lensflow.core.errors import ConfigError
from lensflow.core.info import DetectorInfo, PipelineInfo


def require_faces(step: str, upstream: PipelineInfo, *, keypoints: bool) -> None:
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
