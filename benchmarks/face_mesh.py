"""The face mesh beside MediaPipe's: how far apart their points are, and their CPU time.

    python benchmarks/face_mesh.py PEER_PYTHON CLIP [CLIP ...]

PEER_PYTHON is that of an environment with `mediapipe==0.10.21` and `av`. Each clip shows one face.
"""

from __future__ import annotations

import argparse
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np

WARM_UP = 20  # frames


def ours(clip: str, irises: bool) -> Iterator[Callable[[], object]]:
    import lensflow

    options = {"face-mesh": {"irises": irises}}
    for result in lensflow.stream(clip, pipeline="face-mesh", step_options=options):
        meshes = [face.landmarks for face in result.objects if face.landmarks]
        yield lambda meshes=meshes: meshes[0][:468, :2] if meshes else None


def theirs(clip: str, irises: bool) -> Iterator[Callable[[], object]]:
    import av
    from mediapipe import solutions

    mesh = solutions.face_mesh.FaceMesh(refine_landmarks=irises)
    for frame in av.open(clip).decode(video=0):
        faces = mesh.process(frame.to_ndarray(format="rgb24")).multi_face_landmarks
        yield (
            lambda faces=faces, size=(frame.width, frame.height): (
                np.array([(p.x, p.y) for p in faces[0].landmark[:468]]) * size if faces else None
            )
        )


def work(side: str, clip: str, irises: str, path: str) -> None:
    """In a process of its own. Turning the points into arrays is left out of the time."""
    readers = []
    for reader in {"ours": ours, "theirs": theirs}[side](clip, irises == "True"):
        readers.append(reader)
        if len(readers) == WARM_UP:
            start = time.process_time()
    ms = 1000 * (time.process_time() - start) / (len(readers) - WARM_UP)
    found = (reader() for reader in readers)
    np.savez(path, ms=ms, points=[np.full((468, 2), np.nan) if p is None else p for p in found])


def measure(python: str, side: str, clip: str, irises: bool) -> tuple[float, np.ndarray]:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "measured.npz")
        command = [python, __file__, "--work", side, clip, str(irises), path]
        subprocess.run(command, check=True, capture_output=True)
        with np.load(path) as measured:
            return float(measured["ms"]), measured["points"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peer_python")
    parser.add_argument("clips", nargs="+")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    sides = (sys.executable, "ours"), (options.peer_python, "theirs")
    for clip in options.clips:
        runs = [
            [measure(*side, clip, irises) for irises in (False, True) for side in sides]
            for _ in range(options.rounds)
        ]
        (_, plain), (_, wanted), (_, with_irises), _ = runs[0]
        eyes = np.linalg.norm(wanted[:, [33, 133]].mean(1) - wanted[:, [263, 362]].mean(1), axis=1)
        apart = [
            100 * np.nanmean(np.linalg.norm(points - wanted, axis=2) / eyes[:, None])
            for points in (plain, with_irises)
        ]
        ms = np.median([[ms for ms, _ in run] for run in runs], axis=0)
        print(
            f"{Path(clip).name}, {len(wanted)} frames, eyes {np.nanmean(eyes):.0f} px apart: "
            f"{apart[0]:.2f}% of that from MediaPipe's points, {apart[1]:.2f}% with our lids. "
            f"CPU {ms[0]:.1f} ms against {ms[1]:.1f}; with irises {ms[2]:.1f} against {ms[3]:.1f}."
        )


if __name__ == "__main__":
    work(*sys.argv[2:]) if sys.argv[1:2] == ["--work"] else main()
