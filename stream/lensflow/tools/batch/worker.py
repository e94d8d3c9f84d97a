"""Upscales one picture file into another."""

from __future__ import annotations

import asyncio
import os
from contextlib import suppress
from pathlib import Path

from lensflow.config.spec import CameraSpec
from lensflow.core.errors import SourceError
from lensflow.core.files import prepare_folder
from lensflow.core.frame import Frame, Size, still_frame
from lensflow.core.result import Result
from lensflow.media.picture_writer import write_picture
from lensflow.site.allocation import Workload, allocate_alone
from lensflow.site.assembly import Assembler
from lensflow.sources.picture_file import MAX_MEGAPIXELS, read_header, read_picture
from lensflow.sources.reader import MAX_SIDE
from lensflow.steps.upscale import Upscale


class Worker:
    """Upscales picture files in this process. The constructor blocks while it loads the model."""

    # Reading and writing overlap with inference, but large pictures go one at a time.
    pictures_at_once = 3
    pixels_at_once = 40e6

    def __init__(self, camera: CameraSpec) -> None:
        [step] = Assembler().assemble(allocate_alone(camera, Workload.PICTURES)).steps
        assert isinstance(step, Upscale)
        self.step = step

    def size_of_result(self, source: Path) -> Size:
        """The upscaled size, from the header alone. Raises SourceError for what cannot be done."""
        header = read_header(source)
        if header.several:
            raise SourceError(
                f"{source} holds several pictures, and only the first would be kept. "
                "Split it, or upscale it on its own to a video."
            )
        return self.step.size_for(header.size, still=True)

    async def upscale(self, source: Path, target: Path) -> None:
        result = await self.step.process(await asyncio.to_thread(_read, source))
        await asyncio.to_thread(_write, result.frame, source, target)


def is_done(source: Path, target: Path, size: Size) -> bool:
    """Whether the target exists, at the right size, and is no older than its source."""
    try:
        fresh = target.stat().st_mtime >= source.stat().st_mtime
        if size[0] * size[1] > MAX_MEGAPIXELS * 1e6 or max(size) > MAX_SIDE:  # too large to open
            return fresh and target.stat().st_size > 0 and not _opens(target)
        return fresh and read_header(target).size == size
    except (OSError, SourceError):
        return False


def _opens(path: Path) -> bool:
    with suppress(SourceError):
        return bool(read_header(path))
    return False


def _read(source: Path) -> Result:
    return Result(frame=still_frame(*read_picture(source)))


def _write(frame: Frame, source: Path, target: Path) -> None:
    if not target.parent.is_dir():
        prepare_folder(target.parent)
    write_picture(target, frame)
    with suppress(OSError):  # a camera with a wrong clock dates its pictures in the future
        if (dated := source.stat().st_mtime) > target.stat().st_mtime:
            os.utime(target, (dated + 2, dated + 2))
