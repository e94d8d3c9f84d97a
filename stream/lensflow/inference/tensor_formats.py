"""Pre- and post-processing in NumPy, for engines that cannot fold it into the graph."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import cv2
import numpy as np

from lensflow.inference.engine import Contract, Output, PictureInput, Tensor

Recode = Callable[[Tensor], Tensor]


def _as_floats(values: Tensor) -> Tensor:
    return values.astype(np.float32, copy=False)


def to_network(bgr: Tensor, picture: PictureInput, recode: Recode = _as_floats) -> Tensor:
    """Normalise (1, h, w, 3) uint8 BGR into the network's input.

    `recode` gives the network's own type, or quantizes.

    Each channel has only 256 values, so the arithmetic is done on those and looked up.
    """
    if picture.values:
        return recode(bgr)
    mean, std = np.array(picture.mean), np.array(picture.std)
    if picture.colour == "LUMA":
        luma = cv2.cvtColor(bgr[0].astype(np.float32), cv2.COLOR_BGR2GRAY)
        planes = [recode((luma - mean[0]) / std[0])]
    else:
        tables = recode((np.arange(256) - mean[:, None]) / std[:, None])
        channels = cv2.split(bgr[0])
        if picture.colour == "RGB":
            channels = channels[::-1]
        planes = [table.take(channel) for table, channel in zip(tables, channels, strict=True)]
    return np.stack(planes, picture.layout.index("C") - 1)[None]


def from_network(
    values: Tensor, wanted: Output, picture: PictureInput, decode: Recode = _as_floats
) -> Tensor:
    """Convert a raw output into the form that `wanted` describes.

    `decode` gives floats, and keeps the order of values, so the argmax can come before it.
    """
    if wanted.channels_last:
        values = values.transpose(0, 3, 1, 2)
    if wanted.as_labels and values.shape[2:] == picture.size[::-1]:
        return _argmax(values[0])[None]
    if not wanted.as_picture:
        return np.ascontiguousarray(decode(values))
    levels = decode(values if picture.layout == "NHWC" else values.transpose(0, 2, 3, 1))
    levels = levels * np.array(wanted.as_picture.gain, "f") + np.array(
        wanted.as_picture.offset, "f"
    )
    return np.ascontiguousarray(levels.clip(0, 255).round(), np.uint8)


def all_from_network(outputs: Sequence[Tensor], contract: Contract) -> list[Tensor]:
    """`from_network` for each output, in the contract's order."""
    pairs = zip(outputs, contract.outputs, strict=True)
    return [from_network(found, wanted, contract.inputs[0]) for found, wanted in pairs]


def _argmax(planes: Tensor) -> Tensor:
    """An argmax, plane by plane. NumPy's own would first move the classes to the last axis."""
    best, labels = planes[0].copy(), np.zeros(planes.shape[1:], np.uint8)
    for number, plane in enumerate(planes[1:], 1):
        np.maximum(labels, (plane > best).view(np.uint8) * np.uint8(number), out=labels)
        np.maximum(best, plane, out=best)
    return labels


def blank_inputs(pictures: tuple[PictureInput, ...]) -> list[Tensor]:
    """Black inputs for a first run, which shows shapes that are not declared."""
    return [
        np.zeros(picture.values or (1, *picture.size[::-1], 3), np.uint8) for picture in pictures
    ]
