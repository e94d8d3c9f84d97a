"""Landmarks beside MediaPipe's: how far apart their points and head poses are, and their CPU time.

    python benchmarks/landmarks.py PEER_PYTHON face-mesh|hands|pose CLIP [CLIP ...]

PEER_PYTHON is that of an environment with `mediapipe==0.10.21` and `av`. For `face-mesh`, give
--task the path of `face_landmarker.task`. Decoding and loading are left out of the time.
"""

from __future__ import annotations

import argparse
import json
import subprocess
import sys
import time
from collections.abc import Callable
from typing import Any

import av
import numpy as np

UPPER_BODY, CLOSE = 25, 0.1  # points; and a share of the subject's size
SHUT = 0.5  # of MediaPipe's blendshapes `eyeBlink`

Finder = Callable[[np.ndarray, int], Any]  # given RGB or BGR, and the frame's number
# Gives the points in what it has found; and of a face, its transform and whether it blinks.
Reader = Callable[[Any, tuple[int, int]], tuple[list[Any], list[Any], bool]]


def ours(kind: str, _: str) -> tuple[str, Finder, Reader]:
    import lensflow

    find = lensflow.Pipeline(kind, video=True)

    def read(result: Any, _: tuple[int, int]) -> tuple[list[Any], list[Any], bool]:
        objects = [each for each in result.objects if each.landmarks]
        return (
            [each.landmarks[:, :2].tolist() for each in objects],
            [each.transform.tolist() for each in objects if each.transform is not None],
            any(each.type == "blink" for each in result.events),
        )

    return "bgr24", lambda bgr, _: find(bgr), read


def theirs(kind: str, task: str) -> tuple[str, Finder, Reader]:
    from mediapipe import Image, ImageFormat, solutions, tasks

    if kind == "face-mesh":
        mode, base = tasks.vision.RunningMode.VIDEO, tasks.BaseOptions(task)
        options = tasks.vision.FaceLandmarkerOptions(
            base, mode, output_face_blendshapes=True, output_facial_transformation_matrixes=True
        )
        model = tasks.vision.FaceLandmarker.create_from_options(options)
    else:
        model = solutions.hands.Hands() if kind == "hands" else solutions.pose.Pose()

    def find(rgb: np.ndarray, index: int) -> Any:
        if kind == "face-mesh":
            return model.detect_for_video(Image(ImageFormat.SRGB, rgb), 33 * index)
        return model.process(rgb)

    def read(found: Any, size: tuple[int, int]) -> tuple[list[Any], list[Any], bool]:
        transforms, lids = [], []
        if kind == "face-mesh":
            sets = found.face_landmarks
            transforms = [each.tolist() for each in found.facial_transformation_matrixes]
            shapes = (each for face in found.face_blendshapes for each in face)
            lids = [each.score for each in shapes if each.category_name.startswith("eyeBlink")]
        else:
            sets = found.multi_hand_landmarks if kind == "hands" else [found.pose_landmarks]
            sets = [each.landmark for each in sets or () if each]
        points = [[(point.x * size[0], point.y * size[1]) for point in each] for each in sets]
        return points, transforms, bool(lids and np.mean(lids) > SHUT)

    return "rgb24", find, read


def work(side: str, kind: str, task: str, clip: str) -> None:
    """In a process of its own."""
    colours, find, read = {"ours": ours, "theirs": theirs}[side](kind, task)
    frames = [np.ascontiguousarray(f.to_ndarray(format=colours)) for f in av.open(clip).decode(0)]
    start = time.process_time()
    found = [find(frame, index) for index, frame in enumerate(frames)]
    seconds, size = time.process_time() - start, frames[0].shape[1::-1]
    print(json.dumps([seconds, [read(each, size) for each in found]]))


def distance(wanted: np.ndarray, found: list[Any]) -> float:
    """From the nearest of ours, as a share of the subject's size."""
    apart = (np.hypot(*(wanted - each[: len(wanted)]).T).mean() for each in found)
    return float(min(apart, default=np.inf) / np.ptp(wanted, axis=0).max())


def compare_heads(own: list[Any], other: list[Any]) -> None:
    """Print how far the angles of the transforms are apart, and count the blinks."""
    both = np.array([(a[1][0], b[1][0]) for a, b in zip(own, other, strict=True) if a[1] and b[1]])
    across, up, forward = np.moveaxis(both[:, :, 2, :3], -1, 0)
    for name, angles in ("Yaw", np.arcsin(-across)), ("Pitch", np.arctan2(up, forward)):
        apart = np.degrees(np.ptp(angles, axis=1))
        print(
            f"{name}: a mean {apart.mean():.1f} degrees apart, p95 {np.percentile(apart, 95):.1f}."
        )
    told, shut = (
        np.flatnonzero(np.diff([each[2] for each in side], prepend=0) > 0) for side in (own, other)
    )
    met = sum(any(0 <= frame - start <= 20 for frame in told) for start in shut)
    print(
        f"MediaPipe's eyes shut {len(shut)} times. Our {len(told)} blinks include {met} of those."
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peer_python")
    parser.add_argument("kind", choices=["face-mesh", "hands", "pose"])
    parser.add_argument("clips", nargs="+")
    parser.add_argument("--task", default="face_landmarker.task")
    options = parser.parse_args()
    count = UPPER_BODY if options.kind == "pose" else None
    seconds, frames = np.zeros(2), {"ours": [], "theirs": []}
    for clip in options.clips:
        for number, python in enumerate((sys.executable, options.peer_python)):
            side = list(frames)[number]
            command = [python, __file__, "--work", side, options.kind, options.task, clip]
            spent, found = json.loads(subprocess.check_output(command, stderr=subprocess.DEVNULL))
            seconds[number] += spent
            frames[side] += found
    pairs = [(own[0], other[0]) for own, other in zip(*frames.values(), strict=True)]
    apart = [distance(np.array(each[:count]), own) for own, other in pairs for each in other]
    ms, count_of_ours = 1000 * seconds / len(pairs), sum(len(own) for own, _ in pairs)
    print(
        f"{len(pairs)} frames. We find {count_of_ours}, MediaPipe {len(apart)}. "
        f"Of those, {np.mean(np.less(apart, CLOSE)):.0%} are within {CLOSE:.0%} of ours, at a "
        f"median {np.median(apart):.1%}. CPU {ms[0]:.1f} ms a frame against {ms[1]:.1f}."
    )
    if options.kind == "face-mesh":
        compare_heads(*frames.values())


if __name__ == "__main__":
    work(*sys.argv[2:]) if sys.argv[1:2] == ["--work"] else main()
