"""Keeps a second lensflow from writing the files that this one is writing."""

from __future__ import annotations

import threading
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from lensflow.config.spec import SiteSpec
from lensflow.core.errors import OutputError
from lensflow.sources.files.pictures import names_pictures
from lensflow.system.files import is_device

if TYPE_CHECKING:
    from filelock import BaseFileLock


class OutputLocks:
    """Locks a hidden file beside each output. The locks end with the process, however it ends."""

    def __init__(self) -> None:
        self._locks: dict[Path, BaseFileLock] = {}
        self._changing = threading.Lock()

    def take(self, spec: SiteSpec) -> None:
        """Lock those of its outputs that are not locked yet. Raises OutputError."""
        with self._changing:
            for output in _streamed_outputs(spec):
                if not is_device(output) and (path := output.resolve()) not in self._locks:
                    self._lock(path)

    def release(self) -> None:
        with self._changing:
            while self._locks:
                _, lock = self._locks.popitem()
                with suppress(OSError):  # Windows cannot remove it until it is closed
                    Path(lock.lock_file).unlink()
                lock.release()

    def _lock(self, path: Path) -> None:
        import filelock  # which takes a while

        file = path.parent / f".{path.name}.lock"
        lock = filelock.FileLock(file, blocking=False, thread_local=False)
        try:
            lock.acquire()
        except filelock.Timeout:
            raise OutputError(
                f"{path} is in use by another lensflow. Stop that one, or choose another path."
            ) from None
        except (OSError, NotImplementedError):
            return  # the output may be writable where its folder is not, or cannot hold locks
        self._locks[path] = lock


def _streamed_outputs(spec: SiteSpec) -> Iterator[Path]:
    yield from (path for flag, path in spec.settings.record_files.items() if flag != "--summary")
    for camera in spec.cameras.values():
        stills = names_pictures(Path(camera.settings.source_text))
        yield from filter(None, (target.locked_path(stills=stills) for target in camera.outputs))
        if camera.masks and not stills:
            yield camera.masks
