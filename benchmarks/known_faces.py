"""How often a face gets the wrong name, or none, for each of FairFace's groups.

    python benchmarks/known_faces.py FAIRFACE

The folder has `images/` and `labels.csv`. Each picture is enrolled, and then met in a video: as
several copies that are shrunk, dimmed, turned a little, made noisy and compressed. Each other
picture of its group is a stranger. FairFace has one picture of a person, so another day's hair,
light and pose are not measured.
"""

from __future__ import annotations

import argparse
import asyncio
import csv
from collections import defaultdict
from pathlib import Path

import cv2
import numpy as np

from lensflow import Detection
from lensflow.core.errors import ConfigError
from lensflow.core.frame import still_frame
from lensflow.inference.engine import Target
from lensflow.models.loading import Loader, load_model
from lensflow.models.manifest import load_manifest
from lensflow.steps.recognition.face_features import FaceFeatures
from lensflow.steps.recognition.name_faces import agreed

WIDTHS = 64, 40, 28  # of the face, in pixels
FACE_WIDTH = 150  # in FairFace's crops, roughly
LOOKS = 5


def as_filmed(picture: np.ndarray, width: int, random: np.random.Generator) -> np.ndarray:
    picture = cv2.copyMakeBorder(picture, 0, 80, 40, 40, cv2.BORDER_REPLICATE)
    turn = cv2.getRotationMatrix2D((152, 112), random.uniform(-8, 8), 1)
    picture = cv2.warpAffine(picture, turn, picture.shape[1::-1], borderMode=cv2.BORDER_REPLICATE)
    scale = width / FACE_WIDTH
    small = cv2.resize(picture, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    noisy = 0.8 * cv2.GaussianBlur(small, (0, 0), 0.6) + random.normal(0, 3, small.shape)
    jpeg = cv2.imencode(".jpg", noisy.clip(0, 255).astype(np.uint8), [cv2.IMWRITE_JPEG_QUALITY, 50])
    return cv2.imdecode(jpeg[1], cv2.IMREAD_COLOR)


async def looks_at(features: FaceFeatures, path: Path, width: int) -> list[np.ndarray]:
    picture, random, looks = cv2.imread(str(path)), np.random.default_rng(int(path.stem)), []
    for _ in range(LOOKS):
        frame = still_frame(as_filmed(picture, width, random))
        person = Detection(label="person", score=1, box=(0, 0, *frame.size))
        looks.append(await features.of_person(frame, person))
    return [each[0] for each in looks if each is not None]


def is_named(looks: list[np.ndarray], enrolled: np.ndarray) -> bool:
    return bool(agreed([{"known": float(look @ enrolled)} for look in looks]))


async def measure(folder: Path) -> None:
    models = (load_model(load_manifest(name)) for name in ("face-id", "yunet"))
    features = FaceFeatures(*(Loader().runner(model, None, Target(), 1) for model in models))
    groups, refused = defaultdict(dict), 0
    for row in csv.DictReader((folder / "labels.csv").read_text().splitlines()):
        path = folder / "images" / row["file"]
        try:
            vector = await features.of_photograph(path)
        except ConfigError:
            refused += 1
            continue
        groups[row["race"].replace("_", " ")][path] = vector
        groups["under 10" if row["age"] in ("0-2", "3-9") else "10 and over"][path] = vector
    paths = {path for group in groups.values() for path in group}
    looks = {(p, w): await looks_at(features, p, w) for p in paths for w in WIDTHS}
    sizes = "; ".join(map(str, WIDTHS))
    print(f"| group | people | named, % at {sizes} px | strangers named, in 10,000 |")
    print("|---|---|---|---|")
    for name, group in sorted(groups.items()):
        pairs = [(a, b) for a in group for b in group if a != b]
        hits = (100 * np.mean([is_named(looks[p, w], group[p]) for p in group]) for w in WIDTHS)
        wrong = (1e4 * np.mean([is_named(looks[a, w], group[b]) for a, b in pairs]) for w in WIDTHS)
        cells = ("; ".join(f"{each:.0f}" for each in column) for column in (hits, wrong))
        print(f"| {' | '.join([name, str(len(group)), *cells])} |")
    print(f"{refused} pictures were refused, for no clear face or two.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    asyncio.run(measure(parser.parse_args().folder))
