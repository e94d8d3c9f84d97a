"""A still picture, or a folder of them."""

from __future__ import annotations

import logging
import threading
import warnings
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageOps

from lensflow.core.counters import CameraCounters
from lensflow.core.errors import SourceError, describe
from lensflow.core.frame import Pixels
from lensflow.sources.reader import Decoded, Reader, check_size

log = logging.getLogger("lensflow")

MAX_MEGAPIXELS = 120
_JPEG = (".jpg", ".jpeg", ".jpe", ".jfif")
_OTHERS = (".png", ".webp", ".bmp", ".tif", ".tiff", ".avif", ".heic", ".heif", ".ppm", ".pgm")
SUFFIXES = _JPEG + _OTHERS
# Named, so that a stray file cannot reach Pillow's more exotic readers, such as Ghostscript.
_FORMATS = ("JPEG", "PNG", "WEBP", "BMP", "TIFF", "GIF", "PPM", "AVIF", "HEIF")


@cache
def _prepare_pillow() -> None:
    import pi_heif

    pi_heif.register_heif_opener()
    # Our own limit is checked on every picture, and stray metadata is nothing to tell users of.
    warnings.filterwarnings("ignore", module=r"PIL\.")


def _open(path: Path) -> Image.Image:
    """Reads only the header."""
    _prepare_pillow()
    try:
        image = Image.open(path, formats=_FORMATS)
    except Image.DecompressionBombError:
        limit = f"the limit of {MAX_MEGAPIXELS} megapixels"
        raise SourceError(f"{path} is over {limit}. Scale it down first.") from None
    except Exception as error:
        raise _unreadable(path, error) from error
    try:
        check_size(str(path), image.size, MAX_MEGAPIXELS)
    except SourceError:
        image.close()
        raise
    return image


def _unreadable(path: Path, error: Exception) -> SourceError:
    if getattr(error, "errno", None):
        return SourceError(f"Cannot read {path}: {describe(error)}. Check its permissions.")
    return SourceError(f"{path} is damaged, or is not a picture. Check that it opens elsewhere.")


def read_picture(path: Path) -> Pixels:
    """Upright 8-bit BGR. Alpha is dropped, and the colours under it are kept."""
    with _open(path) as image:
        try:
            ImageOps.exif_transpose(image, in_place=True)
            if image.mode.startswith("I"):  # Pillow would clip 16-bit grey, not scale it
                grey = cv2.convertScaleAbs(np.asarray(image).astype(np.uint16), alpha=1 / 257)
                return cv2.cvtColor(grey, cv2.COLOR_GRAY2BGR)
            if image.mode == "F" and np.asarray(image).max() <= 1:
                grey = cv2.convertScaleAbs(np.asarray(image), alpha=255)
                return cv2.cvtColor(grey, cv2.COLOR_GRAY2BGR)
            rgb = np.asarray(image if image.mode == "RGB" else image.convert("RGB"))
        except Exception as error:  # Pillow's decoders raise all sorts
            raise _unreadable(path, error) from error
    return cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR)


def pictures_in(folder: Path) -> list[Path]:
    """In name order, without subfolders or hidden files."""
    try:
        paths = sorted(folder.iterdir(), key=lambda path: path.name)
    except OSError as error:
        raise _unreadable(folder, error) from error
    return [
        path
        for path in paths
        if path.suffix.lower() in (*SUFFIXES, ".gif")
        and not path.name.startswith(".")
        and not path.is_dir()
    ]


def unique_stems(paths: Sequence[Path]) -> list[str]:
    """`a.png` and `a.jpg` keep their endings. Case is no difference, as on Windows and macOS."""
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
    """Unrelated pictures, a second of media time apart. In a folder, a bad one is passed over."""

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
            _open(self.path).close()

    def read(self, stop: threading.Event, counters: CameraCounters) -> Iterator[Decoded]:
        counters.expected, counters.decoder = len(self.files), "software"
        for path, stem in zip(self.files, unique_stems(self.files), strict=True):
            if stop.is_set():
                return
            try:
                with counters.timing("decode"):
                    decoded = _still(read_picture(path), path, stem)
            except SourceError as error:
                if not self._folder:
                    raise
                log.error("%s", error)
                counters.add("decoded")
                counters.add("failed")
            else:
                yield decoded


def _still(pixels: Pixels, path: Path, stem: str) -> Decoded:
    size = pixels.shape[1], pixels.shape[0]
    return Decoded(size=size, pixels=lambda: pixels, stamp=None, duration=1, file=path, stem=stem)
