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
