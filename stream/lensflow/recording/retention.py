"""Which of a site's recordings, clips and snapshots are deleted, and in what order."""

from __future__ import annotations

import math
import sqlite3
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice
from typing import get_args

from lensflow.recording.disks import Disk
from lensflow.recording.index import Entry, Group, MediaIndex
from lensflow.storage.folders import Kind

DAY = 86_400
FOR_EVER = 36_500 * DAY
RECENT_SECONDS = 2 * DAY  # of an alert, whose files are given up only for newer events
QUIET: Group = "recording", "quiet"

_SNAPSHOT_SHARE = 0.1  # of a site's room on a disk, within which they live their whole time
_SIZE_KEYS = {kind: f"{kind.removesuffix('ing')}_megabytes" for kind in get_args(Kind)}
_AT_ONCE = 500


@dataclass(frozen=True, slots=True)
class Limits:
    lives: Mapping[Group, float]  # seconds
    sizes: Mapping[Kind, float] = field(default_factory=dict)  # bytes, where the user has set any


@dataclass(slots=True)
class _Budget:
    """The bytes that may be deleted early on a disk, so that no other program gets them all."""

    given: float = 0  # to other programs: half a reserve at once, and then a reserve a day
    given_until: float = -math.inf  # the time up to which they have had that
    quiet: float = 0  # for the site's own quiet video
    events: float = 0  # for its other files

    def pays_for(self, size: int, *, is_recent_alert: bool) -> bool:
        if self.quiet > 0 and not is_recent_alert:
            self.quiet -= size
        elif self.events >= size:
            self.events -= size
        elif self.given > 0 and not is_recent_alert:
            self.given -= size
        else:
            return False
        return True


class Retention:
    """Deletes what has expired, and then what has used most of its life, while room is lacking."""

    def __init__(
        self, index: MediaIndex, limits: Limits, delete: Callable[[Entry, str | None], None]
    ) -> None:
        """`delete` is told why a file has to go before its time."""
        self._index, self._limits, self._delete = index, limits, delete
        self._written: Counter[Group] = Counter()
        self._budgets: dict[int, _Budget] = {}

    def note_written(self, group: Group, size: int) -> None:
        self._written[group] += size

    def expire(self, kinds: Collection[Kind], surely_past: float) -> None:
        for group in self._groups(kinds):
            due = surely_past - self._limits.lives[group]
            self._remove(self._index.oldest(group, until=due), None)

    def keep_within_sizes(self, kinds: Collection[Kind], now: float) -> None:
        for kind in self._limits.sizes.keys() & kinds:
            self._remove(self._beyond_the_size(kind, now), f"of {_SIZE_KEYS[kind]}")

    def make_room(self, disk: Disk, kinds: Collection[Kind], now: float) -> None:
        """Delete early until the disk has its reserve. `kinds` are those that lie on it."""
        held = self.held(kinds)
        reserve = disk.reserve(held)
        budget, first = self._budgets.setdefault(disk.device, _Budget()), min(kinds)
        written = {group: self._written.pop(group, 0) for group in self._groups(kinds)}
        budget.quiet += written.pop(QUIET, 0)
        budget.events += sum(written.values())
        if disk.free >= reserve:
            budget.quiet = budget.events = 0
            return
        if self.held({"snapshot"} & {*kinds}) < _SNAPSHOT_SHARE * held:
            kinds = [kind for kind in kinds if kind != "snapshot"]
        since = max(budget.given_until, self._index.given_until(first), now - DAY / 2)
        budget.given = allowed = reserve * (now - since) / DAY
        chosen = self._in_order(kinds, now, reserve - disk.free, budget)
        self._remove(chosen, "the disk is nearly full")
        if budget.given < allowed:  # which a restart must not renew
            budget.given_until = now - DAY * max(budget.given / reserve, -1)
            with suppress(sqlite3.OperationalError):
                self._index.set_given_until(first, budget.given_until)

    def held(self, kinds: Collection[str]) -> int:
        return sum(size for (kind, _), size in self._index.totals().items() if kind in kinds)

    def _beyond_the_size(self, kind: Kind, now: float) -> Iterator[Entry]:
        """The last file stays, however large."""
        left = self.held([kind])
        for entry in self._in_order([kind], now, left - self._limits.sizes[kind]):
            if (left := left - entry.size) > 0:
                yield entry

    def _in_order(
        self, kinds: Collection[Kind], now: float, lacking: float, budget: _Budget | None = None
    ) -> Iterator[Entry]:
        """The files to delete: as many as make up what is lacking, and as the budget pays for."""
        queues = {group: self._index.oldest(group) for group in self._groups(kinds) if lacking > 0}
        heads = {group: entry for group, queue in queues.items() if (entry := next(queue, None))}

        def share_used(group: Group) -> float:
            return max(now - heads[group].stamp, 1) / self._limits.lives[group]

        def is_recent_alert(group: Group) -> bool:
            return group[1] == "alert" and now - heads[group].stamp < RECENT_SECONDS

        while heads and lacking > 0:
            group = max(heads, key=share_used)
            group = QUIET if is_recent_alert(group) and QUIET in heads else group
            is_recent, entry = is_recent_alert(group), heads.pop(group)
            if budget is None or budget.pays_for(entry.size, is_recent_alert=is_recent):
                lacking -= entry.size
                yield entry
                if following := next(queues[group], None):
                    heads[group] = following
            elif not is_recent:  # the rest must not go in its place
                return

    def _groups(self, kinds: Collection[Kind]) -> list[Group]:
        return [group for group in self._limits.lives if group[0] in kinds]

    def _remove(self, entries: Iterable[Entry], why: str | None) -> None:
        remaining = iter(entries)
        while batch := list(islice(remaining, _AT_ONCE)):
            for entry in batch:
                self._delete(entry, why)
            with suppress(sqlite3.OperationalError):  # on a full disk, the next pass does it
                self._index.remove([entry.path for entry in batch])
