"""How the face pipelines fare for each of FairFace's groups.

    python benchmarks/fairness.py FAIRFACE [--weights FILE]

The folder has `images/` and `labels.csv`. The pictures have no masks, so the parser's eyes and
lips are held against those of the mesh, which is wrong at times too.
"""

from __future__ import annotations

import argparse
import csv
from collections import defaultdict
from pathlib import Path

import cv2
import numpy as np

import lensflow

PARTS = {"eyes": ("right_eye", "left_eye"), "lips": ("lips", "mouth")}


def agreement(face: lensflow.Detection, part: str) -> float:
    """F1 between the parser's pixels and the mesh's, in percent."""
    parsed, meshed = np.zeros((2, *face.mask.shape), np.uint8)
    cv2.fillPoly(parsed, face.polygons(part), 1)
    rings = [face.landmarks.outline(name) - 0.5 for name in PARTS[part]]
    cv2.fillPoly(meshed, [(16 * ring).round().astype(np.int32) for ring in rings], 1, shift=4)
    return 200 * (parsed & meshed).sum() / max(parsed.sum() + meshed.sum(), 1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--model")
    parser.add_argument("--weights")
    options = parser.parse_args()
    figures = defaultdict(lambda: defaultdict(list))
    with lensflow.Pipeline(model=options.model, weights=options.weights, max_faces=1) as parse:
        for row in csv.DictReader((options.folder / "labels.csv").read_text().splitlines()):
            result = parse(cv2.imread(str(options.folder / "images" / row["file"])))
            faces, group = [each for each in result.objects if each.segments], figures[row["race"]]
            group["found"].append(100 * bool(faces))
            for part in PARTS if faces and faces[0].landmarks else ():
                group[part].append(agreement(faces[0], part))
    print("| group | faces found, % | eyes, F1 | lips, F1 |\n|---|---|---|---|")
    for name, group in sorted(figures.items()):
        means = (f"{np.mean(group[column]):.0f}" for column in ("found", *PARTS))
        print(f"| {' | '.join([name.replace('_', ' '), *means])} |")


if __name__ == "__main__":
    main()
