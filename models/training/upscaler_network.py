"""The built-in upscalers' network: thin convolutions at the small size, then a pixel shuffle.

The first kernels sum to zero and no layer has a bias. So a flat area stays exactly flat, and the
detail that is added grows in step with the picture's contrast.
"""

from __future__ import annotations

import io
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn import functional

CHANNELS = 16
LAYERS = 8
_GAIN = 1 / 32  # brings differences between grey levels to about 1


class Upscaler(nn.Module):
    """(n, 1, h, w) luma in, (n, 1, h * scale, w * scale) luma out, both in 0..255."""

    def __init__(self, scale: int) -> None:
        super().__init__()
        self.scale = scale
        self.first = nn.Conv2d(1, CHANNELS, 5, bias=False)
        self.middle = nn.Sequential()
        for _ in range(LAYERS):
            layer = nn.Conv2d(CHANNELS, CHANNELS, 3, padding=1, bias=False)
            with torch.no_grad():  # starting near the identity lets a plain stack train
                layer.weight.mul_(0.5).add_(0.8 * nn.init.dirac_(torch.empty_like(layer.weight)))
            self.middle.extend([layer, nn.PReLU(CHANNELS, 0.5)])
        self.last = nn.Conv2d(CHANNELS, scale**2, 3, padding=1, bias=False)
        nn.init.zeros_(self.last.weight)

    def forward(self, luma: Tensor) -> Tensor:
        kernels = self.first.weight
        if self.training:
            kernels = kernels - kernels.mean((2, 3), keepdim=True)
        padded = functional.pad(luma, (2, 2, 2, 2), mode="replicate")
        features = functional.conv2d(padded, kernels * _GAIN)
        features = features.contiguous(memory_format=torch.channels_last)
        features = features + self.middle(features)
        detail = functional.conv2d(features, self.last.weight / _GAIN, padding=1)
        return functional.pixel_shuffle(detail + luma, self.scale)


def _in_eight_bits(kernels: Tensor) -> Tensor:
    """The nearest kernels that still sum to exactly zero on a processor that computes in bf16."""
    flat = kernels.flatten(1) - kernels.flatten(1).mean(1, keepdim=True)
    unit = 2 ** (flat.abs().amax(1, keepdim=True) / 255).log2().ceil()
    whole = (flat / unit).floor()
    ranks = (flat / unit - whole).argsort(1, descending=True).argsort(1)
    return ((whole + (ranks < -whole.sum(1, keepdim=True))) * unit).view_as(kernels)


def export(network: Upscaler, path: Path) -> None:
    """Write ONNX that takes any size."""
    network.first.weight.data = _in_eight_bits(network.first.weight.data)
    buffer, sides = io.BytesIO(), {"luma": {2: "height", 3: "width"}}
    torch.onnx.export(
        network.eval(),
        torch.zeros(1, 1, 32, 32),
        buffer,
        dynamo=False,
        input_names=["luma"],
        output_names=["upscaled"],
        dynamic_axes=sides,
    )
    path.write_bytes(buffer.getvalue())
