"""Writing one still picture."""

from __future__ import annotations

import io
import logging
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from PIL import Image

from lensflow.core.errors import OutputError
from lensflow.core.files import write_atomically
from lensflow.core.frame import Frame, Pixels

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
_WITH_ALPHA = ("PNG", "WEBP", "TIFF", "AVIF")
_WITH_EXIF = ("JPEG", "PNG", "WEBP", "AVIF")
_MAX_EXIF_BYTES = 65_533  # all that JPEG has room for


def holds_alpha(path: Path) -> bool:
    return _FORMATS[path.suffix.lower()] in _WITH_ALPHA


def write_mask(path: Path, mask: Pixels) -> None:
    # OpenCV is quicker at these than Pillow. Through bytes, for non-ASCII paths on Windows.
    write_atomically(path, cv2.imencode(".png", mask)[1].tobytes())


def write_picture(path: Path, frame: Frame) -> None:
    """Write a frame in the format that the name gives, with as much metadata as that can hold."""
    kind, metadata = _FORMATS[path.suffix.lower()], frame._metadata
    image, options = _image_of(frame), dict(_OPTIONS.get(kind, {}))
    if metadata.alpha is not None and kind in _WITH_ALPHA:
        image.putalpha(Image.fromarray(metadata.alpha))
    elif metadata.alpha is not None and metadata.alpha.min() < 255:
        log.warning("%s cannot hold transparency, so it has white there. Use .png.", path)
        image.paste("white", mask=Image.fromarray(255 - metadata.alpha))
    if metadata.profile and not (metadata.grey and kind == "WEBP"):  # which stores grey as colour
        options["icc_profile"] = metadata.profile
    if metadata.exif and kind in _WITH_EXIF and len(metadata.exif) <= _MAX_EXIF_BYTES:
        options["exif"] = metadata.exif
    content = io.BytesIO()
    try:
        image.save(content, kind, **options)
    except (OSError, ValueError, RuntimeError, KeyError) as error:
        size = f"{frame.width}x{frame.height}"
        raise OutputError(f"Cannot write {path}: {kind} cannot hold {size}. Use .png.") from error
    write_atomically(path, content.getbuffer())


def _image_of(frame: Frame) -> Image.Image:
    if frame._metadata.grey:
        return Image.fromarray(cv2.cvtColor(frame.bgr, cv2.COLOR_BGR2GRAY))
    return Image.frombuffer("RGB", frame.size, np.ascontiguousarray(frame.bgr), "raw", "BGR", 0, 1)
