"""One run, from the request to the verdict, as its owner's thread sees it."""

from __future__ import annotations

import concurrent.futures
import json
import logging
import sys
import threading
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

from lensflow.config.resolve import Deployment, Request, resolve
from lensflow.core.callables import PluginSink, StepFunction
from lensflow.core.errors import ConfigError, LensflowError, OutputError, SourceError, describe
from lensflow.core.events import Record
from lensflow.core.files import write_atomically
from lensflow.core.stages import Sink
from lensflow.core.statistics import Statistics
from lensflow.runtime.background import BackgroundLoop
from lensflow.sinks.json_lines import STANDARD_OUTPUT
from lensflow.sinks.window import Window, has_screen
from lensflow.site.builder import Planner
from lensflow.site.fallbacks import Fallbacks
from lensflow.site.local_host import LocalHost
from lensflow.site.output_locks import OutputLocks
from lensflow.site.services import shared_outputs
from lensflow.sources.logins import retry_logins
from lensflow.sources.webcam_devices import webcam_name

if TYPE_CHECKING:
    from lensflow.cluster.host import RayHost

log = logging.getLogger("lensflow")

SHUTDOWN_SECONDS = 4.3  # the promise is an exit within five
_FIRST_RETRY_SECONDS, _LONGEST_RETRY_SECONDS = 10.0, 300.0


def _cluster_site(*parts: Any) -> RayHost:
    from lensflow.cluster.host import RayHost

    return RayHost(*parts)


class Job:
    """The constructor loads models and checks outputs, and blocks while it does."""

    def __init__(
        self,
        request: Request,
        *,
        before: Sequence[StepFunction] = (),
        after: Sequence[StepFunction] = (),
        sinks: Sequence[Sink] = (),
        on_event: Callable[[Record], object] | None = None,
    ) -> None:
        self._request = request
        self.deployment = resolve(request)
        self.statistics = Statistics()
        self.stopped_by_user = False
        settings, statistics = self.deployment.settings, self.statistics
        shared, journal = shared_outputs(self.deployment, statistics, on_event)
        self.window: Window | None = None
        self._site: LocalHost | RayHost
        if settings.cluster:
            if before or after or sinks:
                raise ConfigError(
                    "Frames stay on a cluster's workers. Give steps and sinks by name."
                )
            self._site = _cluster_site(self.deployment, statistics, shared, journal)
        else:
            shared += [PluginSink(make(), name) for name, make in self.deployment.sinks.items()]
            shared += sinks
            self.window = Window() if self._wants_window(bool(shared or journal)) else None
            snapshots = bool(journal and settings.wants_snapshots)
            planner = Planner(
                settings, statistics, self.window, before=before, after=after, snapshots=snapshots
            )
            self._site = LocalHost(self.deployment, planner, statistics, shared, journal)
        self.live, self.has_output = self._site.live, self._site.has_output
        self._fallbacks = Fallbacks(self.deployment.cameras)
        self._changing = threading.Lock()
        self._claims = OutputLocks()
        try:
            self._claims.take(self.deployment, alone=len(self.deployment.cameras) == 1)
        except BaseException:
            self._claims.release()
            raise

    def start(self) -> concurrent.futures.Future[None]:
        self._loop = BackgroundLoop()
        self.finished = self._loop.submit(self._run())
        self.finished.add_done_callback(lambda _: self._loop.close())
        if self._fallbacks or self.deployment.config:
            threading.Thread(target=self._retry_downloads, name="downloads", daemon=True).start()
        return self.finished

    async def _run(self) -> None:
        try:
            await self._site.run(self.deployment.settings.duration)
        finally:
            self._claims.release()

    def interrupt(self) -> None:
        """Safe from any thread, and from a signal handler."""
        self.stopped_by_user = True
        self._loop.call(self._site.interrupt)

    def wait_closed(self) -> None:
        if self.finished.done():
            self._loop.wait_closed()

    def reload(self) -> None:
        """Read the configuration again. Any fault in it leaves the old one running."""
        retry_logins()
        with self._changing:
            self._change(partial(resolve, self._request), self._fallbacks.download())

    def _retry_downloads(self) -> None:
        """For the whole run, since a reload may add a camera whose model cannot be had."""
        seconds = _FIRST_RETRY_SECONDS
        while not concurrent.futures.wait([self.finished], seconds).done:
            with self._changing:
                if self._fallbacks:
                    seconds = min(2 * seconds, _LONGEST_RETRY_SECONDS)
                    if ready := self._fallbacks.download():
                        self._change(lambda: self.deployment, ready)

    def _change(self, wanted: Callable[[], Deployment], restart: Sequence[str]) -> None:
        old = self.deployment
        try:
            new = wanted()
            added = {name: new.cameras[name] for name in new.cameras.keys() - old.cameras.keys()}
            self._claims.take(replace(old, cameras=added), alone=False)
            starting, change = self._site.prepare(new, restart)
            self._fallbacks = Fallbacks(new.cameras)
        except Exception as error:
            log.error("Not reloaded, so the old configuration goes on. %s", describe(error))
            return
        removed = old.cameras.keys() - new.cameras.keys()
        changed = self._loop.submit(change())
        concurrent.futures.wait([changed, self.finished], return_when="FIRST_COMPLETED")
        if not changed.done() or changed.cancelled():  # the run has ended
            return
        if fault := changed.exception():
            log.error("The reload failed part of the way. Restart lensflow. %s", describe(fault))
            return
        if self.window:
            for name in removed:
                self.window.post(name, None)
        self.deployment = replace(old, cameras=new.cameras)
        started = ", ".join(starting) or "none"
        log.info("Reloaded. Started: %s. Removed: %s.", started, ", ".join(removed) or "none")
        before, after = dict(old.settings), dict(new.settings)
        if fixed := [
            k for k in before if before[k] != after[k] and k not in ("cameras", "defaults")
        ]:
            log.warning("A change to %s needs a restart.", ", ".join(fixed))

    def conclude(self) -> dict[str, Any]:
        """Write and return the summary. Raises if an input or an output failed."""
        if self.finished.done():
            self.finished.result()
        summary = self.statistics.summary()
        if (path := self.deployment.settings.summary) == STANDARD_OUTPUT:
            sys.stdout.write(json.dumps(summary) + "\n")
        elif path:
            write_atomically(path, json.dumps(summary, indent=2).encode() + b"\n")
        if failure := self._failure():
            raise failure
        return summary

    def _failure(self) -> Exception | None:
        cameras, faults = self._site.outcomes(), []
        for name, camera in cameras.items():
            metrics = self.statistics.camera(name)
            if camera.error and len(cameras) == 1:
                return camera.error
            if camera.error:
                faults.append(f"{name} could not be read")
            elif camera.failed:
                faults.append(
                    f"{metrics['failed']} of {metrics['decoded']} frames of {name} failed"
                )
            elif metrics.enabled and not (metrics["decoded"] or self.stopped_by_user):
                faults.append(f"{name} gave no frame")
        kind: type[LensflowError] = SourceError if faults else OutputError
        for name, output in self.statistics.outputs.items():
            if output.failed:
                faults.append(f"{output.failed} writes to '{name}' failed")
        return (
            kind(f"Incomplete: {'; '.join(faults)}. The log gives the causes.") if faults else None
        )

    def _wants_window(self, has_sinks: bool) -> bool:
        settings = self.deployment.settings
        if settings.show is not None:
            return settings.show
        sources = (camera.source for camera in self.deployment.cameras.values())
        webcam = any(source and webcam_name(source.get_secret_value()) for source in sources)
        return webcam and not (has_sinks or settings.output or settings.masks) and has_screen()
