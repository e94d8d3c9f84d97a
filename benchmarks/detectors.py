"""What the object detectors find in labelled stills of fixed cameras, by condition.

    python benchmarks/detectors.py PICTURES [--scenes NAME...] [--weights FILE]

PICTURES has `images/` and `labels.json`, as models/yolox-cctv.md describes. A picture's
condition is the first word of its name. The settings are the defaults of `objects`.
"""

from __future__ import annotations

import argparse
import json
import time
from collections import Counter, defaultdict
from pathlib import Path
from typing import Any

import cv2
import numpy as np

import lensflow
from lensflow.vision.boxes import iou

OURS, OTHERS = "yolox-cctv", ("yolox-nano", "surveillance-2000", "surveillance-2004")
KINDS = {"person": {"person"}, "vehicle": {"car", "truck", "bus", "vehicle"}}
LEAST_IOU = 0.4


def matched(found: list[Any], truth: list[Any]) -> int:
    """How many of the true boxes have a found box of their own."""
    overlaps, count = iou(np.reshape(found, (-1, 4)), np.reshape(truth, (-1, 4))), 0
    for row in overlaps:
        if row.max(initial=0) >= LEAST_IOU:
            overlaps[:, row.argmax()] = 0
            count += 1
    return count


def report(folder: Path, entries: dict[str, Any], **settings: Any) -> str:
    tally: defaultdict[tuple[str, str], Counter[str]] = defaultdict(Counter)
    seconds = 0.0
    with lensflow.Pipeline("objects", **settings) as find:
        for name, entry in entries.items():
            picture, began = cv2.imread(folder / "images" / name), time.process_time()
            objects = find(picture).objects
            seconds += time.process_time() - began
            for kind in KINDS.keys() & set(entry["labelled"]):
                truth = [each["box"] for each in entry["objects"] if each["label"] == kind]
                found = [each.box for each in objects if each.label in KINDS[kind]]
                for condition in ("all", name.split("-")[0]):
                    counts = {"right": matched(found, truth), "there": len(truth)}
                    tally[kind, condition].update(counts, found=len(found))
    shares = [
        f"{kind}, {condition}: {100 * n['right'] / n['there']:.0f}% of {n['there']} found, "
        f"{100 * n['right'] / max(n['found'], 1):.0f}% of boxes right"
        for (kind, condition), n in sorted(tally.items())
        if n["there"]
    ]
    return "\n  ".join([f"{1000 * seconds / len(entries):.1f} CPU ms a picture", *shares])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pictures", type=Path)
    parser.add_argument("--scenes", nargs="+", help="those to measure on; by default, all")
    parser.add_argument("--weights", type=Path, help=f"other weights for {OURS}")
    options = parser.parse_args()
    entries = json.loads((options.pictures / "labels.json").read_bytes())
    if options.scenes:
        entries = {name: each for name, each in entries.items() if each["scene"] in options.scenes}
    for model in (OURS, *OTHERS):
        weights = {"weights": options.weights} if options.weights and model == OURS else {}
        print(f"{model}: {report(options.pictures, entries, model=model, **weights)}")


if __name__ == "__main__":
    main()
