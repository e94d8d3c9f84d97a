"""Events' pictures on disk, within a size limit."""

from __future__ import annotations

import logging
from collections import OrderedDict
from contextlib import suppress
from pathlib import Path

from lensflow.core.complaints import Complaints
from lensflow.core.counters import OutputCounters
from lensflow.core.events import Snapshot
from lensflow.core.files import prepare_folder, write_atomically


class SnapshotStore:
    """The oldest go first. Use it from one thread."""

    def __init__(self, folder: Path, megabytes: float, counters: OutputCounters) -> None:
        self._folder = folder.absolute()
        self._limit = megabytes * 1e6
        self._counters = counters
        self._complaints = Complaints("snapshots", logging.WARNING)
        prepare_folder(self._folder)
        found = []
        for path in self._folder.glob(f"*/{'[0-9a-f]' * 32}.jpg"):  # only what we wrote
            with suppress(OSError):  # another process has evicted it
                status = path.stat()
                found.append((status.st_mtime, path, status.st_size))
        self._sizes = OrderedDict((path, size) for _, path, size in sorted(found))
        self._total = sum(self._sizes.values())

    def save(self, camera: str, snapshot: Snapshot) -> Path:
        path = self._folder / camera / f"{snapshot.name}.jpg"
        if path in self._sizes:
            self._sizes.move_to_end(path)
            return path
        jpeg = snapshot.jpeg()
        while self._sizes and self._total + len(jpeg) > self._limit:
            self._evict()
        if not path.parent.is_dir():
            prepare_folder(path.parent)
        write_atomically(path, jpeg)
        self._sizes[path] = len(jpeg)
        self._total += len(jpeg)
        return path

    def _evict(self) -> None:
        path, size = self._sizes.popitem(last=False)
        self._total -= size
        path.unlink(missing_ok=True)
        self._counters.add_drop()
        self._complaints.add("the oldest was removed, to stay within snapshot_megabytes.")
