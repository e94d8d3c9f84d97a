"""Train the built-in face parser and write it as INT8 ONNX.

    python models/training/train_parser.py FACES/train --output models/face-parser.onnx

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
from torch.nn import functional

from parser_data import LABEL_SIDE, UNLABELLED, Pixels, Portraits
from parser_export import export
from parser_network import CLASSES, MEAN, STD, Parser

BATCH = 8
RATES = 1e-3, 3e-3  # the encoder's, and the rest's
WARM_UP = 150
CHECKPOINT_EVERY = 500


def as_batch(samples: Sequence[tuple[Pixels, Pixels]]) -> tuple[Tensor, Tensor]:
    pictures, labels = (torch.from_numpy(np.stack(part)) for part in zip(*samples, strict=True))
    return (pictures.permute(0, 3, 1, 2).float() - MEAN) / STD, labels.long()


def enlarged(logits: Tensor) -> Tensor:
    return functional.interpolate(logits.float(), size=LABEL_SIDE, mode="bilinear")


def loss_of(logits: Tensor, labels: Tensor) -> Tensor:
    """Cross-entropy plus Dice, which makes an eye count for as much as the hair."""
    known = (labels != UNLABELLED).flatten()
    log_chances = enlarged(logits).permute(0, 2, 3, 1).reshape(-1, CLASSES).log_softmax(1)
    truth = labels.flatten() * known
    right = log_chances.gather(1, truth[:, None])[:, 0]
    weight = known.float()
    overlap = torch.zeros(CLASSES).index_add(0, truth, right.exp() * weight)
    area = torch.bincount(truth, weight, CLASSES)
    dice = 2 * overlap / (weight @ log_chances.exp() + area + 1)
    return -(right @ weight) / weight.sum() + 1.5 * (1 - dice[area > 0].mean())


@torch.no_grad()
def f1_by_class(network: Parser, faces: Portraits) -> Tensor:
    network.eval()
    confusion = torch.zeros(CLASSES**2)
    for index in range(len(faces.faces)):
        picture, labels = as_batch([faces.plain(index)])
        pairs = labels * CLASSES + enlarged(network(picture)).argmax(1)
        confusion += torch.bincount(pairs[labels != UNLABELLED], minlength=CLASSES**2)
    network.train()
    table = confusion.view(CLASSES, CLASSES)
    return 200 * table.diagonal() / (table.sum(0) + table.sum(1)).clamp(min=1)


def train(options: argparse.Namespace) -> None:
    torch.manual_seed(options.seed)
    cv2.setNumThreads(1)
    faces = Portraits(options.data, options.scenes)
    held_out = Portraits(options.report_on, mend=False) if options.report_on else None
    network = Parser().to(memory_format=torch.channels_last)
    fresh = [p for name, p in network.named_parameters() if not name.startswith("encoder.")]
    # Second-order steps go further, but are cheap only on the small layers.
    optimisers = (
        torch.optim.AdamW(network.encoder.parameters(), weight_decay=0.1, fused=True),
        SOAP(fresh, betas=(0.95, 0.99), weight_decay=0.03, precondition_frequency=20),
    )
    done = 0
    if options.checkpoint.exists():
        saved = torch.load(options.checkpoint)
        network.load_state_dict(saved["network"])
        for optimiser, state in zip(optimisers, saved["optimisers"], strict=True):
            optimiser.load_state_dict(state)
        done = saved["step"]
    elif options.start_from:
        learnt, blank = torch.load(options.start_from)["network"], network.state_dict()
        fitting = {name: old for name, old in learnt.items() if old.shape == blank[name].shape}
        network.load_state_dict(fitting, strict=False)
    else:
        network.encoder.load_pretrained()
    # Autocast is several times slower on a processor that has to emulate bf16.
    bf16 = torch.cpu._is_avx512_bf16_supported()
    start = time.monotonic()
    for step in range(done + 1, options.steps + 1):
        share = min(step / WARM_UP, 1, (1 - (step - 1) / options.steps) / 0.6)
        random = np.random.default_rng((options.seed, step))
        pictures, labels = as_batch([faces.sample(random) for _ in range(BATCH)])
        with torch.autocast("cpu", torch.bfloat16, enabled=bf16):
            logits = network(pictures)
        loss = loss_of(logits, labels)
        network.zero_grad()
        loss.backward()
        for optimiser, rate in zip(optimisers, RATES, strict=True):
            optimiser.param_groups[0]["lr"] = rate * share * options.pace
            optimiser.step()
        if step % 50 == 0:
            minutes = (time.monotonic() - start) / 60
            print(f"step {step}, {minutes:.1f} min, loss {loss.item():.3f}", flush=True)
        if step % CHECKPOINT_EVERY == 0 or step == options.steps:
            states = [optimiser.state_dict() for optimiser in optimisers]
            state = {"network": network.state_dict(), "optimisers": states}
            partial = options.checkpoint.with_suffix(".partial")
            torch.save({**state, "step": step}, partial)
            partial.replace(options.checkpoint)
            if held_out:
                scores = f1_by_class(network, held_out)[1:]
                print(f"mean F1 {scores.mean():.1f}", scores.round().int().tolist(), flush=True)
    export(network, faces, options.output)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a folder with images/ and masks/")
    parser.add_argument("--output", type=Path, required=True, help="the .onnx file to write")
    parser.add_argument("--report-on", type=Path, help="other faces, scored but never learnt from")
    parser.add_argument("--scenes", type=Path, help="pictures without people, for backgrounds")
    parser.add_argument("--start-from", type=Path, help="another run's checkpoint")
    parser.add_argument("--checkpoint", type=Path, default=Path("face-parser.pt"))
    parser.add_argument("--steps", type=int, default=11_000)
    parser.add_argument("--pace", type=float, default=1, help="scales the learning rates")
    parser.add_argument("--seed", type=int, default=0)
    train(parser.parse_args())


if __name__ == "__main__":
    main()
