"""The detectors that Ultralytics exports, with their key points, instance masks or angles."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Annotated, Any, ClassVar, Literal

import numpy as np
from pydantic import BeforeValidator, Field

from lensflow.core.detection import Detection, Keypoints
from lensflow.core.frame import Size
from lensflow.core.transform import Floats, Transform
from lensflow.inference.engine import Output, Tensor
from lensflow.models.boxes import numbered_detections, upright_boxes
from lensflow.models.kinds.yolox import cell_grid
from lensflow.models.manifest import LabelledManifest, Manifest
from lensflow.models.model import Detector
from lensflow.models.signature import ZERO_TO_ONE, Draft, Signature, quoted
from lensflow.vision.body_points import BODY_POINTS
from lensflow.vision.instances import instance_in_box

_ANCHORS = 3  # for each cell, in a classic v5
_COCO = 80  # classes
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
    oriented: bool = False  # an angle comes last, and a box is always a centre and sides


class RtDetrManifest(UltralyticsManifest):
    """Which of the two forms of output an RT-DETR has."""

    class_scores: bool = False  # a score for each class, in place of one score and a class


@dataclass(frozen=True, slots=True)
class _Candidates:
    corners: Floats  # (n, 2, 2)
    scores: Floats
    classes: Tensor
    rest: Floats  # (n, values): key points, and then the prototypes' weights; or an angle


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
        more = len(manifest.keypoints) * manifest.keypoint_values + prototypes + manifest.oriented
        first = Output(key=manifest.output(0), shape=self._shape(len(manifest.labels), more))
        second = Output(key=manifest.output(1), shape=(1, prototypes, None, None))
        return (first, second) if prototypes else (first,)

    def decode(
        self, outputs: Sequence[Tensor], transform: Transform, frame: Size, min_score: float
    ) -> list[Detection]:
        found = self._candidates(outputs[0][0], min_score)
        in_fractions = found.corners.mean(1).max(initial=0) < 2  # as TFLite exports are
        unit = np.array(self.size if in_fractions else (1, 1))
        found, merge = replace(found, corners=found.corners * unit), not self.finished
        if self.manifest.oriented:
            found, merge = _upright(found, merge=merge), False
        kept = numbered_detections(
            transform.to_frame(found.corners),
            found.scores,
            found.classes,
            self.manifest.labels,
            frame,
            merge=merge,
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
            more, keys = _extras(network, shape[1] - 4 - len(network.notes.labels))
            return _draft(network, shape[1] - 4 - more, keys)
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
            more, keys = _extras(network, shape[2] - 5 - len(network.notes.labels))
            return _draft(network, shape[2] - 5 - more, keys)
        return None


class YoloEndToEnd(_Ultralytics):
    """YOLO26, v10, or an export with `nms=True`. Each row has corners, a score and a class."""

    finished = True

    def _candidates(self, output: Tensor, min_score: float) -> _Candidates:
        rows = output[output[:, 4] >= min_score]
        corners = _corners(rows) if self.manifest.oriented else rows[:, :4].reshape(-1, 2, 2)
        return _Candidates(corners, rows[:, 4], rows[:, 5].round(), rows[:, 6:])

    def _shape(self, classes: int, more: int) -> tuple[int | None, ...]:
        return 1, None, 6 + more

    @classmethod
    def recognise(cls, network: Signature) -> Draft | None:
        shape = network.shape
        more, keys = _extras(network, shape[-1] - 6)
        if len(shape) == 3 and shape[2] == 6 + more and 1 < shape[1] <= _MOST_ROWS:
            found = _draft(network, len(network.notes.labels) or _COCO, keys)
            if found and _could_be_class_scores(network):
                return replace(found, stated=False)
            return found
        return None


class RtDetr(_Ultralytics):
    """RT-DETR. Each row has a centre and sides as fractions, and then its score and class."""

    manifest_type: ClassVar[type[Manifest]] = RtDetrManifest
    manifest: RtDetrManifest
    finished = True

    def _candidates(self, output: Tensor, min_score: float) -> _Candidates:
        if self.manifest.class_scores:
            by_class = output[:, 4:]
            output = np.column_stack([output[:, :4], by_class.max(1), by_class.argmax(1)])
        rows = output[output[:, 4] >= min_score]
        return _Candidates(_corners(rows), rows[:, 4], rows[:, 5].round(), rows[:, 6:])

    def _shape(self, classes: int, more: int) -> tuple[int | None, ...]:
        return 1, None, (4 + classes if self.manifest.class_scores else 6) + more

    @classmethod
    def recognise(cls, network: Signature) -> Draft | None:
        shape, notes = network.shape, network.notes
        # Its attention samples the picture, which no YOLO does.
        is_one = notes.head == "RTDETRDecoder" if notes.head else "GridSample" in network.operators
        if not (is_one and len(network.outputs) == 1 and len(shape) == 3 and shape[2] > 4):
            return None
        by_class = shape[2] != 6 or _could_be_class_scores(network)
        return Draft(
            {**ZERO_TO_ONE, "fit": "stretch"},
            shape[2] - 4 if by_class else len(notes.labels) or _COCO,
            {"class_scores": str(by_class).lower()},
            often_coco=True,
            stated=bool(notes.head),
        )


def _corners(rows: Floats) -> Floats:
    centres, halves = rows[:, :2], rows[:, 2:4] / 2
    return np.stack([centres - halves, centres + halves], axis=1)


def _could_be_class_scores(network: Signature) -> bool:
    """Whether rows of six may be an RT-DETR's box and two scores, in notes that name no head."""
    return network.shape[2] == 6 and len(network.notes.labels) == 2 and not network.notes.head


def _upright(found: _Candidates, *, merge: bool) -> _Candidates:
    kept, corners = upright_boxes(
        found.corners, found.rest[:, -1], found.scores, found.classes, merge=merge
    )
    return _Candidates(corners, found.scores[kept], found.classes[kept], found.rest[kept, :-1])


def _draft(network: Signature, classes: int, keys: dict[str, str]) -> Draft | None:
    task = network.notes.task
    if classes < 1 or (task == "obb" and "oriented" not in keys):
        return None
    return Draft(ZERO_TO_ONE, classes, keys, often_coco=True, stated=bool(task))


def _extras(network: Signature, spare: int) -> tuple[int, dict[str, str]]:
    """How many values follow a candidate's scores, and the manifest's keys that say so.

    `spare` is how many the output has room for, if the notes name the classes.
    """
    notes = network.notes
    if notes.kpt_shape:
        return _points(*notes.kpt_shape, names=next(iter(notes.kpt_names.values()), ()))
    if len(network.outputs) == 2 and len(second := network.outputs[1].tried) == 4:
        return second[1] or 0, {"mask_prototypes": str(second[1])}
    if notes.names and spare == 1 and (notes.task == "obb" or notes.partial):
        return 1, {"oriented": "true"}
    if notes.partial and spare > 1 and spare % (values := 2 if spare % 3 else 3) == 0:
        return _points(spare // values, values)
    if not (notes.names or notes.task) and network.shape[1:2] == [5 + 3 * len(BODY_POINTS)]:
        return _points(len(BODY_POINTS), 3)
    return 0, {}


def _points(count: int, values: int, names: Sequence[str] = ()) -> tuple[int, dict[str, str]]:
    if len(names) == count and not "".join(names).isdecimal():  # training numbers unnamed points
        listed = f"[{', '.join(map(quoted, names))}]"
    else:
        listed = f"{count}  # guess: COCO's points" if count == len(BODY_POINTS) else str(count)
    return count * values, {"keypoints": listed, "keypoint_values": str(values)}
