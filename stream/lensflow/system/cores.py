"""How many cores this process may use: by its affinity, and by its container's or unit's quota."""

from __future__ import annotations

import math
import os
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path

_GROUPS, _OWN_GROUPS = Path("/sys/fs/cgroup"), Path("/proc/self/cgroup")


def usable_cores() -> int:
    return quota_cores() or _visible_cores()


def quota_cores() -> int | None:
    """The cores of a CPU quota, which runtimes ignore, or None if all visible may be used."""
    quota = _least_quota()
    return math.ceil(quota) if quota <= _visible_cores() - 1 else None


def _visible_cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


@cache
def _least_quota() -> float:
    return min(_quotas(), default=math.inf)


def _quotas() -> Iterator[float]:
    """The CPU quotas of this process's control group and those above it, in cgroups v1 or v2."""
    for line in _OWN_GROUPS.read_text().splitlines() if _OWN_GROUPS.exists() else ():
        _, controllers, name = line.split(":", 2)
        root, files = _GROUPS, ["cpu.max"]
        if "cpu" in controllers.split(","):
            root, files = _GROUPS / "cpu", ["cpu.cfs_quota_us", "cpu.cfs_period_us"]
        elif controllers:
            continue
        own = Path(name.lstrip("/"))
        for group in (own, *own.parents):
            with suppress(OSError, ValueError):  # it is not there, or is "max"
                texts = ((root / group / file).read_text() for file in files)
                quota, period = map(int, " ".join(texts).split())
                if quota > 0:
                    yield quota / period
