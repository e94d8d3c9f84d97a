"""The time from the frame in which someone appears, over RTSP, to `zone_enter` at an MQTT client.

    python benchmarks/event_latency.py CLIP EMPTY_AT VISITOR_AT [--fps 0] [--visits 20]

The clip's frames at those seconds are shown in turn, at 360p and 15 fps. The time includes their
encoding. Needs mediamtx and mosquitto.
"""

from __future__ import annotations

import argparse
import json
import subprocess
import tempfile
import time
from pathlib import Path

import cv2
import numpy as np

from lensflow.core.frame import Pixels
from process import start

# isort: split
from support.servers import Broker, CameraServer, Publisher

EMPTY_FRAMES, VISIT_FRAMES = 3 * Publisher.RATE + 1, Publisher.RATE
WARM_UP = 3  # visits


class Visits:
    """The publisher's pictures. Notes when each visit's first is taken."""

    def __init__(self, empty: Pixels, visitor: Pixels) -> None:
        self.began: list[float] = []
        self._empty, self._visitor = empty, visitor

    def __len__(self) -> int:
        return EMPTY_FRAMES + VISIT_FRAMES

    def __getitem__(self, index: int) -> Pixels:
        if index == EMPTY_FRAMES:
            self.began.append(time.monotonic())
        return self._empty if index < EMPTY_FRAMES else self._visitor


def frame_at(clip: Path, seconds: float) -> Pixels:
    capture = cv2.VideoCapture(clip)
    capture.set(cv2.CAP_PROP_POS_MSEC, 1000 * seconds)
    return cv2.resize(capture.read()[1], (640, 360))


def milliseconds(folder: Path, visits: Visits, fps: float, count: int) -> list[float]:
    server, broker = CameraServer(folder).start(), Broker(folder).start()
    subscriber, whole = broker.subscribe(), [[0, 0], [1, 0], [1, 1], [0, 1]]
    server.publish(pictures=visits)
    camera = {"source": server.url(), "pipeline": "objects", "labels": "person", "fps": fps}
    site = {
        "state_dir": "state",
        "mqtt": {"url": f"mqtt://127.0.0.1:{broker.port}"},
        "cameras": {"door": {**camera, "patience": 1, "zones": {"all": whole}}},
    }
    (folder / "site.yaml").write_text(json.dumps(site))
    with start("run", "--config", folder / "site.yaml", stderr=subprocess.DEVNULL) as product:
        time.sleep((WARM_UP + count + 0.5) * len(visits) / Publisher.RATE)
        product.terminate()
    server.stop()
    broker.stop()
    entries = [
        each.timestamp  # on the monotonic clock
        for each in subscriber.messages
        if each.topic == "lensflow/events" and json.loads(each.payload)["type"] == "zone_enter"
    ]
    return [
        1000 * min((at - began for at in entries if at > began), default=np.inf)
        for began in visits.began[WARM_UP:][:count]
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clip", type=Path)
    parser.add_argument("seconds", type=float, nargs=2, help="EMPTY_AT and VISITOR_AT")
    parser.add_argument("--fps", type=float, default=0)
    parser.add_argument("--visits", type=int, default=20)
    options = parser.parse_args()
    visits = Visits(*(frame_at(options.clip, each) for each in options.seconds))
    with tempfile.TemporaryDirectory() as folder:
        times = milliseconds(Path(folder), visits, options.fps, options.visits)
    p50, p95 = np.percentile(times, (50, 95))
    print(f"p50 {p50:.0f} ms, p95 {p95:.0f} ms, at worst {max(times):.0f} ms")


if __name__ == "__main__":
    main()
