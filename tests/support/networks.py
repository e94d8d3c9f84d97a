"""Tiny real networks whose right answers can be worked out by hand."""

import numpy as np

from lensflow.inference.openvino_devices import ov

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
