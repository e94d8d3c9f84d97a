"""The demo's picture: a frame, its classes and two effects side by side, over a legend."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

from lensflow.core.frame import Pixels
from lensflow.core.info import PipelineInfo
from lensflow.core.result import Result
from lensflow.steps.effects.backgrounds import ReplaceBackground
from lensflow.steps.effects.retouch import Recolour
from lensflow.system.compute import compute
from lensflow.vision import captions, overlay
from lensflow.vision.annotate import paint
from lensflow.vision.compositing import plain

RECIPE = Path(__file__).with_name("demo.yaml")

_SKY, _AUBURN = (222, 196, 158), (40, 78, 170)


class DemoPanels:
    """A step function, to follow the RECIPE."""

    def __init__(self) -> None:
        self._effects = {
            "replace-background": ReplaceBackground(background=_SKY),
            "recolour-hair": Recolour(classes=("hair",), colour=_AUBURN),
        }
        self._connected = False

    async def __call__(self, result: Result) -> Result:
        if not self._connected:
            info = PipelineInfo(masks=(result.classes,), mattes=tuple(result.mattes))
            for effect in self._effects.values():
                effect.connect(info)
            self._connected = True
        panels = {"original": result.frame.bgr, "face-parsing": await compute(paint, result)}
        for name, effect in self._effects.items():
            panels[name] = (await effect.process(result)).frame.bgr
        picture = await compute(_laid_out, panels, result)
        return replace(result, frame=result.frame.showing(picture))


def _laid_out(panels: dict[str, Pixels], result: Result) -> Pixels:
    width, height = result.frame.size
    shown = overlay.shown_classes(result.classes, result.overlay)
    entries = tuple(overlay.legend_entries(result.classes, shown))
    size = height // 20
    legend = overlay.legend_strip(entries, size, 2 * width)
    picture = plain((2 * width, 2 * height + len(legend) + len(legend) % 2), captions.BACKGROUND)
    for index, (name, panel) in enumerate(panels.items()):
        left, top = index % 2 * width, index // 2 * height
        captions.stamp(picture, panel, left, top)
        captions.stamp(picture, captions.lettered(name, size), left + size // 2, top + size // 2)
    captions.stamp(picture, legend, width - legend.shape[1] // 2, 2 * height)
    return picture
