"""`lensflow upscale`."""

from __future__ import annotations

import logging
from pathlib import Path
from typing import Any

from lensflow.api.job import Job
from lensflow.cli.commands.run import run
from lensflow.config.resolve import resolve
from lensflow.config.spec import CameraSpec, Request
from lensflow.core.address import resembles_address
from lensflow.core.errors import ConfigError, SourceError
from lensflow.core.files import identity, prepare_file
from lensflow.runtime.background import run_blocking
from lensflow.sinks import video
from lensflow.sinks.pictures import FolderTarget, PictureTarget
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
    output = Path(flags["output"]).expanduser()
    if Path(source).expanduser().is_dir() and not resembles_address(str(flags["output"])):
        flags["output"] = f"{output}/"  # whatever its name ends in
    spec = resolve(Request(sources=[source], flags=flags))
    [camera] = spec.cameras.values()
    [target] = camera.outputs
    path, cluster = Path(camera.settings.source_text), spec.settings.cluster
    if path.is_dir():
        if output.is_file() or not isinstance(target, FolderTarget):
            raise ConfigError("The input is a folder, so --output has to be one too.")
        _folder(path, output, camera, cluster, retry_failed=retry_failed, overwrite=overwrite)
        return
    if retry_failed or cluster:
        raise ConfigError("--retry-failed and --cluster are for a folder. Leave them out.")
    reader = reader_for(camera)
    if path.is_file() and is_picture(path) and isinstance(target, FolderTarget | PictureTarget):
        into_folder = isinstance(target, FolderTarget)
        _picture(path, output / writable_name(path.name) if into_folder else output, camera)
        return
    if isinstance(target, PictureTarget):
        raise ConfigError("One picture cannot hold a video. Give --output a name such as out.mp4.")
    if isinstance(target, FolderTarget) and isinstance(reader, VideoFile):
        writable = path.suffix.lower() in video.FORMATS
        flags["output"] = output / (path.name if writable else f"{path.name}.mp4")
    run(job := Job(Request(sources=[source], flags=flags)))
    if job.site.stopped_by_user and not job.live:  # the video plays, but it is not the whole
        raise KeyboardInterrupt


def _picture(source: Path, target: Path, camera: CameraSpec) -> None:
    if identity(source) == identity(target):
        raise ConfigError(f"--output would overwrite its input, {source}. Choose another path.")
    read_header(source)  # before a download that would be for nothing
    worker = Worker(camera)
    width, height = worker.size_of_result(source)
    prepare_file(target)
    run_blocking(worker.upscale(source, target))
    log.info("Wrote %s, at %dx%d.", target, width, height)


def _folder(
    folder: Path, output: Path, camera: CameraSpec, cluster: str | None, **which: bool
) -> None:
    found = survey(folder, output)
    if not found.items and not found.unreadable:
        raise SourceError(f"There are no pictures in {folder}. Upscale each video on its own.")
    batch = FolderRun(_worker(camera, cluster), found, output)
    chosen = batch.choose(**which)
    try:
        with Meter(chosen.values()) as meter:
            run_blocking(batch.work(chosen, meter))
    except KeyboardInterrupt:
        log.info("Stopped. The same command goes on from here.")
        raise
    finally:
        log.info("%s", batch.summary())
    batch.conclude()


def _worker(camera: CameraSpec, cluster: str | None) -> Worker:
    if cluster is None:
        return Worker(camera)
    from lensflow.tools.batch.cluster_worker import ClusterWorker

    return ClusterWorker(camera, cluster)
