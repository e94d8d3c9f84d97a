"""A site's recordings, clips and snapshots on one machine."""

from __future__ import annotations

import logging
import math
import queue
import sqlite3
import threading
import time
from collections.abc import Collection, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

from lensflow.core.errors import OutputError
from lensflow.recording.disks import Disk, Disks, by_disk
from lensflow.recording.housekeeper import Housekeeper
from lensflow.recording.index import MediaIndex, discard_index, open_index
from lensflow.recording.outlook import outlooks
from lensflow.recording.retention import Limits
from lensflow.storage.database import is_damage
from lensflow.storage.folders import CameraFolders, Cameras, Kind, Owner
from lensflow.storage.retention_clock import RetentionClock
from lensflow.storage.segments import Importance, Segment, segments_between
from lensflow.system.files import prepare_folder
from lensflow.system.metrics import OutputMetrics
from lensflow.system.monitor import SiteMonitor, StorageState
from lensflow.system.threads import DaemonThread
from lensflow.system.tunables import tunables

log = logging.getLogger("lensflow")

_OUTPUTS: dict[Kind, str] = {"recording": "recording", "clip": "clips", "snapshot": "snapshots"}
_OUTLOOK_SECONDS = 10


@dataclass(frozen=True, slots=True, kw_only=True)
class Tenancy:
    """All that a library has to know of its site. A cluster's workers get it from the driver."""

    owner: Owner
    limits: Limits
    cameras: Cameras
    writers: Mapping[Kind, Collection[str]] = field(default_factory=dict)  # the cameras of each


def index_path(state_dir: Path, owner: Owner) -> Path:
    return state_dir / "index" / f"{owner.name}.sqlite"


class MediaLibrary:
    """Says where new files go, and deletes old ones, of its own site alone. Any thread may call.

    Reading folders and deleting is left to a thread apart, so that neither holds up a camera.
    """

    name = "storage"

    def __init__(self, state_dir: Path, roots: Mapping[Kind, Path], monitor: SiteMonitor) -> None:
        self.roots, self._state_dir, self._monitor = roots, state_dir, monitor
        self._disks = Disks(state_dir)
        self.tenancy: Tenancy | None = None
        self.folders: Mapping[Kind, CameraFolders] = {}
        self._claimed: dict[tuple[Kind, str], Path] = {}
        self._clip_folders: dict[str, Path] = {}
        self._faults: dict[Kind, str] = {}
        self._held: dict[int, int] = {}  # bytes, by device
        self._added: queue.SimpleQueue[tuple[Kind, Path, Importance, Path | None]]
        self._added = queue.SimpleQueue()
        self._closing, self._give_up_at = threading.Event(), math.inf
        self._thread: DaemonThread | None = None

    def metrics_of(self, kind: Kind) -> OutputMetrics:
        return self._monitor.output(_OUTPUTS[kind])

    def check(self, kind: Kind) -> None:
        """Raise now if the folder cannot be written. A disk that is away is waited for."""
        self.metrics_of(kind)  # which lists it in the statistics
        try:
            disk = self._disks.of(self.roots[kind], remember=False)
        except OutputError:
            return
        if not disk.is_full(0):
            prepare_folder(self.roots[kind])

    def move_in(self, tenancy: Tenancy) -> None:
        """Call it before any file is placed, and whenever the cameras change. It blocks."""
        if tenancy == self.tenancy:
            return
        owner, cameras = tenancy.owner, tenancy.cameras
        self.folders = {
            kind: CameraFolders(root, owner, cameras) for kind, root in self.roots.items()
        }
        self.tenancy, self._claimed = tenancy, {}
        left_at = [moment for each in self.folders.values() if (moment := each.left_at())]
        for camera in tenancy.writers.get("clip", ()):  # whose paths are given out ahead of time
            self._clip_folders[camera] = self.folders["clip"].intended_for(camera)
            with suppress(OutputError):
                self._clip_folders[camera] = self.prepare("clip", camera)
        if self._thread is None:
            self._thread = DaemonThread(lambda: self._run(left_at), "retention")
            self._thread.start()

    def clip_folder(self, camera: str) -> Path:
        """Where `prepare` will make room. It does not block."""
        return self._clip_folders[camera]

    def prepare(self, kind: Kind, camera: str) -> Path:
        """The folder for a new file. Raises OutputError while its disk is away, or full."""
        if fault := self._fault_of(kind):
            raise OutputError(fault)
        folder = self._claimed.get((kind, camera))
        if folder is None or not self.folders[kind].is_marked(folder):
            self._claimed[kind, camera] = folder = self.folders[kind].claim(camera)
        return folder

    def add(
        self, kind: Kind, path: Path, importance: Importance, *, replaces: Path | None = None
    ) -> None:
        """Take a finished file into account. It ages from now."""
        self._added.put((kind, path, importance, replaces))

    def fault_of(self, kind: Kind) -> str | None:
        """Why none can be written, as of a moment ago."""
        return self._faults.get(kind)

    def segments(self, camera: str, start: float, end: float) -> list[Segment]:
        """The segments that overlap that span. It blocks."""
        folders = self.folders.get("recording")
        return segments_between(folders.of(camera), start, end) if folders else []

    async def open(self) -> None: ...

    async def close(self) -> None:
        """Wait a moment for the last pass. What is left is done by the next run."""
        self._give_up_at = time.monotonic() + tunables().library_exit
        self._closing.set()
        if self._thread:
            await self._thread.wait(tunables().library_exit)

    def _fault_of(self, kind: Kind) -> str | None:
        root = self.roots[kind]
        try:
            disk = self._disks.of(root)
        except OutputError as error:
            return f"{error} Until then no {kind}s are saved."
        if kind != "snapshot" and disk.is_full(self._held.get(disk.device, 0)):
            return f"The disk of {root} is full. Free some space. Until then no {kind}s are saved."
        return None

    def _present_disks(self) -> dict[Kind, Disk]:
        assert self.tenancy
        disks = {}
        for kind, root in self.roots.items():
            with suppress(OutputError):
                disks[kind] = self._disks.of(root, remember=bool(self.tenancy.writers.get(kind)))
        return disks

    def _run(self, left_at: Collection[float]) -> None:
        assert self.tenancy
        owner, limits = self.tenancy.owner, self.tenancy.limits
        path = index_path(self._state_dir, owner)
        index, clock = open_index(path), RetentionClock(self._state_dir / "sites" / owner.clock)
        if left_at:
            clock.note_pause_since(max(left_at))
        while True:
            try:
                self._keep_house(Housekeeper(index, clock, limits, self.metrics_of), clock, path)
                break
            except sqlite3.Error as error:
                log.warning("%s failed (%s), and is made again from the folders.", path, error)
                index.close()
                if is_damage(error):
                    discard_index(path)
                index = open_index(path) if is_damage(error) else MediaIndex(None)
            except Exception as error:  # without this thread the disk would fill
                self._monitor.output(self.name).add_failure(error)
                if self._closing.wait(_OUTLOOK_SECONDS):
                    break
        index.close()
        clock.save()

    def _keep_house(self, keeper: Housekeeper, clock: RetentionClock, index: Path) -> None:
        looked_at, looked_for = -math.inf, None
        while True:
            is_last = self._closing.is_set()
            for _ in keeper.refresh(self.folders, self._present_disks()):
                if self._closing.is_set() and time.monotonic() > self._give_up_at:
                    return
            while not self._added.empty():
                keeper.add(*self._added.get())
            with _turn_at(index) as is_our_turn:
                if is_our_turn:
                    keeper.clear_out(self._present_disks)
            if is_last:
                return
            disks = self._present_disks()
            self._held = {d.device: keeper.retention.held(kinds) for d, kinds in by_disk(disks)}
            if time.monotonic() - looked_at > _OUTLOOK_SECONDS or looked_for is not self.tenancy:
                looked_for = self.tenancy
                looked_at, days = time.monotonic(), self._outlooks(keeper.index, disks, clock.now())
            self._note_faults()
            faults = tuple(self._faults.values())
            self._monitor.storage[""] = StorageState(faults=faults, outlooks=days)
            self._closing.wait(tunables().retention_pass)

    def _outlooks(
        self, index: MediaIndex, disks: Mapping[Kind, Disk], now: float
    ) -> tuple[str, ...]:
        assert self.tenancy
        in_use = {kind: disk for kind, disk in disks.items() if self.tenancy.writers.get(kind)}
        return outlooks(index, self.tenancy.limits, in_use, self.roots, now)

    def _note_faults(self) -> None:
        assert self.tenancy
        before, in_use = self._faults, [k for k, names in self.tenancy.writers.items() if names]
        self._faults = {kind: fault for kind in in_use if (fault := self._fault_of(kind))}
        for kind in self._faults.keys() - before.keys():
            self.metrics_of(kind).add_failure(OutputError(self._faults[kind]))
        for kind in before.keys() - self._faults.keys():
            log.info("%s can be written again.", self.roots[kind])


@contextmanager
def _turn_at(index: Path) -> Iterator[bool]:
    """A cluster's workers on one machine take turns. Where no lock can be had, it goes ahead."""
    import filelock  # which takes a while

    with ExitStack() as held:
        try:
            held.enter_context(filelock.FileLock(index.with_suffix(".lock"), blocking=False))
            is_free = True
        except OSError as error:
            is_free = not isinstance(error, filelock.Timeout)
        yield is_free
