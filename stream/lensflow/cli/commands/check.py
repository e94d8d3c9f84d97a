"""`lensflow check`: tries each camera, model and the broker, and writes nothing."""

from __future__ import annotations

import os
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from pathlib import Path

import numpy as np

from lensflow.api.pipeline import close_steps, run_steps, still_result
from lensflow.config.recipe import load_recipe
from lensflow.config.resolve import Deployment, Request, resolve
from lensflow.config.settings import CameraSettings
from lensflow.core.address import Address
from lensflow.core.errors import LensflowError, OutputError, SourceError, describe
from lensflow.core.metrics import CameraMetrics
from lensflow.runtime.background import BackgroundLoop
from lensflow.sinks.mqtt.probe import try_broker
from lensflow.sinks.rtsp import probe_server
from lensflow.site.assembly import Assembler
from lensflow.site.clips import check_clips
from lensflow.site.destinations import Destination, check_destinations, record_files
from lensflow.site.readers import clip_reader_for, reader_for, steps_for
from lensflow.site.services import state_dir_of
from lensflow.sources.reader import Reader
from lensflow.steps.model_step import ModelStep

_CAMERAS_AT_ONCE = 16


def check(config: Path) -> int:
    """Prints a line for each thing tried, and returns the exit status."""
    deployment = resolve(Request(config=config))
    print(f"ok    {config}")
    status = 0
    for subject, attempt in _attempts(deployment):
        try:
            print(f"ok    {subject}: {attempt()}", flush=True)
        except LensflowError as error:
            print(f"FAIL  {subject}: {describe(error)}", flush=True)
            status = max(status, error.exit_status)
    return status


def _attempts(deployment: Deployment) -> Iterator[tuple[str, Callable[[], str]]]:
    assembler, loop, cameras = Assembler(), BackgroundLoop(), deployment.cameras
    pool = ThreadPoolExecutor(_CAMERAS_AT_ONCE)  # a dead camera takes seconds to say so
    frames = {name: pool.submit(_try_camera, camera) for name, camera in cameras.items()}
    pool.shutdown(wait=False)  # nor may it hold up Ctrl-C
    for name, camera in cameras.items():
        yield f"camera {name}", frames[name].result
        if camera.clip_source:
            yield f"clip_source of {name}", partial(_try_camera, camera, clip_reader_for)
        yield f"pipeline of {name}", partial(_try_pipeline, name, camera, assembler, loop)
    yield "outputs", partial(_try_outputs, deployment)
    if mqtt := deployment.settings.mqtt:
        yield f"broker {mqtt.address.server}", lambda: loop.submit(try_broker(mqtt)).result()
    loop.close()


def _try_camera(
    camera: CameraSettings, read: Callable[[CameraSettings], Reader] = reader_for
) -> str:
    reader, metrics = read(camera), CameraMetrics()
    reader.check()
    for decoded in reader.read(threading.Event(), metrics):
        width, height = (decoded.rotated(camera.rotate) if camera.rotate else decoded).size
        return f"{width}x{height}, {metrics.decoder} decoding"
    raise SourceError("it ended without a frame. Check that it plays.")


def _try_pipeline(
    name: str, camera: CameraSettings, assembler: Assembler, loop: BackgroundLoop
) -> str:
    recipe = load_recipe(camera.pipeline)
    steps = steps_for(camera, recipe, assembler, fall_back=False)
    try:
        if camera.wants_clips:
            check_clips(name, steps)
        loop.submit(run_steps(steps, still_result(np.zeros((360, 640, 3), np.uint8), 0))).result()
    finally:
        loop.submit(close_steps(steps)).result()
    devices = dict.fromkeys(s.runner.engine.device for s in steps if isinstance(s, ModelStep))
    return f"{recipe.name} runs on {' and '.join(devices) or 'CPU'}"


def _try_outputs(deployment: Deployment) -> str:
    settings, several = deployment.settings, len(deployment.cameras) > 1
    routes = {}
    for name, camera in deployment.cameras.items():
        with suppress(SourceError):  # it has had its own line
            routes[name] = reader_for(camera), Destination.of(settings, name if several else None)
    check_destinations(settings, routes, deployment.files_read())
    clips = any(camera.wants_clips for camera in deployment.cameras.values())
    state = (
        state_dir_of(settings)
        if settings.mqtt or settings.web or settings.events or clips
        else None
    )
    for path in (*record_files(settings).values(), settings.output, settings.masks, state):
        if isinstance(path, Address):
            try:
                probe_server(path)
            except OutputError as error:
                raise OutputError(f"RTSP server {path.server}: {error}") from None
        elif path:
            nearest = next(p for p in (path, *path.absolute().parents) if os.access(p, os.F_OK))
            if not os.access(nearest, os.W_OK) or (nearest != path and not nearest.is_dir()):
                raise OutputError(f"Cannot write {path}. Check {nearest} and its permissions.")
    return "can be written"
