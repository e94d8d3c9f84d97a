"""Events' files on disk, within limits of size and age."""

from __future__ import annotations

import logging
import math
import re
import threading
import time
from collections import OrderedDict
from contextlib import suppress
from pathlib import Path
from typing import Literal, TypeAlias

from lensflow.core.files import prepare_folder, writing
from lensflow.core.metrics import OutputMetrics
from lensflow.core.names import safe_name
from lensflow.core.throttled_log import ThrottledLog

Kind: TypeAlias = Literal["snapshot", "clip"]
SUFFIXES: dict[Kind, str] = {"snapshot": ".jpg", "clip": ".mp4"}


def folder_for(state_dir: Path, kind: Kind) -> Path:
    return (state_dir / f"{kind}s").absolute()


def is_ours(name: str, kind: Kind) -> bool:
    return bool(re.fullmatch(rf"[0-9a-f]{{32}}\{SUFFIXES[kind]}", name))


def find(state_dir: Path, kind: Kind, camera: str, name: str) -> Path | None:
    """Whatever the names are, it is one of our own files, inside its folder."""
    if camera != safe_name(camera) or not is_ours(name, kind):
        return None
    folder = folder_for(state_dir, kind).resolve()
    real = (folder / camera / name).resolve()
    return real if real.is_relative_to(folder) and real.is_file() else None


class MediaStore:
    """The oldest go first, and only files that we wrote. Any thread may call."""

    def __init__(
        self,
        state_dir: Path,
        kind: Kind,
        metrics: OutputMetrics,
        *,
        megabytes: float,
        days: float = math.inf,
    ) -> None:
        self._folder, self._kind = folder_for(state_dir, kind), kind
        self._limit, self._seconds = megabytes * 1e6, days * 86_400
        self.metrics = metrics
        self._problems = ThrottledLog(f"{kind}s", logging.WARNING)
        self._lock = threading.Lock()
        prepare_folder(self._folder)
        found = []
        for path in self._folder.glob("*/*"):
            with suppress(OSError):  # another process has evicted it
                if is_ours(path.name, kind):
                    status = path.stat()
                    found.append((status.st_mtime, status.st_size, path))
        self._files = OrderedDict((path, (when, size)) for when, size, path in sorted(found))
        self._total = sum(size for _, size, _ in found)

    def place(self, camera: str, name: str) -> Path:
        return self._folder / camera / f"{name}{SUFFIXES[self._kind]}"

    def renew(self, path: Path) -> bool:
        """Whether it is here. If so, it will now be the last to go."""
        with self._lock:
            if path in self._files:
                self._files.move_to_end(path)
            return path in self._files

    def make_room(self, size: int) -> None:
        with self._lock:
            while self._files and self._total + size > self._limit:
                self._evict()
                self.metrics.add_drop()
                limit = f"{self._kind}_megabytes"
                self._problems.add(f"the oldest was removed, to stay within {limit}.")

    def add(self, path: Path, size: int) -> None:
        with self._lock:
            self._files[path] = time.time(), size
            self._total += size

    def expire(self) -> None:
        with self._lock:
            while self._files and next(iter(self._files.values()))[0] < time.time() - self._seconds:
                self._evict()

    def _evict(self) -> None:
        path, (_, size) = self._files.popitem(last=False)
        self._total -= size
        with writing(path):
            path.unlink(missing_ok=True)
