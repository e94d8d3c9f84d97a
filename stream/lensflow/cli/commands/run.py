"""`lensflow run`."""

from __future__ import annotations

import logging
import sys

from lensflow.api.foreground import Foreground
from lensflow.api.job import Job
from lensflow.cli.progress import Progress, one_line
from lensflow.core.terminal import console
from lensflow.sinks.json_lines import STANDARD_OUTPUT

log = logging.getLogger("lensflow")


def run(job: Job, *, plain: bool = False) -> None:
    settings = job.deployment.settings
    in_use = {
        f"{model} on {how['device']} in {how['precision']}": None
        for camera in job.statistics.cameras.values()
        for model, how in camera.models.items()
    }
    if in_use:
        log.info("Running %s.", ", ".join(in_use))
    if not job.has_output and not settings.summary:
        log.info("No output was chosen: see --output, --results, --events, --mqtt and --web.")
    # A display that redraws itself would swallow records on standard output.
    records_shown = STANDARD_OUTPUT in (settings.results, settings.events)
    draw = console.is_terminal and sys.stderr.isatty() and not plain and not records_shown
    with Progress(job.statistics, cameras=job.live, draw=draw) as progress:
        Foreground(job, progress.tick).run(signals=True)
    for name, camera in job.statistics.summary()["cameras"].items():
        if camera["decoded"]:
            log.info("%s", one_line(name, camera))
    job.conclude()
