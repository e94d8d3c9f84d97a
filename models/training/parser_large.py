"""The large face parser's network.

It is the small one, with two additions. DINOv2 tells it what things are, which a few
thousand faces cannot teach of hats, clothes and jewellery. A last stage doubles its resolution.
"""

from __future__ import annotations

import copy
from collections.abc import Callable
from dataclasses import dataclass

import torch
from peft import LoraConfig, inject_adapter_in_model
from peft.tuners.lora import LoraLayer
from torch import Tensor, nn
from torch.nn import functional
from transformers import Dinov2Model

from parser_network import CLASSES, Parser, Residual, double, unit

_PATCH = 14
_RANK = 16


@dataclass(frozen=True)
class BackboneSpec:
    name: str
    width: int
    taps: tuple[int, ...]  # the blocks whose outputs are read; the later ones are left out
    grid: int  # patches along a side

    @property
    def channels(self) -> int:
        return len(self.taps) * self.width


BACKBONES = {
    "large": BackboneSpec("facebook/dinov2-small", 384, (3, 6, 9), 14),
    "extra-large": BackboneSpec("facebook/dinov2-base", 768, (3, 6, 9, 12), 22),
}


class Backbone(nn.Module):
    """Gives (n, channels, grid, grid) features. Only its low-rank adapters (LoRA) learn."""

    def __init__(self, spec: BackboneSpec) -> None:
        super().__init__()
        self._spec = spec
        vit = Dinov2Model.from_pretrained(spec.name, drop_path_rate=0.05)
        side = spec.grid * _PATCH
        with torch.no_grad():  # once, and not for each picture
            tokens = torch.zeros(1, 1 + spec.grid**2, spec.width)
            places = vit.embeddings.interpolate_pos_encoding(tokens, side, side)
        self.register_buffer("first", vit.embeddings.cls_token.detach() + places[:, :1])
        self.register_buffer("places", places[:, 1:])
        self.patches = vit.embeddings.patch_embeddings.projection
        self.blocks = vit.encoder.layer[: spec.taps[-1]]
        self.requires_grad_(False)
        adapters = LoraConfig(r=_RANK, lora_alpha=_RANK, target_modules="all-linear")
        inject_adapter_in_model(adapters, self.blocks)
        for layer in self.modules():
            if isinstance(layer, LoraLayer):
                layer.cast_input_dtype_enabled = False  # it would undo autocast's work

    def merge_adapters(self) -> None:
        """Folds the adapters into the weights, so that they cost nothing at inference."""
        for name, layer in list(self.named_modules()):
            if isinstance(layer, LoraLayer):
                layer.merge()
                self.set_submodule(name, layer.get_base_layer())

    def forward(self, picture: Tensor) -> Tensor:
        grid = self._spec.grid
        small = functional.interpolate(picture, size=grid * _PATCH, mode="bilinear")
        tokens = self.patches(small).flatten(2).transpose(1, 2) + self.places
        tokens, taps = torch.cat([self.first.expand(tokens.shape[0], -1, -1), tokens], 1), []
        for number, block in enumerate(self.blocks, 1):
            tokens = block(tokens)
            if number in self._spec.taps:
                taps.append(functional.layer_norm(tokens[:, 1:], [self._spec.width]))
        return torch.cat(taps, 2).reshape(tokens.shape[0], grid, grid, -1).permute(0, 3, 1, 2)


class LargeParser(Parser):
    """(n, 3, side, side) normalised RGB in, and 19 planes of logits out, at 1/2 of the side.

    The additions begin by adding nearly nothing, so that it can go on from the small one's weights.
    """

    def __init__(self, spec: BackboneSpec) -> None:
        super().__init__()
        self.backbone = Backbone(spec)
        self._frozen_backbone: Callable[[Tensor], Tensor] | None = None
        self.adapter = nn.Sequential(unit(spec.channels, 192, 1), Residual(192, 192))
        self.to_middle, self.to_fine = nn.Conv2d(192, 64, 1), nn.Conv2d(192, 4 * 48, 1)
        self.finest = nn.Sequential(unit(24 + 16, 24), nn.Conv2d(24, CLASSES, 1))
        for last in (self.to_middle, self.to_fine, self.finest[1]):
            last.weight.data *= 0.1
            last.bias.data *= 0

    def freeze_backbone(self, pictures: Tensor) -> None:
        """Training then runs it in INT8, with no gradients. `pictures` calibrate it."""
        from parser_int8 import in_int8

        merged = copy.deepcopy(self.backbone)
        merged.merge_adapters()
        self._frozen_backbone = in_int8(merged, pictures)

    def forward(self, picture: Tensor) -> Tensor:
        backbone = (self._frozen_backbone if self.training else None) or self.backbone
        cells = int(picture.shape[-1]) // 16
        meaning = functional.interpolate(self.adapter(backbone(picture)), cells, mode="bilinear")
        hints = self.to_middle(meaning), functional.pixel_shuffle(self.to_fine(meaning), 2)
        features, edges = self.features(picture, *hints)
        correction = self.finest(torch.cat([double(features), edges], 1))
        logits: Tensor = double(self.head(features)) + correction
        return logits
