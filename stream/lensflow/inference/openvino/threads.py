"""Chooses the threads of one inference on the CPU, from the time that it takes.

Its threads wait for each other at every layer, and spin while they do. A second thread shortens an
inference of 4 ms by about one, and doubles its CPU time.
"""

from __future__ import annotations

import math
import time
from collections.abc import Callable
from typing import Any

_WORK_FOR_A_THREAD = 0.006  # seconds in each inference
_TRIALS, _TRIAL_SECONDS = 5, 0.03  # the most of either
_CLEARLY_SLOW_SECONDS = 0.15


def compile_with_useful_threads(compile_with: Callable[[int], Any]) -> tuple[Any, int]:
    """The compiled network, with no more threads than it has work for, and their number.

    That number counts the threads of all streams, and 0 is for as many as there may be.
    The choice is cached, so a machine that happens to be busy must not sway it. Threads that wait
    for each other are many times slower there, so only one thread's CPU time counts.
    """
    full = compile_with(0)
    streams = max(int(full.get_property("NUM_STREAMS")), 1)
    most = int(full.get_property("INFERENCE_NUM_THREADS")) // streams
    if most <= 1 or _seconds_of(full) >= _CLEARLY_SLOW_SECONDS:  # it needs no second look
        return full, 0
    single = compile_with(streams)
    useful = _seconds_of(single) / _WORK_FOR_A_THREAD
    if useful >= most:
        return full, 0
    threads = max(int(useful), 1) * streams
    return single if threads == streams else compile_with(threads), threads


def _seconds_of(compiled: Any) -> float:
    """The quickest of a few inferences on a black picture. Infinite if it cannot run on that."""
    request, times = compiled.create_infer_request(), list[float]()
    for tensor in request.input_tensors:
        tensor.data[:] = 0
    while len(times) < _TRIALS and sum(times[1:]) < _TRIAL_SECONDS:  # the first is always slow
        start, cpu = time.perf_counter(), time.process_time()
        try:
            request.infer(share_outputs=True)
        except RuntimeError:
            return math.inf
        # Other programs add to the first, and this one's other threads to the second.
        times.append(min(time.perf_counter() - start, time.process_time() - cpu))
        if times[0] > _CLEARLY_SLOW_SECONDS:
            break
    return min(times)
