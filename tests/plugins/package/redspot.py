"""One of each kind of plug-in, made from public names only."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from lensflow import Detection
from lensflow.plugins import (
    BlockingEngine,
    BlockingStep,
    Detector,
    ImageManifest,
    ImageModel,
    ModelStep,
    Output,
    with_event,
    with_mask,
    with_matte,
)


class FindRed(BlockingStep):
    provides = ("mask",)
    mask_classes = ("background", "red")
    matte_names = ("glow",)
    event_types = ("red_seen",)

    def __init__(self, *, least: int = 150):
        self.least, self.was_red = least, False

    def apply(self, result):
        blue, _, red = result.frame.bgr.transpose(2, 0, 1)
        is_red = red.astype(int) - blue > self.least
        result = with_mask(result, is_red, self.mask_classes)
        result = with_matte(result, "glow", is_red / 2)
        if is_red.any() and not self.was_red:
            result = with_event(result, "red_seen", data={"pixels": is_red.sum()})
        self.was_red = is_red.any()
        return replace(result, data={**result.data, "reddest": red.max(), "_red": is_red})


class RestWhileAlike(BlockingStep):
    """Rests the detector while the frame is what it was."""

    provides = ("gate",)
    changes_picture = False

    def __init__(self):
        self.last = None

    def apply(self, result):
        before, self.last = self.last, result.frame.bgr.astype(int)
        alike = before is not None and np.abs(self.last - before).max() < 20
        return replace(result, gated=bool(alike), moving=not alike)


class Doubt(BlockingStep):
    """From one frame on it is unsure of every object, and says so once."""

    changes_picture = False
    event_types = ("doubt",)

    def __init__(self, *, first: int = 0):
        self.first = first

    def apply(self, result):
        if result.frame.index == self.first:
            result = with_event(result, "doubt", box=False)
        if result.frame.index < self.first:
            return result
        unsure = tuple(replace(each, score=0.3) for each in result.objects)
        return replace(result, objects=(), weak=result.weak + unsure)


class Counts:
    def __init__(self, *, path: Path):
        self.file = path.open("w")

    def __call__(self, result):
        print(result.frame.camera, len(result.objects), file=self.file)

    def close(self):
        self.file.close()


class PeakManifest(ImageManifest):
    radius: float = 2


class Peak(Detector):
    """The network gives a heat map, and its hottest cell is the object."""

    manifest_type = PeakManifest

    def outputs(self):
        width, height = self.size
        return (Output(key="heat", shape=(1, height, width)),)

    def decode(self, outputs, transform, frame, min_score):
        heat = outputs[0][0]
        if heat.max() < min_score:
            return []
        row, column = np.unravel_index(heat.argmax(), heat.shape)
        centre, radius = np.array([column, row]) + 0.5, self.manifest.radius
        box = transform.to_frame(np.array([centre - radius, centre + radius])).ravel().tolist()
        return [Detection(label=self.manifest.labels[0], score=float(heat.max()), box=tuple(box))]


class Brightness(ModelStep):
    model_type = ImageModel

    async def process(self, result):
        [heat], _ = await self.infer(result.frame)
        return replace(result, data={**result.data, "heat": heat.max()})


class NumpyEngine(BlockingEngine):
    """Its networks are one weight for each colour."""

    suffixes = (".npy",)

    def load(self, path, options):
        self.weights = np.load(path)

    def run(self, inputs):
        return {"heat": np.einsum("nchw,c->nhw", inputs[0], self.weights)}
