"""`lensflow run`."""

from __future__ import annotations

import logging
import sys

from lensflow.api.foreground import Foreground
from lensflow.api.job import Job
from lensflow.cli.progress import Progress, one_line
from lensflow.sinks.json_lines import STANDARD_OUTPUT
from lensflow.system.statistics import summarise
from lensflow.system.terminal import console

log = logging.getLogger("lensflow")


def run(job: Job, *, plain: bool = False) -> None:
    """Run a job and show its progress."""
    settings = job.site.spec.settings
    in_use = {
        f"{model} on {how['device']} in {how['precision']}".removesuffix(" in unknown"): None
        for camera in job.monitor.cameras.values()
        if camera.info
        for model, how in camera.info.pipeline.models.items()
    }
    if in_use:
        log.info("Running %s.", ", ".join(in_use))
    clips = any(camera.settings.wants_clips for camera in job.site.spec.cameras.values())
    if not (job.has_output or clips or settings.summary):
        log.info("No output was chosen: see --output, --results, --events, --mqtt and --web.")
    # A display that redraws itself would swallow records on standard output.
    records_shown = STANDARD_OUTPUT in (settings.results, settings.events)
    draw = console.is_terminal and sys.stderr.isatty() and not plain and not records_shown
    progress = Progress(job.monitor, cameras=job.live, draw=draw)
    with progress.showing():
        Foreground(job, progress.tick).run(signals=True)
    for name, camera in summarise(job.monitor)["cameras"].items():
        if camera["decoded"]:
            log.info("%s", one_line(name, camera, job.monitor))
    job.conclude()
