"""Lets a live camera wait for a model that cannot be downloaded."""

from __future__ import annotations

import logging
from dataclasses import replace

from lensflow.config.spec import CameraSpec, StepSpec
from lensflow.core.errors import DownloadError
from lensflow.core.result import Result
from lensflow.core.step import Step
from lensflow.models.store import fetch_weights, find_weights

log = logging.getLogger("lensflow")


def download_models(camera: CameraSpec) -> None:
    """Fetch the weights that its pipeline cannot run without, which blocks."""
    for step in (step for step in camera.pipeline.steps if step.model and not step.optional):
        for model in (step.model, *step.more_models):
            if model and not (model.weights or find_weights(model.manifest)):
                fetch_weights(model.manifest)


def or_waiting(camera: CameraSpec) -> CameraSpec:
    """The camera, or else one that is recorded but lets no frame through to any output."""
    try:
        download_models(camera)
    except DownloadError as error:
        log.error("%s Until then, %s is offline, and tries again.", error, camera.name)
        options = {"cause": str(error)}
        step = StepSpec(name="download", factory=_Missing, step_type=_Missing, options=options)
        return replace(camera, pipeline=replace(camera.pipeline, steps=(step,)))
    return camera


class _Missing(Step):
    """Takes the place of a whole pipeline, and fails every frame."""

    def __init__(self, *, cause: str) -> None:
        self._cause = cause

    async def process(self, result: Result) -> Result:
        raise DownloadError(self._cause)
