"""Complete the labels of the detector's pictures, and cut their objects out for pasting.

    python models/training/label_for_detector.py PICTURES/ PREPARED/ --published yolox_nano.onnx

DETR adds the kinds that a picture's own labels leave out, and SAM 2.1 draws the outlines. Both are
model-labelled. The output is a folder of the same form, with `cutouts/`.
"""

from __future__ import annotations

import argparse
import fnmatch
import json
import shutil
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import torch
from torch import Tensor
from transformers import DetrForObjectDetection, Sam2Config, Sam2Model

from detector_network import Detector, look_at
from detector_pictures import (
    KIND_OF,
    LABELS,
    PHOTOGRAPHS,
    UNSURE,
    Boxes,
    Picture,
    Pixels,
    areas,
    intersections,
    ious,
    pictures_in,
)
from parser_network import MEAN, STD

TEACHER, TEACHER_SIDE = "facebook/detr-resnet-50", 640
SEGMENTER, SEGMENTER_SIDE = (
    "facebook/sam2.1-hiera-tiny",
    512,
)  # half its own, at a fifth of the time
WORTH_A_LOOK = 0.08  # YOLOX's score for anything but a person, below which the teacher is spared
SURE, POSSIBLE = 0.9, 0.5  # the teacher's scores
LEAST_QUALITY = 0.8  # the segmenter's own estimate of its IoU
CUTOUTS_OF_A_SCENE = 40
# Pasted as well, with no box, so that a pasted edge does not mean an object.
DECOYS = ("fire hydrant", "potted plant", "chair", "bench", "suitcase", "umbrella", "backpack")

Sighting = tuple[str, float, Boxes]  # label, score and box


def normalised(picture: Pixels, size: tuple[int, int]) -> Tensor:
    rgb = cv2.cvtColor(cv2.resize(picture, size), cv2.COLOR_BGR2RGB)
    return (torch.from_numpy(rgb).permute(2, 0, 1) - MEAN) / STD


def sightings(teacher: DetrForObjectDetection, picture: Pixels) -> Iterator[Sighting]:
    size = np.array(picture.shape[1::-1])
    found = teacher(normalised(picture, (size * TEACHER_SIDE // size.max()).tolist()))
    scores, numbers = found.logits[0].softmax(-1)[:, :-1].max(-1)
    for score, number, box in zip(scores, numbers, found.pred_boxes[0].numpy(), strict=True):
        if score >= POSSIBLE:
            corners = np.stack([box[:2] - box[2:] / 2, box[:2] + box[2:] / 2]) * size
            yield teacher.config.id2label[int(number)], float(score), np.float32(corners.ravel())


def completed(picture: Picture, seen: list[Sighting]) -> Picture:
    """A box that gives only a kind gets the teacher's label, and other kinds get its boxes."""
    boxes = list(picture.boxes)
    labels = [x if x in LABELS else "car" if x == "vehicle" else UNSURE for x in picture.labels]
    for label, score, box in sorted(seen, key=lambda each: -each[1]):
        if (kind := KIND_OF.get(label)) is None:
            continue
        overlaps = ious(box[None], np.reshape(boxes, (-1, 4)))[0]
        if overlaps.max(initial=0) > 0.6:
            same = int(overlaps.argmax())
            if picture.labels[same : same + 1] == (kind,) and score >= SURE:
                labels[same] = label
        elif kind != "person" or kind not in picture.labelled or score > 0.97:
            # The teacher has seen few fixed cameras, so on those it only raises doubt.
            trusted = picture.scene == PHOTOGRAPHS and kind not in picture.labelled
            boxes.append(box)
            labels.append(label if trusted and score >= SURE else UNSURE)
    return replace(picture, boxes=np.reshape(boxes, (-1, 4)), labels=tuple(labels))


def whole_objects(picture: Picture, pixels: Pixels, least: float) -> Iterator[tuple[str, Boxes]]:
    """Those that neither the frame nor another box cuts, and that are `least` pixels long."""
    covered = intersections(picture.boxes, picture.boxes).sum(1) / areas(picture.boxes).clip(1) - 1
    for label, box, share in zip(picture.labels, picture.boxes, covered, strict=True):
        inside = box[:2].min() > 2 and (box[2:] < np.subtract(pixels.shape[1::-1], 2)).all()
        free = share < (0.3 if label == "person" else 0.5)
        if label != UNSURE and inside and free and (box[2:] - box[:2]).max() >= least:
            yield label, box


def cutouts(segmenter: Sam2Model, pixels: Pixels, boxes: Boxes) -> Iterator[Pixels | None]:
    """BGRA for each box, or None where the outline is in doubt."""
    corner = (boxes[:, :2].min(0) - 24).clip(0).astype(int)
    right, bottom = (boxes[:, 2:].max(0) + 24).astype(int)
    pixels, boxes = pixels[corner[1] : bottom, corner[0] : right], boxes - np.tile(corner, 2)
    size = pixels.shape[1::-1]
    found = segmenter(
        pixel_values=normalised(pixels, (SEGMENTER_SIDE, SEGMENTER_SIDE)),
        input_boxes=torch.tensor(boxes * SEGMENTER_SIDE / np.tile(size, 2)).float()[None],
        multimask_output=False,
    )
    for box, logits, quality in zip(boxes, found.pred_masks[0], found.iou_scores[0], strict=True):
        left, top, right, bottom = box.round().clip(0).astype(int)
        alpha = (cv2.resize(logits[0].numpy(), size) * 100 + 128).clip(0, 255).astype(np.uint8)
        cut = np.dstack([pixels, alpha])[top:bottom, left:right]
        _, _, width, height = cv2.boundingRect(cut[..., 3] // 128)
        fills = width * height > 0.6 * cut[..., 3].size and cut[..., 3].mean() > 60
        yield cut if quality >= LEAST_QUALITY and fills else None


def load_segmenter() -> Sam2Model:
    config = Sam2Config.from_pretrained(SEGMENTER)
    config.prompt_encoder_config.image_size = SEGMENTER_SIDE
    config.vision_config.backbone_feature_sizes = [[SEGMENTER_SIDE // s] * 2 for s in (4, 8, 16)]
    return Sam2Model.from_pretrained(SEGMENTER, config=config).eval()


@torch.no_grad()
def prepare(pictures: list[Picture], output: Path, published: Path) -> None:
    scout, segmenter = Detector(published), load_segmenter()
    teacher = DetrForObjectDetection.from_pretrained(TEACHER).eval()
    entries, cut_from = {}, Counter[str]()
    for folder in ("images", "cutouts"):
        (output / folder).mkdir(parents=True, exist_ok=True)
    for number, given in enumerate(pictures):
        pixels, is_photograph = given.read(), given.scene == PHOTOGRAPHS
        has_others = look_at(scout, pixels)[1][:, 1:].max() > WORTH_A_LOOK
        wanted = "person" not in given.labelled or (has_others and len(given.labelled) < 4)
        seen = list(sightings(teacher, pixels)) if wanted else []
        picture = completed(given, seen)
        entries[picture.path.name] = picture.entry()
        shutil.copyfile(picture.path, output / "images" / picture.path.name)
        objects = list(whole_objects(picture, pixels, 90 if is_photograph else 28))[:6]
        if objects and (is_photograph or cut_from[picture.scene] < CUTOUTS_OF_A_SCENE):
            objects += [("decoy", box) for x, score, box in seen if x in DECOYS and score >= SURE]
            labels, boxes = zip(*objects, strict=True)
            for label, cut in zip(labels, cutouts(segmenter, pixels, np.stack(boxes)), strict=True):
                if cut is not None:
                    cut_from[picture.scene] += 1
                    name = f"{label}_{cut_from[picture.scene]}_{picture.scene}.png"
                    cv2.imencode(".png", cut)[1].tofile(output / "cutouts" / name)
        if number % 100 == 0:
            print(f"{number} of {len(pictures)} pictures, {cut_from.total()} cutouts", flush=True)
    (output / "labels.json").write_text(json.dumps(entries))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a folder with images/ and labels.json")
    parser.add_argument("output", type=Path, help="the folder to write")
    parser.add_argument("--published", type=Path, required=True, help="Megvii's yolox_nano.onnx")
    parser.add_argument("--scenes", nargs="+", default=["*"], help="patterns of the scenes to take")
    options = parser.parse_args()
    pictures = [
        picture
        for picture in pictures_in(options.data)
        if any(fnmatch.fnmatch(picture.scene, pattern) for pattern in options.scenes)
    ]
    prepare(pictures, options.output, options.published)


if __name__ == "__main__":
    main()
