"""A step that runs a model."""

from __future__ import annotations

from typing import ClassVar, Generic, TypeVar

from lensflow.core.stages import Step
from lensflow.models.loading import Runner
from lensflow.models.model import Model

M = TypeVar("M", bound=Model)


class ModelStep(Step, Generic[M]):
    """A recipe gives it a `model`, and its constructor's keyword arguments are its options."""

    needs: ClassVar[type[Model]]

    def __init__(self, runner: Runner[M]) -> None:
        self.runner = runner

    async def close(self) -> None:
        for variant in self.runner.variants():
            await variant.queue.close()
