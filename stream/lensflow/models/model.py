"""What all kinds of model share. A Model prepares and decodes, with no I/O and no runtime."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import ClassVar, Self

from lensflow.core.detection import Detection
from lensflow.core.frame import Frame, Pixels, Size
from lensflow.core.picture import at_most
from lensflow.core.transform import Transform
from lensflow.inference.engine import Contract, Output, PictureInput, Tensor
from lensflow.models.manifest import ImageManifest, LabelledManifest, Manifest
from lensflow.models.signature import Draft, Signature
from lensflow.vision.preprocess import centre_crop, letterbox, stretch


class Model(ABC):
    """One kind of network: the tensors that it takes and gives, and what they mean."""

    job: ClassVar[str] = "another job"  # for messages: what a step that wants this is asking for
    pipeline: ClassVar[str] = "none"  # the built-in one that suits it
    manifest_type: ClassVar[type[Manifest]]
    needs_f32: ClassVar[bool] = False  # on a CPU, whose bf16 would round its values too coarsely

    def __init__(self, manifest: Manifest, size: Size | None = None) -> None:
        self.manifest = manifest
        size = size or manifest.input.size
        assert size is not None
        self.size = size

    @classmethod
    def recognise(cls, network: Signature) -> Draft | None:
        """Guess a manifest, if the tensors look like this kind's."""
        return None

    @abstractmethod
    def outputs(self) -> tuple[Output, ...]:
        """The outputs to read, and the shapes that they must have."""

    @property
    def contract(self) -> Contract:
        return Contract(model=self.manifest.name, inputs=self._inputs(), outputs=self.outputs())

    @property
    def listed_sizes(self) -> tuple[Size, ...]:
        """The other sizes that its manifest names."""
        return ()

    def size_for(self, frame: Size) -> Size:
        """The input size that is quickest for such frames."""
        return self.size

    def with_fixed_size(self) -> Self:
        """The same model, for a device that cannot leave a size free."""
        return self

    def _inputs(self) -> tuple[PictureInput, ...]:
        wanted = self.manifest.input
        channels = 1 if wanted.colour == "LUMA" else 3
        picture = PictureInput(
            size=self.size,
            layout=wanted.layout,
            colour=wanted.colour,
            mean=wanted.mean[:channels],
            std=wanted.std[:channels],
            made_for=None if self.size == wanted.size else wanted.size,
            name=wanted.name,
        )
        return (picture,)


class ImageModel(Model):
    """A model into whose input a picture of any size is fitted."""

    manifest_type: ClassVar[type[Manifest]] = ImageManifest
    manifest: ImageManifest

    @property
    def listed_sizes(self) -> tuple[Size, ...]:
        return self.manifest.input.smaller_sizes

    def size_for(self, frame: Size) -> Size:
        """The smallest listed input size that holds the frame at the same scale as the full one."""
        scale = min(self.size[0] / frame[0], self.size[1] / frame[1])
        width, height = round(frame[0] * scale), round(frame[1] * scale)
        fitting = [(w, h) for w, h in self.listed_sizes if w >= width and h >= height]
        return min([self.size, *fitting], key=math.prod)

    def prepare(self, picture: Pixels, fill: float = 1) -> tuple[list[Tensor], Transform]:
        """Letterbox a whole BGR picture, into `fill` of the input's sides."""
        wanted = self.manifest.input
        if wanted.fit == "stretch":
            boxed, transform = stretch(picture, self.size)
        elif wanted.fit == "crop":
            boxed, transform = centre_crop(picture, self.size, wanted.crop)
        else:
            centred = wanted.fit == "centre"
            boxed, transform = letterbox(
                picture, self.size, pad=wanted.pad, centred=centred, fill=fill
            )
        return [boxed[None]], transform

    def prepare_frame(self, frame: Frame, fill: float = 1) -> tuple[list[Tensor], Transform]:
        """The same for a frame, which is averaged down first: that takes out a camera's noise."""
        scales = self.size[0] / frame.width, self.size[1] / frame.height
        fit = self.manifest.input.fit
        scale = 1 if fit == "crop" else max(scales) if fit == "stretch" else fill * min(scales)
        size = at_most(frame.size, math.ceil(scale * max(frame.size) - 1e-6))
        tensors, transform = self.prepare(self._reduced(frame, size), fill)
        return tensors, transform.from_region(0, 0, size[0] / frame.width, size[1] / frame.height)

    def _reduced(self, frame: Frame, size: Size) -> Pixels:
        return frame.resized(size)


class Detector(ImageModel):
    """A model that finds objects, for the step `detect`."""

    job = "detection"
    pipeline = "objects"
    manifest_type: ClassVar[type[Manifest]] = LabelledManifest
    keypoint_names: ClassVar[tuple[str, ...]] = ()
    needs_confirming: ClassVar[bool] = False  # it finds faces, and sees them in other things too

    @property
    def has_masks(self) -> bool:
        return False

    @abstractmethod
    def decode(
        self, outputs: Sequence[Tensor], transform: Transform, frame: Size, min_score: float
    ) -> list[Detection]:
        """Objects in frame pixels, best first, with their boxes kept inside the frame."""
