"""Google's detectors of faces, palms and bodies. Each anchor has a box, key points and a logit."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from typing import ClassVar

import numpy as np

from lensflow.core.detection import Detection
from lensflow.core.frame import Size
from lensflow.core.transform import Floats, Transform
from lensflow.inference.engine import Output, Tensor
from lensflow.models.faces import FaceDetector, FaceDetectorManifest, faces_from
from lensflow.models.landmarks import sigmoid
from lensflow.models.manifest import Manifest
from lensflow.models.model import Detector


class BlazeDetector(Detector):
    """A detector of one label, whose anchors lie in the middle of their cells."""

    manifest_type: ClassVar[type[Manifest]] = FaceDetectorManifest
    grids: ClassVar[tuple[tuple[int, int], ...]]  # each one's stride, and its anchors in a cell

    def decode(
        self, outputs: Sequence[Tensor], transform: Transform, frame: Size, min_score: float
    ) -> list[Detection]:
        scores = sigmoid(outputs[1].ravel())
        chosen = np.flatnonzero(scores >= min_score)
        raw = outputs[0][0, chosen].reshape(-1, 2 + len(self.keypoint_names), 2)
        centres, halves = raw[:, :1], raw[:, 1:2] / 2
        offsets = np.concatenate([centres - halves, centres + halves, raw[:, 2:]], axis=1)
        points = transform.to_frame(offsets + self._anchors[chosen, None])
        return faces_from(points, scores[chosen], frame, self)

    def outputs(self) -> tuple[Output, ...]:
        lengths = 4 + 2 * len(self.keypoint_names), 1
        return tuple(
            Output(key=self.manifest.output(n), shape=(1, len(self._anchors), length))
            for n, length in enumerate(lengths)
        )

    @cached_property
    def _anchors(self) -> Floats:
        centres = []
        for stride, count in self.grids:
            rows, columns = np.indices((self.size[1] // stride, self.size[0] // stride))
            cells = np.column_stack([columns.ravel(), rows.ravel()])
            centres.append(((cells + 0.5) * stride).repeat(count, axis=0))
        return np.concatenate(centres)


class BlazeFace(BlazeDetector, FaceDetector):
    """The full-range face detector."""

    grids = ((4, 1),)
    keypoint_names = ("right_eye", "left_eye", "nose", "mouth", "right_ear", "left_ear")
    needs_confirming = True


class BlazePalm(BlazeDetector):
    """The detector of hands. Its box holds the palm alone."""

    grids = (8, 2), (16, 6)
    keypoint_names = (
        "wrist",
        *("index_finger_mcp", "middle_finger_mcp", "ring_finger_mcp", "pinky_mcp"),
        *("thumb_cmc", "thumb_mcp"),
    )


class BlazePose(BlazeDetector):
    """The detector of bodies. Its box holds the face, and each `rim` lies on a circle around the
    point before it, which holds the body or its upper half."""

    grids = (8, 2), (16, 2), (32, 6)
    keypoint_names = ("hips", "rim", "shoulders", "upper_rim")
