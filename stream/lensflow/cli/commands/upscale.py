"""`lensflow upscale`."""

from __future__ import annotations

import logging
from functools import partial
from pathlib import Path
from typing import Any

from lensflow.api.job import Job
from lensflow.cli.commands.run import run
from lensflow.config.recipe import load_recipe
from lensflow.config.resolve import resolve
from lensflow.config.settings import RunSettings
from lensflow.config.spec import CameraSpec, Request, SiteSpec
from lensflow.core.errors import ConfigError, SourceError
from lensflow.media.video_formats import Encoding
from lensflow.runtime.background import run_blocking
from lensflow.schema.validation import parse
from lensflow.schema.yaml_file import Document
from lensflow.sinks.pictures import FolderTarget, PictureTarget
from lensflow.sinks.video import VideoTarget
from lensflow.site.readers import reader_for
from lensflow.sources.files.picture_file import is_picture, read_header
from lensflow.sources.files.pictures import Pictures
from lensflow.sources.files.video import VideoFile
from lensflow.system.address import resembles_address
from lensflow.system.files import identity, is_device, prepare_file
from lensflow.tools.batch.folder import FolderRun, Settings
from lensflow.tools.batch.journal import fingerprint
from lensflow.tools.batch.meter import Meter
from lensflow.tools.batch.survey import picture_name, survey, video_name
from lensflow.tools.batch.video import upscale_video
from lensflow.tools.batch.worker import Worker

log = logging.getLogger("lensflow")

Flags = dict[str, Any]

_DEFAULT_QUALITY = "high"


def upscale(source: str, flags: Flags, *, retry_failed: bool, overwrite: bool) -> None:
    flags = {key: value for key, value in flags.items() if value is not None}
    chosen = {key: flags.pop(key) for key in ("codec", "quality") if key in flags}
    encoding = parse(RunSettings, Document({"quality": _DEFAULT_QUALITY, **chosen})).encoding
    path, output = Path(source).expanduser(), Path(flags["output"]).expanduser()
    flags["pipeline"] = "upscale"
    if path.exists() and not path.is_char_device():  # a file can wait for the larger model
        flags.setdefault("model", load_recipe("upscale").file.for_pictures["upscale"])
    if path.is_dir() and not resembles_address(str(flags["output"])):
        flags["output"] = f"{output}/"  # whatever its name ends in
    is_one_picture = path.is_file() and is_picture(path)
    if is_one_picture and output.suffix.lower() == ".gif":  # which no pipeline writes
        del flags["output"]
    spec = resolve(Request(sources=[source], flags=flags))
    [camera] = spec.cameras.values()
    [target] = camera.outputs or [PictureTarget(output)]
    if path.is_dir():
        if output.is_file() or not isinstance(target, FolderTarget):
            raise ConfigError("The input is a folder, so --output has to be one too.")
        _folder(path, output, spec, flags, encoding, retry_failed=retry_failed, overwrite=overwrite)
        return
    if retry_failed or spec.settings.cluster:
        raise ConfigError("--retry-failed and --cluster are for a folder. Leave them out.")
    reader = reader_for(camera)
    if is_one_picture and isinstance(target, FolderTarget | PictureTarget):
        if chosen:
            raise ConfigError("--codec and --quality are for a video. Leave them out.")
        written = output / picture_name(path) if isinstance(target, FolderTarget) else output
        _picture(path, written, camera)
        return
    if isinstance(target, PictureTarget):
        raise ConfigError("One picture cannot hold a video. Give --output a name such as out.mp4.")
    if isinstance(reader, Pictures) and read_header(path).frames > 1:
        raise ConfigError(f"{path} has several frames. End --output in .webp, .png, .gif or .tif.")
    if isinstance(target, FolderTarget) and isinstance(reader, VideoFile):
        target = VideoTarget(output / video_name(path, encoding))
        flags["output"] = target.path
    if isinstance(target, VideoTarget):
        chosen = {"codec": encoding.codec, "quality": encoding.quality}
    request = Request(sources=[source], flags=flags | chosen)
    is_file_to_file = isinstance(target, VideoTarget) and not is_device(target.path)
    if is_file_to_file and isinstance(reader, VideoFile) and path.is_file():
        upscale_video(resolve(request))
        return
    run(job := Job(request))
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
    folder: Path, output: Path, spec: SiteSpec, flags: Flags, encoding: Encoding, **which: bool
) -> None:
    found, [camera] = survey(folder, output, encoding), spec.cameras.values()
    if not found.items and not found.unreadable:
        raise SourceError(f"There are no pictures or videos in {folder}. Choose another folder.")
    worker, model = _worker(camera, spec.settings.cluster), fingerprint(camera)
    settings = Settings(model, f"{model} {encoding.codec or 'default'} {encoding.quality}")
    batch = FolderRun(worker, found, output, settings)
    pictures, videos = batch.choose(**which)
    for_videos = flags | {"cluster": None, "codec": encoding.codec, "quality": encoding.quality}
    try:
        with Meter(sum(pictures.values()), count=len(pictures)) as meter:
            run_blocking(batch.work_on_pictures(pictures, meter))
        batch.work_on_videos(videos, partial(_video_of_a_folder, for_videos))
    except KeyboardInterrupt:
        log.info("Stopped. The same command goes on from here.")
        raise
    finally:
        log.info("%s", batch.summary())
    batch.conclude()


def _video_of_a_folder(flags: Flags, source: Path, target: Path) -> None:
    upscale_video(resolve(Request(sources=[source.absolute()], flags=flags | {"output": target})))


def _worker(camera: CameraSpec, cluster: str | None) -> Worker:
    if cluster is None:
        return Worker(camera)
    from lensflow.tools.batch.cluster_worker import ClusterWorker

    return ClusterWorker(camera, cluster)
