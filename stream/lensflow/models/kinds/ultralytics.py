"""The detectors that Ultralytics exports, with their key points or instance masks."""

from __future__ import annotations

import ast
from abc import abstractmethod
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Annotated, Any, ClassVar, Literal

import numpy as np
from pydantic import BeforeValidator, Field

from lensflow.core.detection import Detection, Keypoints
from lensflow.core.frame import Size
from lensflow.core.transform import Floats, Transform
from lensflow.inference.engine import Output, Tensor
from lensflow.models.boxes import numbered_detections
from lensflow.models.kinds.yolox import cell_grid
from lensflow.models.manifest import LabelledManifest, Manifest
from lensflow.models.model import Detector
from lensflow.models.signature import ZERO_TO_ONE, Draft, Signature
from lensflow.vision.body_points import BODY_POINTS
from lensflow.vision.instances import instance_in_box

_ANCHORS = 3  # for each cell, in a classic v5
_MOST_ROWS = 1000  # of a finished list


def _point_names(value: Any) -> Any:
    if isinstance(value, str) and value.isdecimal() and int(value) <= 1000:
        return BODY_POINTS if int(value) == len(BODY_POINTS) else [*map(str, range(int(value)))]
    return value


class UltralyticsManifest(LabelledManifest):
    """What follows each candidate's box and scores."""

    keypoints: Annotated[tuple[str, ...], BeforeValidator(_point_names)] = ()
    keypoint_values: Annotated[Literal[2, 3], BeforeValidator(int)] = 3  # x, y, and perhaps a score
    mask_prototypes: Annotated[int, Field(ge=0, le=1024)] = 0  # in the second output


@dataclass(frozen=True, slots=True)
class _Candidates:
    corners: Floats  # (n, 2, 2)
    scores: Floats
    classes: Tensor
    rest: Floats  # (n, values): key points, and then the prototypes' weights


class _Ultralytics(Detector):
    manifest_type: ClassVar[type[Manifest]] = UltralyticsManifest
    manifest: UltralyticsManifest
    finished: ClassVar[bool] = False  # the network has merged its candidates

    @property
    def keypoint_names(self) -> tuple[str, ...]:  # type: ignore[override]
        return self.manifest.keypoints

    @property
    def has_masks(self) -> bool:
        return bool(self.manifest.mask_prototypes)

    @abstractmethod
    def _candidates(self, output: Tensor, min_score: float) -> _Candidates: ...

    @abstractmethod
    def _shape(self, classes: int, more: int) -> tuple[int | None, ...]: ...

    def outputs(self) -> tuple[Output, ...]:
        manifest, prototypes = self.manifest, self.manifest.mask_prototypes
        more = len(manifest.keypoints) * manifest.keypoint_values + prototypes
        first = Output(key=manifest.output(0), shape=self._shape(len(manifest.labels), more))
        second = Output(key=manifest.output(1), shape=(1, prototypes, None, None))
        return (first, second) if prototypes else (first,)

    def decode(
        self, outputs: Sequence[Tensor], transform: Transform, frame: Size, min_score: float
    ) -> list[Detection]:
        found = self._candidates(outputs[0][0], min_score)
        in_fractions = found.corners.mean(1).max(initial=0) < 2  # as TFLite exports are
        unit = np.array(self.size if in_fractions else (1, 1))
        corners = transform.to_frame(found.corners * unit)
        kept = numbered_detections(
            corners,
            found.scores,
            found.classes,
            self.manifest.labels,
            frame,
            merge=not self.finished,
        )
        names, prototypes = self.manifest.keypoints, self.manifest.mask_prototypes
        detections = []
        for index, each in kept:
            points, weights = np.split(found.rest[index], [found.rest.shape[1] - prototypes])
            if names:
                points = points.reshape(len(names), -1)
                places = map(tuple, transform.to_frame(points[:, :2] * unit).tolist())
                each = replace(
                    each, keypoints=Keypoints(places, names, points[:, 2:].ravel().tolist())
                )
            if prototypes:
                logits = np.tensordot(weights, outputs[1][0], 1)
                onto = transform.scaled(*np.divide(logits.shape[::-1], self.size))
                mask = instance_in_box(logits, onto, each.box, each.label, frame)
                each = replace(each, segmentation=mask)
            detections.append(each)
        return detections


class Yolov8(_Ultralytics):
    """YOLOv8 and 11. Each cell has a column: the box's centre and sides, and class scores."""

    def _candidates(self, output: Tensor, min_score: float) -> _Candidates:
        end = 4 + len(self.manifest.labels)
        rows = output[:, output[4:end].max(0) >= min_score].T
        by_class = rows[:, 4:end]
        return _Candidates(_corners(rows), by_class.max(1), by_class.argmax(1), rows[:, end:])

    def _shape(self, classes: int, more: int) -> tuple[int | None, ...]:
        return 1, 4 + classes + more, None

    @classmethod
    def recognise(cls, network: Signature) -> Draft | None:
        shape, cells = network.shape, len(cell_grid((network.width, network.height)))
        if len(shape) == 3 and 4 < shape[1] < shape[2] and shape[2] >= cells:
            more, keys = _extras(network)
            return Draft(ZERO_TO_ONE, shape[1] - 4 - more, keys, often_coco=True)
        return None


class Yolov5(_Ultralytics):
    """A classic YOLOv5. Each anchor has a row: a centre and sides, objectness, class scores."""

    def _candidates(self, output: Tensor, min_score: float) -> _Candidates:
        end, rows = 5 + len(self.manifest.labels), output[output[:, 4] >= min_score]
        scores = rows[:, 4] * rows[:, 5:end].max(1)
        rows, scores = rows[scores >= min_score], scores[scores >= min_score]
        return _Candidates(_corners(rows), scores, rows[:, 5:end].argmax(1), rows[:, end:])

    def _shape(self, classes: int, more: int) -> tuple[int | None, ...]:
        return 1, None, 5 + classes + more

    @classmethod
    def recognise(cls, network: Signature) -> Draft | None:
        shape, cells = network.shape, len(cell_grid((network.width, network.height)))
        coarsest = (network.width // 64) * (network.height // 64)  # which the P6 models add
        if len(shape) == 3 and shape[1] in (_ANCHORS * cells, _ANCHORS * (cells + coarsest)):
            more, keys = _extras(network)
            return Draft(ZERO_TO_ONE, shape[2] - 5 - more, keys, often_coco=True)
        return None


class YoloEndToEnd(_Ultralytics):
    """YOLO26, v10, or an export with `nms=True`. Each row has corners, a score and a class."""

    finished = True

    def _candidates(self, output: Tensor, min_score: float) -> _Candidates:
        rows = output[output[:, 4] >= min_score]
        return _Candidates(
            rows[:, :4].reshape(-1, 2, 2), rows[:, 4], rows[:, 5].round(), rows[:, 6:]
        )

    def _shape(self, classes: int, more: int) -> tuple[int | None, ...]:
        return 1, None, 6 + more

    @classmethod
    def recognise(cls, network: Signature) -> Draft | None:
        shape, (more, keys) = network.shape, _extras(network)
        if len(shape) == 3 and shape[2] == 6 + more and 1 < shape[1] <= _MOST_ROWS:
            return Draft(ZERO_TO_ONE, len(network.label_names) or 80, keys, often_coco=True)
        return None


def _corners(rows: Floats) -> Floats:
    centres, halves = rows[:, :2], rows[:, 2:4] / 2
    return np.stack([centres - halves, centres + halves], axis=1)


def _extras(network: Signature) -> tuple[int, dict[str, str]]:
    """How many values follow a candidate's scores, and the manifest's keys that say so."""
    with suppress(KeyError, ValueError, SyntaxError, TypeError):
        count, values = map(int, ast.literal_eval(network.notes["kpt_shape"]))
        return count * values, {"keypoints": str(count), "keypoint_values": str(values)}
    if len(network.outputs) == 2 and len(second := network.outputs[1].tried) == 4:
        return second[1] or 0, {"mask_prototypes": str(second[1])}
    if not network.notes and network.shape[1:2] == [5 + 3 * len(BODY_POINTS)]:
        return 3 * len(BODY_POINTS), {"keypoints": f"{len(BODY_POINTS)}  # guess"}
    return 0, {}
