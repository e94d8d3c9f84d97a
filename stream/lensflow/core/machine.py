"""The cores that this process may use, and threads to compute on them."""

from __future__ import annotations

import asyncio
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import TypeVar, TypeVarTuple

T = TypeVar("T")
Arguments = TypeVarTuple("Arguments")


def usable_cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


@cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(max(usable_cores(), 2), "lensflow-compute")


def compute(function: Callable[[*Arguments], T], *arguments: *Arguments) -> asyncio.Future[T]:
    """For arithmetic that never waits. There is a thread for each core: more, as `to_thread` has,
    only take the interpreter's lock and the caches from each other."""
    return asyncio.get_running_loop().run_in_executor(_pool(), function, *arguments)
