"""Writing a picture of 16 bits a channel. Pillow cannot, and OpenCV would drop its profile."""

from __future__ import annotations

import io
import zlib
from pathlib import Path

import cv2
import numpy as np
from PIL import ExifTags, PngImagePlugin, TiffImagePlugin

from lensflow.core.frame import ImageMetadata, Pixels
from lensflow.system.files import write_atomically

SUFFIXES = (".png", ".tif", ".tiff", ".ppm", ".pgm")
_AFTER_PNG_HEADER = 33
_DEFLATE, _GREY, _RGB, _PLAIN_ALPHA = 8, 1, 2, 2


def write_deep_picture(path: Path, bgr: Pixels, metadata: ImageMetadata) -> None:
    suffix = path.suffix.lower()
    alpha = None if suffix in (".ppm", ".pgm") else metadata.alpha
    pixels = bgr[..., :1] if metadata.grey and alpha is None else bgr
    if alpha is not None:
        pixels = np.dstack([pixels, alpha.astype(np.uint16) * 257])
        metadata = metadata.in_colour()
    if suffix in (".tif", ".tiff"):
        content = _tiff(pixels, metadata)
    else:
        content = cv2.imencode(".png" if suffix == ".png" else ".pnm", pixels)[1].tobytes()
    write_atomically(path, _with_chunks(content, metadata) if suffix == ".png" else content)


def _with_chunks(png: bytes, metadata: ImageMetadata) -> bytes:
    chunks = io.BytesIO()
    if metadata.profile:
        PngImagePlugin.putchunk(
            chunks, b"iCCP", b"ICC Profile\0\0", zlib.compress(metadata.profile)
        )
    if metadata.exif:
        PngImagePlugin.putchunk(chunks, b"eXIf", metadata.exif.removeprefix(b"Exif\0\0"))
    return png[:_AFTER_PNG_HEADER] + chunks.getvalue() + png[_AFTER_PNG_HEADER:]


def _tiff(pixels: Pixels, metadata: ImageMetadata) -> bytes:
    (height, width, channels), tag = pixels.shape, ExifTags.Base
    in_order = pixels[..., [2, 1, 0, 3][:channels]] if channels > 1 else pixels
    strip = zlib.compress(in_order.astype("<u2", copy=False).tobytes(), 1)
    tags = TiffImagePlugin.ImageFileDirectory_v2()
    tags[tag.ImageWidth], tags[tag.ImageLength], tags[tag.RowsPerStrip] = width, height, height
    tags[tag.BitsPerSample], tags[tag.SamplesPerPixel] = (16,) * channels, channels
    tags[tag.Compression] = _DEFLATE
    tags[tag.PhotometricInterpretation] = _RGB if channels > 1 else _GREY
    tags[tag.StripOffsets], tags[tag.StripByteCounts] = 0, len(strip)  # from the end of the tags
    if channels == 4:
        tags[tag.ExtraSamples] = _PLAIN_ALPHA
    if metadata.profile:
        tags[tag.InterColorProfile] = metadata.profile
    head = io.BytesIO()
    tags.save(head)
    return head.getvalue() + strip
