"""Train the built-in face parser and write it as INT8 ONNX.

    python models/training/train_parser.py FACES/train --output models/face-parser.onnx

The float weights go beside it, as `.safetensors`. A stopped run goes on from its checkpoint.
"""

from __future__ import annotations

import argparse
import tempfile
import time
from pathlib import Path

import cv2
import numpy as np
import torch
from pytorch_optimizer import SOAP
from safetensors.torch import load_file, save_file
from torch import Tensor
from torch.nn import functional

from parser_data import UNLABELLED, Portraits, as_batch
from parser_export import export
from parser_int8 import in_int8
from parser_network import CLASSES, SIDE, Parser

BATCH = 8
WIDE_LAYERS = "encoder.", "adapter.", "backbone."
RATES = 1e-3, 3e-3  # the wide layers', and the rest's
WARM_UP = 150
CHECKPOINT_EVERY = 500
DICE_BATCHES = 200
TEMPERATURE = 2  # of the teacher's scores


def new_network(*, large: bool) -> Parser:
    if not large:
        return Parser()
    from parser_large import LargeParser

    return LargeParser()


def learnt_state(network: Parser) -> dict[str, Tensor]:
    """All but the large parser's pretrained backbone, which is downloaded."""
    state = network.state_dict().items()
    return {k: v for k, v in state if not k.startswith("backbone.") or ".lora_" in k}


def enlarged(logits: Tensor, labels: Tensor) -> Tensor:
    return functional.interpolate(logits.float(), size=labels.shape[1:], mode="bilinear")


class Loss:
    """Cross-entropy plus Dice, which makes an eye count for as much as the hair.

    Dice is taken over the last few hundred batches. Over one batch, it would charge nothing for a
    false necklace unless the batch also had a true one.
    """

    def __init__(self) -> None:
        self._steps = 0
        self._overlap, self._total = torch.zeros(CLASSES), torch.zeros(CLASSES)

    def __call__(self, logits: Tensor, labels: Tensor) -> Tensor:
        known = (labels != UNLABELLED).flatten()
        logits = enlarged(logits, labels)
        log_chances = logits.permute(0, 2, 3, 1).reshape(-1, CLASSES).log_softmax(1)
        truth = labels.flatten() * known
        right = log_chances.gather(1, truth[:, None])[:, 0]
        weight = known.float()
        overlap = torch.zeros(CLASSES).index_add(0, truth, 2 * right.exp() * weight)
        total = weight @ log_chances.exp() + torch.bincount(truth, weight, CLASSES) + 1
        self._steps += 1
        share = 1 / min(self._steps, DICE_BATCHES)
        self._overlap.lerp_(overlap.detach(), share)
        self._total.lerp_(total.detach(), share)
        # This has the gradient that the batch would give to the Dice score of them all.
        dice = self._overlap / self._total
        gain = (overlap - dice * total) / self._total
        return -(right @ weight) / weight.sum() + 1.5 * (1 - dice - gain).mean()


def distillation_loss(logits: Tensor, teachers: Tensor) -> Tensor:
    """How far the scores are from a teacher's, which are at twice the resolution."""
    wanted = functional.avg_pool2d((teachers / TEMPERATURE).softmax(1), 2)
    return TEMPERATURE**2 * functional.cross_entropy(logits.float() / TEMPERATURE, wanted)


@torch.no_grad()
def f1_by_class(network: Parser, faces: Portraits) -> Tensor:
    network.eval()
    confusion = torch.zeros(CLASSES**2)
    for index in range(len(faces.faces)):
        picture, labels = as_batch([faces.plain(index)])
        pairs = labels * CLASSES + enlarged(network(picture), labels).argmax(1)
        confusion += torch.bincount(pairs[labels != UNLABELLED], minlength=CLASSES**2)
    network.train()
    table = confusion.view(CLASSES, CLASSES)
    return 200 * table.diagonal() / (table.sum(0) + table.sum(1)).clamp(min=1)


def weights_in(path: Path) -> dict[str, Tensor]:
    return load_file(path) if path.suffix == ".safetensors" else torch.load(path)["network"]


def save_in_half(network: Parser, path: Path) -> None:
    """The float weights without the optimisers' state: small enough to keep, and to start from."""
    state = learnt_state(network).items()
    save_file({k: (v.half() if v.is_floating_point() else v).contiguous() for k, v in state}, path)


def train(options: argparse.Namespace) -> None:
    torch.manual_seed(options.seed)
    cv2.setNumThreads(1)
    faces = Portraits(
        options.data,
        options.scenes,
        options.hands,
        hand_masks=options.hand_masks,
        clean_share=options.clean,
        side=options.side,
    )
    held_out = options.report_on and Portraits([options.report_on], mend=False, side=options.side)
    network = new_network(large=options.large).to(memory_format=torch.channels_last)
    learning = [(name, p) for name, p in network.named_parameters() if p.requires_grad]
    wide = [p for name, p in learning if name.startswith(WIDE_LAYERS)]
    fresh = [p for name, p in learning if not name.startswith(WIDE_LAYERS)]
    # Second-order steps go further, but are cheap only on the small layers.
    optimisers = (
        torch.optim.AdamW(wide, weight_decay=0.1, fused=True),
        SOAP(fresh, betas=(0.95, 0.99), weight_decay=0.03, precondition_frequency=20),
    )
    done = 0
    if options.checkpoint.exists():
        saved = torch.load(options.checkpoint)
        network.load_state_dict(network.state_dict() | saved["network"])
        for optimiser, state in zip(optimisers, saved["optimisers"], strict=True):
            optimiser.load_state_dict(state)
        done = saved["step"]
    elif options.start_from:
        learnt, blank = weights_in(options.start_from), network.state_dict()
        fitting = {
            name: old
            for name, old in learnt.items()
            if name in blank and old.shape == blank[name].shape
        }
        network.load_state_dict(fitting, strict=False)
    else:
        network.encoder.load_pretrained()
    # Autocast is several times slower on a processor that has to emulate bf16.
    bf16 = torch.cpu._is_avx512_bf16_supported()
    with tempfile.TemporaryDirectory() as folder:  # so that a missing package does not cost the run
        export(network, faces, Path(folder, "trial.onnx"), calibration_pictures=2)
    examples, _ = faces.batch(np.random.default_rng(options.seed), 64)
    if options.freeze_backbone:
        network.freeze_backbone(examples)
    teacher = None
    if options.teacher:
        large = new_network(large=True)
        large.load_state_dict(large.state_dict() | weights_in(options.teacher))
        large.backbone.merge_adapters()
        teacher = in_int8(large, examples)
    loss_of = Loss()
    start = time.monotonic()
    for step in range(done + 1, options.steps + 1):
        share = min(step / WARM_UP, 1, (1 - (step - 1) / options.steps) / 0.6)
        random = np.random.default_rng((options.seed, step))
        pictures, labels = faces.batch(random, BATCH)
        with torch.autocast("cpu", torch.bfloat16, enabled=bf16):
            logits = network(pictures)
        loss = loss_of(logits, labels)
        if teacher:
            loss += distillation_loss(logits, teacher(pictures)) / 2
        network.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 2)
        for optimiser, rate in zip(optimisers, RATES, strict=True):
            optimiser.param_groups[0]["lr"] = rate * share * options.pace
            optimiser.step()
        if step % 50 == 0:
            minutes = (time.monotonic() - start) / 60
            print(f"step {step}, {minutes:.1f} min, loss {loss.item():.3f}", flush=True)
        if step % CHECKPOINT_EVERY == 0 or step == options.steps:
            states = [optimiser.state_dict() for optimiser in optimisers]
            state = {"network": learnt_state(network), "optimisers": states}
            partial = options.checkpoint.with_suffix(".partial")
            torch.save({**state, "step": step}, partial)
            partial.replace(options.checkpoint)
            if held_out:
                scores = f1_by_class(network, held_out)[1:]
                print(f"mean F1 {scores.mean():.1f}", scores.round().int().tolist(), flush=True)
    save_in_half(network, options.output.with_suffix(".safetensors"))
    export(network, faces, options.output)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, nargs="+", help="folders with images/ and masks/")
    parser.add_argument("--output", type=Path, required=True, help="the .onnx file to write")
    parser.add_argument("--report-on", type=Path, help="other faces, scored but never learnt from")
    parser.add_argument("--scenes", type=Path, help="pictures without people, for backgrounds")
    parser.add_argument("--hands", type=Path, help="what cut_hands.py wrote, to hold before faces")
    parser.add_argument("--hand-masks", type=Path, help="what mask_hands.py wrote")
    parser.add_argument("--start-from", type=Path, help="another run's .safetensors or checkpoint")
    parser.add_argument("--checkpoint", type=Path, default=Path("face-parser.pt"))
    size = parser.add_mutually_exclusive_group()
    size.add_argument("--large", action="store_true", help="train face-parser-large")
    size.add_argument("--teacher", type=Path, help="a large parser's .safetensors, to imitate")
    parser.add_argument("--freeze-backbone", action="store_true", help="keep DINOv2 as it is")
    parser.add_argument("--side", type=int, default=SIDE, choices=range(256, 513, 32))
    parser.add_argument("--clean", type=float, default=0, help="share of samples left undegraded")
    parser.add_argument("--steps", type=int, default=11_000)
    parser.add_argument("--pace", type=float, default=1, help="scales the learning rates")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    if options.freeze_backbone and not options.large:
        parser.error("The small parser has no backbone. Add --large, or drop --freeze-backbone.")
    train(options)


if __name__ == "__main__":
    main()
