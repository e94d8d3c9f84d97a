"""Upscales one picture file into another."""

from __future__ import annotations

import asyncio
import logging
import os
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path

from lensflow.config.spec import CameraSpec
from lensflow.core.errors import ConfigError, SourceError
from lensflow.core.frame import Frame, Size, still_frame
from lensflow.core.result import Result
from lensflow.media import deep_picture_writer
from lensflow.media.picture_writer import Animation, holds_frames, write_animation, write_picture
from lensflow.site.allocation import Workload, allocate_alone
from lensflow.site.assembly import Assembler
from lensflow.sources.files.picture_file import (
    MAX_MEGAPIXELS,
    read_animation,
    read_deep,
    read_header,
    read_picture,
)
from lensflow.sources.reader import MAX_SIDE
from lensflow.steps.effects.upscale import MEGAPIXELS_OF_A_PICTURE, Upscale
from lensflow.system.files import prepare_folder
from lensflow.vision.resampling import with_depth

log = logging.getLogger("lensflow")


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
        width, height = self.step.size_for(header.size, still=True)
        if header.frames * width * height > MEGAPIXELS_OF_A_PICTURE * 1e6:
            raise SourceError(
                f"The {header.frames} frames of {source} would be over the limit of "
                f"{MEGAPIXELS_OF_A_PICTURE} megapixels. Choose a smaller --scale."
            )
        return width, height

    async def upscale(self, source: Path, target: Path) -> None:
        header = await asyncio.to_thread(read_header, source)
        write: Callable[[], None]
        if header.frames > 1:
            if not holds_frames(target):
                raise ConfigError(
                    f"{source} has {header.frames} frames, and {target.name} can hold one. "
                    "End its name in .gif, .webp, .png, .avif or .tif."
                )
            if header.white > 255:
                log.warning("%s has several frames, so they keep only 8 of their bits.", source)
            frames, plays = await asyncio.to_thread(read_animation, source)
            enlarged = [await self._enlarged(frame) for frame in frames]
            write = partial(write_animation, target, Animation(enlarged, plays))
        else:
            large = await self._enlarged(
                still_frame(*await asyncio.to_thread(read_picture, source))
            )
            write = partial(write_picture, target, large)
            if header.white > 255 and not self.step.compares:
                write = partial(_write_deep, source, header.white, target, large)
        await asyncio.to_thread(_write, write, source, target)

    async def _enlarged(self, frame: Frame) -> Frame:
        return (await self.step.process(Result(frame=frame))).frame


def is_fresh(source: Path, target: Path) -> bool:
    """Whether the target exists, and is no older than its source."""
    try:
        return target.stat().st_size > 0 and target.stat().st_mtime >= source.stat().st_mtime
    except OSError:
        return False


def has_size(picture: Path, size: Size) -> bool:
    too_large_to_open = size[0] * size[1] > MAX_MEGAPIXELS * 1e6 or max(size) > MAX_SIDE
    try:
        return read_header(picture).size == size
    except SourceError:
        return too_large_to_open


def date_after(source: Path, target: Path) -> None:
    """Make the target newer than its source, which a wrong clock may have dated in the future."""
    with suppress(OSError):
        if (dated := source.stat().st_mtime) > target.stat().st_mtime:
            os.utime(target, (dated + 2, dated + 2))


def _write_deep(source: Path, white: int, target: Path, large: Frame) -> None:
    deep = (
        read_deep(source, white) if target.suffix.lower() in deep_picture_writer.SUFFIXES else None
    )
    if deep is None:
        log.warning("%s has only 8 of the 16 bits of %s. Use .png or .tif.", target, source.name)
        write_picture(target, large)
    else:
        deep_picture_writer.write_deep_picture(target, with_depth(large.bgr, deep), large.metadata)


def _write(write: Callable[[], None], source: Path, target: Path) -> None:
    if not target.parent.is_dir():
        prepare_folder(target.parent)
    write()
    date_after(source, target)
