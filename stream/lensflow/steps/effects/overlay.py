"""The step `overlay`."""

from __future__ import annotations

import logging
from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated

from lensflow.core.class_groups import classes_and_groups
from lensflow.core.errors import suggest
from lensflow.core.info import USUAL_OPACITY, OverlayStyle, PipelineInfo
from lensflow.core.result import Result
from lensflow.core.step import Step
from lensflow.schema.options import Option
from lensflow.steps.options import EffectClasses, Share

log = logging.getLogger("lensflow")


class Overlay(Step):
    """Says how outputs are to draw the mask. The frame itself stays as it is."""

    requires = ("mask",)
    changes_picture = False

    def __init__(
        self,
        *,
        opacity: Annotated[
            Share,
            Option(
                "The overlay's opacity. With 0 it is outlines only.",
                "last",
                "0..1",
                editable=True,
                live=True,
            ),
        ] = USUAL_OPACITY,
        classes: EffectClasses = (),
        legend: Annotated[
            bool | None, Option("Name the colours. Unless this is given, it follows `readout`.")
        ] = None,
    ) -> None:
        self._style = OverlayStyle(opacity=opacity, classes=tuple(classes), legend=legend)

    def connect(self, upstream: PipelineInfo) -> PipelineInfo:
        known = upstream.masks[-1] if upstream.masks else ()
        self._style = replace(self._style, classes=single_classes(self._style.classes, known))
        return replace(super().connect(upstream), overlay=self._style)

    async def process(self, result: Result) -> Result:
        return replace(result, overlay=self._style)


def single_classes(wanted: Sequence[str], classes: Sequence[str]) -> tuple[str, ...]:
    """The classes that these names, of classes or of groups, stand for.

    An unknown one is only a warning, since a site's `classes` may be meant for other cameras.
    """
    known = classes_and_groups(classes)
    for name in wanted:
        if name.lower() not in known:
            log.warning("The overlay has no class '%s'. %s", name, suggest(name, known))
    return tuple(each for name in wanted for each in known.get(name.lower(), ()))
