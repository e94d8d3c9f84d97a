"""What the face parser's training minimises."""

from __future__ import annotations

import torch
from torch import Tensor
from torch.nn import functional

from parser_data import UNLABELLED
from parser_network import CLASSES

DICE_BATCHES = 200
TEMPERATURE = 2  # of the teacher's scores


def enlarged(logits: Tensor, labels: Tensor) -> Tensor:
    return functional.interpolate(logits.float(), size=labels.shape[1:], mode="bilinear")


def _by_pixel(logits: Tensor, labels: Tensor) -> Tensor:
    """A row of logits for each label."""
    return enlarged(logits, labels).permute(0, 2, 3, 1).reshape(-1, CLASSES)


def _leads(logits: Tensor) -> Tensor:
    """By how much each class is ahead of the best of the others, in each cell."""
    best, second = logits.topk(2, 1).values.split(1, 1)
    return logits - torch.where(logits == best, second, best)


class Loss:
    """Cross-entropy plus Dice, which makes an eye count for as much as the hair.

    Both judge each class by its lead, interpolated between cells, because that is what lensflow
    draws. With interpolated logits, a thin lip would score well without winning a single cell.

    Dice is taken over the last few hundred batches. Over one batch, it would charge nothing for a
    false necklace unless the batch also had a true one.
    """

    def __init__(self, device: torch.device) -> None:
        self._steps = 0
        self._overlap, self._total = torch.zeros(2, CLASSES, device=device)

    def __call__(self, logits: Tensor, labels: Tensor) -> Tensor:
        known = (labels != UNLABELLED).flatten()
        leads = _by_pixel(_leads(logits.float()), labels)
        truth = labels.flatten() * known
        own = leads.gather(1, truth[:, None])[:, 0]
        entropy = (functional.softplus(leads).sum(1) - own) / 2
        weight = known.float()
        overlap = weight.new_zeros(CLASSES).index_add(0, truth, 2 * own.sigmoid() * weight)
        total = (weight @ leads.sigmoid()).index_add(0, truth, weight) + 1
        self._steps += 1
        share = 1 / min(self._steps, DICE_BATCHES)
        self._overlap.lerp_(overlap.detach(), share)
        self._total.lerp_(total.detach(), share)
        # This has the gradient that the batch would give to the Dice score of them all.
        dice = self._overlap / self._total
        gain = (overlap - dice * total) / self._total
        return (entropy @ weight) / weight.sum() + 1.5 * (1 - dice - gain).mean()


def distillation_loss(logits: Tensor, teachers: Tensor, labels: Tensor) -> Tensor:
    """How far the scores are from a teacher's. It too never learnt the unlabelled pixels."""
    weight = (labels != UNLABELLED).flatten().float()
    wanted = (_by_pixel(teachers, labels) / TEMPERATURE).softmax(1)
    log_chances = (_by_pixel(logits, labels) / TEMPERATURE).log_softmax(1)
    return -(TEMPERATURE**2) * (weight @ (wanted * log_chances)).sum() / weight.sum()
