"""Painted pictures and masks, as files."""

from __future__ import annotations

import asyncio
import logging
import re
import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np

from lensflow.core.errors import ConfigError, OutputError
from lensflow.core.frame import Frame
from lensflow.core.result import Result
from lensflow.core.sink import BlockingSink, Sink
from lensflow.core.step import Step
from lensflow.media.picture_writer import SUFFIXES, holds_alpha, write_mask, write_picture
from lensflow.sinks.output import Earlier, FileTarget, OutputContext, Stills
from lensflow.system.files import dated, prepare_folder, writing
from lensflow.system.metrics import OutputMetrics

log = logging.getLogger("lensflow")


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
        if frame.stem is None:
            self._clear_once()
            name = f"frame-{frame.index:06}{self._suffix}"
        else:
            assert frame.file
            name = still_name(frame.file, frame.stem, keep_format=self._keep_format)
        if not self._folder.is_dir():
            prepare_folder(self._folder)
        return self._folder / name

    def _clear_once(self) -> None:
        """Remove or set aside an earlier run's frames, which would pass for this one's."""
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
    """Writes each frame as a picture, to wherever `place_for` says."""

    def __init__(self, place_for: Callable[[Frame], Path], context: OutputContext) -> None:
        self.name = context.name
        self._place_for = place_for
        self._render = context.render

    def write(self, result: Result) -> None:
        write_picture(self._place_for(result.frame), self._render(result))


class PictureTarget(FileTarget):
    """One file, which always holds the latest frame."""

    forms = SUFFIXES

    def files(self, stills: Stills) -> Iterator[Path]:
        if len(stills) > 1:
            raise ConfigError("One picture cannot hold a folder's. Give --output a folder.")
        yield self.path

    def with_transparency(self) -> Self:
        return self if holds_alpha(self.path) else super().with_transparency()

    def sink(self, context: OutputContext) -> Sink:
        return PictureSink(lambda _: self.path, context)


@dataclass(frozen=True)
class FolderTarget(FileTarget):
    """A folder, with a picture for each frame."""

    all_png: bool = False

    @classmethod
    def from_path(cls, path: Path, *, is_folder: bool) -> Self | None:
        return cls(path) if is_folder else None

    def for_camera(self, camera: str) -> Self:
        return replace(self, path=self.path / camera)

    def files(self, stills: Stills) -> Iterator[Path]:
        yield self.path
        for file, stem in stills:
            yield self.path / still_name(file, stem, keep_format=not self.all_png)

    def with_transparency(self) -> Self:
        return replace(self, all_png=True)

    def locked_path(self, *, stills: bool) -> Path | None:
        return None if stills else self.path  # runs may share one for pictures with their own names

    def prepare(self) -> None:
        prepare_folder(self.path)

    def sink(self, context: OutputContext) -> Sink:
        suffix = ".png" if self.all_png else ".jpg"
        folder = context.keep(
            self,
            lambda: PictureFolder(
                self.path, suffix, keep_format=not self.all_png, earlier=context.earlier
            ),
        )
        return PictureSink(folder.place_for, context)


class MaskWriter(Step):
    """Writes each frame's mask. It is the last step, so that no record names a missing file."""

    name = "masks"
    changes_picture = False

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
