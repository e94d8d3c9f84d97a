"""Runs a network that does not learn in INT8, which is several times as fast as PyTorch."""

from __future__ import annotations

import os
from collections.abc import Callable

os.environ["OPENVINO_TELEMETRY_OPTOUT"] = "1"

import nncf
import openvino
import torch
from torch import Tensor, nn


def in_int8(network: nn.Module, pictures: Tensor) -> Callable[[Tensor], Tensor]:
    """A function of a batch that stands in for the network. `pictures` calibrate it."""
    first = pictures[:1].contiguous()
    quantized = nncf.quantize(
        openvino.convert_model(network.eval(), example_input=first, input=list(first.shape)),
        nncf.Dataset([picture[None].contiguous().numpy() for picture in pictures]),
        subset_size=len(pictures),
        model_type=nncf.ModelType.TRANSFORMER,
    )
    threads = {"INFERENCE_NUM_THREADS": torch.get_num_threads(), "ENABLE_CPU_PINNING": False}
    compiled = openvino.compile_model(quantized, "CPU", threads)

    def run(batch: Tensor) -> Tensor:
        outputs = (compiled(picture[None].contiguous().numpy())[0] for picture in batch)
        return torch.cat([torch.from_numpy(output) for output in outputs])

    return run
