"""Start-up time and peak memory of face parsing: python benchmarks/footprint.py CLIP_720P"""

import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import av

from process import peak_megabytes, start

QUIET = {"stderr": subprocess.DEVNULL}


def first_result_seconds(clip: str) -> float:
    began = time.perf_counter()
    with start("run", clip, "--max-frames", 1, "--results", "-", stdout=-1, **QUIET) as process:
        process.stdout.readline()
        return time.perf_counter() - began


def repeated(clip: str, times: int, path: Path) -> Path:
    with av.open(path, "w") as output:
        end, track = 0, None
        for _ in range(times):
            with av.open(clip) as source:
                track = track or output.add_stream_from_template(source.streams.video[0])
                for packet in source.demux(video=0):
                    if packet.size:
                        packet.pts, packet.dts = packet.pts + end, packet.dts + end
                        packet.stream = track
                        output.mux(packet)
                end += source.streams.video[0].duration
    return path


def main(clip: str) -> None:
    seconds = statistics.median(first_result_seconds(clip) for _ in range(5))
    print(f"first result after {seconds:.2f} s")
    with tempfile.TemporaryDirectory() as folder:
        outputs = "--results", Path(folder, "r.jsonl"), "--output", Path(folder, "o.mp4")
        camera = start("run", clip, "--live", "--loop", "--duration", 20, *outputs, **QUIET)
        print(f"as a camera, with records and a video: {peak_megabytes(camera):.0f} MB")
        for times in (1, 10):
            file = start("run", repeated(clip, times, Path(folder, "in.mp4")), *outputs, **QUIET)
            print(f"as a file, {times} times as long: {peak_megabytes(file):.0f} MB")


if __name__ == "__main__":
    main(sys.argv[1])
