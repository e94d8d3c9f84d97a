"""Four RTSP cameras and a broker on loopback, with a fault every few seconds.

    python benchmarks/soak.py [--minutes 30]

Exits 1 if memory grows by 5% after the warm-up, if threads or descriptors rise, or if a camera
does not come back. Needs mosquitto and mediamtx on the PATH.
"""

import argparse
import json
import random
import signal
import statistics
import sys
import tempfile
import time
from collections import Counter
from contextlib import ExitStack
from pathlib import Path

import cv2
import yaml

import lensflow
from lensflow.tools.sample_clip import sample_clip
from process import start, usage

# isort: split
from support.needs import wait_for
from support.servers import Broker, CameraServer

NAMES = ("a", "b", "c", "d")
SIZES = ((320, 240), (480, 272), (640, 360))
CODECS = ("libx264", "libx264", "libx265", "mjpeg")
WARM_UP = 0.2  # of the run


class Site:
    """Each camera has a server of its own, so that one can freeze alone."""

    def __init__(self, folder: Path, cleanup: ExitStack) -> None:
        self.folder, self.random = folder, random.Random(0)
        self.pictures = [r.frame.bgr for r in lensflow.stream(sample_clip(), pipeline="none")][:45]
        self.broker = Broker(folder)
        self.servers = {name: CameraServer(folder) for name in NAMES}
        for server in (self.broker, *self.servers.values()):
            cleanup.callback(server.start().stop)
        self.cameras = {}
        for name in NAMES:
            self.change_size_and_codec(name)
        self.rates = dict.fromkeys(NAMES, 5)
        outputs = "--summary", folder / "summary.json", "--results", "/dev/null"
        log = cleanup.enter_context((folder / "log").open("wb"))
        self.product = start("run", "--config", self.configure(), *outputs, stderr=log)
        cleanup.callback(self.product.kill)

    def configure(self) -> Path:
        cameras = {n: {"source": s.url(), "fps": self.rates[n]} for n, s in self.servers.items()}
        cameras["d"]["pipeline"] = "motion"
        mqtt = {"url": self.broker.url, "results": True, "stats_interval": 1}
        settings = {"mqtt": mqtt, "defaults": {"timeout": 2}, "cameras": cameras}
        (self.folder / "site.yaml").write_text(yaml.safe_dump({"state_dir": "state", **settings}))
        return self.folder / "site.yaml"

    def change_size_and_codec(self, name: str) -> None:
        if name in self.cameras:
            self.cameras[name].close()
        size, codec = self.random.choice(SIZES), self.random.choice(CODECS)
        pictures = [cv2.resize(picture, size) for picture in self.pictures]
        self.cameras[name] = self.servers[name].publish(codec=codec, pictures=pictures, sound=True)

    def reboot(self, name: str) -> None:
        self.servers[name].stop()
        time.sleep(1)
        self.servers[name].start()
        self.change_size_and_codec(name)

    def freeze(self, name: str) -> None:
        self.servers[name].process.send_signal(signal.SIGSTOP)
        time.sleep(3)
        self.servers[name].process.send_signal(signal.SIGCONT)

    def send_only_sound(self, name: str) -> None:
        self.cameras[name].video = False
        time.sleep(3)
        self.cameras[name].video = True

    def damage_packets(self, name: str) -> None:
        def spoil(data: bytes) -> bytes:
            kept = len(data) // 2
            return data[:kept] + self.random.randbytes(len(data) - kept)

        self.cameras[name].spoil = spoil
        time.sleep(1)
        self.cameras[name].spoil = None

    def restart_broker(self, _: str) -> None:
        self.broker.stop()
        time.sleep(1)
        self.broker.start()

    def reload(self, name: str) -> None:
        self.rates[name] = 11 - self.rates[name]
        self.configure()
        self.product.send_signal(signal.SIGHUP)


def soak(site: Site, seconds: float) -> bool:
    faults = [site.change_size_and_codec, site.reboot, site.freeze, site.send_only_sound]
    faults += [site.damage_packets, site.restart_broker, site.reload]
    made, samples, end = Counter(), [], time.monotonic() + seconds
    time.sleep(10)
    while time.monotonic() < end:
        fault = site.random.choice(faults)
        fault(site.random.choice(NAMES))
        made[fault.__name__] += 1
        time.sleep(2)
        samples.append(usage(site.product.pid))
        if len(samples) % 20 == 0:
            print(samples[-1], flush=True)
    seen = site.broker.subscribe()
    wait_for(lambda: all(seen.on(f"lensflow/{name}/results") for name in NAMES))
    site.product.terminate()
    good = site.product.wait(5) == 0
    print(f"{made.total()} faults: {dict(made)}")
    for name, camera in json.loads((site.folder / "summary.json").read_text())["cameras"].items():
        fates = {key: camera[key] for key in ("processed", "skipped", "dropped", "failed")}
        print(name, fates, f"{camera['reconnects']} reconnects")
        good &= camera["decoded"] == sum(fates.values())
    warm = samples[round(WARM_UP * len(samples)) :]
    for key, allowed in (("megabytes", 1.05), ("threads", 1.1), ("descriptors", 1.1)):
        early, late = (
            statistics.median(sample[key] for sample in part)
            for part in (warm[: len(warm) // 5], warm[-len(warm) // 5 :])
        )
        print(f"{key}: {early:.0f} after the warm-up, {late:.0f} at the end")
        good &= late < allowed * early
    return good


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=30)
    minutes = parser.parse_args().minutes
    with ExitStack() as cleanup:
        site = Site(Path(cleanup.enter_context(tempfile.TemporaryDirectory())), cleanup)
        return 0 if soak(site, 60 * minutes) else 1


if __name__ == "__main__":
    sys.exit(main())
