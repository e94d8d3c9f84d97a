"""A site's retention on made-up clocks and a made-up disk, with real files and a real index.

Every deletion is held against the rules, by the true time that the site never sees.
"""

from collections import Counter, OrderedDict, defaultdict
from dataclasses import dataclass

from lensflow.config.settings import ConfigFile
from lensflow.recording.disks import Disk
from lensflow.recording.housekeeper import Housekeeper
from lensflow.recording.index import discard_index, open_index
from lensflow.site.tenancy import limits_of
from lensflow.storage.folders import CameraFolders, Owner
from lensflow.storage.retention_clock import RetentionClock
from lensflow.system.metrics import OutputMetrics
from support.library import DAY, plant

HOUR = 3600
SIZES = {"recording": 1_000_000, "clip": 100_000, "snapshot": 2_000}
RANKS = ("quiet", "event", "alert")


@dataclass
class File:
    group: tuple
    born: float
    leapt: float  # the site's total, when it was written
    in_order: bool  # the index has had it from the start


class SimulatedSite:
    def __init__(self, folder, cameras, capacity, **settings):
        settings = ConfigFile(state_dir=folder, **settings)
        self.limits, self.roots = limits_of(settings, 30), settings.media_folders
        self.folder, self.capacity = folder, capacity
        self.cameras = {name: name for name in cameras}
        self.true = self.wrong_by = self.leapt = 0.0
        self.others = self.held = 0  # bytes
        self.mounted, self.keeper = True, None
        self.files, self.queues = {}, defaultdict(OrderedDict)
        self.tally = Counter()
        self._earned = 0  # bytes of events, less those of the recent alerts that went for them

    @property
    def wall(self):
        return 1.8e9 + self.true + self.wrong_by

    def start(self):
        site = self

        class Watched(Housekeeper):
            def _delete(self, entry, why):
                site._judge(entry.path, why)
                super()._delete(entry, why)

        owner = Owner(id="1", name="home", clock="1.clock")
        self.folders = {
            k: CameraFolders(root, owner, self.cameras) for k, root in self.roots.items()
        }
        self.clock = RetentionClock(self.folder / "1.clock", lambda: (self.wall, self.true))
        index = open_index(self.folder / "index.sqlite")
        self.keeper = Watched(index, self.clock, self.limits, OutputMetrics)
        self._places = {}
        self.keep_house()

    def stop(self, seconds, *, killed=False, index_lost=False):
        """And start again, so much later."""
        if killed:
            self.write(next(iter(self.cameras)), "recording", "quiet", told=False)
        else:
            self.clock.save()
        self.keeper.index.close()
        if index_lost:
            discard_index(self.folder / "index.sqlite")
            for file in self.files.values():
                file.in_order = False
        self.true += seconds
        self.start()

    def set_the_clock(self, wrong_by):
        """Only a leap ahead may hurry an expiry, and that by a day at most."""
        self.leapt += min(max(wrong_by - self.wrong_by, 0), DAY)
        self.wrong_by = wrong_by

    def fill_the_disk(self, seconds):
        """Another program takes all that is free, and all that is freed."""
        before = self.held
        for _ in range(6):
            self.true += seconds / 6
            self.others = self.capacity - self.held
            self.keep_house()
        self.others = 0
        return before - self.held

    def write(self, camera, kind, importance, *, told=True):
        self.true += 1
        if not self.mounted or (kind != "snapshot" and self.disk.is_full(self.held)):
            self.tally["refused"] += 1
            return
        if (kind, camera) not in self._places:
            self._places[kind, camera] = self.folders[kind].claim(camera)
        path = plant(self._places[kind, camera], kind, importance, self.wall, SIZES[kind])
        if path in self.files:  # the clock has come by here before
            return
        self.files[path] = file = File((kind, importance), self.true, self.leapt, told)
        self.queues[file.group][path] = file
        self.held += SIZES[kind]
        self._earned += SIZES[kind] * (importance != "quiet")
        self.tally["written"] += 1
        if told:
            self.keeper.add(kind, path, importance, None)

    def keep_house(self):
        list(self.keeper.refresh(self.folders, self._disks()))
        self.keeper.clear_out(self._disks)

    def days_kept(self, group):
        return (self.true - next(iter(self.queues[group].values())).born) / DAY

    @property
    def disk(self):
        return Disk(1, max(self.capacity - self.others - self.held, 0))

    def _disks(self):
        return dict.fromkeys(self.roots, self.disk) if self.mounted else {}

    def _judge(self, path, why):
        file, disk = self.files.pop(path), self.disk
        (kind, importance), age = file.group, self.true - file.born
        del self.queues[file.group][path]
        if why is None:
            assert age >= self.limits.lives[file.group] - (self.leapt - file.leapt) - 60
        elif "disk" in why:
            assert disk.free < disk.reserve(self.held) + SIZES["recording"]
        else:
            left = sum(SIZES[kind] * len(q) for group, q in self.queues.items() if group[0] == kind)
            assert left + SIZES[kind] > self.limits.sizes[kind]
        if why and file.in_order:
            for lesser in RANKS[: RANKS.index(importance) + 1]:
                ordered = (each for each in self.queues[kind, lesser].values() if each.in_order)
                assert next(ordered, file).born >= file.born - 60
        if (
            why
            and file.in_order
            and importance == "alert"
            and age + self.leapt - file.leapt < 2 * DAY
        ):
            assert not self.queues["recording", "quiet"] or (
                "disk" not in why and kind != "recording"
            )
            self._earned -= SIZES[kind] * ("disk" in why)
            assert self._earned >= 0
        self.held -= SIZES[kind]
        self.tally["expired" if why is None else "early"] += 1
