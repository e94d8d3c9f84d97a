"""A time-out for a device whose calls cannot be interrupted."""

from __future__ import annotations

import queue
import threading
from collections.abc import Callable, Iterator

from lensflow.sources.reader import Decoded

_MAX_STUCK = 3


class Watchdog:
    """Reads frames on a separate thread, and abandons that thread if it is stuck.

    Such a thread closes its device itself, if the call ever returns.
    """

    def __init__(self) -> None:
        self._threads = threading.Semaphore(_MAX_STUCK)

    def read(
        self, read: Callable[[threading.Event], Iterator[Decoded]], *, first: float, then: float
    ) -> Iterator[Decoded]:
        """Yield the frames of `read`, under a time-out.

        Raises TimeoutError after `first` seconds with no frame, or `then` between two.
        """
        if not self._threads.acquire(timeout=then):
            raise TimeoutError
        abandoned, taken = threading.Event(), threading.Semaphore(0)
        arrivals: queue.SimpleQueue[Decoded | Exception | None] = queue.SimpleQueue()

        def run() -> None:
            try:
                for decoded in read(abandoned):
                    arrivals.put(decoded)
                    taken.acquire()
                    if abandoned.is_set():
                        break
                arrivals.put(None)
            except Exception as error:
                arrivals.put(error)
            finally:
                self._threads.release()

        threading.Thread(target=run, name="read webcam", daemon=True).start()
        try:
            seconds = first
            while (arrival := arrivals.get(timeout=seconds)) is not None:
                if isinstance(arrival, Exception):
                    raise arrival
                yield arrival
                taken.release()
                seconds = then
        except queue.Empty:
            raise TimeoutError from None
        finally:
            abandoned.set()
            taken.release()
