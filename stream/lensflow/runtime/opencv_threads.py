"""Keeps OpenCV to one thread while cameras run.

Their stages already fill the cores. OpenCV's pool then adds a tenth to the processor time, and
no frames.
"""

from __future__ import annotations

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import cv2

_lock = threading.Lock()
_before: list[int] = []  # the number of threads, once for each run that is under way


@contextmanager
def one_opencv_thread() -> Iterator[None]:
    """The last run to end restores the program's own setting."""
    if "OPENCV_FOR_THREADS_NUM" in os.environ:
        yield
        return
    with _lock:
        _before.append(cv2.getNumThreads())
        cv2.setNumThreads(1)
    try:
        yield
    finally:
        with _lock:
            cv2.setNumThreads(_before.pop())
