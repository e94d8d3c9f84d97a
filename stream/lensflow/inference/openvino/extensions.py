"""Operators that Google's models use, and that OpenVINO lacks."""

from __future__ import annotations

from typing import Any

import numpy as np
import openvino as ov
from openvino.frontend import ConversionExtension

ops = ov.opset13


def add_extensions(core: Any) -> None:
    core.add_extension(ConversionExtension("Convolution2DTransposeBias", _transposed_convolution))
    core.add_extension(ConversionExtension("MaxPoolingWithArgmax2D", _pooling_with_winners))
    core.add_extension(ConversionExtension("MaxUnpooling2D", _unpooling))


def _transposed_convolution(node: Any) -> list[Any]:
    """Doubles the size of NHWC features, with OHWI weights and a bias."""
    features, weights, bias = (node.get_input(position) for position in range(3))
    spare = [side - 2 for side in list(weights.get_shape())[1:3]]  # which SAME padding cuts off
    doubled = ops.convolution_backprop_data(
        ops.transpose(features, [0, 3, 1, 2]),
        ops.transpose(weights, [3, 0, 1, 2]),
        [2, 2],
        pads_begin=[side // 2 for side in spare],
        pads_end=[side - side // 2 for side in spare],
    )
    return [ops.add(ops.transpose(doubled, [0, 2, 3, 1]), bias).output(0)]


def _pooling_with_winners(node: Any) -> list[Any]:
    """The largest of each 2x2 cell of NHWC features, and which of the four that is."""
    cells = ops.space_to_depth(ops.transpose(node.get_input(0), [0, 3, 1, 2]), "blocks_first", 2)
    best, *rest = ops.split(cells, 1, 4).outputs()
    winner = ops.constant(np.float32(0))
    for number, corner in enumerate(rest, 1):
        winner = ops.select(ops.greater(corner, best), np.float32(number), winner)
        best = ops.maximum(best, corner)
    return [ops.transpose(each, [0, 2, 3, 1]).output(0) for each in (best, winner)]


def _unpooling(node: Any) -> list[Any]:
    """Puts each value at its winner's place in a 2x2 cell, and zeros at the other three."""
    values, winner = (ops.transpose(node.get_input(n), [0, 3, 1, 2]) for n in range(2))
    corners = [
        ops.select(ops.equal(winner, np.float32(n)), values, np.float32(0)) for n in range(4)
    ]
    cells = ops.depth_to_space(ops.concat(corners, 1), "blocks_first", 2)
    return [ops.transpose(cells, [0, 2, 3, 1]).output(0)]
