"""The step `paint`."""

from __future__ import annotations

from dataclasses import replace
from typing import Annotated

from lensflow.core.info import OverlayStyle, PipelineInfo
from lensflow.core.result import Result
from lensflow.core.step import Step
from lensflow.schema.options import Option
from lensflow.steps.options import Labels


class Paint(Step):
    """Says which findings outputs draw. A stack uses it to leave out what only serves an effect."""

    changes_picture = False

    def __init__(
        self,
        *,
        leave_out: Annotated[Labels, Option("The labels of the objects not to draw.")] = (),
        mask: Annotated[bool, Option("Draw the mask.")] = True,
        mesh: Annotated[bool, Option("Draw a face's mesh even over its mask.")] = False,
    ) -> None:
        self._labels, self._mask, self._mesh = tuple(leave_out), mask, mesh

    def connect(self, upstream: PipelineInfo) -> PipelineInfo:
        return replace(super().connect(upstream), overlay=self._styled(upstream.overlay))

    async def process(self, result: Result) -> Result:
        return replace(result, overlay=self._styled(result.overlay))

    def _styled(self, style: OverlayStyle) -> OverlayStyle:
        return replace(
            style, unpainted=self._labels, paints_mask=self._mask, mesh_over_mask=self._mesh
        )
