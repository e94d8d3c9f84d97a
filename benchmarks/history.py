"""Queries among a million events, and the CPU that recording and a privacy mask take.

    python benchmarks/history.py queries
    python benchmarks/history.py recording CLIP

The clip is sent as a 1080p camera's main stream, at 25 fps and 4 Mbit/s, with G.711 sound.
Needs ffmpeg and mediamtx on the PATH.
"""

import json
import random
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from urllib.request import urlopen

import yaml

from lensflow.core.events import unique_id
from lensflow.core.records import timestamp
from lensflow.storage.database import Database, Transaction
from process import start, usage

# isort: split
from support.needs import wait_for
from support.servers import CameraServer, free_port

EVENTS, DAY, SECONDS = 1_000_000, 86_400, 40
UNSEEN = ("unseen?", "visits?unseen=true")  # which all of them are
VISIT = ("new", "zone_enter", "line_cross", "zone_leave", "end")
COLOURS, PLATE = ("black", "grey", "white") * 3 + ("red", "blue"), "ABCDEFGHKLMNPRST0123456789"


def visit(chance: random.Random, moment: float) -> list[dict]:
    """Half of them are cars on the road, and none of the other cameras sees a car."""
    camera = chance.choice(["road"] * 7 + [f"camera{number}" for number in range(7)])
    label = "car" if camera == "road" else chance.choice(["person"] * 9 + ["cat"])
    common = {"schema": 1, "camera": camera, "label": label, "object_id": unique_id(), "score": 0.9}
    common |= {"box": [10, 20, 30, 40], "snapshot": f"/var/lib/lensflow/{unique_id()}.jpg"}
    common["colour"] = chance.choice(COLOURS)
    known = {"car": {"plate": "".join(chance.choices(PLATE, k=7))}, "person": {"name": "Anna"}}
    learnt = known.get(label, {}) if chance.random() < 0.5 else {}
    details = {
        "zone_enter": {"zone": "bay", "dwell": 0},
        "line_cross": {"line": "gate", "direction": chance.choice(["in", "out"])},
        "zone_leave": {"zone": "bay", "dwell": 2},
        "end": {"duration": 4, "path": [[chance.random(), 0], [chance.random(), 1]]},
    }
    return [
        common
        | {"id": unique_id(), "type": kind, "time": timestamp(moment + n)}
        | details.get(kind, {})
        | (learnt if n else {})
        for n, kind in enumerate(VISIT)
    ]


def serve(folder: Path, port: int, camera: dict) -> subprocess.Popen[bytes]:
    site = {"state_dir": "state", "web": port, "cameras": {"road": camera}}
    (folder / "site.yaml").write_text(yaml.safe_dump(site))
    process = start("run", "--config", folder / "site.yaml", stderr=subprocess.PIPE)
    while b"live view" not in process.stderr.readline():
        pass
    return process


def queries(folder: Path) -> None:
    port, away = free_port(), {"source": "rtsp://127.0.0.1:1/away", "pipeline": "motion"}
    with serve(folder, port, away) as process:
        empty = usage(process.pid)["megabytes"]
        process.terminate()
    database, chance = Database(folder / "state/sites/1.sqlite"), random.Random(0)
    began, visits = time.time() - 30 * DAY, EVENTS // len(VISIT)
    for first in range(0, visits, 10_000):
        moments = (began + 30 * DAY * n / visits for n in range(first, first + 10_000))
        events = [event for moment in moments for event in visit(chance, moment)]
        rows = [(n, event, ()) for n, event in enumerate(events, 1 + 5 * first)]
        looks = {n: chance.randbytes(30 if e["label"] == "car" else 60) for n, e, _ in rows[4::5]}
        database.commit(Transaction(rows, signatures=looks))
    database.close()
    day = f"after={timestamp(began + 9 * DAY)}&before={timestamp(began + 10 * DAY)}"
    filters = ("", "camera=camera3", "camera=road&label=person", "label=cat&zone=bay", day)
    paths = [f"api/events?{each}" for each in (*filters, "limit=1000", "label=car&offset=10000")]
    typed = ("cat", "car", "zebra", "person&camera=road", "red+van", "anna+car", "ab1", "c*")
    typed += (f"people&{day}", "grey&camera=camera3&type=end")
    paths += [f"api/{route}?q={each}" for route in ("events", "visits") for each in typed]
    ends = {event["label"]: event["object_id"] for event in events if event["type"] == "end"}
    paths += [f"api/visits?like={each}" for each in ends.values()]
    named = next(event["object_id"] for event in events if "name" in event)
    paths += [f"api/visits?like={named}{each}" for each in ("", "&camera=road", f"&{day}")]
    paths += [f"api/visits?like={ends['car']}&q=zebra"]
    paths += [f"api/{route}&{each}" for route in UNSEEN for each in filters]
    paths += [f"api/counts?{each}" for each in (day, "camera=road&line=gate", "by=day", "")]
    started = time.perf_counter()
    with serve(folder, port, away) as process:
        size = (folder / "state/sites/1.sqlite").stat().st_size / 1e6
        print(f"a store of {size:.0f} MB; serving after {time.perf_counter() - started:.1f} s")
        for path in paths:
            times = []
            for _ in range(5):
                started = time.perf_counter()
                body = urlopen(f"http://127.0.0.1:{port}/{path}").read()
                times.append(1000 * (time.perf_counter() - started))
            print(f"{statistics.median(times):6.1f} ms {len(json.loads(body)):6} rows  {path}")
        print(f"memory: {empty:.0f} MB when empty, {usage(process.pid)['megabytes']:.0f} MB now")
        process.terminate()


@contextmanager
def main_and_sub(folder: Path, clip: str) -> Iterator[CameraServer]:
    """A camera with those two streams."""
    server, publishers = CameraServer(folder).start(), []
    ffmpeg = ["ffmpeg", "-v", "error", "-stream_loop", "-1"]
    for name, size, rate in (("main", "1920x1080", "4M"), ("sub", "640x360", "400k")):
        file, sound = folder / f"{name}.mkv", "-f lavfi -i sine=440:r=8000 -c:a pcm_mulaw"
        video = f"-t 20 -s {size} -r 25 -g 50 -b:v {rate} -preset ultrafast -pix_fmt yuv420p"
        subprocess.run([*ffmpeg, "-i", clip, *sound.split(), *video.split(), file], check=True)
        sending = ["-c", "copy", "-rtsp_transport", "tcp", "-f", "rtsp"]
        publishers.append(
            subprocess.Popen([*ffmpeg, "-re", "-i", file, *sending, server.url(name)])
        )
    try:
        yield server
    finally:
        for publisher in publishers:
            publisher.kill()
        server.stop()


def recording(folder: Path, clip: str) -> None:
    with main_and_sub(folder, clip) as server:
        plain = {"source": server.url("sub"), "pipeline": "motion"}
        recorded = plain | {"clip_source": server.url("main"), "clips": False, "record": True}
        masked = recorded | {"privacy": [[0.7, 0], [1, 0], [1, 0.3], [0.7, 0.3]]}
        for name, camera in (("not recorded", plain), ("recorded", recorded), ("masked", masked)):
            with serve(folder, free_port(), camera) as process:
                wait_for(lambda: b"is online" in process.stderr.readline())
                time.sleep(5)
                before = usage(process.pid)["cpu_seconds"]
                time.sleep(SECONDS)
                after = usage(process.pid)
                process.terminate()
            share = (after["cpu_seconds"] - before) / SECONDS
            print(f"{name}: {share:.1%} of a core, {after['megabytes']:.0f} MB")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        {"queries": queries, "recording": recording}[sys.argv[1]](Path(temporary), *sys.argv[2:])
