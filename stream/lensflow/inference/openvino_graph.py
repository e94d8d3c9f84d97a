"""Checks a network against its Contract, and folds the arithmetic around it into the graph."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import numpy as np

from lensflow.core.errors import ConfigError
from lensflow.inference.engine import Contract, Levels, Output, PictureInput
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
        inputs = _find_inputs(network, contract.inputs)
        _fit_inputs(network, inputs, contract.inputs)
        outputs = [_find_output(network, output) for output in contract.outputs]
        if contract.inputs[0].any_size:
            _reshape(network, inputs, [picture.shape(-1, -1) for picture in contract.inputs])
    except ValueError as error:
        raise ConfigError(
            f"{weights} does not fit the model '{contract.model}': {error}. "
            "Choose the --model that these weights belong to, or write a manifest for them."
        ) from error
    results = [
        ops.result(_finished(port.get_node().input_value(0), wanted, contract.inputs[0]))
        for port, wanted in zip(outputs, contract.outputs, strict=True)
    ]
    folding = ov.preprocess.PrePostProcessor(
        ov.Model(results, [each.get_node() for each in inputs])
    )
    for index, picture in enumerate(contract.inputs):
        _fold_input(folding.input(index), picture)
    return folding.build()


def _text(shape: Any) -> str:
    return "x".join("?" if str(length) in ("None", "-1") else str(length) for length in shape)


def _find_inputs(network: Any, pictures: tuple[PictureInput, ...]) -> list[Any]:
    names = [port.get_node().get_friendly_name() for port in network.inputs]
    if len(names) != len(pictures):
        wanted = "1 input" if len(pictures) == 1 else f"{len(pictures)} inputs"
        raise ValueError(f"expected {wanted}, found {len(names)}: {names}")
    ports = dict(zip(names, network.inputs, strict=True))
    ports |= {name: port for port in network.inputs for name in port.get_names()}
    for picture in pictures:
        if picture.name is not None and picture.name not in ports:
            raise ValueError(f"expected an input {picture.name!r}, found only {names}")
    return [ports[picture.name or name] for picture, name in zip(pictures, names, strict=True)]


def _fit_inputs(network: Any, ports: list[Any], pictures: tuple[PictureInput, ...]) -> None:
    shapes = [picture.shape(*picture.size) for picture in pictures]
    for port, picture, shape in zip(ports, pictures, shapes, strict=True):
        if picture.made_for:
            _rescale_enlargements(network, np.divide(picture.size, picture.made_for)[::-1])
            # Set here, because reshape() first checks the graph as it stands.
            port.get_node().set_partial_shape(ov.PartialShape(shape))
        needed = picture.shape(-1, -1) if picture.any_size else shape
        if not port.partial_shape.compatible(ov.PartialShape(needed)):
            found = _text(port.partial_shape)
            raise ValueError(f"expected an input of {_text(needed)}, found {found}")
    if network.is_dynamic() or any(picture.made_for or picture.any_size for picture in pictures):
        _reshape(network, ports, shapes)


def _reshape(network: Any, ports: list[Any], shapes: list[tuple[int, ...]]) -> None:
    own = _text(ports[0].partial_shape)
    try:
        network.validate_nodes_and_infer_types()
        network.reshape({p: ov.PartialShape(s) for p, s in zip(ports, shapes, strict=True)})
    except RuntimeError as error:
        raise ValueError(f"it takes {own}, and cannot take {_text(shapes[0])}") from error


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
    found = port.partial_shape
    if found.compatible(shape) and not found.refines(shape):
        found = _shape_in_use(network, port)
    if not found.compatible(shape):
        raise ValueError(f"expected an output of {_text(wanted.shape)}, found {_text(found)}")
    return port


def _shape_in_use(network: Any, port: Any) -> Any:
    """Some shapes are known only by running."""
    try:
        request = core().compile_model(network, "CPU").create_infer_request()
        for tensor in request.input_tensors:
            tensor.data[:] = 0
        request.infer()
    except RuntimeError:  # another device may still run it
        return port.partial_shape
    return ov.PartialShape(request.output_tensors[network.get_result_index(port)].shape)


def _finished(port: Any, wanted: Output, picture: PictureInput) -> Any:
    if wanted.as_picture:
        return _as_picture(port, wanted.as_picture, picture)
    full_size = ov.PartialShape([-1, -1, picture.size[1], picture.size[0]])
    if not (wanted.as_labels and port.get_partial_shape().compatible(full_size)):
        return ops.convert(port, "f32")
    best = ops.topk(port, 1, axis=1, mode="max", sort="none").output(1)
    return ops.convert(ops.squeeze(best, 1), "u8")


def _as_picture(port: Any, levels: Levels, like: PictureInput) -> Any:
    gain, offset = (
        np.array(v, "f").reshape(like.shape(1, 1)) for v in (levels.gain, levels.offset)
    )
    values = ops.add(ops.multiply(ops.convert(port, "f32"), gain), offset)
    picture = ops.convert(ops.round(ops.clamp(values, 0, 255), "half_to_even"), "u8")
    if like.colour == "RGB":
        picture = ops.gather(picture, [2, 1, 0], like.layout.index("C"))
    return ops.transpose(picture, [0, 2, 3, 1]) if like.layout == "NCHW" else picture


def _fold_input(port: Any, picture: PictureInput) -> None:
    colours = ov.preprocess.ColorFormat
    port.tensor().set_element_type(ov.Type.u8).set_layout(ov.Layout("NHWC"))
    port.tensor().set_color_format(colours.BGR)
    port.model().set_layout(ov.Layout(picture.layout))
    if picture.colour == "RGB":
        port.preprocess().convert_color(colours.RGB)
    port.preprocess().convert_element_type(ov.Type.f32)
    if picture.colour == "LUMA":
        port.preprocess().convert_color(colours.GRAY)
    port.preprocess().mean(list(picture.mean)).scale(list(picture.std))
