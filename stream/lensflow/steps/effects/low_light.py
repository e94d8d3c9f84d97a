"""The step `low-light`."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from lensflow.core.events import Event
from lensflow.core.frame import Frame
from lensflow.core.picture import at_most
from lensflow.core.result import Result
from lensflow.core.step import Step
from lensflow.steps.options import Strength
from lensflow.system.compute import compute
from lensflow.vision.denoising import Denoiser
from lensflow.vision.exposure import gain_for_a_viewer, lifted

_METERED_SIDE = 96
_RISING_SECONDS, _FALLING_SECONDS = 0.8, 0.15  # a lamp that is switched on must not dazzle
_UNCHANGED, _NOISY = 1.03, 1.6  # gains: below which nothing is done; from which all noise is gone


class LowLight(Step):
    """Brightens a dark picture, and takes out its noise. A well-lit one is left as it is."""

    stateful = True
    seconds_per_frame = 0.006

    def __init__(self, *, strength: Strength = 0.9) -> None:
        self._strength = strength
        self._denoiser = Denoiser()
        self._metered: tuple[float, float] | None = None  # the gain, and its media time

    def interrupt(self) -> Sequence[Event]:
        self._denoiser, self._metered = Denoiser(), None
        return ()

    async def process(self, result: Result) -> Result:
        if result.frame.is_still:
            self.interrupt()
        return replace(result, frame=await compute(self._change, result.frame))

    def _change(self, frame: Frame) -> Frame:
        if (gain := self._gain(frame) ** self._strength) < _UNCHANGED:
            self._denoiser = Denoiser()
            return frame
        picture = frame.picture
        arrays = self._denoiser(picture.arrays(), min((gain - 1) / (_NOISY - 1), 1))
        black, white = picture.levels_of(np.array([[(0, 0, 0), (255, 255, 255)]], np.uint8))[0]
        return frame.showing(picture.of_arrays(lifted(arrays, gain, black, white)))

    def _gain(self, frame: Frame) -> float:
        gain = gain_for_a_viewer(frame.resized(at_most(frame.size, _METERED_SIDE)))
        if self._metered and (seconds := frame.media_time - self._metered[1]) >= 0:
            last = self._metered[0]
            memory = _RISING_SECONDS if gain > last else _FALLING_SECONDS
            gain *= (last / gain) ** math.exp(-seconds / memory)
        self._metered = gain, frame.media_time
        return gain
