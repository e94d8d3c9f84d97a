"""Operators that Google's models use, and that OpenVINO lacks."""

from __future__ import annotations

from typing import Any

import openvino as ov
from openvino.frontend import ConversionExtension

ops = ov.opset13


def add_extensions(core: Any) -> None:
    core.add_extension(ConversionExtension("Convolution2DTransposeBias", _transposed_convolution))


def _transposed_convolution(node: Any) -> list[Any]:
    """Doubles the size of NHWC features, with OHWI weights of 2x2 and a bias."""
    features, weights, bias = (node.get_input(position) for position in range(3))
    doubled = ops.convolution_backprop_data(
        ops.transpose(features, [0, 3, 1, 2]), ops.transpose(weights, [3, 0, 1, 2]), [2, 2]
    )
    return [ops.add(ops.transpose(doubled, [0, 2, 3, 1]), bias).output(0)]
