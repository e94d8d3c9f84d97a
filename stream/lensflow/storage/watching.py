"""How long each camera watched, the most that each zone held, and which videos were counted."""

from __future__ import annotations

import hashlib
import math
import os
import sqlite3
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from lensflow.storage.search import storable

QUARTER = 900  # seconds
_SAMPLED_BYTES = 256 << 10


@dataclass(slots=True)
class Watching:
    """What has been noted since it was last saved, by quarter of an hour and camera."""

    seconds: defaultdict[tuple[int, str], float] = field(default_factory=lambda: defaultdict(float))
    peaks: dict[tuple[int, str, str, str], int] = field(default_factory=dict)  # and zone and label
    videos: dict[str, str] = field(default_factory=dict)  # by camera, while it reads one
    begun: set[str] = field(default_factory=set)  # cameras whose video is to be counted afresh

    def __bool__(self) -> bool:
        return bool(self.seconds or self.peaks or self.begun)

    def add(
        self, camera: str, end: float, seconds: float, held: Mapping[tuple[str, str], int]
    ) -> None:
        """The camera has watched up to that Unix time. `held` is by zone and label."""
        for quarter, share in by_quarter(end - seconds, end):
            self.seconds[quarter, camera] += share
        for place, count in held.items():
            key = int(end // QUARTER), camera, *place
            self.peaks[key] = max(count, self.peaks.get(key, 0))

    def write(self, db: sqlite3.Connection) -> None:
        """Call it before the same transaction's events are counted."""
        for camera in self.begun:
            for table in ("counts", "heat", "watched"):
                sql = f"DELETE FROM {table} WHERE camera = ? AND video = ?"
                db.execute(sql, (storable(camera), self.videos[camera]))
        for (quarter, camera), seconds in self.seconds.items():
            db.execute(
                "INSERT INTO watched VALUES (?, ?, ?, ?) ON CONFLICT (camera, quarter, video) "
                "DO UPDATE SET seconds = seconds + excluded.seconds",
                (storable(camera), quarter, self.videos.get(camera, ""), seconds),
            )
        for (quarter, camera, zone, label), peak in self.peaks.items():
            db.execute(
                "INSERT INTO counts VALUES (?, ?, '', ?, '', ?, ?, 0, 0, 0, 0, 0, ?) "
                "ON CONFLICT DO UPDATE SET peak = max(peak, excluded.peak)",
                (quarter, *map(storable, (camera, zone, label)), self.videos.get(camera, ""), peak),
            )


def by_quarter(start: float, end: float) -> Iterator[tuple[int, float]]:
    """Each quarter of an hour that the span touches, and its seconds in that."""
    for quarter in range(int(start // QUARTER), math.ceil(end / QUARTER)):
        if (seconds := min(end, (quarter + 1) * QUARTER) - max(start, quarter * QUARTER)) > 0:
            yield quarter, seconds


def fingerprint(video: str) -> str:
    """What a video is known by under any name: its size, and its start, middle and end."""
    try:
        with Path(video).open("rb") as file:
            digest = hashlib.sha256(str(size := os.fstat(file.fileno()).st_size).encode())
            for place in (0, size // 2, max(size - _SAMPLED_BYTES, 0)):
                file.seek(place)
                digest.update(file.read(_SAMPLED_BYTES))
    except OSError:  # it is on another node of a cluster
        digest = hashlib.sha256(os.fsencode(video))
    return digest.hexdigest()[:16]
