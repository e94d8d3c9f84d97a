"""`lensflow upscale`."""

from __future__ import annotations

import logging
from collections.abc import Coroutine
from contextlib import closing
from pathlib import Path
from typing import Any

from lensflow.api.job import Job
from lensflow.cli.commands.run import run
from lensflow.config.resolve import Request, resolve
from lensflow.config.settings import CameraSettings
from lensflow.core.errors import ConfigError, SourceError
from lensflow.core.files import identity, prepare_file
from lensflow.runtime.background import BackgroundLoop
from lensflow.sinks import video
from lensflow.site.destinations import Destination
from lensflow.site.readers import reader_for
from lensflow.sources.picture_file import is_picture, read_header
from lensflow.sources.video_file import VideoFile
from lensflow.tools.batch.folder import FolderRun
from lensflow.tools.batch.meter import Meter
from lensflow.tools.batch.survey import survey, writable_name
from lensflow.tools.batch.worker import Worker

log = logging.getLogger("lensflow")


def upscale(source: str, flags: dict[str, Any], *, retry_failed: bool, overwrite: bool) -> None:
    flags = flags | {"pipeline": "upscale"}
    deployment = resolve(Request(sources=[source], flags=flags))
    [camera] = deployment.cameras.values()
    assert camera.source is not None
    path = Path(camera.source.get_secret_value())
    if path.is_dir():
        output = Path(flags["output"]).expanduser()
        if output.is_file() or not isinstance(deployment.settings.output, Path):
            raise ConfigError("The input is a folder, so --output has to be one too.")
        _folder(
            path,
            output,
            camera,
            deployment.settings.cluster,
            retry_failed=retry_failed,
            overwrite=overwrite,
        )
        return
    if retry_failed or deployment.settings.cluster:
        raise ConfigError("--retry-failed and --cluster are for a folder. Leave them out.")
    reader, to = reader_for(camera), Destination.of(deployment.settings, None)
    if to.output and path.is_file() and is_picture(path) and to.kind != "video":
        _picture(
            path, to.output / writable_name(path.name) if to.kind == "folder" else to.output, camera
        )
        return
    if to.kind == "picture":
        raise ConfigError("One picture cannot hold a video. Give --output a name such as out.mp4.")
    if to.output and to.kind == "folder" and isinstance(reader, VideoFile):
        writable = path.suffix.lower() in video.FORMATS
        flags["output"] = to.output / (path.name if writable else f"{path.name}.mp4")
    run(job := Job(Request(sources=[source], flags=flags)))
    if job.stopped_by_user and not job.live:  # the video plays, but it is not the whole
        raise KeyboardInterrupt


def _picture(source: Path, target: Path, camera: CameraSettings) -> None:
    if identity(source) == identity(target):
        raise ConfigError(f"--output would overwrite its input, {source}. Choose another path.")
    read_header(source)  # before a download that would be for nothing
    worker = Worker(camera)
    width, height = worker.size_of_result(source)
    prepare_file(target)
    _complete(worker.upscale(source, target))
    log.info("Wrote %s, at %dx%d.", target, width, height)


def _folder(
    folder: Path, output: Path, camera: CameraSettings, cluster: str | None, **which: bool
) -> None:
    found = survey(folder, output)
    if not found.items and not found.unreadable:
        raise SourceError(f"There are no pictures in {folder}. Upscale each video on its own.")
    batch = FolderRun(_worker(camera, cluster), found, output)
    chosen = batch.choose(**which)
    try:
        with Meter(chosen.values()) as meter:
            _complete(batch.work(chosen, meter))
    except KeyboardInterrupt:
        log.info("Stopped. The same command goes on from here.")
        raise
    finally:
        log.info("%s", batch.summary())
    batch.conclude()


def _worker(camera: CameraSettings, cluster: str | None) -> Worker:
    if cluster is None:
        return Worker(camera)
    from lensflow.tools.batch.cluster_worker import ClusterWorker

    return ClusterWorker(camera, cluster)


def _complete(work: Coroutine[Any, Any, None]) -> None:
    """On a loop of its own, so that Ctrl-C waits for no picture."""
    with closing(BackgroundLoop()) as loop:
        loop.submit(work).result()
