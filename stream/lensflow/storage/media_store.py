"""Events' files on disk, within limits of size and age."""

from __future__ import annotations

import asyncio
import logging
import math
import re
import threading
import time
from collections import OrderedDict
from contextlib import suppress
from pathlib import Path
from typing import Literal, TypeAlias

from lensflow.core.errors import OutputError
from lensflow.core.files import prepare_folder, writing
from lensflow.core.metrics import OutputMetrics
from lensflow.core.names import safe_name
from lensflow.core.throttled_log import ThrottledLog
from lensflow.storage.retention_clock import RetentionClock

Kind: TypeAlias = Literal["snapshot", "clip"]
SUFFIXES: dict[Kind, str] = {"snapshot": ".jpg", "clip": ".mp4"}

_CHECK_SECONDS, _CLOSING_SECONDS = 1.0, 0.3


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
    """Keeps one kind of file within its limits, by removing the oldest. Any thread may call.

    The folder is its own index, since several sites may share it. Reading it and removing files
    is left to a thread apart, so that neither holds up a camera.
    """

    def __init__(
        self,
        state_dir: Path,
        kind: Kind,
        metrics: OutputMetrics,
        *,
        megabytes: float,
        days: float = math.inf,
    ) -> None:
        self.name, self.metrics = f"{kind}s", metrics
        self._folder, self._kind = folder_for(state_dir, kind), kind
        self._limit, self._seconds = megabytes * 1e6, days * 86_400
        self._problems = ThrottledLog(self.name, logging.WARNING)
        self._files: OrderedDict[Path, tuple[float, int]] = OrderedDict()  # time and size
        self._total = 0
        self._lock, self._wake, self._closing = threading.Lock(), threading.Event(), False
        self._thread = threading.Thread(target=self._run, name="retention", daemon=True)
        prepare_folder(self._folder)

    def start(self) -> None:
        if self._thread.ident is None:
            self._thread.start()

    async def close(self) -> None:
        """Wait a moment for the last removals. What is left is removed by the next run."""
        self._closing = True
        self._wake.set()
        deadline = time.monotonic() + _CLOSING_SECONDS
        while self._thread.is_alive() and time.monotonic() < deadline:
            await asyncio.sleep(0.002)

    def place(self, camera: str, name: str) -> Path:
        return self._folder / camera / f"{name}{SUFFIXES[self._kind]}"

    def renew(self, path: Path) -> bool:
        """Whether the file is here. If so, it will now be the last to go."""
        with self._lock:
            if path in self._files:
                self._files.move_to_end(path)
            return path in self._files

    def add(self, path: Path, size: int) -> None:
        """Take a finished file into account."""
        with self._lock:
            self._total += size - self._files.pop(path, (0, 0))[1]
            self._files[path] = time.time(), size
            if self._total > self._limit:
                self._wake.set()

    def _run(self) -> None:
        ages = math.isfinite(self._seconds)
        clock = RetentionClock(self._folder / ".clock", self._seconds) if ages else None
        self._read_folder()
        while True:
            closing = self._closing
            self._wake.clear()
            oldest_kept = clock.now() - self._seconds if clock else -math.inf
            while path := self._next_to_remove(oldest_kept):
                try:
                    with writing(path):
                        path.unlink(missing_ok=True)
                except OutputError as error:
                    self.metrics.add_failure(error)
            if closing:
                break
            if not self._closing:
                self._wake.wait(_CHECK_SECONDS)
        if clock:
            clock.save()

    def _read_folder(self) -> None:
        found = []
        with suppress(OSError):
            for path in self._folder.glob("*/*"):
                with suppress(OSError):  # another process has removed it
                    if is_ours(path.name, self._kind):
                        status = path.stat()
                        found.append((status.st_mtime, status.st_size, path))
        files = OrderedDict((path, (when, size)) for when, size, path in sorted(found))
        with self._lock:
            for path, facts in self._files.items():  # which have come meanwhile
                files.pop(path, None)
                files[path] = facts
            self._files, self._total = files, sum(size for _, size in files.values())

    def _next_to_remove(self, oldest_kept: float) -> Path | None:
        with self._lock:
            if not self._files:
                return None
            path, (written, size) = next(iter(self._files.items()))
            too_much = self._total > self._limit and len(self._files) > 1
            if not (too_much or written < oldest_kept):
                return None
            del self._files[path]
            self._total -= size
        if written >= oldest_kept:
            self.metrics.add_drop()
            self._problems.add(f"the oldest was removed, to stay within {self._kind}_megabytes.")
        return path
