"""YOLOX-Nano's ONNX graph as a PyTorch module, and back."""

from __future__ import annotations

from pathlib import Path

import cv2
import numpy as np
import onnx
import torch
import yaml
from onnx import numpy_helper
from torch import Tensor, nn
from torch.nn import functional

from detector_pictures import LABELS, Pixels

STRIDES = (8, 16, 32)
PAD = 114
FROZEN_CONVOLUTIONS = 9  # those before stride 8, which cost the most to train and change least

_MANIFEST = Path(__file__).parents[1] / "yolox-nano.yaml"


class Detector(nn.Module):
    """Learns an offset from each published weight, so weight decay leads back to that weight.

    The file's batch norms are folded in, which leaves its channels at very different scales. Each
    offset is therefore in units of its channel's size.
    """

    def __init__(self, published: Path) -> None:
        super().__init__()
        self._model = _with_our_labels(onnx.load(published))
        graph = self._model.graph
        self._start = {
            each.name: torch.tensor(numpy_helper.to_array(each)) for each in graph.initializer
        }
        self._nodes = [
            (node, {each.name: onnx.helper.get_attribute_value(each) for each in node.attribute})
            for node in graph.node
        ]
        self._units: dict[str, Tensor] = {}
        convolutions = [node for node in graph.node if node.op_type == "Conv"]
        for node in convolutions[FROZEN_CONVOLUTIONS:]:
            _, kernel, bias = node.input
            size = self._start[kernel].square().mean((1, 2, 3), keepdim=True).sqrt()
            self._units |= {kernel: size, bias: torch.tensor(1.0)}
        self.offsets = nn.ParameterDict(
            {_key(name): torch.zeros_like(self._start[name]) for name in self._units}
        )

    def forward(self, pictures: Tensor) -> Tensor:
        """From (n, 3, height, width) BGR in 0..255, to (n, cells, 5 + labels), with logits."""
        return self.with_features(pictures)[0]

    def with_features(self, pictures: Tensor) -> tuple[Tensor, Tensor]:
        """Also (n, cells, 64), from which the labels are told."""
        values: dict[str, Tensor] = self._weights()
        corners = [pictures[..., y::2, x::2] for x in (0, 1) for y in (0, 1)]
        stacked = torch.cat(corners, 1).contiguous(memory_format=torch.channels_last)
        grids, features = [], []
        for node, given in self._nodes:
            inputs = [values.get(name) for name in node.input]
            match node.op_type:
                case "Conv":
                    step, pad, groups = given["strides"], given["pads"][:2], given["group"]
                    made = functional.conv2d(*inputs, step, pad, groups=groups)
                    if "cls_preds" in node.input[1]:
                        features.append(inputs[0].flatten(2))
                case "Sigmoid":  # half of a SiLU, or a score that the loss wants as a logit
                    made = inputs[0]
                case "Mul":
                    made = functional.silu(inputs[0])
                case "Add":
                    made = inputs[0] + inputs[1]
                case "Concat" if given["axis"] == 1:
                    made = stacked if inputs[0] is None else torch.cat(inputs, 1)
                case "MaxPool":
                    made = inputs[0]
                    for _ in range(given["kernel_shape"][0] // 4):  # the same, and quicker
                        made = functional.max_pool2d(made, 5, 1, 2)
                case "Resize":
                    made = functional.interpolate(inputs[0], scale_factor=2)
                case "Reshape":
                    grids.append(inputs[0].flatten(2))
                    continue
                case _:
                    continue
            values[node.output[0]] = made
        return torch.cat(grids, 2).mT, torch.cat(features, 2).mT

    @torch.no_grad()
    def export(self, path: Path, boldness: float = 0) -> None:
        """`boldness` is added to the logit of every box's objectness."""
        weights = self._weights()
        for name in weights:
            if "obj_preds" in name and name.endswith("bias"):
                weights[name] = weights[name] + boldness
        for each in self._model.graph.initializer:
            each.CopyFrom(numpy_helper.from_array(weights[each.name].numpy(), each.name))
        onnx.save(self._model, path)

    def _weights(self) -> dict[str, Tensor]:
        return self._start | {
            name: self._start[name] + unit * self.offsets[_key(name)]
            for name, unit in self._units.items()
        }


def cell_grid(width: int, height: int) -> Tensor:
    """(cells, 3): column, row and stride."""
    cells = [(x, y, s) for s in STRIDES for y in range(height // s) for x in range(width // s)]
    return torch.tensor(cells, dtype=torch.float32)


def boxes_of(raw: Tensor, grid: Tensor) -> Tensor:
    centres = (raw[..., :2] + grid[:, :2]) * grid[:, 2:]
    halves = raw[..., 2:4].clamp(max=6).exp() * grid[:, 2:] / 2
    return torch.cat([centres - halves, centres + halves], -1)


def as_tensor(pictures: list[Pixels]) -> Tensor:
    return torch.from_numpy(np.stack(pictures)).permute(0, 3, 1, 2).float()


@torch.no_grad()
def look_at(network: Detector, picture: Pixels, side: int = 416) -> tuple[Tensor, Tensor]:
    """Each cell's box, and its score for each label, with the picture fitted as lensflow does."""
    scale = side / max(picture.shape[:2])
    small = cv2.resize(picture, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    below, beside = (-length % STRIDES[-1] for length in small.shape[:2])
    small = np.pad(small, ((0, below), (0, beside), (0, 0)), constant_values=PAD)
    raw = network(as_tensor([small]))[0]
    boxes = boxes_of(raw, cell_grid(small.shape[1], small.shape[0])) / scale
    return boxes, raw[:, 4:5].sigmoid() * raw[:, 5:].sigmoid()


def _key(name: str) -> str:
    return name.replace(".", "_")


def _with_our_labels(model: onnx.ModelProto) -> onnx.ModelProto:
    published = yaml.safe_load(_MANIFEST.read_bytes())["labels"]
    kept = [published.index(label) for label in LABELS]
    shapes = {node.input[1] for node in model.graph.node if node.op_type == "Reshape"}
    for each in model.graph.initializer:
        if "cls_preds" in each.name:
            each.CopyFrom(numpy_helper.from_array(numpy_helper.to_array(each)[kept], each.name))
        elif each.name in shapes:
            each.CopyFrom(numpy_helper.from_array(np.array([1, 5 + len(kept), -1]), each.name))
    del model.graph.value_info[:]
    model.graph.output[0].type.tensor_type.shape.dim[2].dim_value = 5 + len(kept)
    return model
