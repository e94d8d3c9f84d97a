"""Writing one picture, still or animated, in 8 bits a channel."""

from __future__ import annotations

import io
import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np
from PIL import Image

from lensflow.core.errors import OutputError
from lensflow.core.frame import Frame, Pixels
from lensflow.system.files import write_atomically

log = logging.getLogger("lensflow")

_FORMATS = {
    **dict.fromkeys((".jpg", ".jpeg", ".jpe", ".jfif"), "JPEG"),
    **dict.fromkeys((".tif", ".tiff"), "TIFF"),
    **dict.fromkeys((".ppm", ".pgm"), "PPM"),
    **{suffix: suffix[1:].upper() for suffix in (".png", ".webp", ".bmp", ".avif")},
}
SUFFIXES = tuple(_FORMATS)
_OPTIONS: dict[str, dict[str, Any]] = {
    "JPEG": {"quality": 95},
    "PNG": {"compress_level": 2},
    "WEBP": {"quality": 95, "method": 2},
    "AVIF": {"quality": 90, "speed": 9},
    "TIFF": {"compression": "tiff_lzw"},
}
_WITH_ALPHA = ("PNG", "WEBP", "TIFF", "AVIF", "GIF")
_WITH_FRAMES = _WITH_ALPHA
_WITH_EXIF = ("JPEG", "PNG", "WEBP", "AVIF")
_MAX_EXIF_BYTES = 65_533  # all that JPEG has room for


class Animation(NamedTuple):
    """The frames of an animated picture, or the pages of a TIFF."""

    frames: Sequence[Frame]
    plays: int  # 0 is for ever


def holds_alpha(path: Path) -> bool:
    return _FORMATS[path.suffix.lower()] in _WITH_ALPHA


def holds_frames(path: Path) -> bool:
    return _kind_of(path) in _WITH_FRAMES


def write_mask(path: Path, mask: Pixels) -> None:
    # OpenCV is quicker at these than Pillow. Through bytes, for non-ASCII paths on Windows.
    write_atomically(path, cv2.imencode(".png", mask)[1].tobytes())


def write_picture(path: Path, frame: Frame) -> None:
    """Write a frame in the format that the name gives, with as much metadata as that can hold."""
    _save(path, [frame], {})


def write_animation(path: Path, animation: Animation) -> None:
    frames, plays = animation
    if _kind_of(path) != "TIFF" and len({each.size for each in frames}) > 1:
        raise OutputError(f"Cannot write {path}: its pages differ in size. Use .tif.")
    # A GIF counts hundredths of a second, and browsers take one of them for ten.
    unit, least = (10, 20) if _kind_of(path) == "GIF" else (1, 0)
    ends = np.round(np.cumsum([0, *(1000 * each.timing.duration for each in frames)]) / unit) * unit
    durations = [max(int(each), least) if each else 0 for each in np.diff(ends)]
    options: dict[str, Any] = {"duration": durations}
    if _kind_of(path) != "GIF":
        options["loop"] = plays
    elif plays != 1:  # a GIF counts the repeats
        options["loop"] = max(plays - 1, 0)
    if _kind_of(path) == "GIF" and any(each.metadata.alpha is not None for each in frames):
        options["disposal"] = 2  # or earlier frames would show through
    _save(path, frames, options | {"save_all": True})


def _kind_of(path: Path) -> str:
    return "GIF" if path.suffix.lower() == ".gif" else _FORMATS[path.suffix.lower()]


def _save(path: Path, frames: Sequence[Frame], options: dict[str, Any]) -> None:
    kind, metadata = _kind_of(path), frames[0].metadata
    image, *more = (_with_alpha(_image_of(each), each.metadata.alpha, path) for each in frames)
    options = {**_OPTIONS.get(kind, {}), **options, "append_images": more}
    if metadata.profile and not (metadata.grey and kind == "WEBP"):  # which stores grey as colour
        options["icc_profile"] = metadata.profile
    if metadata.exif and kind in _WITH_EXIF and len(metadata.exif) <= _MAX_EXIF_BYTES:
        options["exif"] = metadata.exif
    content = io.BytesIO()
    try:
        image.save(content, kind, **options)
    except (OSError, ValueError, RuntimeError, KeyError) as error:
        size = f"{image.width}x{image.height}"
        raise OutputError(f"Cannot write {path}: {kind} cannot hold {size}. Use .png.") from error
    write_atomically(path, content.getbuffer())


def _with_alpha(image: Image.Image, alpha: Pixels | None, path: Path) -> Image.Image:
    if alpha is not None and _kind_of(path) == "GIF":  # whose pixels are there or not
        image = image.convert("RGB")
        image.putalpha(Image.fromarray((alpha > 127).view(np.uint8) * 255))
    elif alpha is not None and _kind_of(path) in _WITH_ALPHA:
        image.putalpha(Image.fromarray(alpha))
    elif alpha is not None and alpha.min() < 255:
        log.warning("%s cannot hold transparency, so it has white there. Use .png.", path)
        image.paste("white", mask=Image.fromarray(255 - alpha))
    return image


def _image_of(frame: Frame) -> Image.Image:
    if frame.metadata.grey:
        return Image.fromarray(cv2.cvtColor(frame.bgr, cv2.COLOR_BGR2GRAY))
    return Image.frombuffer("RGB", frame.size, np.ascontiguousarray(frame.bgr), "raw", "BGR", 0, 1)
