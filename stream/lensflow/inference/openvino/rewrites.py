"""Replaces layers that OpenVINO runs slowly, or cannot compile, by others that compute the same."""

from __future__ import annotations

from typing import Any

import numpy as np

from lensflow.inference.openvino.devices import ov

ops = ov.opset13

_CORNERS = {(0, 0), (0, 1), (1, 0), (1, 1)}


def rewrite(network: Any) -> None:
    """Replace such layers, in place. A network without these patterns is left as it is."""
    for node in network.get_ordered_ops():
        kind = node.get_type_name()
        if kind == "Convolution":
            better = _fuse_focus(node)
        elif kind == "Transpose":
            better = _transpose_before_concat(node)
        elif kind == "Interpolate":
            better = _resize_as_convolution(node)
        elif kind == "ConvolutionBackpropData":
            better = _doubling_as_convolution(node)
        elif kind == "GatherElements":
            better = _keep_slice(node)
        else:
            continue
        if better is not None:
            node.output(0).replace(better.output(0))


def _source(node: Any, position: int, kind: str) -> Any | None:
    source = node.input_value(position).get_node()
    return source if source.get_type_name() == kind else None


def _constant(node: Any, position: int) -> Any | None:
    source = _source(node, position, "Constant")
    return None if source is None else source.get_data()


def _fuse_focus(convolution: Any) -> Any | None:
    """Fuse YOLOX's Focus layer into the convolution after it.

    YOLOX begins by stacking the four pixels of each 2x2 cell, and convolves the stack. One kernel
    that is twice as large, at twice the stride, does both.
    """
    stack, kernels = _source(convolution, 0, "Concat"), _constant(convolution, 1)
    if stack is None or kernels is None or kernels.ndim != 4 or stack.get_axis() != 1:
        return None
    parts, given = (
        [_every_other_pixel(p) for p in stack.input_values()],
        convolution.get_attributes(),
    )
    plain = given["auto_pad"] == "explicit" and given["dilations"] == [1, 1]
    picture, corners = parts[0][0], [corner for _, corner in parts]
    if not plain or len(parts) != 4 or set(corners) != _CORNERS:
        return None
    if any(port != picture for port, _ in parts) or picture.get_partial_shape().is_dynamic:
        return None
    count, channels, height, width = kernels.shape
    large = np.zeros((count, channels // 4, 2 * height, 2 * width), kernels.dtype)
    for (y, x), part in zip(corners, np.split(kernels, 4, axis=1), strict=True):
        large[..., y::2, x::2] = part
    doubled = ([2 * n for n in given[key]] for key in ("strides", "pads_begin", "pads_end"))
    return ops.convolution(picture, large, *doubled, [1, 1])


def _every_other_pixel(port: Any) -> tuple[Any, tuple[int, ...]]:
    """Trace stride-2 slices back to their source, and return it with the first row and column.

    Those are -1 where the port is not so sliced.
    """
    first = {2: -1, 3: -1}
    while (node := port.get_node()).get_type_name() == "Slice" and node.get_input_size() == 5:
        given: list[Any] = [_constant(node, position) for position in range(1, 5)]
        shape = node.get_input_partial_shape(0)
        if shape.is_dynamic or any(each is None for each in given):
            break
        for start, stop, step, axis in zip(
            *(np.ravel(each).tolist() for each in given), strict=True
        ):
            if first.get(axis) != -1 or step != 2 or stop < shape[axis].get_length():
                return port, (-1, -1)
            first[axis] = start
        port = node.input_value(0)
    return port, (first[2], first[3])


def _resize_as_convolution(resize: Any) -> Any | None:
    """Replace a bilinear resize to half size by a convolution.

    Halving averages each 2x2 cell. A convolution does that five times as fast, and in INT8.
    """
    given, before = resize.get_attributes(), resize.get_input_partial_shape(0)
    wanted = _constant(resize, 1)  # scales or sizes
    if resize.get_type_info().version_id != "opset11" or wanted is None or before.is_dynamic:
        return None
    plain = not (given["antialias"] or any(given["pads_begin"] + given["pads_end"]))
    linear = given["mode"] in ("linear", "linear_onnx")
    if not (plain and linear and given["coordinate_transformation_mode"] == "half_pixel"):
        return None
    shape, after = list(before.to_shape()), list(resize.get_output_shape(0))
    if len(shape) != 4 or shape != [*after[:2], 2 * after[2], 2 * after[3]]:
        return None
    if wanted.dtype.kind == "f" and not set(wanted.tolist()) <= {1, 0.5}:
        return None
    if resize.get_output_element_type(0) != ov.Type.f32:
        return None
    ones = ops.convert(np.ones((shape[1], 1, 1, 2, 2), np.int8), "f32")
    quarters = ops.multiply(ones, np.float32(0.25))  # in this form, they count as quantized
    return ops.group_convolution(resize.input_value(0), quarters, [2, 2], [0, 0], [0, 0], [1, 1])


def _doubling_as_convolution(doubling: Any) -> Any | None:
    """Replace a 2x2 transposed convolution at stride 2, such as the selfie model's last.

    Its cells do not overlap, so a 1x1 convolution gives all four pixels of each, twice as fast.
    """
    before, kernels = doubling.get_input_partial_shape(0), doubling.get_input_partial_shape(1)
    if before.is_dynamic or kernels.is_dynamic or list(kernels.to_shape())[2:] != [2, 2]:
        return None
    (batch, channels, height, width), count = before.to_shape(), kernels.to_shape()[1]
    given, doubled = doubling.get_attributes(), [batch, count, 2 * height, 2 * width]
    plain = given["strides"] == [2, 2] and given["dilations"] == [1, 1]
    if not plain or any(given["pads_begin"]) or list(doubling.get_output_shape(0)) != doubled:
        return None
    turned = ops.transpose(doubling.input_value(1), [2, 3, 1, 0])
    flat = ops.reshape(turned, [4 * count, channels, 1, 1], False)
    cells = ops.convolution(doubling.input_value(0), flat, [1, 1], [0, 0], [0, 0], [1, 1])
    rows = ops.reshape(ops.transpose(cells, [0, 2, 3, 1]), [-1, width, 2, 2 * count], False)
    pixels = ops.reshape(ops.transpose(rows, [0, 2, 1, 3]), [batch, *doubled[2:], count], False)
    return ops.transpose(pixels, [0, 3, 1, 2])


def _transpose_before_concat(transpose: Any) -> Any | None:
    """Move a detection head's transpose ahead of its concatenation.

    A detector flattens its grids, joins them, and turns the whole into a row for each cell. The
    processor holds the grids in that order already, so turning each one first is free.
    """
    joined, order = _source(transpose, 0, "Concat"), _constant(transpose, 1)
    if joined is None or order is None or order.tolist() != [0, 2, 1] or joined.get_axis() != 2:
        return None
    rows = []
    for position in range(joined.get_input_size()):
        flat = _source(joined, position, "Reshape")
        if flat is None:
            return None
        grid, shape = flat.get_input_partial_shape(0), flat.get_output_partial_shape(0)
        if grid.is_dynamic or shape.is_dynamic or len(grid) != 4:
            return None
        batch, channels, height, width = grid.to_shape()
        if list(shape.to_shape()) != [batch, channels, height * width]:
            return None
        turned = ops.transpose(flat.input_value(0), [0, 2, 3, 1])
        rows.append(ops.reshape(turned, [batch, height * width, channels], False))
    return ops.concat(rows, 1)


def _keep_slice(gathering: Any) -> Any | None:
    """Take a tensor's first columns by Gather, where a Slice of them feeds GatherElements.

    OpenVINO drops such a Slice as needless, and then refuses the shapes. YOLO26's ONNX exports
    with key points or angles have one.
    """
    part = _source(gathering, 0, "Slice")
    if part is None or part.get_input_size() != 5:
        return None
    start, stop, axes = (_constant(part, position) for position in (1, 2, 4))
    if start is None or stop is None or axes is None or list(start) != [0]:
        return None
    axis, count = int(axes[0]), int(stop[0])
    if count < 1 or part.get_output_partial_shape(0)[axis] != ov.Dimension(count):
        return None
    columns = ops.gather(part.input_value(0), np.arange(count), axis)
    return ops.gather_elements(columns, gathering.input_value(1), gathering.get_axis())
