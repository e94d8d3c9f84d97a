"""Start-up and memory of a site that has a million segments.

    python benchmarks/library.py [SEGMENTS]

They are sparse files of eight cameras, which take only their names' room on the disk.
"""

import json
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from urllib.request import urlopen

import yaml

from lensflow.core.records import timestamp
from lensflow.storage.segments import Segment
from process import start, usage

# isort: split
from support.media import write_video
from support.needs import wait_for
from support.servers import free_port

CAMERAS = [f"camera{number}" for number in range(8)]


def plant(recordings: Path, count: int) -> None:
    now = time.time()
    for camera in CAMERAS:
        for number in range(count // len(CAMERAS)):
            facts = {"start": now - 20 * (number + 2), "seconds": 20, "codec": "h264"}
            path = Segment(folder=camera, importance="alert", **facts).path_in(recordings)
            path.parent.mkdir(parents=True, exist_ok=True)
            with path.open("wb") as file:
                file.truncate(10_000_000)


def measure(folder: Path, what: str) -> None:
    def get(path: str) -> dict:
        with urlopen(f"http://127.0.0.1:{port}/{path}") as reply:
            return json.load(reply)

    def until(condition) -> float:
        wait_for(condition, 600)
        return time.perf_counter() - began

    port, began = free_port(), time.perf_counter()
    with start(
        "run", "--config", folder / "site.yaml", "--web", port, stderr=subprocess.PIPE
    ) as process:
        while b"live view" not in process.stderr.readline():
            pass
        running = until(lambda: all(c["processed"] for c in get("api/stats")["cameras"].values()))
        indexed = until(lambda: time.sleep(0.2) or "storage" in get("api/stats"))
        asked, now = time.perf_counter(), time.time()
        get(f"page/timeline/camera0?after={timestamp(now - 86_400)}&before={timestamp(now)}")
        timeline, megabytes = time.perf_counter() - asked, usage(process.pid)["megabytes"]
        process.send_signal(signal.SIGTERM)
    print(
        f"{what}: every camera runs after {running:.1f} s, the index is whole after "
        f"{indexed:.1f} s, a day's timeline takes {1000 * timeline:.0f} ms, {megabytes:.0f} MB"
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        folder, count = Path(temporary), int(sys.argv[1]) if sys.argv[1:] else 1_000_000
        source = str(write_video(folder / "still.mp4", rate=5))
        camera = {
            "source": source,
            "pipeline": "motion",
            "live": True,
            "loop": True,
            "record": True,
        }
        site = {"state_dir": "state", "defaults": camera, "cameras": {name: {} for name in CAMERAS}}
        (folder / "site.yaml").write_text(yaml.safe_dump(site))
        measure(folder, "empty")
        plant(folder / "state/recordings", count)
        measure(folder, f"{count} segments that are new to it")
        measure(folder, "again")
        print(f"the index has {(folder / 'state/index/site.sqlite').stat().st_size / 1e6:.0f} MB")
