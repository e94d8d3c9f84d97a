"""Lets a live camera wait for a model that cannot be downloaded."""

from __future__ import annotations

import logging
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from lensflow.config.spec import CameraSpec, StepSpec
from lensflow.core.errors import DownloadError
from lensflow.core.info import PipelineInfo
from lensflow.core.result import Result
from lensflow.core.step import Declaration, Feature, Step
from lensflow.models.store import fetch_weights

log = logging.getLogger("lensflow")


def download_models(camera: CameraSpec) -> None:
    """Fetch the weights that its pipeline cannot run without, which blocks."""
    for step in (step for step in camera.pipeline.steps if not step.optional):
        for model in (step.model, *step.more_models):
            if model and not model.weights:
                fetch_weights(model.manifest)


def or_waiting(camera: CameraSpec) -> CameraSpec:
    """The camera, or else one that is recorded but lets no frame through to any output."""
    try:
        download_models(camera)
    except DownloadError as error:
        if camera.arrays is not None:  # a program's iterator cannot be started again
            raise
        log.error("%s Until then, %s is offline, and tries again.", error, camera.name)
        features = [each for step in camera.pipeline.steps for each in step.declaration.provides]
        options = {"cause": str(error), "features": tuple(features)}
        step = StepSpec(name="download", factory=_Missing, step_type=_Missing, options=options)
        return replace(camera, pipeline=replace(camera.pipeline, steps=(step,)))
    return camera


class _Missing(Step):
    """Takes the place of a whole pipeline, whose features it declares, and fails every frame."""

    def __init__(self, *, cause: str, features: tuple[Feature, ...]) -> None:
        self._cause = cause

    @classmethod
    def declare(cls, name: str, options: Mapping[str, Any]) -> Declaration:
        return Declaration(name, (), options["features"])

    def connect(self, upstream: PipelineInfo) -> PipelineInfo:
        return PipelineInfo(known=False)

    async def process(self, result: Result) -> Result:
        raise DownloadError(self._cause)
