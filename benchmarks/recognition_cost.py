"""What recognition adds to a busy camera's CPU time and latency.

    python benchmarks/recognition_cost.py CLIP KNOWN [--main] [--seconds 60]

The clip is served over RTSP at 360p and 15 fps, and with --main at 1080p as well. Two sites watch
it at the same time, as the camera `door`: one with the examples in the folder KNOWN, and one with
no recognition, no colours and no sharp snapshots. Needs ffmpeg and mediamtx.
"""

import argparse
import json
import subprocess
import tempfile
import time
from contextlib import ExitStack
from os import environ
from pathlib import Path

import yaml

from process import start, usage
from support.needs import ROOT
from support.servers import CameraServer

FFMPEG = ["ffmpeg", "-v", "error", "-nostdin", "-y"]
WARM_UP = 20


def serve(clip: Path, size: str, url: str, folder: Path) -> list[str]:
    """The command that publishes the clip at that size."""
    encoded = folder / f"{size}.mp4"
    settings = f"-an -vf fps=15,scale={size} -c:v libx264 -bf 0 -preset superfast -g 30"
    subprocess.run([*FFMPEG, "-i", clip, *settings.split(), encoded], check=True)
    copying = ["-c", "copy", "-f", "rtsp", "-rtsp_transport", "tcp"]
    return [*FFMPEG, "-re", "-stream_loop", "-1", "-i", encoded, *copying, url]


def site_in(folder: Path, camera: dict, known: Path | None) -> Path:
    recipe = yaml.safe_load((ROOT / "pipelines/objects.yaml").read_text())
    recipe["steps"] = [step for step in recipe["steps"] if known or step != "appearance"]
    folder.mkdir()
    (folder / "recipe.yaml").write_text(yaml.safe_dump(recipe))
    files = {"state_dir": ".", "events": "events.jsonl", "summary": "summary.json"}
    files |= {"known": str(known.absolute())} if known else {}
    cameras = {"door": camera | {"pipeline": "recipe.yaml", "alerts": {"visitor": {}}}}
    (folder / "site.yaml").write_text(yaml.safe_dump(files | {"cameras": cameras}))
    return folder / "site.yaml"


def main(options: argparse.Namespace) -> None:
    with tempfile.TemporaryDirectory() as scratch, ExitStack() as running:
        folder = Path(scratch)
        running.callback((server := CameraServer(folder).start()).stop)
        sizes = {"source": "640x360"} | ({"clip_source": "1920x1080"} if options.main else {})
        camera = {key: server.url(key) for key in sizes}
        for command in [serve(options.clip, sizes[key], camera[key], folder) for key in sizes]:
            running.callback(subprocess.Popen(command).kill)
        sites = {}
        for name, known in (("off", None), ("on", options.known)):
            env = environ | ({} if known else {"LENSFLOW_TUNABLES": "sharp_share=0"})
            site = site_in(folder / name, camera, known)
            sites[name] = start("run", "--config", site, env=env, stderr=subprocess.DEVNULL)
            running.callback(sites[name].kill)
        time.sleep(WARM_UP)
        before = {name: usage(site.pid) for name, site in sites.items()}
        time.sleep(options.seconds)
        after = {name: usage(site.pid) for name, site in sites.items()}
        spent = {name: after[name]["cpu_seconds"] - before[name]["cpu_seconds"] for name in sites}
        for name, site in sites.items():
            site.terminate()
            site.wait()
            door = json.loads((folder / name / "summary.json").read_text())["cameras"]["door"]
            looks = {model: each["per_second"] for model, each in door["inferences"].items()}
            print(f"{name}: {spent[name] / options.seconds:.1%} of a core,", end=" ")
            print(f"{after[name]['megabytes']:.0f} MB, latency {door['latency_ms']}, {looks}")
        print(f"CPU time: {spent['on'] / spent['off']:.2f} times")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clip", type=Path)
    parser.add_argument("known", type=Path)
    parser.add_argument("--main", action="store_true")
    parser.add_argument("--seconds", type=float, default=60)
    main(parser.parse_args())
