"""`lensflow check`: tries each camera, model and output, and the broker, and writes nothing."""

from __future__ import annotations

import logging
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from pathlib import Path

import numpy as np

from lensflow.cli.commands.check_storage import bytes_a_second, storage_outlook
from lensflow.config.resolve import resolve_what_is_sound
from lensflow.config.spec import CameraSpec, Request, SiteSpec
from lensflow.core.errors import ConfigError, LensflowError, SourceError, describe
from lensflow.core.frame import still_frame
from lensflow.core.step import close_steps
from lensflow.runtime.background import BackgroundLoop
from lensflow.runtime.step_chain import StepChain
from lensflow.schema.validation import Faults
from lensflow.sinks.mqtt.probe import try_broker
from lensflow.site.assembly import Assembler
from lensflow.site.identity import has_a_store
from lensflow.site.learning import Learner
from lensflow.site.output_checks import check_outputs
from lensflow.site.readers import reader_for, record_reader_for
from lensflow.site.tenancy import writers_of
from lensflow.sources.reader import Reader
from lensflow.system.files import check_writable
from lensflow.system.metrics import CameraMetrics

log = logging.getLogger("lensflow")

_CAMERAS_AT_ONCE = 16

Attempt = tuple[str, Callable[[], str]]  # its subject, and what gives its finding or raises


def check(config: Path) -> int:
    """Print a line for each thing tried, and return the exit status.

    Every fault of the file is reported, and all that is sound in it is still tried.
    """
    faults = Faults()
    spec = resolve_what_is_sound(Request(config=config), faults)
    for fault in faults.messages:
        log.error("%s", describe(ConfigError(fault)))
    print(f"FAIL  {config}" if faults.messages else f"ok    {config}", flush=True)
    status = ConfigError.exit_status if faults.messages else 0
    for subject, attempt in _attempts(spec):
        try:
            print(f"ok    {subject}: {attempt()}", flush=True)
        except LensflowError as error:
            print(f"FAIL  {subject}: {describe(error)}", flush=True)
            status = max(status, error.exit_status)
    return status


def _attempts(spec: SiteSpec) -> Iterator[Attempt]:
    assembler, loop = Assembler(), BackgroundLoop()
    pool = ThreadPoolExecutor(_CAMERAS_AT_ONCE)  # a dead camera takes seconds to say so
    frames = {name: pool.submit(_try_camera, camera) for name, camera in spec.cameras.items()}
    writers = writers_of(
        spec.cameras, snapshots=has_a_store(spec) and spec.settings.keeps_snapshots
    )
    rates = {
        name: pool.submit(_try_bit_rate, spec.cameras[name], frames[name])
        for name in writers["recording"]
    }
    pool.shutdown(wait=False)  # nor may it hold up Ctrl-C
    for name, camera in spec.cameras.items():
        yield f"camera {name}", frames[name].result
        if camera.settings.record_source:
            yield f"clip_source of {name}", partial(_try_camera, camera, record_reader_for)
        yield f"pipeline of {name}", partial(_try_pipeline, camera, assembler, loop)
    yield from _known_attempts(spec)
    yield from _output_attempts(spec)
    if any(writers.values()):
        yield (
            "storage",
            lambda: storage_outlook(spec, writers, sum(r.result() for r in rates.values())),
        )
    if mqtt := spec.settings.mqtt:
        yield f"broker {mqtt.address.server}", lambda: loop.submit(try_broker(mqtt)).result()
    loop.close()


def _try_camera(camera: CameraSpec, read: Callable[[CameraSpec], Reader] = reader_for) -> str:
    reader, metrics, rotate = read(camera), CameraMetrics(), camera.settings.rotate
    reader.check()
    for decoded in reader.read(threading.Event(), metrics):
        width, height = (decoded.rotated(rotate) if rotate else decoded).picture.size
        return f"{width}x{height}, {metrics.decoder} decoding"
    raise SourceError("it ended without a frame. Check that it plays.")


def _try_bit_rate(camera: CameraSpec, tried: Future[str]) -> float:
    """Bytes a second, or 0 for a camera that has failed: it must not get a wrong login again."""
    with suppress(LensflowError):
        tried.result()
        return bytes_a_second(camera)
    return 0


def _try_pipeline(camera: CameraSpec, assembler: Assembler, loop: BackgroundLoop) -> str:
    assembly = assembler.assemble(camera)
    blank = still_frame(np.zeros((360, 640, 3), np.uint8))
    try:
        loop.submit(StepChain(assembly.steps).run_alone(blank)).result()
    except LensflowError:
        raise
    except Exception as error:  # in another package's step
        raise LensflowError(f"a blank picture failed: {describe(error)}") from error
    finally:
        loop.submit(close_steps(assembly.steps)).result()
    if camera.settings.wants_clips and not assembly.info.event_types:
        log.warning("The pipeline of %s makes no events, so it has no clips.", camera.name)
    devices = dict.fromkeys(model["device"] for model in assembly.info.models.values())
    return f"{camera.pipeline.name} runs on {' and '.join(devices) or 'CPU'}"


def _known_attempts(spec: SiteSpec) -> Iterator[Attempt]:
    """One line for each example that would not be used, and one for all the others."""
    try:
        known = Learner().learn(spec.known)
    except LensflowError as error:  # of a model
        yield "known", partial(_raise, error)
        return
    for fault in dict.fromkeys(known.faults.values()):
        yield "known", partial(_raise, ConfigError(fault))
    if count := len(known.examples):
        yield "known", lambda: f"{count} example{'s' * (count > 1)} in {spec.settings.known}"


def _output_attempts(spec: SiteSpec) -> Iterator[Attempt]:
    """One line for each fault, or else one for all of them."""
    failures: dict[str, LensflowError] = {}
    for probe in _probes(spec):
        try:
            probe()
        except LensflowError as error:
            failures[str(error)] = error
    for failure in failures.values():
        yield "outputs", partial(_raise, failure)
    if not failures:
        yield "outputs", lambda: "can be written"


def _probes(spec: SiteSpec) -> Iterator[Callable[[], None]]:
    settings, cameras, readers = spec.settings, spec.cameras.values(), {}
    for camera in cameras:
        with suppress(LensflowError):  # it has had its own line
            readers[camera.name] = reader_for(camera)
    yield partial(check_outputs, spec, readers)
    paths = [*settings.record_files.values(), settings.masks]
    clips = any(camera.settings.wants_clips for camera in cameras)
    if settings.mqtt or settings.web or settings.events or clips:
        paths.append(settings.state_folder)
    yield from (partial(check_writable, path) for path in paths if path)
    yield from (target.probe for camera in cameras for target in camera.outputs)


def _raise(error: LensflowError) -> str:
    raise error
