"""Builds the face parser's networks, and reads and writes their float weights."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path

import torch
from safetensors.torch import load_file, save_file
from torch import Tensor
from torch.nn import functional

from parser_network import Parser

TEACHER_SIDE = 352


def new_network(size: str) -> Parser:
    """`size` is small, large or extra-large."""
    if size == "small":
        return Parser()
    from parser_large import BACKBONES, LargeParser

    return LargeParser(BACKBONES[size])


def learnt_state(network: Parser) -> dict[str, Tensor]:
    """All but the large parser's pretrained backbone, which is downloaded."""
    state = network.state_dict().items()
    return {k: v for k, v in state if not k.startswith("backbone.") or ".lora_" in k}


def weights_in(path: Path) -> dict[str, Tensor]:
    if path.suffix == ".safetensors":
        return load_file(path)
    return torch.load(path, map_location="cpu")["network"]


def load_what_fits(network: Parser, path: Path) -> None:
    """So a network of one size can start from the layers that it shares with another."""
    learnt, blank = weights_in(path), learnt_state(network)
    fitting = {k: v for k, v in learnt.items() if k in blank and v.shape == blank[k].shape}
    network.load_state_dict(fitting, strict=False)
    print(f"{path} has {len(fitting)} of the network's {len(blank)} tensors", flush=True)


def save_in_half(network: Parser, path: Path) -> None:
    """The float weights without the optimisers' state: small enough to keep, and to start from."""
    state = learnt_state(network).items()
    save_file({k: (v.half() if v.is_floating_point() else v).contiguous() for k, v in state}, path)


def load_teacher(path: Path, examples: Tensor) -> Callable[[Tensor], Tensor]:
    """Gives a large or extra-large parser's logits, on the device that `examples` are on."""
    from parser_large import BACKBONES, LargeParser

    learnt = weights_in(path)
    if "adapter.0.0.weight" not in learnt:
        raise SystemExit(f"{path} is a small parser. Give --teacher a larger one's weights.")
    by_channels = {spec.channels: spec for spec in BACKBONES.values()}
    network = LargeParser(by_channels[learnt["adapter.0.0.weight"].shape[1]])
    network.load_state_dict(network.state_dict() | learnt)
    network.backbone.merge_adapters()

    def at_its_side(pictures: Tensor) -> Tensor:
        return functional.interpolate(pictures, TEACHER_SIDE, mode="bilinear")

    run: Callable[[Tensor], Tensor] = network.eval().requires_grad_(False)
    if examples.is_cuda:
        network.to(examples.device, torch.bfloat16, memory_format=torch.channels_last)
    else:
        from parser_int8 import in_int8

        run = in_int8(network, at_its_side(examples))
    return lambda pictures: run(at_its_side(pictures))
