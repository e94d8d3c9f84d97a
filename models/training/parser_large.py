"""The large face parser's network.

It is the small one, with two additions. DINOv2 tells it what things are, which a few
thousand faces cannot teach of hats, clothes and jewellery. A last stage doubles its resolution.
"""

from __future__ import annotations

import copy
from collections.abc import Callable

import torch
from peft import LoraConfig, inject_adapter_in_model
from peft.tuners.lora import LoraLayer
from torch import Tensor, nn
from torch.nn import functional
from transformers import Dinov2Model

from parser_int8 import in_int8
from parser_network import CLASSES, Parser, Residual, double, unit

BACKBONE = "facebook/dinov2-small"
_TAPS = 3, 6, 9  # the blocks whose outputs are read; the later ones are left out
_WIDTH, _GRID, _PATCH = 384, 14, 14
_RANK = 16


class Backbone(nn.Module):
    """Gives (n, 3 * 384, 14, 14) features. Only its low-rank adapters (LoRA) learn."""

    def __init__(self) -> None:
        super().__init__()
        vit = Dinov2Model.from_pretrained(BACKBONE)
        side = _GRID * _PATCH
        with torch.no_grad():  # once, and not for each picture
            tokens = torch.zeros(1, 1 + _GRID**2, _WIDTH)
            places = vit.embeddings.interpolate_pos_encoding(tokens, side, side)
        self.register_buffer("first", vit.embeddings.cls_token.detach() + places[:, :1])
        self.register_buffer("places", places[:, 1:])
        self.patches = vit.embeddings.patch_embeddings.projection
        self.blocks = vit.encoder.layer[: _TAPS[-1]]
        self.requires_grad_(False)
        adapters = LoraConfig(r=_RANK, lora_alpha=_RANK, target_modules="all-linear")
        inject_adapter_in_model(adapters, self.blocks)

    def merge_adapters(self) -> None:
        """Folds the adapters into the weights, so that they cost nothing at inference."""
        for name, layer in list(self.named_modules()):
            if isinstance(layer, LoraLayer):
                layer.merge()
                self.set_submodule(name, layer.get_base_layer())

    def forward(self, picture: Tensor) -> Tensor:
        small = functional.interpolate(picture, size=_GRID * _PATCH, mode="bilinear")
        tokens = self.patches(small).flatten(2).transpose(1, 2) + self.places
        tokens, taps = torch.cat([self.first.expand(tokens.shape[0], -1, -1), tokens], 1), []
        for number, block in enumerate(self.blocks, 1):
            tokens = block(tokens)
            if number in _TAPS:
                taps.append(functional.layer_norm(tokens[:, 1:], [_WIDTH]))
        return torch.cat(taps, 2).reshape(tokens.shape[0], _GRID, _GRID, -1).permute(0, 3, 1, 2)


class LargeParser(Parser):
    """(n, 3, side, side) normalised RGB in, and 19 planes of logits out, at 1/2 of the side.

    The additions begin by adding nearly nothing, so that it can go on from the small one's weights.
    """

    def __init__(self) -> None:
        super().__init__()
        self.backbone = Backbone()
        self._frozen_backbone: Callable[[Tensor], Tensor] | None = None
        self.adapter = nn.Sequential(unit(len(_TAPS) * _WIDTH, 192, 1), Residual(192, 192))
        self.to_middle, self.to_fine = nn.Conv2d(192, 64, 1), nn.Conv2d(192, 4 * 48, 1)
        self.finest = nn.Sequential(unit(24 + 16, 24), nn.Conv2d(24, CLASSES, 1))
        for last in (self.to_middle, self.to_fine, self.finest[1]):
            last.weight.data *= 0.1
            last.bias.data *= 0

    def freeze_backbone(self, pictures: Tensor) -> None:
        """Training then runs it in INT8, with no gradients. `pictures` calibrate it."""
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
