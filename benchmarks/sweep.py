"""CPU ms a frame of each pipeline: through the command, `stream` and `Pipeline`, at each size.

    python benchmarks/sweep.py CLIP [--pipelines NAME...] [--sizes 360p 1080p 4K 12MP]

The clip is scaled to each size, and `12MP` is some of its frames as JPEGs. Every frame is
analysed. The command and `stream` include decoding, for which see the row `none`. An effect gives
its picture, and any other pipeline its records. The first quarter of the frames is not timed.
"""

from __future__ import annotations

import argparse
import itertools
import os
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

import lensflow
from process import start, usage

SIZES = {"360p": (640, 360, 120), "1080p": (1920, 1080, 80), "4K": (3840, 2160, 40)}
SIZES["12MP"] = 4000, 3000, 32  # width, height and frames
FINDERS = "none motion objects faces face-parsing face-mesh attention hands pose holistic"
EFFECTS = "blur-background replace-background auto-frame video-call smooth-skin recolour-hair"
EFFECTS += " recolour-lips low-light hide-faces"
READ_AHEAD = 6  # frames that may be under way, and so are left untimed at the end


def prepare(clip: Path, size: str, folder: Path) -> Path:
    width, height, count = SIZES[size]
    source = folder / f"{size}.mp4"
    output = ["-preset", "veryfast", "-pix_fmt", "yuv420p", source]
    if size == "12MP":
        (source := folder / size).mkdir()
        output = ["-q:v", "3", source / "%02d.jpg"]
    scale = f"scale={width}:{height}:force_original_aspect_ratio=increase,crop={width}:{height}"
    picture = ["-vf", scale, "-frames:v", str(count), "-an"]
    subprocess.run(["ffmpeg", "-v", "error", "-i", clip, *picture, *output], check=True)
    return source


def cost(frames: Iterable[object], count: int, clock: Callable[[], float]) -> float:
    marks = [clock() for _ in itertools.islice(frames, count - READ_AHEAD)][count // 4 :]
    return 1000 * (marks[-1] - marks[0]) / (len(marks) - 1)


def by_command(pipeline: str, source: Path, size: str) -> float:
    width, height, count = SIZES[size]
    is_piped = pipeline in EFFECTS.split() and source.is_file()
    with tempfile.TemporaryDirectory() as folder:
        outputs = ["--output" if is_piped else "--results", "-"]
        if pipeline in EFFECTS.split() and not is_piped:
            outputs += ["--output", folder + os.sep]
        flags = "--pipeline", pipeline, "--fps", 0, *outputs
        run = start("run", source, *flags, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)

        def frames() -> Iterator[bytes]:
            assert run.stdout
            for line in run.stdout:
                if not is_piped or line.startswith(b"FRAME"):
                    yield run.stdout.read(width * height * 3 // 2 if is_piped else 0)

        milliseconds = cost(frames(), count, lambda: usage(run.pid)["cpu_seconds"])
        run.communicate()
    return milliseconds


def taken(pipeline: str, results: Iterable[lensflow.Result]) -> Iterator[object]:
    is_effect = pipeline in EFFECTS.split()
    return (each.frame.bgr if is_effect else each.to_dict() for each in results)


def by_stream(pipeline: str, source: Path, size: str) -> float:
    results = lensflow.stream(source, pipeline=pipeline, fps=0)
    return cost(taken(pipeline, results), SIZES[size][2], time.process_time)


def by_call(pipeline: str, source: Path, size: str) -> float:
    arrays = [each.frame.bgr for each in lensflow.stream(source, pipeline="none")]
    with lensflow.Pipeline(pipeline, video=source.is_file()) as call:
        return cost(taken(pipeline, map(call, arrays)), len(arrays), time.process_time)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clip", type=Path, help="of a person, with 120 frames or more")
    parser.add_argument("--pipelines", nargs="+", default=f"{FINDERS} {EFFECTS}".split())
    parser.add_argument("--sizes", nargs="+", default=list(SIZES), choices=SIZES)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        sources = {size: prepare(options.clip, size, Path(folder)) for size in options.sizes}
        print(f"| pipeline | {' | '.join(sources)} |\n|{'---|' * (len(sources) + 1)}")
        for pipeline in options.pipelines:
            cells = (
                " / ".join(
                    f"{way(pipeline, source, size):.0f}" for way in (by_command, by_stream, by_call)
                )
                for size, source in sources.items()
            )
            print(f"| `{pipeline}` | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
