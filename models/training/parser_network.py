"""The built-in face parser's network.

A trimmed ImageNet ResNet-18 reads the crop at half size, where it is cheap, and says what is where.
Two thin convolutions read it at full size and supply the edges.
"""

from __future__ import annotations

import torch
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional

CLASSES = 19
SIDE = 256
MEAN = torch.tensor([123.675, 116.28, 103.53]).view(1, 3, 1, 1)
STD = torch.tensor([58.395, 57.12, 57.375]).view(1, 3, 1, 1)
ENCODER = "timm/resnet18.a1_in1k"


def unit(inputs: int, outputs: int, kernel: int = 3, stride: int = 1) -> nn.Sequential:
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, bias=False),
        nn.BatchNorm2d(outputs),
        nn.ReLU(inplace=True),
    )


def double(features: Tensor) -> Tensor:
    return functional.interpolate(features, scale_factor=2, mode="bilinear")


class Residual(nn.Module):
    """A residual block whose parameters are named as in the published weights."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        stride = 1 if inputs == outputs else 2
        self.conv1 = nn.Conv2d(inputs, outputs, 3, stride, 1, bias=False)
        self.bn1 = nn.BatchNorm2d(outputs)
        self.conv2 = nn.Conv2d(outputs, outputs, 3, 1, 1, bias=False)
        self.bn2 = nn.BatchNorm2d(outputs)
        self.downsample: nn.Module = nn.Identity()
        if stride == 2:
            shortcut = nn.Conv2d(inputs, outputs, 1, 2, bias=False)
            self.downsample = nn.Sequential(shortcut, nn.BatchNorm2d(outputs))

    def forward(self, features: Tensor) -> Tensor:
        change = self.bn2(self.conv2(self.bn1(self.conv1(features)).relu_()))
        return (change + self.downsample(features)).relu_()


class Encoder(nn.Module):
    """Four of ResNet-18's eight blocks; gives features at 1/4, 1/8 and 1/16 of its input."""

    def __init__(self) -> None:
        super().__init__()
        self.conv1 = nn.Conv2d(3, 64, 7, 2, 3, bias=False)
        self.bn1 = nn.BatchNorm2d(64)
        self.layer1 = nn.Sequential(Residual(64, 64))
        self.layer2 = nn.Sequential(Residual(64, 128))
        self.layer3 = nn.Sequential(Residual(128, 256), Residual(256, 256))

    def load_pretrained(self) -> None:
        published = load_file(hf_hub_download(ENCODER, "model.safetensors"))
        self.load_state_dict({name: published[name] for name in self.state_dict()})

    def forward(self, picture: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        # These edge filters suit faces too, and a CPU is slow to train them.
        with torch.set_grad_enabled(torch.is_grad_enabled() and picture.is_cuda):
            stem = functional.max_pool2d(self.bn1(self.conv1(picture)).relu_(), 3, 2, 1)
        fine = self.layer1(stem)
        middle = self.layer2(fine)
        return fine, middle, self.layer3(middle)


class Parser(nn.Module):
    """(n, 3, side, side) normalised RGB in, and 19 planes of logits out, at 1/4 of the side."""

    def __init__(self) -> None:
        super().__init__()
        self.encoder = Encoder()
        self.context = nn.Conv2d(256, 64, 1)
        self.from_coarse, self.from_middle = unit(256, 64, 1), unit(128, 64, 1)
        self.from_fine = unit(64, 48, 1)
        self.mix_middle, self.mix_fine = unit(64, 48), unit(48, 24)
        self.refine, self.sharpen = Residual(48, 48), unit(24, 24)
        self.detail = nn.Sequential(unit(3, 16, stride=2), unit(16, 24, stride=2))
        nn.init.constant_(self.refine.bn2.weight, 0.1)
        nn.init.constant_(self.sharpen[1].weight, 0.3)
        self.head = nn.Sequential(unit(24, 32), nn.Conv2d(32, CLASSES, 1))

    def features(
        self, picture: Tensor, middle_hint: Tensor | None = None, fine_hint: Tensor | None = None
    ) -> tuple[Tensor, Tensor]:
        """What the head reads, at 1/4 of the side, and edges at 1/2. Hints are added on the way."""
        # The same as 2x2 average pooling, whose INT8 kernel is very slow on three channels.
        half = functional.interpolate(picture, scale_factor=0.5, mode="bilinear")
        fine, middle, coarse = self.encoder(half)
        whole = self.context(torch.mean(coarse, (2, 3), keepdim=True))
        features = double(self.from_coarse(coarse) + whole) + self.from_middle(middle)
        if middle_hint is not None:
            features = features + middle_hint
        features = double(self.mix_middle(features))
        features = features + self.from_fine(fine)
        if fine_hint is not None:
            features = features + fine_hint
        features = double(self.mix_fine(self.refine(features)))
        edges = self.detail[0](picture)
        return features + self.sharpen(features + self.detail[1](edges)), edges

    def forward(self, picture: Tensor) -> Tensor:
        logits: Tensor = self.head(self.features(picture)[0])
        return logits
