"""Tiny real networks whose right answers can be worked out by hand."""

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from lensflow.inference.openvino.devices import ov

ops = ov.opset13

MANIFEST = """\
kind: segmentation
input: {size: 32x32, colour: RGB, pad: 0}
labels: [red, green, blue]
files: [{name: colours.xml}]
"""


def strongest_colour(folder, *, shape=(1, 3, 32, 32), fails_on_white=False):
    """A segmenter whose scores are the picture itself. Returns its manifest's path."""
    picture = scores = ops.parameter(list(shape), np.float32, name="input")
    if fails_on_white:  # asks for an impossible shape, which OpenVINO finds out only as it runs
        white = ops.greater(ops.reduce_min(picture, [0, 1, 2, 3]), np.float32(245))
        extra = ops.multiply(ops.convert(white, "i64"), np.array([0, 0, 0, 1]))
        scores = ops.reshape(picture, ops.add(np.array(shape), extra), False)
    ov.save_model(ov.Model([ops.relu(scores)], [picture]), folder / "colours.xml")
    (folder / "colours.yaml").write_text(MANIFEST)
    return folder / "colours.yaml"


def repeater(folder, *, shape=(1, 3, -1, -1), manifest="", scale=2):
    """An upscaler that repeats each pixel, and halves the network's first channel."""
    picture = ops.parameter(list(shape), np.float32, name="input")
    last = shape[-1] in (1, 3)
    gains = np.float32([0.5, 1, 1][: shape[-1 if last else 1]])
    dimmed = ops.multiply(picture, gains if last else gains[:, None, None])
    axes = [1, 2] if last else [2, 3]
    large = ops.interpolate(dimmed, np.float32([scale] * 2), "nearest", "scales", axes=axes)
    ov.save_model(ov.Model([large], [picture]), folder / "repeat.xml")
    text = manifest or "upscaling: {scale: 2}"
    (folder / "repeat.yaml").write_text(f"kind: upscaler\nfiles: [{{name: repeat.xml}}]\n{text}\n")
    return folder / "repeat.yaml"


def colour_namer(folder):
    """A classifier whose logits are the mean red, green and blue, over 32."""
    picture = ops.parameter([1, 3, 32, 32], np.float32, name="input")
    ov.save_model(
        ov.Model([ops.reduce_mean(picture, [2, 3], True)], [picture]), folder / "namer.xml"
    )
    (folder / "names.txt").write_bytes("red\r\ngreen\r\n\r\nblue".encode("utf-8-sig"))
    (folder / "namer.yaml").write_text(
        "kind: classifier\ninput: {size: 32x32, std: 32, fit: crop}\n"
        "labels_file: names.txt\nfiles: [{name: namer.xml}]\n"
    )
    return folder / "namer.yaml"


def onnx_file(path, shape, nodes, outputs, *, kind=TensorProto.FLOAT, notes=None, **constants):
    """`nodes` are (operator, inputs, output, attributes), and the picture is called `x`."""
    graph = helper.make_graph(
        [helper.make_node(op, inputs, [out], **more) for op, inputs, out, more in nodes],
        "test",
        [helper.make_tensor_value_info("x", kind, shape)],
        [helper.make_empty_tensor_value_info(name) for name in outputs],
        [numpy_helper.from_array(np.asarray(value), name) for name, value in constants.items()],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=9)
    helper.set_model_props(model, notes or {})
    onnx.save(onnx.shape_inference.infer_shapes(model), path)
    return path


def onnx_colours(path, shape=(1, 3, 32, 32), then=(), **constants):
    """As `strongest_colour`, through a convolution. `then` goes on from `y` to `z`."""
    nodes = [("Conv", ["x", "w"], "y", {}), *then]
    eye = np.eye(3, dtype="f")[..., None, None]
    return onnx_file(path, shape, nodes, ["z" if then else "y"], w=eye, **constants)


def onnx_answers(path, shape, *, notes=None, **answers):
    """Gives these outputs, whatever it is shown."""
    nodes = [("ReduceMin", ["x"], "least", {"keepdims": 0}), ("Mul", ["least", "zero"], "none", {})]
    nodes += [("Add", [f"{name}_", "none"], name, {}) for name in answers]
    constants = {f"{name}_": np.float32(value) for name, value in answers.items()}
    return onnx_file(path, shape, nodes, answers, notes=notes, zero=np.float32(0), **constants)


def fixed_detector(folder, labels="face"):
    """Sees a large and a small thing of its first label, in any picture. Returns its manifest."""
    columns = np.zeros((1, 5 + labels.count(","), 84))
    columns[0, :5, :2] = np.array([[20, 32, 24, 24, 0.9], [52, 32, 8, 8, 0.9]]).T
    onnx_answers(folder / "fixed.onnx", (1, 3, 64, 64), out=columns)
    (folder / "fixed.yaml").write_text(
        f"kind: yolov8\ninput: {{size: 64x64}}\nlabels: [{labels}]\nfiles: [{{name: fixed.onnx}}]\n"
    )
    return folder / "fixed.yaml"
