"""Keeps a second lensflow from writing the files that this one is writing."""

from __future__ import annotations

import threading
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from lensflow.config.resolve import Deployment
from lensflow.core.errors import OutputError
from lensflow.core.files import is_device
from lensflow.site.destinations import Destination, record_files
from lensflow.site.readers import names_pictures

if TYPE_CHECKING:
    from filelock import BaseFileLock


class OutputLocks:
    """Locks a hidden file beside each output. The locks end with the process, however it ends."""

    def __init__(self) -> None:
        self._locks: dict[Path, BaseFileLock] = {}
        self._changing = threading.Lock()

    def take(self, deployment: Deployment, *, alone: bool) -> None:
        """A camera that is `alone` has outputs that do not carry its name."""
        with self._changing:
            for output in _streamed_outputs(deployment, alone=alone):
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


def _streamed_outputs(deployment: Deployment, *, alone: bool) -> Iterator[Path]:
    """Pictures that keep their own names are written whole, so runs may share a folder of them."""
    settings = deployment.settings
    yield from (path for flag, path in record_files(settings).items() if flag != "--summary")
    for name, camera in deployment.cameras.items():
        to = Destination.of(settings, None if alone else name)
        numbered = not (camera.source and names_pictures(Path(camera.source.get_secret_value())))
        if to.output and (to.kind == "video" or (to.kind == "folder" and numbered)):
            yield to.output
        if to.masks and numbered:
            yield to.masks
