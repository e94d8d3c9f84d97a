"""Writes the trained parser as INT8 ONNX that takes normalised BGR."""

from __future__ import annotations

import copy
from pathlib import Path

import numpy as np
import onnx
import torch

from parser_data import Portraits
from parser_int8 import quantized
from parser_network import Parser


def export(network: Parser, faces: Portraits, path: Path, calibration_pictures: int = 200) -> None:
    network = copy.deepcopy(network)
    if hasattr(network, "backbone"):
        network.backbone.merge_adapters()
    with torch.no_grad():  # swapping the first weights once spares swapping every picture
        for layer in network.modules():
            if isinstance(layer, torch.nn.Conv2d) and layer.in_channels == 3:
                layer.weight.copy_(layer.weight.flip(1))
    rgb, _ = faces.batch(np.random.default_rng(0), calibration_pictures)
    onnx.save(quantized(network, rgb.flip(1)), path)
