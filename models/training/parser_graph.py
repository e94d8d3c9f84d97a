"""Rewrites a quantized transformer into the form that OpenVINO runs well without VNNI."""

from __future__ import annotations

import numpy as np
import onnx
from onnx import numpy_helper
from onnx.helper import make_node


def linear_layers_to_convolutions(graph: onnx.GraphProto) -> None:
    """Turns the quantized linear layers into 1x1 convolutions with the same results, in place.

    With only AVX2, OpenVINO runs a linear layer no faster in INT8 than in float.
    """
    _make_activations_unsigned(graph)
    constants = {tensor.name: tensor for tensor in graph.initializer}
    makers = {node.output[0]: node for node in graph.node}
    graph.initializer.append(numpy_helper.from_array(np.array([1]), "height_axis"))
    nodes = []
    for node in graph.node:
        if node.op_type != "MatMul" or makers[node.input[1]].input[0] not in constants:
            nodes.append(node)
            continue
        dequantize = makers[node.input[1]]
        weights = constants[dequantize.input[0]]
        kernels = numpy_helper.to_array(weights).T[..., None, None]
        weights.CopyFrom(numpy_helper.from_array(kernels, weights.name))
        next(each for each in dequantize.attribute if each.name == "axis").i = 0
        row, planes, new_planes, new_row = (f"{node.name}/{number}" for number in range(4))
        nodes += [  # The tokens become a picture that is one pixel high.
            make_node("Unsqueeze", [node.input[0], "height_axis"], [row]),
            make_node("Transpose", [row], [planes], perm=[0, 3, 1, 2]),
            make_node("Conv", [planes, node.input[1]], [new_planes]),
            make_node("Transpose", [new_planes], [new_row], perm=[0, 2, 3, 1]),
            make_node("Squeeze", [new_row, "height_axis"], node.output),
        ]
    del graph.node[:], graph.value_info[:]
    graph.node.extend(nodes)


def _make_activations_unsigned(graph: onnx.GraphProto) -> None:
    """With signed ones and only AVX2, OpenVINO gets the rewritten DINOv2 far wrong."""
    zero_points = {node.input[2] for node in graph.node if node.op_type == "QuantizeLinear"}
    for tensor in graph.initializer:
        if tensor.name in zero_points and tensor.data_type == onnx.TensorProto.INT8:
            shifted = numpy_helper.to_array(tensor).astype(int) + 128
            tensor.CopyFrom(numpy_helper.from_array(shifted.astype(np.uint8), tensor.name))
