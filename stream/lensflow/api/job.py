"""One run, from the request to the verdict."""

from __future__ import annotations

import json
import sys
from collections.abc import Callable, Sequence
from functools import partial

from lensflow.config.resolve import resolve
from lensflow.config.spec import Request, SiteSpec
from lensflow.core.errors import ConfigError, LensflowError, OutputError, SourceError
from lensflow.core.records import Record
from lensflow.core.sink import Sink
from lensflow.sinks.json_lines import STANDARD_OUTPUT
from lensflow.sinks.window import Window, has_screen
from lensflow.site.builder import Extras
from lensflow.site.host import CameraHost, HostContext
from lensflow.site.local_host import LocalHost
from lensflow.site.site import Site
from lensflow.sources.webcam.devices import webcam_name
from lensflow.steps.function import StepFunction
from lensflow.system.files import write_atomically
from lensflow.system.statistics import summarise


class Job:
    """Makes a Site on the host that suits the request, and judges how it went.

    The constructor loads models and checks outputs, and blocks while it does.
    """

    def __init__(
        self,
        request: Request,
        *,
        before: Sequence[StepFunction] = (),
        after: Sequence[StepFunction] = (),
        sinks: Sequence[Sink] = (),
        on_event: Callable[[Record], object] | None = None,
    ) -> None:
        spec = resolve(request)
        self.window: Window | None = None
        self.has_output = bool(sinks or on_event) or _has_output(spec)
        make_host: Callable[[HostContext], CameraHost]
        if spec.settings.cluster:
            if before or after or sinks:
                raise ConfigError(
                    "Frames stay on a cluster's workers. Give steps and sinks by name."
                )
            from lensflow.cluster.host import RayHost

            make_host = partial(RayHost, spec)
        else:
            if self._wants_window(spec):
                self.window, self.has_output = Window(), True
            extras = Extras(window=self.window, before=before, after=after, sinks=sinks)
            make_host = partial(LocalHost, spec, extras=extras)
        self.site = Site(request, spec, make_host, on_event)
        self.monitor = self.site.monitor

    @property
    def live(self) -> bool:
        """Whether it may go on for ever."""
        cameras = self.monitor.cameras.values()
        return self.site.spec.editable or any(not each.info or each.info.live for each in cameras)

    def conclude(self) -> Record:
        """Write and return the summary. Raises if an input or an output failed."""
        if self.site.finished.done():
            self.site.finished.result()
        summary = summarise(self.monitor)
        if (path := self.site.spec.settings.summary) == STANDARD_OUTPUT:
            sys.stdout.write(json.dumps(summary) + "\n")
        elif path:
            write_atomically(path, json.dumps(summary, indent=2).encode() + b"\n")
        if failure := self.failure():
            raise failure
        return summary

    def failure(self) -> Exception | None:
        outcomes, faults = self.site.host.outcomes(), []
        for name, outcome in outcomes.items():
            camera = self.monitor.camera(name)
            decoded, failed = camera.metrics["decoded"], camera.metrics["failed"]
            if outcome.error and len(outcomes) == 1:
                return outcome.error
            if outcome.error:
                faults.append(f"{name} could not be read")
            elif outcome.failed:
                faults.append(f"{failed} of {decoded} frames of {name} failed")
            elif camera.state.enabled and not (decoded or self.site.stopped_by_user):
                faults.append(f"{name} gave no frame")
        kind: type[LensflowError] = SourceError if faults else OutputError
        for name, output in self.monitor.outputs.copy().items():
            if output.failed:
                faults.append(f"{output.failed} writes to '{name}' failed")
        if not faults:
            return None
        return kind(f"Incomplete: {'; '.join(faults)}. The log gives the causes.")

    def _wants_window(self, spec: SiteSpec) -> bool:
        if spec.settings.show is not None:
            return spec.settings.show
        webcam = any(webcam_name(each.settings.source_text) for each in spec.cameras.values())
        return webcam and not self.has_output and has_screen()


def _has_output(spec: SiteSpec) -> bool:
    site = spec.settings
    shared = site.results, site.events, site.masks, site.mqtt, site.web, site.describe, spec.sinks
    kept = site.webhooks or spec.keeps_history
    return any(shared) or bool(kept) or any(each.outputs for each in spec.cameras.values())
