"""The CPU time of an empty 1080p camera beside FFmpeg's decoding of it; and the visits found.

    python benchmarks/idle.py CLIP EMPTY_AT [--bit-rate 4M] [--keyframe-seconds 2] [--noise 1]
        [--clock] [--visits]

The clip's frame at EMPTY_AT seconds becomes an empty scene with sensor noise, at 20 fps. With
--visits, the whole clip is played too, with and without idle decoding. Needs ffmpeg and mediamtx.
"""

import argparse
import json
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from process import start, usage

# isort: split
from support.servers import CameraServer

WARM_UP, SECONDS = 16, 20
FFMPEG = ["ffmpeg", "-v", "error", "-nostdin", "-y"]


def encode(source: list[str], target: Path, options: argparse.Namespace) -> Path:
    rate, group = options.bit_rate, round(20 * options.keyframe_seconds)
    control = f"-b:v {rate} -maxrate {rate} -bufsize {rate}" if rate else "-crf 25"
    clock = r",drawtext=text=%{pts\\:gmtime}:fontsize=40:fontcolor=white" if options.clock else ""
    settings = (
        f"-an -vf fps=20,scale=1920:1080,format=yuv420p,noise=c0s={options.noise}:c0f=t{clock} "
        f"-c:v libx264 -bf 0 -preset superfast -g {group} -sc_threshold 0 {control}"
    )
    subprocess.run([*FFMPEG, *source, *settings.split(), target], check=True)
    return target


@contextmanager
def running(process: subprocess.Popen[bytes]) -> Iterator[subprocess.Popen[bytes]]:
    with process:
        try:
            yield process
        finally:
            process.terminate()


def publish(video: Path, url: str) -> subprocess.Popen[bytes]:
    source = "-re", "-i", video
    return subprocess.Popen(
        [*FFMPEG, *source, *f"-c copy -rtsp_transport tcp -f rtsp {url}".split()]
    )


def watch(folder: Path, url: str, decoding: str) -> subprocess.Popen[bytes]:
    camera = {"source": url, "pipeline": "objects", "labels": "person", "idle_decoding": decoding}
    site = {"state_dir": decoding, "events": f"{decoding}.jsonl", "cameras": {"room": camera}}
    (folder / f"{decoding}.yaml").write_text(json.dumps(site))
    return start("run", "--config", folder / f"{decoding}.yaml", stderr=subprocess.DEVNULL)


def measure_cost(folder: Path, url: str, options: argparse.Namespace) -> None:
    still = folder / "empty.png"
    cut = "-ss", options.empty_at, "-i", options.clip, "-frames:v", "1"
    subprocess.run([*FFMPEG, *cut, still], check=True)
    video = encode(
        ["-loop", "1", "-t", str(WARM_UP + SECONDS + 5), "-i", str(still)],
        folder / "empty.mp4",
        options,
    )
    with ExitStack() as stack:
        stack.enter_context(running(publish(video, url)))
        time.sleep(1)
        decode = f"-threads 1 -rtsp_transport tcp -i {url} -f null -".split()
        ways = {
            "FFmpeg": stack.enter_context(running(subprocess.Popen([*FFMPEG, *decode]))),
            **{
                way: stack.enter_context(running(watch(folder, url, way)))
                for way in ("full", "reduced")
            },
        }
        time.sleep(WARM_UP)
        before = {way: usage(process.pid)["cpu_seconds"] for way, process in ways.items()}
        time.sleep(SECONDS)
        spent = {way: usage(each.pid)["cpu_seconds"] - before[way] for way, each in ways.items()}
    for way, seconds in spent.items():
        print(
            f"{way}: {seconds / SECONDS:.1%} of a core, {seconds / spent['FFmpeg']:.2f} of FFmpeg"
        )


def count_visits(folder: Path, url: str, options: argparse.Namespace) -> None:
    video = encode(["-i", options.clip], folder / "visits.mp4", options)
    with running(watch(folder, url, "full")), running(watch(folder, url, "reduced")):
        time.sleep(5)
        publish(video, url).wait()
    for way in ("full", "reduced"):
        events = map(json.loads, (folder / f"{way}.jsonl").read_text().splitlines())
        print(
            f"{way}: visits at",
            [event["time"][14:21] for event in events if event["type"] == "new"],
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clip")
    parser.add_argument("empty_at")
    parser.add_argument("--bit-rate", help="a constant one, such as 4M, in place of a quality")
    parser.add_argument("--keyframe-seconds", type=float, default=2)
    parser.add_argument("--noise", type=int, default=1, help="4 leaves nothing to skip")
    parser.add_argument("--clock", action="store_true", help="print the time on the video")
    parser.add_argument("--visits", action="store_true")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        server = CameraServer(Path(folder)).start()
        try:
            (count_visits if options.visits else measure_cost)(Path(folder), server.url(), options)
        finally:
            server.stop()


if __name__ == "__main__":
    main()
