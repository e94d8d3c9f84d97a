"""Threads to compute on, one for each core."""

from __future__ import annotations

import asyncio
import os
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import TypeVar, TypeVarTuple

from lensflow.system.cores import usable_cores

T = TypeVar("T")
Arguments = TypeVarTuple("Arguments")

_BRIEF_SECONDS = 0.006  # divided among the cores: the more there are, the more a thread gains


@cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(max(usable_cores(), 2), "lensflow-compute")


if hasattr(os, "register_at_fork"):  # a child has none of the threads
    os.register_at_fork(after_in_child=_pool.cache_clear)


def compute(function: Callable[[*Arguments], T], *arguments: *Arguments) -> asyncio.Future[T]:
    """For arithmetic that never waits. There is a thread for each core: more, as `to_thread` has,
    only take the interpreter's lock and the caches from each other."""
    return asyncio.get_running_loop().run_in_executor(_pool(), function, *arguments)


class ComputePool:
    """One step's calls of `compute`, except that a function which has lately been brief runs on
    the spot. The way to a thread and back costs a third of a millisecond, and cools the caches."""

    def __init__(self) -> None:
        self._brief = _BRIEF_SECONDS / usable_cores()
        self._seconds: dict[str, float] = {}

    async def run(self, function: Callable[[*Arguments], T], *arguments: *Arguments) -> T:
        name = function.__qualname__

        def timed(clock: Callable[[], float]) -> T:
            start = clock()
            outcome = function(*arguments)
            spent = clock() - start
            self._seconds[name] = (3 * self._seconds.get(name, spent) + spent) / 4
            return outcome

        brief = self._seconds.get(name, self._brief) < self._brief
        # Reading a thread's clock lets Linux switch threads while this one holds the GIL.
        return timed(time.perf_counter) if brief else await compute(timed, time.thread_time)
