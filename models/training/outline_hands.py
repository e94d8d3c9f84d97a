"""Turn the rough marks of `mask_hands.py` into outlines, with Segment Anything (SAM 2.1).

    python models/training/outline_hands.py FACES/train ROUGH_MASKS/ HAND_MASKS/

Each PNG has 255 on the hands, and 128 where that is in doubt.
"""

from __future__ import annotations

import argparse
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
import torch
from torch import Tensor
from transformers import Sam2Model

from parser_data import portrait_files, read_face, read_mask
from parser_network import MEAN, STD
from parser_props import EARS, NOSE, SOURCE_SIDE, Face, Pixels

SEGMENTER, SEGMENTER_SIDE = "facebook/sam2.1-hiera-tiny", 1024
PROMPTS = 8  # points on each hand
ON_THE_FACE = (256, 150), (256, 245), (256, 310)  # the forehead, the nose's bridge and its tip
LEAST_QUALITY = 0.8  # the segmenter's own estimate of its IoU


def rough_hands(marks: Pixels) -> Iterator[Pixels]:
    count, parts = cv2.connectedComponents(marks)
    return (marks * (parts == number) for number in range(1, count))


def outline(segmenter: Sam2Model, embeddings: list[Tensor], rough: Pixels) -> Pixels:
    """255 on the hand. Empty if the segmenter is unsure."""
    core = cv2.findNonZero(cv2.erode(rough // 255, np.ones((9, 9), np.uint8)))
    if core is None or len(core) < PROMPTS:
        return np.zeros_like(rough)
    core = core.reshape(-1, 2).astype(np.float32)
    stop = cv2.TERM_CRITERIA_MAX_ITER, 20, 0
    centres = cv2.kmeans(core, PROMPTS, None, stop, 1, cv2.KMEANS_PP_CENTERS)[2]
    inside = core[np.linalg.norm(core[:, None] - centres, axis=2).argmin(0)].tolist()
    outside = [[x, y] for x, y in ON_THE_FACE if not rough[y, x]]
    found = segmenter(
        image_embeddings=embeddings,
        input_points=torch.tensor([[inside + outside]]) * SEGMENTER_SIDE / SOURCE_SIDE,
        input_labels=torch.tensor([[[1] * len(inside) + [0] * len(outside)]]),
        multimask_output=False,
    )
    hand = cv2.resize(found.pred_masks[0, 0, 0].numpy(), rough.shape) > 0
    return cv2.medianBlur(np.uint8(255) * (hand & (found.iou_scores.item() > LEAST_QUALITY)), 7)


def is_of_the_face(face: Face, shape: Pixels) -> bool:
    """MediaPipe at times takes an ear, or a whole face, for a hand."""
    covered, nose = face.mask[shape > 0], np.count_nonzero(face.mask == NOSE)
    return np.isin(covered, EARS).sum() > 0.3 * covered.size or (covered == NOSE).sum() > nose / 2


@torch.no_grad()
def hand_mask(segmenter: Sam2Model, face: Face, marks: Pixels) -> Pixels:
    picture = torch.from_numpy(cv2.resize(face.picture, (SEGMENTER_SIDE, SEGMENTER_SIDE)))
    embeddings = segmenter.get_image_embeddings((picture.permute(2, 0, 1) - MEAN) / STD)
    mask = np.zeros_like(marks)
    for rough in rough_hands(marks):
        hand = outline(segmenter, embeddings, rough)
        if not is_of_the_face(face, hand if hand.any() else rough):
            doubtful = cv2.dilate(hand, None, iterations=2) | 255 * (rough == 255).astype(np.uint8)
            mask |= hand | (doubtful if hand.any() else rough) & 128
    return mask


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, nargs="+", help="folders with images/ and masks/")
    parser.add_argument("rough", type=Path, help="what mask_hands.py wrote")
    parser.add_argument("output", type=Path, help="the folder to write")
    options = parser.parse_args()
    options.output.mkdir(parents=True, exist_ok=True)
    segmenter = Sam2Model.from_pretrained(SEGMENTER).eval()
    for path in portrait_files(options.data):
        if (marks := options.rough / f"{path.stem}.png").exists():
            mask = hand_mask(segmenter, read_face(path), read_mask(marks))
            if mask.any():
                cv2.imencode(".png", mask)[1].tofile(options.output / marks.name)


if __name__ == "__main__":
    main()
