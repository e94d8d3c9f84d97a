"""YOLOX's loss, with boxes that are taught neither as an object nor as background."""

from __future__ import annotations

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits as cross_entropy
from torch.nn.functional import one_hot

from detector_data import Sample
from detector_network import boxes_of

_NEAR_CELLS = 1.5  # from a box's centre, within which a cell may stand for it


def loss_of(raw: Tensor, grid: Tensor, samples: Sequence[Sample]) -> Tensor:
    boxes = boxes_of(raw, grid)
    present, taught = torch.zeros(raw.shape[:2]), torch.ones(raw.shape[:2])
    places, truths, numbers = [], [], []
    for index, sample in enumerate(samples):
        given, labels = torch.from_numpy(sample.boxes), torch.from_numpy(sample.numbers)
        sure, own = labels >= 0, boxes[index].detach()
        if not sure.all():
            taught[index] = (_iou(given[~sure, None], own) < 0.3).all(0)
        if sure.any():
            cells, owners = _assigned(raw[index].detach(), own, grid, given[sure], labels[sure])
            places.append(cells + index * len(grid))
            truths.append(given[sure][owners])
            numbers.append(labels[sure][owners])
    chosen = torch.cat(places)
    present.view(-1)[chosen] = taught.view(-1)[chosen] = 1
    overlaps = _iou(boxes.flatten(0, 1)[chosen], torch.cat(truths))
    # YOLOX's score is the IoU that it expects, which leaves a small, plain person below 0.5.
    scores = one_hot(torch.cat(numbers), raw.shape[2] - 5) * overlaps.detach().sqrt()[:, None]
    return (
        5 * (1 - overlaps.square()).sum()
        + cross_entropy(raw[..., 4], present, taught, reduction="sum")
        + cross_entropy(raw.flatten(0, 1)[chosen, 5:], scores, reduction="sum")
    ) / len(chosen)


def _assigned(
    raw: Tensor, boxes: Tensor, grid: Tensor, truth: Tensor, labels: Tensor
) -> tuple[Tensor, Tensor]:
    """SimOTA: the cells that are to find an object, and each one's index in `truth`."""
    centres = (truth[:, None, :2] + truth[:, None, 2:]) / 2
    near = ((centres / grid[:, 2:] - grid[:, :2] - 0.5).abs() < _NEAR_CELLS).all(-1)
    overlaps = _iou(truth[:, None], boxes) * near
    scores = (raw[:, 4].sigmoid() * raw[:, 5 + labels].T.sigmoid()).sqrt()
    costs = -(scores + 1e-8).log() - 3 * (overlaps + 1e-8).log() + 1e6 * ~near
    wanted = overlaps.topk(10).values.sum(1).int().clamp(min=1)
    cheapest = costs.topk(10, largest=False).indices
    cells = cheapest[torch.arange(10) < wanted[:, None]].unique()
    return cells, costs[:, cells].argmin(0)


def _iou(first: Tensor, second: Tensor) -> Tensor:
    starts = torch.maximum(first[..., :2], second[..., :2])
    shared = (torch.minimum(first[..., 2:], second[..., 2:]) - starts).clamp(min=0).prod(-1)
    both = sum((each[..., 2:] - each[..., :2]).prod(-1) for each in (first, second))
    return shared / (both - shared + 1e-6)
