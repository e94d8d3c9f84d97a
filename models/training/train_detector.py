"""Fine-tune YOLOX-Nano for fixed cameras, and write it as ONNX.

    python models/training/train_detector.py PREPARED... --published yolox_nano.onnx \
        --measure PICTURES --hold-out SCENE... --output detector.onnx

`label_for_detector.py` makes each PREPARED folder. A run that was stopped goes on from its
checkpoint. The float weights are written beside the output, for `--start-from`.
"""

from __future__ import annotations

import argparse
import time
from pathlib import Path

import cv2
import numpy as np
import torch
from safetensors.torch import load_file, save_file
from torch.optim.swa_utils import get_ema_multi_avg_fn

from detector_data import Samples
from detector_loss import loss_of
from detector_network import Detector, as_tensor, cell_grid
from detector_pictures import pictures_in
from detector_score import report

# Small crops teach more for their time. The large ones have room for someone who fills the frame.
BATCHES = [((192, 160), 16)] * 3 + [((320, 256), 6)]  # size, and how many
WARM_UP, REPORT_EVERY = 100, 1000  # steps
AVERAGING = 0.998


def train(options: argparse.Namespace) -> None:
    cv2.setNumThreads(1)
    torch.set_flush_denormal(True)
    samples = Samples(options.data, options.hold_out)
    trained_on = {each.scene for folder in options.data for each in pictures_in(folder)}
    trained_on -= set(options.hold_out)
    unseen = [each for each in pictures_in(options.measure) if each.scene not in trained_on]
    network, average, published = (Detector(options.published) for _ in range(3))
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=options.decay, fused=True)
    parts = {"network": network, "average": average, "optimiser": optimiser}
    step, minutes, losses = 0, 0.0, []
    if options.checkpoint.exists():
        saved = torch.load(options.checkpoint)
        for name, part in parts.items():
            part.load_state_dict(saved[name])
        step, minutes = saved["step"], saved["minutes"]
    elif options.start_from:
        for each in (network, average):
            each.load_state_dict(load_file(options.start_from))
    print(f"at the start: {report(average, unseen)}", flush=True)
    start, grids = time.process_time() - 60 * minutes, {s: cell_grid(*s) for s, _ in BATCHES}
    while step < options.steps:
        if step % REPORT_EVERY == 0:
            samples.mine(average, np.random.default_rng((options.seed, step, 1)))
        step += 1
        share = min(step / WARM_UP, 1, (1 - step / options.steps) / 0.6 + 0.02)
        optimiser.param_groups[0]["lr"] = options.rate * share
        (size, count), random = (
            BATCHES[step % len(BATCHES)],
            np.random.default_rng((options.seed, step)),
        )
        batch = [samples.draw(size, random) for _ in range(count)]
        raw, features = network.with_features(as_tensor([each.pixels for each in batch]))
        loss = loss_of(raw, grids[size], batch)
        if options.anchor:
            with torch.no_grad():
                wanted = published.with_features(as_tensor([each.clear for each in batch]))[1]
            loss = loss + options.anchor * (features - wanted).square().mean() / wanted.var()
        optimiser.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 10)
        optimiser.step()
        follow = get_ema_multi_avg_fn(min(AVERAGING, step / (step + 10)))
        follow([*average.parameters()], [*network.parameters()], step)
        losses.append(loss.item())
        if step % REPORT_EVERY == 0 or step == options.steps:
            minutes = (time.process_time() - start) / 60
            state = {name: part.state_dict() for name, part in parts.items()}
            partial = options.checkpoint.with_suffix(".partial")
            torch.save({**state, "step": step, "minutes": minutes}, partial)
            partial.replace(options.checkpoint)
            average.export(options.output, options.boldness)
            halves = {name: each.half() for name, each in average.state_dict().items()}
            save_file(halves, options.output.with_suffix(".safetensors"))
            progress = (
                f"step {step}, {minutes:.0f} CPU min, loss {np.mean(losses[-REPORT_EVERY:]):.3f}"
            )
            print(f"{progress}: {report(average, unseen)}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, nargs="+", help="what label_for_detector.py wrote")
    parser.add_argument("--published", type=Path, required=True, help="Megvii's yolox_nano.onnx")
    parser.add_argument("--measure", type=Path, required=True, help="pictures with true labels")
    parser.add_argument("--hold-out", nargs="+", default=[], help="scenes to measure on only")
    parser.add_argument("--output", type=Path, required=True, help="the .onnx file to write")
    parser.add_argument("--checkpoint", type=Path, default=Path("detector.pt"))
    parser.add_argument("--start-from", type=Path, help="an earlier run's .safetensors")
    parser.add_argument("--steps", type=int, default=20_000)
    parser.add_argument("--rate", type=float, default=3e-3)
    parser.add_argument("--decay", type=float, default=0.1, help="towards the published weights")
    parser.add_argument("--anchor", type=float, default=7, help="how far to keep to its features")
    parser.add_argument("--boldness", type=float, default=0.15, help="logits to add on export")
    parser.add_argument("--seed", type=int, default=0)
    train(parser.parse_args())


if __name__ == "__main__":
    main()
