"""How much a detector finds in scenes that it was not trained on."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

import cv2
import numpy as np

from detector_network import Detector, look_at
from detector_pictures import KIND_OF, LABELS, Boxes, Picture, ious

LEAST_IOU, LEAST_SCORE = 0.4, 0.05
PRECISION = 0.92  # at which the shares of people are given


def report(network: Detector, pictures: Sequence[Picture]) -> str:
    """A picture's condition is the first word of its file's name."""
    found: defaultdict[str, list[tuple[float, bool, str]]] = defaultdict(list)
    there: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for picture in pictures:
        condition = picture.path.name.split("-")[0]
        boxes, scores = (each.numpy() for each in look_at(network, picture.read()))
        kinds = np.array([KIND_OF[label] for label in LABELS])[scores.argmax(1)]
        for kind in picture.labelled:
            truth = picture.boxes[[KIND_OF.get(label) == kind for label in picture.labels]]
            there[kind][condition] += len(truth)
            hits = _matched(boxes[kinds == kind], scores.max(1)[kinds == kind], truth)
            found[kind] += [(score, hit, condition) for score, hit in hits]
    precisions = {}
    for kind, each in found.items():
        each.sort(reverse=True)
        hits = np.array([hit for _, hit, _ in each])
        precision = hits.cumsum() / np.arange(1, len(hits) + 1)
        precisions[kind] = precision, (precision * hits).sum() / max(there[kind].total(), 1)
    last = np.flatnonzero(precisions["person"][0] >= PRECISION).max(initial=0)
    right = Counter(condition for _, hit, condition in found["person"][: last + 1] if hit)
    shares = {c: 100 * right[c] / n for c, n in sorted(there["person"].items()) if n}
    return (
        f"people {np.mean([*shares.values()]):.1f}% above {found['person'][last][0]:.2f} ("
        + ", ".join(f"{condition} {share:.0f}" for condition, share in shares.items())
        + "); AP: "
        + ", ".join(f"{k} {100 * ap:.1f}" for k, (_, ap) in precisions.items() if there[k].total())
    )


def _matched(boxes: Boxes, scores: np.ndarray, truth: Boxes) -> Iterator[tuple[float, bool]]:
    """After non-maximum suppression, each box's score, and whether it is a true object's first."""
    rectangles = np.hstack([boxes[:, :2], boxes[:, 2:] - boxes[:, :2]])
    for index in cv2.dnn.NMSBoxes(rectangles, scores, LEAST_SCORE, 0.5):
        overlaps = ious(boxes[index, None], truth)[0]
        if hit := overlaps.max(initial=0) >= LEAST_IOU:
            truth = np.delete(truth, overlaps.argmax(), 0)
        yield float(scores[index]), bool(hit)
