"""`lensflow demo`: face parsing and effects, with whatever this machine has."""

from __future__ import annotations

import logging
from pathlib import Path
from typing import Any

from lensflow.api.job import Job
from lensflow.cli.commands.run import run
from lensflow.config.spec import Request
from lensflow.core.errors import OutputError, SourceError
from lensflow.sinks.window import Window
from lensflow.sources.webcam.devices import list_webcams
from lensflow.tools.demo_panels import RECIPE, DemoPanels
from lensflow.tools.sample_clip import demo_clip

log = logging.getLogger("lensflow")

_VIDEO = Path("lensflow-demo.mp4")
_WEBCAM_SECONDS = 10


def demo(output: Path | None, duration: float | None) -> None:
    show = output is None and _window_opens()
    output = None if show else output or _VIDEO
    flags: dict[str, Any] = {"show": show, "output": output, "duration": duration}
    if not _on_webcam(flags):
        flags |= {"live": show, "loop": show, "pipeline": RECIPE}
        run(Job(Request(sources=[demo_clip()], flags=flags), after=[DemoPanels()]))
    if output:
        log.info("Wrote %s", output.absolute())


def _window_opens() -> bool:
    try:
        Window().close()
    except OutputError:
        return False
    return True


def _on_webcam(flags: dict[str, Any]) -> bool:
    if not (webcams := list_webcams()):
        log.info("There is no webcam, so this is a sample clip.")
        return False
    duration = flags["duration"] or (None if flags["show"] else _WEBCAM_SECONDS)
    flags = flags | {"mirror": True, "duration": duration}
    try:
        run(Job(Request(sources=[webcams[0].source], flags=flags)))
    except SourceError as error:
        log.warning("%s Meanwhile, this is a sample clip.", error)
        return False
    return True
