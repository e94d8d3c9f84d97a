"""Keeps a site's index true to its folders, and applies its retention."""

from __future__ import annotations

import logging
import math
import sqlite3
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from lensflow.core.errors import OutputError
from lensflow.recording.disks import Disk, by_disk
from lensflow.recording.index import Entry, MediaIndex
from lensflow.recording.retention import Limits, Retention
from lensflow.storage.folders import CameraFolders, Kind
from lensflow.storage.retention_clock import RetentionClock
from lensflow.storage.segments import Importance
from lensflow.system.files import writing
from lensflow.system.metrics import OutputMetrics
from lensflow.system.throttled_log import ThrottledLog

_REFRESH_SECONDS = 3600  # within which files that the user has added or deleted are noticed


class Housekeeper:
    """Keeps the index current and applies retention, on one thread. Raises sqlite3.Error."""

    def __init__(
        self,
        index: MediaIndex,
        clock: RetentionClock,
        limits: Limits,
        metrics_of: Callable[[Kind], OutputMetrics],
    ) -> None:
        self.index, self._clock, self._metrics_of = index, clock, metrics_of
        self.retention = Retention(index, limits, self._delete)
        self._refreshed: dict[Kind, tuple[CameraFolders, int, float]] = {}  # with device and time
        self._early = {kind: ThrottledLog(f"{kind}s", logging.WARNING) for kind, _ in limits.lives}

    def add(self, kind: Kind, path: Path, importance: Importance, replaces: Path | None) -> None:
        with suppress(OSError):
            entry = Entry(path, kind, importance, self._clock.now(), size := path.stat().st_size)
            with suppress(sqlite3.OperationalError):  # on a full disk, a refresh finds it later
                size = self.index.add(entry, replaces)
            self.retention.note_written((kind, importance), size)

    def refresh(
        self, folders: Mapping[Kind, CameraFolders], disks: Mapping[Kind, Disk]
    ) -> Iterator[None]:
        """Read the folders whose time has come, or whose disk or cameras are others than before."""
        for kind, disk in disks.items():
            subject, now = (folders[kind], disk.device), self._clock.now()
            *before, at = self._refreshed.get(kind, (-math.inf,))
            if subject != tuple(before) or now - at > _REFRESH_SECONDS:
                with suppress(OutputError):  # on a full disk, they are its own all the same
                    folders[kind].write_marks()
                yield from self.index.refresh(kind, folders[kind].own(), self._clock.stamp_of)
                self._refreshed[kind] = *subject, now

    def clear_out(self, disks_now: Callable[[], Mapping[Kind, Disk]]) -> None:
        """One pass of the retention, over the folders that have been read on the disk they have."""

        def known() -> dict[Kind, Disk]:
            read = {kind: device for kind, (_, device, _) in self._refreshed.items()}
            return {
                kind: disk for kind, disk in disks_now().items() if read.get(kind) == disk.device
            }

        self.retention.expire(kinds := known(), self._clock.surely_past())
        self.retention.keep_within_sizes(kinds, self._clock.now())
        for disk, sharing in by_disk(known()):
            self.retention.make_room(disk, sharing, self._clock.now())

    def _delete(self, entry: Entry, why: str | None) -> None:
        try:
            with writing(entry.path), suppress(FileNotFoundError):
                entry.path.unlink()
                if why:
                    self._metrics_of(entry.kind).add_drop()
                    self._early[entry.kind].add(f"one was deleted before its time, because {why}.")
        except OutputError as error:
            self._metrics_of(entry.kind).add_failure(error)
