"""Checks a network against its Contract, and folds the arithmetic around it into the graph."""

from __future__ import annotations

import re
from contextlib import suppress
from typing import Any

import numpy as np

from lensflow.core.errors import ConfigError
from lensflow.inference import shapes
from lensflow.inference.engine import Contract, Levels, Output, PictureInput
from lensflow.inference.openvino.devices import core, ov
from lensflow.inference.openvino.quantization import dequantized, expand_compressed_weights
from lensflow.inference.openvino.rewrites import rewrite
from lensflow.inference.weights import Weights

ops = ov.opset13

# As the readers of TFLite, of ONNX and other frameworks, and of IR word it.
_UNKNOWN_OPERATORS = re.compile(
    r"No translator found for (\S+) node|No conversion rule found for operations: (.+)"
    r"|doesn't contain the operation with type: (\S+)"
)


def read_network(weights: Weights) -> Any:
    try:
        return core().read_model(*weights.decrypted or [weights.path])
    except RuntimeError as error:
        refuse_unknown_operators(weights, error)
        raise ConfigError(
            f"{weights} is not a model that OpenVINO can read. Give a complete .onnx or .tflite "
            "file, or an .xml with its .bin beside it; 'lensflow models convert' takes others."
        ) from error


def refuse_unknown_operators(model: object, error: Exception) -> None:
    """Raise a ConfigError that names the operators, if they are why OpenVINO gave this error."""
    if match := _UNKNOWN_OPERATORS.search(str(error)):
        raise ConfigError(
            f"{model} uses an operator that OpenVINO lacks: {match[match.lastindex or 0]}. "
            "Export the model again without it."
        ) from error


def read_fitted(weights: Weights, contract: Contract) -> Any:
    """Read the network, with the contract's inputs and outputs, in its order and at its sizes."""
    network = read_network(weights)
    with shapes.reporting_mismatch(weights, contract):
        if contract.inputs[0].blank_channel:
            _drop_blank_channel(network, contract.inputs[0])
        names = [name_of(port) for port in network.inputs]
        inputs = [network.inputs[n] for n in shapes.inputs_in_order(names, contract.inputs)]
        _fit_inputs(network, inputs, contract.inputs)
        outputs = [_find_output(network, output) for output in contract.outputs]
        if contract.inputs[0].any_size:
            _reshape(network, inputs, [picture.shape(-1, -1) for picture in contract.inputs])
    return ov.Model(outputs, [port.get_node() for port in inputs])


def read_folded(weights: Weights, contract: Contract) -> Any:
    """Read the network as `read_fitted` does, and fold pre- and post-processing into it.

    Its inputs are then uint8 BGR, and its outputs are as an engine gives them.
    """
    network = read_fitted(weights, contract)
    rewrite(network)
    expand_compressed_weights(network)
    results = [
        ops.result(_postprocessed(result.input_value(0), wanted, contract.inputs[0]))
        for result, wanted in zip(network.get_results(), contract.outputs, strict=True)
    ]
    folding = ov.preprocess.PrePostProcessor(ov.Model(results, network.get_parameters()))
    for index, picture in enumerate(contract.inputs):
        if not picture.values:
            _fold_input(folding.input(index), picture)
    return folding.build()


def name_of(port: Any) -> str:
    own = port.get_node().get_friendly_name().partition("/sink_port")[0]
    return str(own if own in port.get_names() else min(port.get_names(), default=own))


def shape_of(port: Any) -> shapes.Shape:
    lengths = port.partial_shape if port.partial_shape.rank.is_static else [ov.Dimension()] * 4
    return [length.get_length() if length.is_static else None for length in lengths]


def first_dynamic_layer(network: Any) -> str | None:
    """The kind and the name of the first layer whose shape does not follow from the constants."""
    from openvino.passes import ConstantFolding, Manager  # after devices.py has ended telemetry

    folded, passes = network.clone(), Manager()
    passes.register_pass(ConstantFolding())
    passes.run_passes(folded)
    for node in folded.get_ordered_ops():
        if any(port.partial_shape.is_dynamic for port in node.outputs()):
            return f"{node.get_type_name()} '{node.get_friendly_name()}'"
    return None


def run_blank(network: Any) -> list[shapes.Shape]:
    """Run on zeros, and return the outputs' shapes, some of which are known only by running."""
    request = core().compile_model(network, "CPU").create_infer_request()
    for tensor in request.input_tensors:
        tensor.data[:] = 0
    request.infer()
    return [tuple(tensor.shape) for tensor in request.output_tensors]


def _drop_blank_channel(network: Any, picture: PictureInput) -> None:
    """Zeros add nothing to a convolution, so the first one's weights for them are taken out."""
    port = reader = network.inputs[0]
    for _ in range(2):  # there may be a transpose before it
        if reader.get_node().get_type_name() != "Convolution":
            reader = next(iter(reader.get_target_inputs())).get_node().output(0)
    convolution = reader.get_node()
    if convolution.get_type_name() != "Convolution" or convolution.get_input_shape(1)[1] != 4:
        raise shapes.ShapeMismatchError("expected it to begin with a convolution of 4 channels")
    colours = ops.gather(convolution.input_value(1), [0, 1, 2], 1)
    convolution.input(1).replace_source_output(colours.output(0))
    port.get_node().set_partial_shape(ov.PartialShape(picture.shape(*picture.size)))
    _reshape(network, [port], [picture.shape(*picture.size)])


def _fit_inputs(network: Any, ports: list[Any], pictures: tuple[PictureInput, ...]) -> None:
    wanted = [picture.shape(*picture.size) for picture in pictures]
    for port, picture, shape in zip(ports, pictures, wanted, strict=True):
        shapes.check_input_type(port.get_element_type().to_dtype(), picture)
        if picture.made_for:
            _rescale_upsampling(network, np.divide(picture.size, picture.made_for)[::-1])
            # Set here, because reshape() first checks the graph as it stands.
            port.get_node().set_partial_shape(ov.PartialShape(shape))
        else:
            shapes.check_input(shape_of(port), picture)
    if network.is_dynamic() or any(picture.made_for or picture.any_size for picture in pictures):
        _reshape(network, ports, wanted)


def _reshape(network: Any, ports: list[Any], wanted: list[tuple[int, ...]]) -> None:
    own, other = shapes.text(shape_of(ports[0])), shapes.text(shapes.normalise(wanted[0]))
    try:
        network.validate_nodes_and_infer_types()
        network.reshape({p: ov.PartialShape(s) for p, s in zip(ports, wanted, strict=True)})
    except RuntimeError as error:
        raise shapes.ShapeMismatchError(f"it takes {own}, and cannot take {other}") from error


def _rescale_upsampling(network: Any, factors: Any) -> None:
    """Scale the target size of each upsampling layer, which TensorFlow writes as a constant."""
    for node in network.get_ordered_ops():
        if node.get_type_name() == "Interpolate":
            sizes = node.input_value(1).get_node()
            if sizes.get_type_name() == "Constant" and sizes.get_element_type().is_integral():
                scaled = sizes.get_data().copy()
                scaled[-2:] = np.round(scaled[-2:] * factors)
                node.input(1).replace_source_output(ops.constant(scaled).output(0))


def _find_output(network: Any, wanted: Output) -> Any:
    ports = network.outputs
    names = [str(wanted.key) if wanted.key in p.get_names() else name_of(p) for p in ports]
    position = shapes.output_position(names, wanted)
    found = shape_of(ports[position])
    if None in found:
        with suppress(RuntimeError):  # another device may still run it
            tried = run_blank(network)[position]
            found = tried if all(tried) else found  # a detector finds nothing in a blank picture
    shapes.check_output(found, wanted)
    result = ports[position].get_node()
    if not wanted.as_picture and (real := dequantized(result.input_value(0))) is not None:
        result = ops.result(real)
    shapes.check_output_type(result.get_output_element_type(0).to_dtype(), wanted)
    return result


def _postprocessed(port: Any, wanted: Output, picture: PictureInput) -> Any:
    """Append the post-processing that the wanted output needs."""
    if wanted.channels_last:
        port = ops.transpose(port, [0, 3, 1, 2]).output(0)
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
    shuffle = port.get_node()
    shuffled = shuffle.get_type_name() == "DepthToSpace" and like.channels == 1
    if shuffled:  # which is quicker on bytes
        port = shuffle.input_value(0)
    values = ops.add(ops.multiply(ops.convert(port, "f32"), gain), offset)
    # It clamps and rounds. Clamp and Round themselves would be followed by a slow cast.
    picture = ops.convert(ops.fake_quantize(values, *map(np.float32, (0, 255, 0, 255)), 256), "u8")
    if shuffled and shuffle.get_attributes()["block_size"] in (2, 4) and not like.any_size:
        return ops.transpose(picture, [0, 2, 3, 1])
    if shuffled:
        picture = ops.depth_to_space(picture, **shuffle.get_attributes())
    return ops.transpose(picture, [0, 2, 3, 1]) if like.layout == "NCHW" else picture


def _fold_input(port: Any, picture: PictureInput) -> None:
    colours = ov.preprocess.ColorFormat
    port.tensor().set_element_type(ov.Type.u8).set_layout(ov.Layout("NHWC"))
    port.tensor().set_color_format(colours.BGR)
    port.model().set_layout(ov.Layout(picture.layout))
    if picture.colour == "RGB":
        port.preprocess().convert_color(colours.RGB)
    as_it_is = picture.colour == "BGR" and set(picture.mean) == {0} and set(picture.std) == {1}
    if as_it_is and picture.layout == "NCHW" and not picture.any_size:
        port.preprocess().custom(_cast_flat)
        return
    port.preprocess().convert_element_type(ov.Type.f32)
    # A lone channel is normalised a value at a time, so do it first.
    repeats = 3 // picture.channels
    port.preprocess().mean(list(picture.mean) * repeats).scale(list(picture.std) * repeats)
    if picture.colour == "LUMA":
        port.preprocess().convert_color(colours.GRAY)


def _cast_flat(pixels: Any) -> Any:
    """Cast the pixels to float32 as one flat array.

    Given a channel axis, OpenVINO would split them into planes for the cast, only to interleave
    them again for the first convolution.
    """
    values = ops.convert(ops.reshape(pixels, [-1], False), "f32")
    return ops.reshape(values, list(pixels.get_shape()), False).output(0)
