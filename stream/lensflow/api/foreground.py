"""What the main thread does while a Job runs: the window, signals and progress."""

from __future__ import annotations

import concurrent.futures
import math
import os
import queue
import signal
import threading
import time
from collections.abc import Callable
from typing import Any

from lensflow.api.job import Job
from lensflow.api.keys import EffectKeys
from lensflow.sources.files.picture_file import SUFFIXES
from lensflow.system.tunables import tunables

_TICK_SECONDS = 0.05


class Foreground:
    """Stays with a Job on the main thread, and passes signals and keys on as commands."""

    def __init__(self, job: Job, on_tick: Callable[[], None] = lambda: None) -> None:
        self._job = job
        self._on_tick = on_tick
        self._keys = EffectKeys(job.site)
        self._deadline = math.inf
        self._stops: queue.SimpleQueue[None] = queue.SimpleQueue()  # safe in a signal handler
        self._reload_wanted = False
        self._reloading: threading.Thread | None = None

    def run(self, *, signals: bool) -> None:
        """Start the job and stay with it. Without `signals`, Ctrl-C is raised after it stops."""
        job = self._job
        if signals and job.site.spec.config and hasattr(signal, "SIGHUP"):
            signal.signal(signal.SIGHUP, self._hang_up)  # before anyone can see that it runs
        job.site.start()
        try:
            if signals:
                self._take_signals()
            self._attend()
            self._hold_still_picture()
        finally:
            if not job.site.finished.done():
                self._stop()
                concurrent.futures.wait([job.site.finished], self._deadline - time.monotonic())
            self._keys.close()
            if job.window:
                job.window.close()

    def _attend(self) -> None:
        job = self._job
        while not job.site.finished.done() and time.monotonic() < self._deadline:
            if job.window is None:
                concurrent.futures.wait([job.site.finished], _TICK_SECONDS)
            elif not job.window.refresh(_TICK_SECONDS, self._keys):
                self._stop()
            if self._reload_wanted and not (self._reloading and self._reloading.is_alive()):
                # It may download a model, and must not hold up the window or a shutdown.
                self._reload_wanted = False
                self._reloading = threading.Thread(
                    target=job.site.reload, name="reload", daemon=True
                )
                self._reloading.start()
            self._on_tick()

    def _hold_still_picture(self) -> None:
        """Or the window would be gone before it was seen."""
        job = self._job
        sources = [camera.settings.source_text for camera in job.site.spec.cameras.values()]
        stills = all(source.lower().endswith(SUFFIXES) for source in sources)
        seen = any(camera.metrics["processed"] for camera in job.monitor.cameras.values())
        if job.window and stills and seen and job.site.spec.settings.duration is None:
            while not job.site.stopped_by_user and job.window.refresh(_TICK_SECONDS):
                pass

    def _stop(self, *_: Any) -> None:
        self._deadline = min(self._deadline, time.monotonic() + tunables().shutdown)
        self._job.site.stop()
        self._stops.put(None)

    def _exit_if_stuck(self) -> None:
        """Even the last line of the log can block, on a pipe that nobody reads."""
        self._stops.get()
        time.sleep(tunables().shutdown + 0.4)
        os._exit(1 if self._job.failure() else 0)

    def _hang_up(self, *_: Any) -> None:
        if self._job.site.spec.config:
            self._reload_wanted = True
        else:  # the terminal has closed
            self._stop()

    def _take_signals(self) -> None:
        """Handle signals for good, so that a second Ctrl-C cannot cut the summary short."""
        threading.Thread(target=self._exit_if_stuck, name="watchdog", daemon=True).start()
        signal.signal(signal.SIGINT, self._stop)
        signal.signal(signal.SIGTERM, self._stop)
        if hasattr(signal, "SIGHUP") and signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # nohup
            signal.signal(signal.SIGHUP, self._hang_up)
