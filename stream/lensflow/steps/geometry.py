"""The step `geometry`."""

from __future__ import annotations

import logging
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Annotated, Any

import numpy as np
from pydantic import AfterValidator

from lensflow.core.detection import Detection
from lensflow.core.errors import suggest
from lensflow.core.frame import Pixels
from lensflow.core.info import PipelineInfo
from lensflow.core.masks import Mask
from lensflow.core.records import Record
from lensflow.core.result import Result
from lensflow.core.shapes import polygons_of, run_lengths_of
from lensflow.core.step import Declaration, Step
from lensflow.schema.options import Option
from lensflow.schema.validation import Names
from lensflow.system.compute import compute

log = logging.getLogger("lensflow")

_KINDS = "keypoints", "landmarks", "pose", "blendshapes", "polygons", "rle"
_OF_A_MESH = {"landmarks", "pose", "blendshapes"}


def _known(names: tuple[str, ...]) -> tuple[str, ...]:
    for name in names:
        if name.lower() not in _KINDS:
            raise ValueError(f"there is no geometry '{name}'. {suggest(name, _KINDS)}")
    return tuple(name.lower() for name in names)


class Geometry(Step):
    """Adds points and shapes to the records. The setting `geometry` puts it after any recipe."""

    changes_picture = False

    def __init__(
        self,
        *,
        geometry: Annotated[
            Names,
            AfterValidator(_known),
            Option(f"Add these to the records: {', '.join(_KINDS)}.", "last", "A,B", editable=True),
        ] = (),
    ) -> None:
        self._wanted = set(geometry)

    @classmethod
    def declare(cls, name: str, options: Mapping[str, Any]) -> Declaration:
        if _OF_A_MESH.intersection(options["geometry"]):
            return Declaration(name, (), (), uses=("landmarks",))
        return super().declare(name, options)

    def connect(self, upstream: PipelineInfo) -> PipelineInfo:
        instances = any(each.has_masks for each in upstream.detectors)
        given = {"polygons", "rle"} if upstream.masks or upstream.mattes or instances else set()
        given |= _OF_A_MESH if upstream.landmarks else set()
        given |= {"landmarks"} if upstream.skeletons else set()
        given |= {"keypoints"} if any(each.has_keypoints for each in upstream.detectors) else set()
        for name in sorted(self._wanted - given):
            log.warning("The pipeline finds no %s to record. 'face-parsing' does.", name)
        return super().connect(upstream)

    async def process(self, result: Result) -> Result:
        return await compute(self._add, result)

    def _add(self, result: Result) -> Result:
        objects = tuple(replace(each, geometry=self._of_object(each)) for each in result.objects)
        whole = {name: matte.alpha > 127 for name, matte in result.mattes.items() if self._shapes}
        if self._shapes and result.masks and not any(each.segmentation for each in objects):
            whole |= _by_class(result.masks[-1])
        return replace(result, objects=objects, geometry=dict(self._drawn(whole)))

    @property
    def _shapes(self) -> bool:
        return bool(self._wanted & {"polygons", "rle"})

    def _of_object(self, found: Detection) -> Record:
        record: Record = {}
        if "keypoints" in self._wanted and found.keypoints:
            names = found.keypoints.names or map(str, range(len(found.keypoints)))
            points = _rounded(found.keypoints, 1)
            for point, score in zip(points, found.keypoints.scores, strict=False):
                point.append(round(score, 2))
            record["keypoints"] = dict(zip(names, points, strict=False))
        if "landmarks" in self._wanted and found.landmarks:
            record |= found.landmarks.to_dict()
            if found.landmarks.world is not None:
                record["world_landmarks"] = _rounded(found.landmarks.world, 3)
        if "pose" in self._wanted and (pose := found.head_pose) and (gaps := found.openness):
            record["head_pose"] = dict(zip(pose._fields, _rounded(pose, 1), strict=True))
            record["openness"] = dict(zip(gaps._fields, _rounded(gaps, 2), strict=True))
            if gaze := found.gaze:
                record["gaze"] = dict(zip(gaze._fields, _rounded(gaze, 1), strict=True))
            record["transform"] = _rounded(found.transform, 4)
        if "blendshapes" in self._wanted and (shapes := found.blendshapes):
            record["blendshapes"] = {name: round(weight, 3) for name, weight in shapes.items()}
        if self._shapes and found.segmentation:
            record |= self._drawn(_by_class(found.segmentation))
        return record

    def _drawn(self, regions: Mapping[str, Pixels]) -> Iterator[tuple[str, Record]]:
        if regions and "polygons" in self._wanted:
            rings = {name: polygons_of(region) for name, region in regions.items()}
            yield "polygons", {name: [r.tolist() for r in each] for name, each in rings.items()}
        if regions and "rle" in self._wanted:
            yield "rle", {name: run_lengths_of(region) for name, region in regions.items()}


def _by_class(mask: Mask) -> dict[str, Pixels]:
    regions = ((name, mask.labels == number) for number, name in enumerate(mask.classes) if number)
    return {name: region for name, region in regions if region.any()}


def _rounded(values: Any, digits: int) -> Any:
    return np.asarray(values, float).round(digits).tolist()
