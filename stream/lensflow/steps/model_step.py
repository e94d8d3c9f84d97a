"""A step that runs a model."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, ClassVar, Generic, TypeVar

from lensflow.core.frame import Frame, Size
from lensflow.core.info import PipelineInfo
from lensflow.core.step import Step
from lensflow.core.transform import Transform
from lensflow.inference.engine import Tensor
from lensflow.models.loading import Runner
from lensflow.models.model import ImageModel, Model
from lensflow.system.compute import compute

M = TypeVar("M", bound=Model)
F = TypeVar("F", bound=ImageModel)


class ModelStep(Step, Generic[M]):
    """A step to which its recipe gives a `model`, and perhaps `weights` and a `device`."""

    model_type: ClassVar[type[Model]]  # what that model has to be

    recipe_labels: tuple[str, ...] = ()  # of the recipe's model, which a setting may have replaced

    def __init__(self, runner: Runner[M], *more: Runner[Any]) -> None:
        self.runner = runner
        self._runners = runner, *more

    @property
    def model(self) -> M:
        return self.runner.model

    async def infer(self: ModelStep[F], frame: Frame) -> tuple[Sequence[Tensor], Transform]:
        """Run the model on the whole frame. Returns its outputs, and the map to its input."""
        runner = await self.runner.for_frame(frame.size)
        tensors, transform = await compute(lambda: runner.model.prepare(frame.bgr))
        return await runner.queue.infer(tensors), transform

    async def warm_up(self, size: Size) -> None:
        if "objects" not in self.requires:  # or else it is given crops
            await self.runner.for_frame(size)

    def connect(self, upstream: PipelineInfo) -> PipelineInfo:
        engines = {runner.model.manifest.name: runner.engine for runner in self._runners}
        own = {name: {"device": e.device, "precision": e.precision} for name, e in engines.items()}
        return replace(super().connect(upstream), models={**upstream.models, **own})

    async def close(self) -> None:
        for runner in self.runners():
            await runner.queue.close()

    def runners(self) -> list[Runner[Any]]:
        """The runners of all its models, at each size so far."""
        return [variant for runner in self._runners for variant in runner.variants()]
