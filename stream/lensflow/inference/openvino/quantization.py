"""Turns the 8-bit weights and outputs of a partly quantized network into floats."""

from __future__ import annotations

from typing import Any

import numpy as np

from lensflow.inference.engine import Tensor
from lensflow.inference.openvino.devices import core, ov

ops = ov.opset13

_WEIGHTED = {
    "Convolution",
    "ConvolutionBackpropData",
    "GroupConvolution",
    "GroupConvolutionBackpropData",
    "MatMul",
}
_RESHAPING = {"Reshape", "Squeeze", "Transpose", "Unsqueeze"}


def expand_compressed_weights(network: Any) -> None:
    """In place, give float weights to each layer that has integer weights and a float input.

    The CPU plugin leaves such weights to be expanded by each stream as it compiles. The streams
    do that at once, in memory that they share, and the weights often come out as rubbish.
    """
    compressed = [
        layer.input(1)
        for layer in network.get_ordered_ops()
        if layer.get_type_name() in _WEIGHTED
        and _is_compressed(layer.input_value(1).get_node())
        and not _has_quantized_input(layer)
    ]
    if not compressed:
        return
    expanded = _values_of([port.get_source_output() for port in compressed])
    for port, values in zip(compressed, expanded, strict=True):
        port.replace_source_output(ops.constant(values).output(0))


def _values_of(ports: list[Any]) -> list[Tensor]:
    """Evaluate ports that depend on constants alone."""
    constants = ov.Model([ops.result(port) for port in ports], [])
    settings = {"NUM_STREAMS": "1", "INFERENCE_PRECISION_HINT": "f32"}
    request = core().compile_model(constants, "CPU", settings).create_infer_request()
    request.infer()
    return [tensor.data.copy() for tensor in request.output_tensors]


def _is_compressed(weights: Any) -> bool:
    """Whether the weights are computed from constants alone, some of them small integers."""
    waiting, compressed = [weights], False
    while waiting:
        node = waiting.pop()
        if node.get_type_name() in _WEIGHTED or node.get_type_name() == "Parameter":
            return False
        if node.get_output_element_type(0).bitwidth <= 8:
            compressed = True
        waiting += [port.get_node() for port in node.input_values()]
    return compressed


def _has_quantized_input(layer: Any) -> bool:
    """Whether values are quantized between the layer before and this one."""
    node = layer.input_value(0).get_node()
    while node.get_type_name() not in _WEIGHTED and node.get_input_size():
        if node.get_type_name() == "FakeQuantize":
            return True
        node = node.input_value(0).get_node()
    return is_8_bit(node.output(0))


def is_8_bit(port: Any) -> bool:
    return port.get_element_type() in (ov.Type.i8, ov.Type.u8)


def dequantized(output: Any) -> Any | None:
    """The real values of an 8-bit output. None if it is not one, or the network gives no scale."""
    node = output.get_node()
    while node.get_type_name() in {"Convert", *_RESHAPING}:
        node = node.input_value(0).get_node()
    if node.get_type_name() != "FakeQuantize" or not is_8_bit(output):
        return None
    limits = _values_of(node.input_values()[1:])
    if any(limit.size != 1 for limit in limits):
        return None
    low, high, lowest_code, highest_code = (limit.item() for limit in limits)
    step = (high - low) / (highest_code - lowest_code)
    scaled = ops.multiply(ops.convert(output, "f32"), np.float32(step))
    return ops.add(scaled, np.float32(low - lowest_code * step)).output(0)
