"""Runs lensflow, Intel's Model API, a plain script and the limit in turn, round after round."""

from __future__ import annotations

import argparse
import json
import os
import subprocess
import sys
import tempfile
from dataclasses import asdict, replace
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np

from cases import CASES, Case, as_from_a_camera, limit_settings, peer_settings
from job import Job
from lensflow.inference.openvino.devices import core
from lensflow.models.manifest import load_manifest
from lensflow.models.store import fetch_weights
from limit import MODELS
from table import table

HERE = Path(__file__).parent
PIPELINES = "ours", "peer", "plain"
# What the lensflow command does for itself, the peer gets too.
TUNED = {
    "OPENCV_FOR_THREADS_NUM": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "MALLOC_MMAP_THRESHOLD_": str(32 << 20),
    "MALLOC_TRIM_THRESHOLD_": str(64 << 20),
    "MALLOC_ARENA_MAX": "1",
}
Figures = dict[str, Any]


class Contest:
    """One case."""

    def __init__(self, case: Case, options: argparse.Namespace, folder: Path) -> None:
        self._case, self._folder = case, folder
        self._pythons = dict.fromkeys(("peer", "plain"), options.rivals)
        own = options.bisenet if case.task == "segment" else None
        weights = own or fetch_weights(load_manifest(*MODELS[case.task]))
        self._jobs = {}
        for live, fps in ((False, 30), (True, case.live_fps)):
            clip = folder / f"{fps}.mp4"
            as_from_a_camera(options.clip, case.size, fps, clip)
            self._jobs[live] = Job(
                task=case.task,
                weights=str(weights),
                clip=str(clip),
                size=case.size,
                cameras=case.cameras,
                live=live,
                seconds=options.seconds,
                precision=options.precision,
            )

    def run(self, rounds: int) -> Figures:
        best = {
            "peer": self._best("peer", peer_settings(self._case, live=False)),
            "peer, live": self._best("peer", peer_settings(self._case, live=True), live=True),
            "limit": self._best("limit", limit_settings()),
        }
        found: dict[str, list[Figures]] = {name: [] for name in (*PIPELINES, "limit")}
        for number in range(rounds):
            print(f"{self._case.title}: round {number + 1} of {rounds}", file=sys.stderr)
            # Those that are compared run close together, and take turns to go first.
            for name in ("peer", "ours", "limit", "plain")[:: -1 if number % 2 else 1]:
                found[name].append(self._one(name, best.get(name, {})))
            # The two graphs are too close for a short trial, so the quicker of each round counts.
            graphs = found["limit"][-1], self._one("limit", best["limit"] | {"graph": "file"})
            model = max(graphs, key=lambda figures: figures["fps"])
            found["limit"][-1] = _together(model, self._one("limit", {}, share=0.25))
            for name in PIPELINES:
                live = self._one(name, best.get(f"{name}, live", {}), live=True)
                found[name][-1]["latencies_ms"] = live["latencies_ms"]
        self._check_answers()
        return {"title": self._case.title, "settings": best, "rounds": found}

    def _best(self, name: str, settings: list[Figures], *, live: bool = False) -> Figures:
        def merit(setting: Figures) -> float:
            figures = self._one(name, setting, live=live, share=0.5)
            return -median(figures["latencies_ms"]) if live else figures["fps"]

        return max(settings, key=merit)

    def _one(self, name: str, setting: Figures, *, live: bool = False, share: float = 1) -> Figures:
        job, answer = self._jobs[live], str(self._folder / f"{name}.npy")
        job = replace(job, setting=setting, answer=answer, seconds=share * job.seconds)
        python = self._pythons.get(name, sys.executable)
        command = python, HERE / f"{name}.py", json.dumps(asdict(job))
        environment = os.environ | (TUNED if name == "peer" else {})
        ran = subprocess.run(
            command, capture_output=True, text=True, timeout=120 + job.seconds, env=environment
        )
        if ran.returncode:
            raise SystemExit(f"{name}.py failed:\n{ran.stderr}")
        return json.loads(ran.stdout)

    def _check_answers(self) -> None:
        """Speeds mean nothing unless all have done the same job."""
        answers = {name: np.load(self._folder / f"{name}.npy").astype(float) for name in PIPELINES}
        for name in ("ours", "peer"):
            if not _alike(self._case, answers[name], answers["plain"]):
                raise SystemExit(
                    f"{self._case.title}: {name}.py and plain.py disagree on the first frame. "
                    "Give a 16:9 clip that shows a person from the start."
                )


def _alike(case: Case, found: np.ndarray, wanted: np.ndarray) -> bool:
    if case.task == "detect":  # the surest object; one near the threshold may be found by only one
        return any(
            np.abs(box - best).max() < case.size[0] / 50 for best in wanted[:1] for box in found
        )
    if case.task == "segment":
        return bool((found == wanted).mean() > 0.97)
    return bool(np.abs(found - wanted).mean() < 2)  # OpenCV decodes a level dark


def _together(model: Figures, decoder: Figures) -> Figures:
    fps = 1 / (1 / model["fps"] + 1 / decoder["fps"])
    return {"fps": fps, "cpu_ms": model["cpu_ms"] + decoder["cpu_ms"]}


def main() -> None:
    parser = argparse.ArgumentParser("benchmarks/compare", description=__doc__)
    parser.add_argument("clip", type=Path, help="a 16:9 video of a person")
    parser.add_argument("--case", choices=CASES, action="append", help="by default, all")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--seconds", type=float, default=4, help="of each run")
    usual = core().get_property("CPU", "INFERENCE_PRECISION_HINT").get_type_name()
    parser.add_argument("--precision", choices=("f32", "bf16", "f16"), default=usual)
    parser.add_argument("--bisenet", type=Path, help="an ONNX file, in place of the download")
    parser.add_argument("--chart", type=Path, default=Path("comparison.png"))
    parser.add_argument("--rivals", required=True, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if not options.clip.is_file() or options.rounds < 1:
        parser.error("Give a video file, and at least one round.")
    contests = []
    for name in options.case or CASES:
        with tempfile.TemporaryDirectory() as folder:
            contests.append(Contest(CASES[name], options, Path(folder)).run(options.rounds))
    processor = core().get_property("CPU", "FULL_DEVICE_NAME").strip()
    print(f"{processor}, with OpenVINO in {options.precision}\n\n{table(contests)}")
    drawing = options.rivals, HERE / "chart.py", options.chart
    subprocess.run(drawing, input=json.dumps(contests), text=True, check=True)


if __name__ == "__main__":
    main()
