"""What is compared, and the settings from which each rival's best is chosen."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any

import av

from lensflow.system.cores import usable_cores


@dataclass(frozen=True)
class Case:
    title: str
    task: str
    size: tuple[int, int]
    live_fps: int  # of each camera; low enough for every contender to keep up
    cameras: int = 1


CASES = {
    "bisenet": Case("BiSeNet, 720p", "segment", (1280, 720), 3),
    "yolox": Case("YOLOX, one 360p stream", "detect", (640, 360), 15),
    "yolox-many": Case("YOLOX, four 360p streams", "detect", (640, 360), 5, cameras=4),
    "upscale": Case("Upscaling, 270p to 1080p", "upscale", (480, 270), 5),
}


def _streams() -> list[int]:
    return sorted({1, max(usable_cores() // 2, 1), usable_cores()})


def peer_settings(case: Case, live: bool) -> list[dict[str, Any]]:
    resizes = [{}] if case.task == "upscale" else [{"resize": "graph"}, {"resize": "opencv"}]
    return [
        {"streams": streams, "requests": each * streams, **resize}
        for streams, each, resize in product(_streams(), [2] if live else [2, 3], resizes)
    ]


def limit_settings() -> list[dict[str, Any]]:
    return [{"streams": streams, "graph": "ours"} for streams in _streams()]


def as_from_a_camera(clip: Path, size: tuple[int, int], fps: int, path: Path) -> None:
    """The clip's first 600 frames, in H.264 with no B-frames and a key frame every 30."""
    with av.open(clip) as source, av.open(path, "w") as output:
        track = output.add_stream("libx264", fps, {"preset": "veryfast", "bf": "0", "g": "30"})
        track.width, track.height = size
        for index, frame in zip(range(600), source.decode(video=0), strict=False):
            planes = frame.reformat(*size, "yuv420p").to_ndarray()
            fresh = av.VideoFrame.from_ndarray(planes, "yuv420p")
            fresh.pts = index
            output.mux(track.encode(fresh))
        output.mux(track.encode())
