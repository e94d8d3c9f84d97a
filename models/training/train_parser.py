"""Train the built-in face parser and write it as INT8 ONNX.

    python models/training/train_parser.py FACES/train --output models/face-parser.onnx

The float weights go beside it, as `.safetensors`. A stopped run goes on from its checkpoint.
"""

from __future__ import annotations

import argparse
import math
import tempfile
import time
from pathlib import Path

import cv2
import numpy as np
import torch
from pytorch_optimizer import SOAP
from torch import Tensor
from torch.optim import Optimizer

from parser_data import UNLABELLED, Portraits, as_batch, batches
from parser_loss import Loss, distillation_loss, enlarged
from parser_network import CLASSES, SIDE, Parser
from parser_weights import learnt_state, load_teacher, load_what_fits, new_network, save_in_half

WIDE_LAYERS = "encoder.", "adapter.", "backbone."
WIDE_RATE, NARROW_RATE = 1e-3, 3e-3
WARM_UP = 150
CHECKPOINT_EVERY = 500


@torch.no_grad()
def f1_by_class(network: Parser, faces: Portraits, device: torch.device) -> Tensor:
    network.eval()
    confusion = torch.zeros(CLASSES**2, device=device)
    for indices in torch.arange(len(faces.faces)).split(20):
        pictures, labels = as_batch([faces.plain(index) for index in indices.tolist()])
        pictures, labels = pictures.to(device), labels.to(device)
        pairs = labels * CLASSES + enlarged(network(pictures), labels).argmax(1)
        confusion += torch.bincount(pairs[labels != UNLABELLED], minlength=CLASSES**2)
    network.train()
    table = confusion.view(CLASSES, CLASSES)
    return 200 * table.diagonal() / (table.sum(0) + table.sum(1)).clamp(min=1)


def optimisers_for(network: Parser, device: torch.device) -> list[Optimizer]:
    """Second-order steps (SOAP) go further, but a CPU can afford them only on the narrow layers."""
    first_order, wide, narrow = [], [], []
    for name, parameter in network.named_parameters():
        if not name.startswith(WIDE_LAYERS):
            narrow.append(parameter)
        elif device.type == "cuda" and parameter.ndim == 4 and not name.startswith("backbone."):
            wide.append(parameter)
        elif parameter.requires_grad:
            first_order.append(parameter)
    groups = [
        {"params": wide, "peak": WIDE_RATE, "weight_decay": 0.1},
        {"params": narrow, "peak": NARROW_RATE, "weight_decay": 0.03},
    ]
    return [
        torch.optim.AdamW([groups[0] | {"params": first_order}], fused=True),
        SOAP(groups, betas=(0.95, 0.99), precondition_frequency=20),
    ]


def save_checkpoint(
    path: Path, network: Parser, optimisers: list[Optimizer], step: int, minutes: float
) -> None:
    states = [optimiser.state_dict() for optimiser in optimisers]
    state = {"network": learnt_state(network), "optimisers": states}
    partial = path.with_suffix(".partial")
    torch.save({**state, "step": step, "minutes": minutes}, partial)
    partial.replace(path)


def resume(path: Path, network: Parser, optimisers: list[Optimizer]) -> tuple[int, float]:
    """Returns the steps and the minutes that are done."""
    saved = torch.load(path, map_location="cpu")
    network.load_state_dict(network.state_dict() | saved["network"])
    for optimiser, state in zip(optimisers, saved["optimisers"], strict=True):
        optimiser.load_state_dict(state)
    return saved["step"], saved["minutes"]


def train(network: Parser, faces: Portraits, options: argparse.Namespace) -> None:
    device = torch.device(options.device)
    held_out = options.report_on and Portraits([options.report_on], mend=False, side=options.side)
    network.to(device, memory_format=torch.channels_last)
    optimisers = optimisers_for(network, device)
    done, minutes = 0, 0.0
    if options.checkpoint.exists():
        done, minutes = resume(options.checkpoint, network, optimisers)
    if options.freeze_backbone or options.teacher:
        examples = faces.batch(np.random.default_rng(options.seed), 64)[0].to(device)
    if options.freeze_backbone:
        network.freeze_backbone(examples)
    teacher = options.teacher and load_teacher(options.teacher, examples)
    # Autocast is several times slower on a processor that has to emulate bf16.
    bf16 = device.type == "cuda" or torch.cpu._is_avx512_bf16_supported()
    loss_of = Loss(device)
    start = time.monotonic() - 60 * minutes
    steps = range(done + 1, options.steps + 1)
    seeds = [(options.seed, step) for step in steps]
    drawn = batches(faces, seeds, options.batch, options.workers, device)
    for step, (pictures, labels) in zip(steps, drawn, strict=True):
        minutes = (time.monotonic() - start) / 60
        left = max(1 - max((step - 1) / options.steps, minutes / options.minutes), 0)
        with torch.autocast(device.type, torch.bfloat16, enabled=bf16):
            logits = network(pictures)
            teachers = teacher(pictures) if teacher else None
        loss = loss_of(logits, labels)
        if teachers is not None:
            loss += distillation_loss(logits, teachers, labels) / 2
        network.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 2)
        for optimiser in optimisers:
            for group in optimiser.param_groups:
                group["lr"] = group["peak"] * min(step / WARM_UP, 1, left / 0.6) * options.pace
            optimiser.step()
        last = step == options.steps or not left
        if step % 50 == 0 or last:
            print(f"step {step}, {minutes:.2f} min, loss {loss.item():.3f}", flush=True)
        if step % CHECKPOINT_EVERY == 0 or last:
            save_checkpoint(options.checkpoint, network, optimisers, step, minutes)
            if held_out:
                scores = f1_by_class(network, held_out, device)[1:]
                print(f"mean F1 {scores.mean():.1f}", scores.round().int().tolist(), flush=True)
        if last:
            break
    network.cpu()


def run(options: argparse.Namespace) -> None:
    torch.manual_seed(options.seed)
    torch.backends.cudnn.benchmark = True
    cv2.setNumThreads(1)
    faces = Portraits(
        options.data,
        options.scenes,
        options.hands,
        hand_masks=options.hand_masks,
        clean_share=options.clean,
        side=options.side,
    )
    network = new_network(options.size)
    if not options.checkpoint.exists():  # else `train` goes on from that
        if options.start_from:
            load_what_fits(network, options.start_from)
        else:
            network.encoder.load_pretrained()
    if exporting := options.output.suffix != ".safetensors":
        from parser_export import export

        with tempfile.TemporaryDirectory() as folder:  # so that a failure does not cost the run
            export(network, faces, Path(folder, "trial.onnx"), calibration_pictures=2)
    train(network, faces, options)
    save_in_half(network, options.output.with_suffix(".safetensors"))
    if exporting:
        export(network, faces, options.output)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, nargs="+", help="folders with images/ and masks/")
    parser.add_argument("--output", type=Path, required=True, help="the .onnx, or .safetensors")
    parser.add_argument("--report-on", type=Path, help="other faces, scored but never learnt from")
    parser.add_argument("--scenes", type=Path, help="pictures without people, for backgrounds")
    parser.add_argument("--hands", type=Path, help="what cut_hands.py wrote, to hold before faces")
    parser.add_argument("--hand-masks", type=Path, help="what outline_hands.py wrote")
    parser.add_argument("--start-from", type=Path, help="another run's .safetensors or checkpoint")
    parser.add_argument("--checkpoint", type=Path, default=Path("face-parser.pt"))
    size = parser.add_mutually_exclusive_group()
    for name, purpose in ("large", "face-parser-large"), ("extra-large", "a teacher"):
        size.add_argument(
            f"--{name}", dest="size", action="store_const", const=name, help=f"train {purpose}"
        )
    parser.set_defaults(size="small")
    parser.add_argument("--teacher", type=Path, help="a larger parser's .safetensors, to imitate")
    parser.add_argument("--freeze-backbone", action="store_true", help="keep DINOv2 as it is")
    parser.add_argument("--side", type=int, default=SIDE, choices=range(256, 513, 32))
    parser.add_argument("--clean", type=float, default=0, help="share of samples left undegraded")
    parser.add_argument("--steps", type=int, default=11_000)
    parser.add_argument("--minutes", type=float, default=math.inf, help="fit the run into these")
    parser.add_argument("--batch", type=int, default=8, help="samples in a step")
    parser.add_argument("--device", choices=("cpu", "cuda"), default="cpu")
    parser.add_argument("--workers", type=int, default=0, help="processes that draw the samples")
    parser.add_argument("--pace", type=float, default=1, help="scales the learning rates")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    if options.freeze_backbone and options.size == "small":
        parser.error("The small parser has no backbone. Add --large, or drop --freeze-backbone.")
    if options.freeze_backbone and options.device != "cpu":
        parser.error("--freeze-backbone runs on the CPU. Drop it, or drop --device.")
    if options.device == "cuda" and not torch.cuda.is_available():
        parser.error("This PyTorch finds no GPU. Install a CUDA build, or drop --device.")
    run(options)


if __name__ == "__main__":
    main()
