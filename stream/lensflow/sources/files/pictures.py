"""A still picture, or a folder of them."""

from __future__ import annotations

import logging
import os
import re
import threading
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from lensflow.core.errors import SourceError
from lensflow.core.picture import Picture
from lensflow.sources.files.picture_file import (
    SUFFIXES,
    is_picture,
    read_header,
    read_picture,
    unreadable,
)
from lensflow.sources.reader import Decoded, Reader
from lensflow.system.metrics import CameraMetrics

log = logging.getLogger("lensflow")

_MAX_DIGITS = 32
# A point begins a fraction after a time stamp, as in 1700000000.25, and not in cam1.10.
_NUMBER = re.compile(r"[0-9]{6,}\.[0-9]+|[0-9]+")


def names_pictures(path: Path) -> bool:
    # Path.is_dir raises for a name that is too long.
    return os.path.isdir(path) or path.suffix.lower() in SUFFIXES  # noqa: PTH112


def pictures_in(folder: Path) -> list[Path]:
    """List a folder's pictures, with 2 before 10, and without subfolders or hidden files."""
    try:
        paths = sorted(folder.iterdir(), key=lambda path: natural_order(path.name))
    except OSError as error:
        raise unreadable(folder, error) from error
    return [path for path in paths if is_picture(path) and not path.is_dir()]


def natural_order(name: str) -> tuple[str, str]:
    """A key that sorts the numbers in a name by their value."""

    def padded(number: re.Match[str]) -> str:
        whole, _, fraction = number[0].partition(".")
        return whole.zfill(_MAX_DIGITS) + fraction.ljust(_MAX_DIGITS, "0")

    return _NUMBER.sub(padded, name), name


def unique_stems(paths: Sequence[Path]) -> list[str]:
    """Give each path a distinct stem for its output files.

    `a.png` and `a.jpg` keep their suffixes. Case is ignored, as on Windows and macOS.
    """
    counts = Counter(path.stem.casefold() for path in paths)
    taken = {stem for stem, count in counts.items() if count == 1}
    stems = []
    for path in paths:
        stem = path.stem
        if counts[stem.casefold()] > 1:
            stem, number = path.name, 1
            while stem.casefold() in taken:
                number += 1
                stem = f"{path.name}-{number}"
            taken.add(stem.casefold())
        stems.append(stem)
    return stems


class Pictures(Reader):
    """Reads unrelated pictures, a second of media time apart. In a folder, bad ones are skipped."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._folder = path.is_dir()
        self.files = pictures_in(path) if self._folder else [path]

    def check(self) -> None:
        if not self.files:
            raise SourceError(
                f"There are no pictures in {self.path}. Subfolders and videos are not read: "
                "name them as sources of their own."
            )
        if not self._folder:
            read_header(self.path)

    def read(self, stop: threading.Event, metrics: CameraMetrics) -> Iterator[Decoded]:
        metrics.expected, metrics.decoder = len(self.files), "software"
        for path, stem in zip(self.files, unique_stems(self.files), strict=True):
            if stop.is_set():
                return
            try:
                with metrics.timing("decode"):
                    decoded = _still(path, stem)
            except SourceError as error:
                if not self._folder:
                    raise
                log.error("%s", error)
                metrics.add("decoded")
                metrics.add("failed")
            else:
                yield decoded


def _still(path: Path, stem: str) -> Decoded:
    pixels, metadata = read_picture(path)
    picture = Picture.of(pixels)
    return Decoded(picture=picture, stamp=None, duration=1, file=path, stem=stem, metadata=metadata)
