"""Quantizes a network to INT8, for export or to stand in for itself in training."""

from __future__ import annotations

import io
import os
from collections.abc import Callable

os.environ["OPENVINO_TELEMETRY_OPTOUT"] = "1"

import nncf
import onnx
import openvino
import torch
from torch import Tensor, nn

from parser_graph import linear_layers_to_convolutions


def quantized(network: nn.Module, pictures: Tensor) -> onnx.ModelProto:
    """The network for one picture at a time. The batch of `pictures` calibrates it."""
    buffer, names = io.BytesIO(), {"input_names": ["input"], "output_names": ["logits"]}
    torch.onnx.export(network.eval(), pictures[:1], buffer, dynamo=False, **names)
    transformer = any(isinstance(layer, nn.Linear) for layer in network.modules())
    model = nncf.quantize(
        onnx.load_from_string(buffer.getvalue()),
        nncf.Dataset(pictures, lambda picture: {"input": picture[None].contiguous().numpy()}),
        subset_size=len(pictures),
        model_type=nncf.ModelType.TRANSFORMER if transformer else None,
        preset=nncf.QuantizationPreset.MIXED,
        # Seven-bit weights: eight can saturate on a processor without VNNI.
        advanced_parameters=nncf.AdvancedQuantizationParameters(
            overflow_fix=nncf.OverflowFix.ENABLE
        ),
    )
    if transformer:
        linear_layers_to_convolutions(model.graph)
    return model


def in_int8(network: nn.Module, pictures: Tensor) -> Callable[[Tensor], Tensor]:
    """A function of a batch that stands in for a network that does not learn, and is faster."""
    model = openvino.Core().read_model(quantized(network, pictures).SerializeToString())
    threads = {"INFERENCE_NUM_THREADS": torch.get_num_threads(), "ENABLE_CPU_PINNING": False}
    compiled = openvino.compile_model(model, "CPU", threads)

    def run(batch: Tensor) -> Tensor:
        outputs = (compiled(picture[None].contiguous().numpy())[0] for picture in batch)
        return torch.cat([torch.from_numpy(output) for output in outputs])

    return run
