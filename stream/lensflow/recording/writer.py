"""The thread that writes one camera's clips."""

from __future__ import annotations

import queue
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from lensflow.core.files import prepare_folder, writing
from lensflow.media.packets import VideoPacket
from lensflow.recording.clip_file import ClipFile
from lensflow.storage.media_store import MediaStore

_MAX_BYTES = 128e6


class ClipWriter:
    """Writes clips on its own thread, so that its callers never block.

    It takes one clip's packets and then its end, and then the next clip's.
    """

    def __init__(
        self,
        store: MediaStore,
        begin: Callable[[Path, VideoPacket], ClipFile],
        *,
        each_second: Callable[[], None],
    ) -> None:
        self._store = store
        self._begin = begin
        self._each_second = each_second
        self._work: queue.SimpleQueue[tuple[Path, VideoPacket | None] | None] = queue.SimpleQueue()
        self._given = self._written = 0  # bytes; each is counted on one side only
        self._file: ClipFile | None = None
        self._failed: Path | None = None
        self.thread = threading.Thread(target=self._run, name="clips", daemon=True)

    @property
    def far_behind(self) -> bool:
        return self._given - self._written > _MAX_BYTES

    def add(self, path: Path, encoded: VideoPacket) -> None:
        self._given += len(encoded.data)
        self._work.put((path, encoded))

    def end(self, path: Path) -> None:
        self._work.put((path, None))

    def stop(self) -> None:
        """Let the thread end, once all that it was given is written."""
        self._work.put(None)

    def _run(self) -> None:
        due = 0.0
        while True:
            if time.monotonic() > due:
                due = time.monotonic() + 1
                self._each_second()
            try:
                work = self._work.get(timeout=1)
            except queue.Empty:
                continue
            if work is None:
                return
            path, encoded = work
            if encoded is None:
                self._finish(path)
            else:
                self._write(path, encoded)
                self._written += len(encoded.data)

    def _write(self, path: Path, encoded: VideoPacket) -> None:
        if path != self._failed:
            with self._counting_failures(path):
                if self._file is None:
                    prepare_folder(path.parent)
                    self._file = self._begin(path, encoded)
                self._file.add(encoded)

    def _finish(self, path: Path) -> None:
        file, self._file = self._file, None
        with self._counting_failures(path):
            if file:
                file.close()
        with self._counting_failures(path):
            if path.exists():  # what was written before a failure still plays
                self._store.add(path, path.stat().st_size)

    @contextmanager
    def _counting_failures(self, path: Path) -> Iterator[None]:
        try:
            with writing(path):
                yield
        except Exception as error:
            self._failed = path
            self._store.metrics.add_failure(error)
