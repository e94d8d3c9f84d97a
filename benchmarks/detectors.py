"""The built-in object detectors on the same videos, by day and in dark, noisy copies.

    python benchmarks/detectors.py TRACKING_FOLDER TRAFFIC_CLIP

The folder has NAME.mp4 with MOTChallenge's NAME.txt beside it. Every frame is detected.
"""

from __future__ import annotations

import argparse
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import numpy as np

import lensflow
from lensflow.vision.boxes import iou

MODELS = "yolox-nano", "surveillance-2000", "surveillance-2004"
VEHICLES = {"car", "truck", "bus", "vehicle"}
NIGHT_GAIN, NIGHT_NOISE = 0.2, 5  # the noise is in grey levels


def results(clip: Path, model: str, *, night: bool) -> Iterator[lensflow.Result]:
    def frames() -> Iterator[tuple[np.ndarray, float]]:
        random = np.random.default_rng(0)
        for each in lensflow.stream(clip, pipeline="none"):
            picture = each.frame.bgr
            if night:
                noise = NIGHT_NOISE * random.standard_normal(picture.shape[:2], np.float32)
                picture = (NIGHT_GAIN * picture + noise[..., None]).clip(0, 255).astype(np.uint8)
            yield picture, each.frame.media_time

    return lensflow.stream(frames(), pipeline="objects", model=model, fps=0, motion_gate=False)


def people(folder: Path, model: str, *, night: bool) -> tuple[float, float]:
    """Recall and precision in percent, at an overlap of a half."""
    found = right = labelled = 0
    for clip in sorted(folder.glob("*.mp4")):
        truth = np.loadtxt(clip.with_suffix(".txt"), delimiter=",")
        truth = truth[truth[:, 6] != 0]
        truth[:, 4:6] += truth[:, 2:4]
        for number, result in enumerate(results(clip, model, night=night), 1):
            boxes = np.array([each.box for each in result.objects if each.label == "person"])
            wanted = truth[truth[:, 0] == number, 2:6]
            found, labelled = found + len(boxes), labelled + len(wanted)
            if len(boxes) and len(wanted):
                overlaps = iou(boxes, wanted)
                right += len(set(overlaps.argmax(1)[overlaps.max(1) >= 0.5]))
    return 100 * right / labelled, 100 * right / max(found, 1)


def traffic(clip: Path, model: str, *, night: bool) -> Counter[str]:
    """The confirmed tracks, as vehicles or by their other label."""
    labels = {
        track.detection.track: track.detection.label
        for result in results(clip, model, night=night)
        for track in result.tracks
        if track.confirmed
    }
    return Counter("vehicle" if label in VEHICLES else label for label in labels.values())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tracking", type=Path)
    parser.add_argument("traffic", type=Path)
    options = parser.parse_args()
    for model in MODELS:
        for night in (False, True):
            began = time.process_time()
            recall, precision = people(options.tracking, model, night=night)
            seconds = time.process_time() - began
            tracks = dict(traffic(options.traffic, model, night=night))
            print(
                f"{model}, {'night' if night else 'day'}: people {recall:.0f}% found, "
                f"{precision:.0f}% right, {seconds:.1f} s of CPU; traffic {tracks}"
            )


if __name__ == "__main__":
    main()
