"""The disks that hold a site's files: how much room each has, and whether it is there."""

from __future__ import annotations

import json
import os
import shutil
from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from lensflow.core.errors import OutputError, describe
from lensflow.storage.folders import Kind
from lensflow.system.files import write_atomically

_VERSION = 1
_RESERVE_BYTES, _RESERVE_SHARE = 10e9, 0.1
_FLOOR_BYTES = 250e3, 200e6  # at least, and at most


@dataclass(frozen=True, slots=True)
class Disk:
    device: int
    free: int  # bytes

    def reserve(self, held: float) -> float:
        """The bytes to leave free, for a site that has `held` on it."""
        return min(_RESERVE_BYTES, _RESERVE_SHARE * (self.free + held))

    def is_full(self, held: float) -> bool:
        """Whether video has to stop, so that events and snapshots can go on."""
        return self.free < min(max(self.reserve(held) / 4, _FLOOR_BYTES[0]), _FLOOR_BYTES[1])


class Disks:
    """Remembers where each folder's disk is mounted. Any thread may call.

    A mount point whose disk has gone is an ordinary folder, on a disk that was not meant for video,
    and whatever is written there is hidden when the disk comes back.
    """

    def __init__(self, state_dir: Path) -> None:
        self._state_dir, self._path = state_dir, state_dir / "mounts.json"
        self._apart = self._stored()  # from the state folder's disk, which outlasts the run
        self._mounts = dict(self._apart)

    def of(self, folder: Path, *, remember: bool = True) -> Disk:
        """The folder need not exist. Raises OutputError if its disk is not there."""
        try:
            nearest = _nearest(folder)
            device, free = nearest.stat().st_dev, shutil.disk_usage(nearest).free
            mount = next(each for each in (nearest, *nearest.parents) if os.path.ismount(each))
            is_apart = device != _nearest(self._state_dir).stat().st_dev
        except OSError as error:
            raise OutputError(
                f"Cannot reach {folder}: {describe(error)}. Check its disk."
            ) from None
        key, known = str(folder), self._mounts.get(str(folder))
        # In a container the mount point stays, and leads to the host's own disk.
        if known and (mount in Path(known).parents or (key in self._apart and not is_apart)):
            raise OutputError(
                f"The disk of {folder} is not mounted at {known}. Mount it. If it has gone for "
                f"good, choose another folder, or delete {self._path} and restart."
            )
        if remember:
            self._mounts[key] = str(mount)
            if is_apart and self._apart.get(key) != str(mount):
                with suppress(OutputError):
                    mounts = {"version": _VERSION, "mounts": self._stored() | {key: str(mount)}}
                    write_atomically(
                        self._path, json.dumps(mounts, indent=2).encode(), durable=True
                    )
                    self._apart[key] = str(mount)
        return Disk(device, free)

    def _stored(self) -> dict[str, str]:
        with suppress(OSError, ValueError, LookupError, TypeError):
            return dict(json.loads(self._path.read_bytes())["mounts"])
        return {}


def by_disk(disks: Mapping[Kind, Disk]) -> list[tuple[Disk, list[Kind]]]:
    sharing = defaultdict[int, list[Kind]](list)
    for kind, disk in disks.items():
        sharing[disk.device].append(kind)
    return [(disks[kinds[0]], kinds) for kinds in sharing.values()]


def _nearest(folder: Path) -> Path:
    real = Path(os.path.realpath(folder))
    return next(each for each in (real, *real.parents) if each.exists())
