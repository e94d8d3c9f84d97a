"""Builds DINOv2's graph around its published weights, which come without one."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any

import numpy as np

from lensflow.core.errors import ConfigError, describe
from lensflow.inference.engine import Tensor
from lensflow.inference.openvino.devices import ov
from lensflow.inference.openvino.graph import ops

_HEAD_WIDTH = 64
_EPSILON = 1e-6


def build_dinov2(path: Path) -> Any:
    """A network from (1, 3, h, w) to (1, tokens, width): the class token, then each patch's.

    The file is a `Dinov2Model` of Transformers, as safetensors. Sides are multiples of its patch.
    """
    try:
        return _Builder(_read_safetensors(path)).network()
    except Exception as error:  # a damaged file can fail at any of its parts
        raise ConfigError(
            f"{path} does not hold DINOv2's weights: {describe(error)}. Replace or delete it."
        ) from error


def _read_safetensors(path: Path) -> dict[str, Tensor]:
    """The float32 tensors. The file is a length, that much JSON, and then the values."""
    content = memoryview(path.read_bytes())
    start = 8 + int.from_bytes(content[:8], "little")
    values, tensors = content[start:], {}
    for name, entry in json.loads(bytes(content[8:start])).items():
        if entry.get("dtype") == "F32":
            own = values[slice(*entry["data_offsets"])]
            tensors[name] = np.frombuffer(own, "<f4").reshape(entry["shape"])
    return tensors


class _Builder:
    def __init__(self, weights: dict[str, Tensor]) -> None:
        self._weights = weights
        self._width = weights["embeddings.cls_token"].shape[-1]

    def network(self) -> Any:
        picture = ops.parameter([1, 3, -1, -1], np.float32, name="picture")
        tokens, number = self._embedded(picture), 0
        while f"{(layer := f'encoder.layer.{number}')}.norm1.weight" in self._weights:
            mixed = self._attention(self._norm(tokens, f"{layer}.norm1"), f"{layer}.attention")
            last = f"{layer}.attention.output.dense", f"{layer}.layer_scale1.lambda1"
            tokens = ops.add(tokens, self._linear(mixed, *last))
            wide = self._linear(self._norm(tokens, f"{layer}.norm2"), f"{layer}.mlp.fc1")
            last = f"{layer}.mlp.fc2", f"{layer}.layer_scale2.lambda1"
            tokens = ops.add(tokens, self._linear(ops.gelu(wide, "erf"), *last))
            number += 1
        return ov.Model([self._norm(tokens, "layernorm")], [picture], "dinov2")

    def _embedded(self, picture: Any) -> Any:
        weights, name = self._weights, "embeddings.patch_embeddings.projection"
        kernel, places = weights[f"{name}.weight"], weights["embeddings.position_embeddings"]
        patches = ops.convolution(picture, kernel, kernel.shape[2:], [0, 0], [0, 0], [1, 1])
        side = round((places.shape[1] - 1) ** 0.5)
        grid = (places[0, 1:] + weights[f"{name}.bias"]).T.reshape(1, -1, side, side)
        sides = ops.gather(ops.shape_of(patches), [2, 3], 0)
        fitted = ops.interpolate(
            ops.constant(np.ascontiguousarray(grid)), sides, "cubic", "sizes", axes=[2, 3]
        )
        rows = ops.reshape(ops.add(patches, fitted), [1, self._width, -1], False)
        first = ops.constant(weights["embeddings.cls_token"] + places[:, :1])
        return ops.concat([first, ops.transpose(rows, [0, 2, 1])], 1)

    def _attention(self, tokens: Any, name: str) -> Any:
        def by_head(part: str) -> Any:
            values = self._linear(tokens, f"{name}.attention.{part}")
            shape = [1, -1, self._width // _HEAD_WIDTH, _HEAD_WIDTH]
            return ops.transpose(ops.reshape(values, shape, False), [0, 2, 1, 3])

        mixed = ops.scaled_dot_product_attention(*map(by_head, ("query", "key", "value")))
        return ops.reshape(ops.transpose(mixed, [0, 2, 1, 3]), [1, -1, self._width], False)

    def _linear(self, tokens: Any, name: str, scaled_by: str | None = None) -> Any:
        scale = self._weights[scaled_by] if scaled_by else np.ones(1, np.float32)
        weight = self._weights[f"{name}.weight"] * scale[:, None]
        bias = self._weights[f"{name}.bias"] * scale
        return ops.add(ops.matmul(tokens, weight, False, True), bias[None, None])

    def _norm(self, tokens: Any, name: str) -> Any:
        centred = ops.mvn(tokens, [2], True, _EPSILON, "inside_sqrt")
        scaled = ops.multiply(centred, self._weights[f"{name}.weight"][None, None])
        return ops.add(scaled, self._weights[f"{name}.bias"][None, None])
