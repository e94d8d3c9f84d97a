"""`lensflow demo`: face parsing with whatever this machine has."""

from __future__ import annotations

import logging
from dataclasses import replace
from pathlib import Path
from typing import Any

import cv2

from lensflow.api.job import Job
from lensflow.cli.commands.run import run
from lensflow.config.spec import Request
from lensflow.core.errors import OutputError, SourceError
from lensflow.core.result import Result
from lensflow.sinks.window import Window
from lensflow.sources.webcam_devices import list_webcams
from lensflow.tools.sample_clip import sample_clip

log = logging.getLogger("lensflow")

_VIDEO = Path("lensflow-demo.mp4")
_WEBCAM_SECONDS = 10
_ENLARGEMENT = 4


def demo(output: Path | None, duration: float | None) -> None:
    show = output is None and _window_opens()
    output = None if show else output or _VIDEO
    flags: dict[str, Any] = {"show": show, "output": output, "duration": duration}
    if not _on_webcam(flags):
        flags |= {"live": show, "loop": show}
        run(Job(Request(sources=[sample_clip()], flags=flags), before=[enlarge]))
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


def enlarge(result: Result) -> Result:
    """The sample is 144 pixels high, which leaves no room for the readout."""
    frame = result.frame
    width, height = _ENLARGEMENT * frame.width, _ENLARGEMENT * frame.height
    pixels = cv2.resize(frame.bgr, (width, height), interpolation=cv2.INTER_CUBIC)
    return replace(result, frame=frame._showing(pixels))
