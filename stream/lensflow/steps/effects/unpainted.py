"""The step `leave-unpainted`."""

from __future__ import annotations

from dataclasses import replace
from typing import Annotated

from lensflow.core.info import OverlayStyle, PipelineInfo
from lensflow.core.result import Result
from lensflow.core.step import Step
from lensflow.schema.options import Option
from lensflow.steps.options import Labels


class LeaveUnpainted(Step):
    """Keeps outputs from drawing some findings, such as those that only serve an effect."""

    changes_picture = False

    def __init__(
        self,
        *,
        objects: Annotated[Labels, Option("The labels of the objects not to draw.")] = (),
        mask: Annotated[bool, Option("Do not draw the mask.")] = False,
    ) -> None:
        self._labels, self._mask = tuple(objects), mask

    def connect(self, upstream: PipelineInfo) -> PipelineInfo:
        return replace(super().connect(upstream), overlay=self._styled(upstream.overlay))

    async def process(self, result: Result) -> Result:
        return replace(result, overlay=self._styled(result.overlay))

    def _styled(self, style: OverlayStyle) -> OverlayStyle:
        return replace(style, unpainted=self._labels, paints_mask=not self._mask)
