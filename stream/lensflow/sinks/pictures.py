"""Painted pictures and masks, as files."""

from __future__ import annotations

import asyncio
import logging
import re
import threading
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Literal

import numpy as np

from lensflow.core.errors import OutputError
from lensflow.core.files import dated, prepare_folder, writing
from lensflow.core.frame import Frame
from lensflow.core.metrics import OutputMetrics
from lensflow.core.result import Result
from lensflow.core.stages import BlockingSink, Step
from lensflow.media.picture_writer import SUFFIXES, write_mask, write_picture

log = logging.getLogger("lensflow")

# What becomes of the files that an output finds in its place. With "resume" they are its own.
Earlier = Literal["replace", "set aside", "resume"]
Painter = Callable[[Result], Frame]  # the result's frame, as it is to be shown


def still_name(file: Path, stem: str, *, keep_format: bool) -> str:
    return file.name if keep_format and file.suffix.lower() in SUFFIXES else f"{stem}.png"


class PictureFolder:
    """Names a frame's file: after its picture, or `frame-000123` for a video's."""

    def __init__(self, folder: Path, suffix: str, *, keep_format: bool, earlier: Earlier) -> None:
        self._folder = folder
        self._suffix = suffix
        self._keep_format = keep_format
        self._earlier = earlier
        self._cleared = earlier == "resume"
        self._lock = threading.Lock()

    def place_for(self, frame: Frame) -> Path:
        if frame._stem is None:
            self._clear_once()
            name = f"frame-{frame.index:06}{self._suffix}"
        else:
            assert frame.file
            name = still_name(frame.file, frame._stem, keep_format=self._keep_format)
        if not self._folder.is_dir():
            prepare_folder(self._folder)
        return self._folder / name

    def _clear_once(self) -> None:
        """An earlier, longer run's frames would pass for this one's."""
        with self._lock, writing(self._folder):
            if self._cleared:
                return
            ours = re.compile(rf"frame-\d{{6,}}\{self._suffix}")
            frames = [path for path in self._folder.glob("frame-*") if ours.fullmatch(path.name)]
            if frames and self._earlier == "set aside":
                aside = dated(self._folder / "earlier", max(frames).stat().st_mtime)
                aside.mkdir()
                for path in frames:
                    path.rename(aside / path.name)
                log.info("The earlier frames in %s are kept in %s.", self._folder, aside)
            else:
                for path in frames:
                    path.unlink()
            self._cleared = True


class PictureSink(BlockingSink):
    """One file, which always holds the latest frame."""

    name = "output"

    def __init__(self, path: Path, painter: Painter) -> None:
        self._path = path
        self._painter = painter

    def write(self, result: Result) -> None:
        write_picture(self._path, self._painter(result))


class FolderSink(BlockingSink):
    name = "output"

    def __init__(self, folder: Path, painter: Painter, earlier: Earlier) -> None:
        self._folder = PictureFolder(folder, ".jpg", keep_format=True, earlier=earlier)
        self._painter = painter

    def write(self, result: Result) -> None:
        write_picture(self._folder.place_for(result.frame), self._painter(result))


class MaskWriter(Step):
    """An output, but placed as the last step, so that no record names a mask that is not there."""

    name = "masks"

    def __init__(self, folder: Path, metrics: OutputMetrics, earlier: Earlier) -> None:
        self._folder = PictureFolder(folder, ".png", keep_format=False, earlier=earlier)
        self._metrics = metrics

    async def process(self, result: Result) -> Result:
        try:
            return replace(result, mask_file=await asyncio.to_thread(self._write, result))
        except OutputError as error:
            self._metrics.add_failure(error)
            return result

    def _write(self, result: Result) -> Path:
        mask = result.mask
        if mask is None:
            mask = np.zeros(result.frame.size[::-1], np.uint8)
        path = self._folder.place_for(result.frame)
        write_mask(path, mask)
        return path
