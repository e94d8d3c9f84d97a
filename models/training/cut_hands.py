"""Cut hands out of videos, as transparent PNGs for the parser's training to hold before faces.

    python models/training/cut_hands.py VIDEOS/ HANDS/

MediaPipe finds each hand's joints, and GrabCut grows an outline from them. Look through the
folder afterwards, and delete the bad ones.
"""

from __future__ import annotations

import argparse
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
from mediapipe.python.solutions import face_detection, hands
from numpy.typing import NDArray

EVERY = 3  # frames
SIDE = 256  # of each picture, whose width is about four palms
PALM = [0, 1, 5, 9, 13, 17]


def frames_of(path: Path) -> Iterator[NDArray[np.uint8]]:
    video = cv2.VideoCapture(str(path))
    while (frame := video.read()[1]) is not None:
        yield frame


def skeleton(joints: NDArray[np.float64], thickness: int, side: int = SIDE) -> NDArray[np.uint8]:
    drawn, points = np.zeros((side, side), np.uint8), joints.round().astype(np.int32)
    palm = cv2.convexHull(points[PALM])
    cv2.fillConvexPoly(drawn, palm, 255)
    for start, end in hands.HAND_CONNECTIONS:
        cv2.line(drawn, points[start].tolist(), points[end].tolist(), 255, thickness)
    return drawn


def palm_length(joints: NDArray[np.float64]) -> float:
    """From the wrist to the knuckles, or judged by the palm's width where that is foreshortened."""
    return max(np.linalg.norm(joints[9] - joints[0]), 1.4 * np.linalg.norm(joints[5] - joints[17]))


def cut(frame: NDArray[np.uint8], joints: NDArray[np.float64]) -> NDArray[np.uint8] | None:
    """BGRA, with the fingers up and the wrist below the middle. None if the outline is doubtful."""
    along = joints[9] - joints[0]
    palm = palm_length(joints)
    angle = np.degrees(np.arctan2(along[0], -along[1]))
    move = cv2.getRotationMatrix2D(joints[9].tolist(), angle, SIDE / 4 / palm)
    move[:, 2] += np.array([SIDE / 2, SIDE * 0.4]) - joints[9]
    picture = cv2.warpAffine(frame, move, (SIDE, SIDE), flags=cv2.INTER_CUBIC)
    joints = cv2.transform(joints[None], move)[0]
    reach = skeleton(joints, 36)
    wrist = joints[0].round().astype(int).tolist()
    cv2.circle(reach, wrist, 44, 255, -1)
    labels = np.where(reach, cv2.GC_PR_BGD, cv2.GC_BGD).astype(np.uint8)
    labels[skeleton(joints, 14) > 0] = cv2.GC_PR_FGD
    labels[skeleton(joints, 2) > 0] = cv2.GC_FGD
    cv2.grabCut(picture, labels, None, None, None, 3, cv2.GC_INIT_WITH_MASK)
    outline = cv2.medianBlur((labels & 1) * 255, 7)
    # Where much of the hand ends at the limit that we drew, it lay on something of its own colour.
    edge = cv2.morphologyEx(outline, cv2.MORPH_GRADIENT, None) > 0
    cut_off = edge & (cv2.erode(reach, None, iterations=2) == 0)
    cut_off[wrist[1] :] = False
    blue, green, red = cv2.split(picture[outline > 0][None].astype(np.int16))
    skin = np.mean((red > green + 8) & (green > blue - 12) & (red < 2 * blue + 30))
    if cut_off.sum() > 0.1 * edge.sum() or skin < 0.9:
        return None
    return np.dstack([picture, outline])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("videos", type=Path, help="a folder of videos in which hands are seen")
    parser.add_argument("output", type=Path, help="the folder to write")
    options = parser.parse_args()
    options.output.mkdir(parents=True, exist_ok=True)
    find_hands = hands.Hands(static_image_mode=True, min_detection_confidence=0.6)
    find_faces = face_detection.FaceDetection(model_selection=1)
    for path in sorted(options.videos.iterdir()):
        for index, frame in enumerate(frames_of(path)):
            if index % EVERY:
                continue
            rgb = cv2.cvtColor(frame, cv2.COLOR_BGR2RGB)
            faces = find_faces.process(rgb).detections or []
            boxes = [face.location_data.relative_bounding_box for face in faces]
            for number, hand in enumerate(find_hands.process(rgb).multi_hand_landmarks or []):
                on_a_face = any(
                    0 < joint.x - box.xmin < box.width and 0 < joint.y - box.ymin < box.height
                    for box in boxes
                    for joint in hand.landmark
                )
                joints = np.array([(j.x, j.y) for j in hand.landmark]) * frame.shape[1::-1]
                if not on_a_face and (cutout := cut(frame, joints)) is not None:
                    name = options.output / f"{path.stem}-{index}-{number}.png"
                    cv2.imencode(".png", cutout)[1].tofile(name)


if __name__ == "__main__":
    main()
