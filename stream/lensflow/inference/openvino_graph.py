"""Checks a network against its Contract, and folds the arithmetic around it into the graph."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import numpy as np

from lensflow.core.errors import ConfigError
from lensflow.core.frame import Size
from lensflow.inference.engine import Contract, Output, PictureInput
from lensflow.inference.openvino_devices import core, ov

ops = ov.opset13


def read_folded(weights: Path, contract: Contract) -> Any:
    """The network with uint8 BGR inputs, and only the outputs that the contract names."""
    try:
        network = core().read_model(weights)
    except RuntimeError as error:
        raise ConfigError(
            f"{weights} is not a model that OpenVINO can read. "
            "Give a complete .onnx or .tflite file, or an .xml with its .bin beside it."
        ) from error
    try:
        _fit_inputs(network, contract.inputs)
        outputs = [_find_output(network, output) for output in contract.outputs]
    except ValueError as error:
        raise ConfigError(
            f"{weights} does not fit the model '{contract.model}': {error}. "
            "Choose the --model that these weights belong to, or write a manifest for them."
        ) from error
    size = contract.inputs[0].size
    results = [
        ops.result(_finished(port, wanted, size))
        for port, wanted in zip(outputs, contract.outputs, strict=True)
    ]
    folding = ov.preprocess.PrePostProcessor(ov.Model(results, network.get_parameters()))
    for index, picture in enumerate(contract.inputs):
        _fold_input(folding.input(index), picture)
    return folding.build()


def _text(shape: Any) -> str:
    return "x".join("?" if length is None else str(length) for length in shape)


def _fit_inputs(network: Any, pictures: tuple[PictureInput, ...]) -> None:
    if len(network.inputs) != len(pictures):
        raise ValueError(f"expected {len(pictures)} input, found {len(network.inputs)}")
    shapes = {}
    for index, (port, picture) in enumerate(zip(network.inputs, pictures, strict=True)):
        width, height = picture.size
        shape = [1, 3, height, width] if picture.layout == "NCHW" else [1, height, width, 3]
        if picture.made_for:
            _rescale_enlargements(network, np.divide(picture.size, picture.made_for)[::-1])
            # Set here, because reshape() first checks the graph as it stands.
            port.get_node().set_partial_shape(ov.PartialShape(shape))
        elif not port.partial_shape.compatible(ov.PartialShape(shape)):
            found = _text(port.partial_shape)
            raise ValueError(f"expected an input of {_text(shape)}, found {found}")
        shapes[index] = ov.PartialShape(shape)
    if network.is_dynamic() or any(picture.made_for for picture in pictures):
        try:
            network.validate_nodes_and_infer_types()
            network.reshape(shapes)
        except RuntimeError as error:
            raise ValueError(f"it cannot take an input of {_text(shapes[0])}") from error


def _rescale_enlargements(network: Any, factors: Any) -> None:
    """TensorFlow writes the height and width of each enlargement into the graph as a constant."""
    for node in network.get_ordered_ops():
        if node.get_type_name() == "Interpolate":
            sizes = node.input_value(1).get_node()
            if sizes.get_type_name() == "Constant" and sizes.get_element_type().is_integral():
                scaled = sizes.get_data().copy()
                scaled[-2:] = np.round(scaled[-2:] * factors)
                node.input(1).replace_source_output(ops.constant(scaled).output(0))


def _find_output(network: Any, wanted: Output) -> Any:
    names = [min(port.get_names(), default=str(n)) for n, port in enumerate(network.outputs)]
    try:
        port = network.output(wanted.key)
    except (RuntimeError, IndexError):
        raise ValueError(f"expected an output {wanted.key!r}, found only {names}") from None
    shape = ov.PartialShape([-1 if length is None else length for length in wanted.shape])
    if not port.partial_shape.compatible(shape):
        found = _text(port.partial_shape)
        raise ValueError(f"expected an output of {_text(wanted.shape)}, found {found}")
    return port.get_node().input_value(0)


def _finished(port: Any, wanted: Output, size: Size) -> Any:
    full_size = ov.PartialShape([-1, -1, size[1], size[0]])
    if not (wanted.as_labels and port.get_partial_shape().compatible(full_size)):
        return ops.convert(port, "f32")
    best = ops.topk(port, 1, axis=1, mode="max", sort="none").output(1)
    return ops.convert(ops.squeeze(best, 1), "u8")


def _fold_input(port: Any, picture: PictureInput) -> None:
    colours = ov.preprocess.ColorFormat
    port.tensor().set_element_type(ov.Type.u8).set_layout(ov.Layout("NHWC"))
    port.tensor().set_color_format(colours.BGR)
    port.model().set_layout(ov.Layout(picture.layout))
    if picture.rgb:
        port.preprocess().convert_color(colours.RGB)
    port.preprocess().convert_element_type(ov.Type.f32)
    port.preprocess().mean(list(picture.mean)).scale(list(picture.std))
