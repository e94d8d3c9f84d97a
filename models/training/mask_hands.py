"""Mark the hands in training portraits, whose masks may label them as skin, hair or neck.

    python models/training/mask_hands.py FACES/train ROUGH_MASKS/

Each portrait with a hand gets a PNG: 255 along the joints that MediaPipe finds, and 128 around
them, where the outline is not known. `outline_hands.py` reads them.
"""

from __future__ import annotations

import argparse
from pathlib import Path

import cv2
import numpy as np
from mediapipe.python.solutions import hands
from numpy.typing import NDArray

from cut_hands import palm_length, skeleton

SIDE = 512
BORDER = 128  # a hand that the portrait cuts off is found better with room around it
SURE, DOUBTFUL = 0.18, 0.42  # the widths of a finger, in palms
LEAST_AREA = 0.025  # of the portrait. Less is often an ear
FACE_MIDDLE = np.s_[220:340, 176:336]


def hand_mask(picture: NDArray[np.uint8], find_hands: hands.Hands) -> NDArray[np.uint8]:
    padded = cv2.copyMakeBorder(picture, 0, 2 * BORDER, BORDER, BORDER, cv2.BORDER_CONSTANT)
    mask = np.zeros((SIDE, SIDE), np.uint8)
    for hand in find_hands.process(padded).multi_hand_landmarks or []:
        joints = np.array([(j.x, j.y) for j in hand.landmark]) * len(padded) - (BORDER, 0)
        palm = palm_length(joints)
        sure, doubtful = (skeleton(joints, int(palm * width), SIDE) for width in (SURE, DOUBTFUL))
        if doubtful[FACE_MIDDLE].mean() < 64:  # else it has taken the face for a hand
            mask = np.maximum(mask, sure | doubtful & 128)
    return mask


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, nargs="+", help="folders with images/")
    parser.add_argument("output", type=Path, help="the folder to write")
    options = parser.parse_args()
    options.output.mkdir(parents=True, exist_ok=True)
    find_hands = hands.Hands(static_image_mode=True, min_detection_confidence=0.3)
    for folder in options.data:
        for path in sorted((folder / "images").iterdir()):
            picture = cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_COLOR)
            if picture is None:
                raise SystemExit(f"{path} is not a picture. Mend the data folder.")
            rgb = cv2.cvtColor(cv2.resize(picture, (SIDE, SIDE)), cv2.COLOR_BGR2RGB)
            if ((mask := hand_mask(rgb, find_hands)) > 0).mean() > LEAST_AREA:
                cv2.imencode(".png", mask)[1].tofile(options.output / f"{path.stem}.png")


if __name__ == "__main__":
    main()
