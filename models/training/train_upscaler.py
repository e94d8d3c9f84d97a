"""Train a built-in upscaler and write it as ONNX.

    python models/training/train_upscaler.py PICTURES --scale 2 --output models/upscaler-x2.onnx

A run that was stopped goes on from its checkpoint.
"""

from __future__ import annotations

import argparse
import time
from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np
import torch
from pytorch_optimizer import SOAP
from torch import Tensor

from upscaler_data import Patches, Plane
from upscaler_network import Upscaler, export

BATCH = 12
WARM_UP = 100
CHECKPOINT_EVERY = 500


def as_batch(samples: Sequence[tuple[Plane, Plane]]) -> list[Tensor]:
    return [torch.from_numpy(np.stack(part))[:, None] for part in zip(*samples, strict=True)]


def errors_of(network: Upscaler, small: Tensor, large: Tensor) -> Tensor:
    """Each patch's root-mean-square error."""
    return ((network(small) - large).square().mean((1, 2, 3)) + 0.1).sqrt()


def train(options: argparse.Namespace) -> None:
    torch.manual_seed(options.seed)
    cv2.setNumThreads(1)
    patches = Patches(options.data, options.scale, options.compressed, options.seed)
    random = np.random.default_rng(options.seed)
    watched = as_batch([patches.sample(random) for _ in range(100)])
    network = Upscaler(options.scale)
    # On so small a network, second-order steps cost little and go much further than Adam's.
    optimiser = SOAP(network.parameters(), betas=(0.95, 0.99), weight_decay=0.0)
    done = 0
    if options.checkpoint.exists():
        saved = torch.load(options.checkpoint)
        network.load_state_dict(saved["network"])
        optimiser.load_state_dict(saved["optimiser"])
        done = saved["step"]
    elif options.start_from:
        learnt, fresh = torch.load(options.start_from)["network"], network.state_dict()
        fitting = {name: old for name, old in learnt.items() if old.shape == fresh[name].shape}
        network.load_state_dict(fitting, strict=False)
    start = time.monotonic()
    for step in range(done + 1, options.steps + 1):
        left = 1 - (step - 1) / options.steps
        optimiser.param_groups[0]["lr"] = options.rate * min(step / WARM_UP, 1, left / 0.7)
        random = np.random.default_rng((options.seed, step))
        batch = as_batch([patches.sample(random) for _ in range(BATCH)])
        optimiser.zero_grad()
        errors_of(network, *batch).mean().backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 20)
        optimiser.step()
        if step % CHECKPOINT_EVERY == 0 or step == options.steps:
            state = {"network": network.state_dict(), "optimiser": optimiser.state_dict()}
            partial = options.checkpoint.with_suffix(".partial")
            torch.save({**state, "step": step}, partial)
            partial.replace(options.checkpoint)
            with torch.no_grad():
                psnr = (20 * (255 / errors_of(network, *watched)).log10()).mean()
            minutes = (time.monotonic() - start) / 60
            print(f"step {step}, {minutes:.1f} min, {psnr:.3f} dB on training patches", flush=True)
    export(network, options.output)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a folder of sharp pictures")
    parser.add_argument("--scale", type=int, required=True)
    parser.add_argument("--output", type=Path, required=True, help="the .onnx file to write")
    parser.add_argument("--compressed", action="store_true", help="learn noise and compression too")
    parser.add_argument("--checkpoint", type=Path, default=Path("upscaler.pt"))
    parser.add_argument("--start-from", type=Path, help="another run's checkpoint, at any scale")
    parser.add_argument("--steps", type=int, default=10_000)
    parser.add_argument("--rate", type=float, default=3e-3)
    parser.add_argument("--seed", type=int, default=0)
    train(parser.parse_args())


if __name__ == "__main__":
    main()
