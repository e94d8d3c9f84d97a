"""Process-wide settings. Only the command makes them: a library has no right to.

Thread priorities are left alone. Lowering those of inference gains a few percent on an idle
machine, but puts every other program first.
"""

from __future__ import annotations

import ctypes
import os
import sys
from contextlib import suppress
from functools import cache

_TRIM_THRESHOLD, _MMAP_THRESHOLD, _ARENA_MAX = -1, -3, -8  # glibc's numbers for them


def tune_process() -> None:
    """Call before NumPy and OpenCV are imported."""
    # Their thread pools would compete with OpenVINO's for the same cores.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    os.environ.setdefault("OPENCV_FOR_THREADS_NUM", "1")
    if sys.platform == "linux":
        # By default each frame's memory goes back to the system, and faulting it in again costs
        # more than converting the frame. With one arena, what is kept is kept only once.
        with suppress(AttributeError):  # another C library
            mallopt = ctypes.CDLL(None).mallopt
            mallopt(_MMAP_THRESHOLD, 32 << 20)
            mallopt(_TRIM_THRESHOLD, 64 << 20)
            mallopt(_ARENA_MAX, 1)


@cache  # a second block would come from the heap, and be filled with zeros
def expect_large_arrays() -> None:
    """What a library can do in place of `tune_process`, and without overriding its program.

    glibc keeps free memory for up to twice the largest block that it has seen freed, of 32 MB at
    most. This one is never touched.
    """
    bytes(31 << 20)


def release_free_memory() -> None:
    """Return free memory to the system. glibc would keep the megabytes that an encoder left."""
    if sys.platform == "linux":
        with suppress(AttributeError):
            ctypes.CDLL(None).malloc_trim(0)
