"""Super-resolution: a picture in, and a larger one out."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Annotated, Any, Self

import cv2
import numpy as np
from pydantic import BeforeValidator, Field, model_validator

from lensflow.core.errors import ConfigError
from lensflow.core.frame import Pixels, Size
from lensflow.inference.engine import Levels, Output, PictureInput, Tensor
from lensflow.models.manifest import Manifest, OneOrMore
from lensflow.models.model import Model
from lensflow.models.signature import ZERO_TO_ONE, Draft, Signature
from lensflow.schema.validation import Section
from lensflow.vision.resampling import bicubic, merge_chroma, pixel_shuffle
from lensflow.vision.upscale_tiles import Tile, tiles_of

# These bound a network's working memory. 640x480 at x2, and 1080p out at x3 or x4, go whole.
_PIXELS_IN, _PIXELS_OUT = 320_000, 2_200_000
_MIN_SIDE = 8  # a mirrored border inside a network needs something to mirror
_FIXED_TILE = 256, 256

Scale = Annotated[
    int, BeforeValidator(lambda value: str(value).lower().strip(" x\u00d7")), Field(ge=1, le=8)
]


class Upscaling(Section):
    """The `upscaling` section. Lengths are in pixels of the small picture."""

    scale: Annotated[tuple[Scale, ...], OneOrMore, Field(min_length=1)]  # the first is the default
    overlap: Annotated[int, Field(ge=0, le=64)] = 16  # how far the network sees
    multiple: Annotated[int, Field(ge=1, le=64)] = 1  # of which each side must be
    bicubic_input: str | None = None  # a second input, which takes the bicubic enlargement
    output_range: tuple[float, float] | None = None  # black and white; or else as the input's

    @model_validator(mode="after")
    def _black_is_not_white(self) -> Self:
        if self.output_range and self.output_range[0] == self.output_range[1]:
            raise ValueError("'output_range' is the values for black and white, as in [0, 1]")
        return self


class UpscalerManifest(Manifest):
    """The manifest of a super-resolution model."""

    upscaling: Upscaling

    @model_validator(mode="after")
    def _names_both_inputs(self) -> Self:
        if self.upscaling.bicubic_input and not self.input.name:
            raise ValueError("with a 'bicubic_input', 'input' needs the other one's 'name'")
        return self

    def for_options(self, options: Mapping[str, Any]) -> Self:
        """The variant for one of its scales, which stands for `{scale}` in its files' names."""
        offered = self.upscaling.scale
        scale = options.get("scale") or offered[0]
        if scale not in offered:
            raise ConfigError(
                f"'{self.name}' enlarges by {' or '.join(map(str, offered))}, and not by {scale}. "
                "Change --scale or --model."
            )
        files = tuple(
            file.model_copy(update={"name": file.name.replace("{scale}", str(scale))})
            for file in self.files
        )
        chosen_first = tuple(dict.fromkeys((scale, *offered)))
        upscaling = self.upscaling.model_copy(update={"scale": chosen_first})
        return self.model_copy(update={"files": files, "upscaling": upscaling})

    def other_options(self, options: Mapping[str, Any]) -> list[dict[str, Any]]:
        """With a size to reach, each picture's own size chooses among the scales."""
        sized = (options.get("width") or options.get("height")) and not options.get("scale")
        return [{"scale": scale} for scale in self.upscaling.scale[1:] if sized]


class Upscaler(Model):
    """A super-resolution model, run tile by tile.

    With a size, every tile is padded to it. Without, the network takes tiles as they come.
    """

    job = "upscaling"
    pipeline = "upscale"
    manifest_type = UpscalerManifest
    manifest: UpscalerManifest

    def __init__(self, manifest: UpscalerManifest, size: Size | None = None) -> None:
        self._upscaling = manifest.upscaling
        self.scale = self._upscaling.scale[0]
        self._fixed = size or manifest.input.size
        super().__init__(manifest, self._fixed or self._rounded((64, 48)))

    @classmethod
    def recognise(cls, network: Signature) -> Draft | None:
        shape, side = network.shape, network.width if network.channels_last else network.height
        if len(shape) != 4 or shape[2] <= side:
            return None
        more = {"upscaling": f"{{scale: {round(shape[2] / side)}}}"}
        return Draft(ZERO_TO_ONE, more=more, any_size=True)

    def with_fixed_size(self) -> Self:
        return type(self)(self.manifest, self.manifest.input.size or _FIXED_TILE)

    def size_for(self, frame: Size) -> Size:
        """The frame's own size if it fits in one tile, and otherwise the model's.

        A network that is compiled for the one size is a tenth faster than one for any.
        """
        whole = self._fixed is None and len(self.tiles(frame)) == 1
        return self._rounded(frame) if whole else self.size

    def tiles(self, size: Size) -> list[Tile]:
        pixels = min(_PIXELS_IN, _PIXELS_OUT // self.scale**2)
        whole = size if size[0] * size[1] <= pixels else (math.isqrt(pixels),) * 2
        return tiles_of(size, self._fixed or whole, self._upscaling.overlap)

    def prepare_tile(self, small: Pixels) -> list[Tensor]:
        height, width = small.shape[:2]
        padded = self._fixed or self._rounded((width, height))
        margins = 0, padded[1] - height, 0, padded[0] - width
        small = cv2.copyMakeBorder(small, *margins, cv2.BORDER_REPLICATE)
        pictures = [small, bicubic(small, self.scale)] if self._upscaling.bicubic_input else [small]
        return [picture[None] for picture in pictures]

    def decode(self, outputs: Sequence[Tensor], small: Pixels) -> Pixels:
        large = pixel_shuffle(outputs[0][0]) if outputs[0].shape[3] > 3 else outputs[0][0]
        large = large[: len(small) * self.scale, : small.shape[1] * self.scale]
        if self.manifest.input.colour == "RGB":
            return cv2.cvtColor(large, cv2.COLOR_RGB2BGR)
        return merge_chroma(large[..., 0], small) if large.shape[2] == 1 else large

    def _rounded(self, size: Size) -> Size:
        step = self._upscaling.multiple
        width, height = (math.ceil(max(side, _MIN_SIDE) / step) * step for side in size)
        return width, height

    def _inputs(self) -> tuple[PictureInput, ...]:
        small = replace(super()._inputs()[0], any_size=self._fixed is None)
        if self._fixed and not self.manifest.input.size:  # whatever size its file was saved at
            small = replace(small, made_for=self._fixed)
        if not self._upscaling.bicubic_input:
            return (small,)
        large = self.size[0] * self.scale, self.size[1] * self.scale
        made_for = small.made_for and (
            small.made_for[0] * self.scale,
            small.made_for[1] * self.scale,
        )
        name = self._upscaling.bicubic_input
        return small, replace(small, size=large, made_for=made_for, name=name)

    def outputs(self) -> tuple[Output, ...]:
        small = self._inputs()[0]
        levels = Levels(small.std, small.mean)
        if self._upscaling.output_range:
            black, white = self._upscaling.output_range
            gain = np.full(small.channels, 255 / (white - black))
            levels = Levels(tuple(gain.tolist()), tuple((-black * gain).tolist()))
        shape = small.shape(self.size[0] * self.scale, self.size[1] * self.scale)
        return (Output(key=self.manifest.output(0), shape=shape, as_picture=levels),)
