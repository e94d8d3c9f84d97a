"""The script that a tutorial would give: OpenCV, NumPy and ONNX Runtime, a frame at a time."""

from __future__ import annotations

from collections.abc import Callable

import cv2
import numpy as np
import onnxruntime

import luma
from job import Job, Meter, captured, side_by_side

Network = Callable[[np.ndarray], np.ndarray]

MEAN, STD = np.float32([123.675, 116.28, 103.53]), np.float32([58.395, 57.12, 57.375])
CELLS = np.array([(x, y, s) for s in (8, 16, 32) for y, x in np.ndindex(416 // s, 416 // s)])


def padded(bgr: np.ndarray, side: int, centred: bool) -> tuple[np.ndarray, tuple[slice, slice]]:
    factor = side / max(bgr.shape)
    small = cv2.resize(bgr, None, fx=factor, fy=factor)
    starts = [(side - length) // 2 * centred for length in small.shape[:2]]
    rows, columns = (slice(at, at + n) for at, n in zip(starts, small.shape, strict=False))
    square = np.full((side, side, 3), 114, np.float32)
    square[rows, columns] = small
    return square, (rows, columns)


def segment(network: Network, bgr: np.ndarray) -> np.ndarray:
    square, used = padded(bgr, 512, centred=True)
    scores = network(((square[..., ::-1] - MEAN) / STD).transpose(2, 0, 1)[None])[0]
    mask = scores.argmax(0)[used].astype(np.uint8)
    return cv2.resize(mask, bgr.shape[1::-1], interpolation=cv2.INTER_NEAREST)


def detect(network: Network, bgr: np.ndarray) -> np.ndarray:
    rows = network(padded(bgr, 416, centred=False)[0].transpose(2, 0, 1)[None])[0]
    pixels = CELLS[:, 2:] * max(bgr.shape) / 416
    sides = np.exp(rows[:, 2:4]) * pixels
    corners = (rows[:, :2] + CELLS[:, :2]) * pixels - sides / 2
    scores = rows[:, 4] * rows[:, 5:].max(1)
    kept = list(cv2.dnn.NMSBoxes(np.hstack([corners, sides]), scores, 0.5, 0.45))
    return np.hstack([corners, corners + sides])[kept].clip(0, bgr.shape[1::-1] * 2)


def upscale(network: Network, bgr: np.ndarray) -> np.ndarray:
    tensor, colours = luma.split(bgr)
    return luma.joined(network(tensor), colours)


def main(job: Job) -> None:
    session, meter = onnxruntime.InferenceSession(job.weights), Meter(job)
    task = {"segment": segment, "detect": detect, "upscale": upscale}[job.task]
    name = session.get_inputs()[0].name

    def camera() -> None:
        for began, bgr in captured(job):
            meter.add(began, task(lambda tensor: session.run(None, {name: tensor})[0], bgr))

    side_by_side([camera] * job.cameras)


if __name__ == "__main__":
    main(Job.given())
