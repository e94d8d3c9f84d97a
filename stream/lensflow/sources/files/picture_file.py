"""Reading one still picture."""

from __future__ import annotations

import io
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import TypeVar, cast

import cv2
import numpy as np
from PIL import ExifTags, Image, ImageFile, ImageOps, ImageSequence

from lensflow.core.errors import SourceError, describe
from lensflow.core.frame import ImageMetadata, Pixels, Size, Timing, still_frame
from lensflow.media.picture_writer import Animation
from lensflow.sources.files.flawed_picture import read_flawed
from lensflow.sources.reader import check_size

T = TypeVar("T")

MAX_MEGAPIXELS = 120
_BAND_ROWS = 128  # taken from Pillow at once. It copies twice, which for a whole photograph is slow
_JPEG = (".jpg", ".jpeg", ".jpe", ".jfif")
_OTHERS = (".png", ".webp", ".bmp", ".tif", ".tiff", ".avif", ".heic", ".heif", ".ppm", ".pgm")
SUFFIXES = _JPEG + _OTHERS
# Named, so that a stray file cannot reach Pillow's more exotic readers, such as Ghostscript.
_FORMATS = ("JPEG", "PNG", "WEBP", "BMP", "TIFF", "GIF", "PPM", "AVIF", "HEIF")


@cache
def _prepare_pillow() -> None:
    import pillow_heif

    pillow_heif.register_heif_opener()


def _read_image(path: Path, extract: Callable[[Image.Image], T], *, lenient: bool = True) -> T:
    """Open the image, reading only its header, and return what `extract` makes of it."""
    _prepare_pillow()
    try:
        # Given a path, Pillow maps a grey TIFF into memory, and scrambles one that is turned.
        with path.open("rb") as file, Image.open(file, formats=_FORMATS) as image:
            check_size(str(path), image.size, MAX_MEGAPIXELS)
            return extract(image)
    except SourceError:
        raise
    except Image.DecompressionBombError:
        limit = f"the limit of {MAX_MEGAPIXELS} megapixels"
        raise SourceError(f"{path} is over {limit}. Scale it down first.") from None
    except Exception as error:  # Pillow's decoders raise all sorts
        if not lenient or (whole := read_flawed(path, MAX_MEGAPIXELS)) is None:
            raise unreadable(path, error) from error
    check_size(str(path), whole.size, MAX_MEGAPIXELS)
    return extract(whole)


def unreadable(path: Path, error: Exception) -> SourceError:
    if getattr(error, "errno", None):
        return SourceError(f"Cannot read {path}: {describe(error)}. Check its permissions.")
    return SourceError(f"{path} is damaged, or is not a picture. Check that it opens elsewhere.")


def is_picture(path: Path) -> bool:
    """Whether the name is a picture's. A GIF counts, though alone it is read as a video."""
    return path.suffix.lower() in (*SUFFIXES, ".gif") and not path.name.startswith(".")


@dataclass(frozen=True, slots=True)
class Header:
    """What a picture file tells without being decoded."""

    size: Size  # upright
    frames: int  # or pages
    white: int  # the greatest value of a channel


def read_header(path: Path) -> Header:
    return _read_image(path, _header)


def _header(image: Image.Image) -> Header:
    # A phone's JPEG or HEIF may hold further pictures too, but they are previews.
    animated = image.format not in ("MPO", "HEIF") and getattr(image, "is_animated", False)
    # Pillow turns a TIFF's size itself, and would decode a PNG to find late EXIF data.
    has_exif = image.format != "TIFF" and (image.format != "PNG" or "exif" in image.info)
    turned = has_exif and image.getexif().get(ExifTags.Base.Orientation) in (5, 6, 7, 8)
    frames = getattr(image, "n_frames", 1) if animated else 1
    return Header(image.size[::-1] if turned else image.size, frames, _white_of(image))


def _white_of(image: Image.Image) -> int:
    if image.format not in ("PNG", "TIFF", "PPM"):
        return 255
    layout = cast(ImageFile.ImageFile, image).tile[0].args
    if image.format == "PPM" and isinstance(layout, tuple) and layout[-1] > 255:
        return int(layout[-1])
    return 65_535 if re.search(r"[^K];16", str(layout)) else 255  # and not CMYK


def read_picture(path: Path) -> tuple[Pixels, ImageMetadata]:
    """Read a picture as upright 8-bit BGR, with the colours that lie under any transparency."""
    return _read_image(path, _picture)


def _picture(image: Image.Image) -> tuple[Pixels, ImageMetadata]:
    ImageOps.exif_transpose(image, in_place=True)
    grey = Image.getmodebase(image.mode) == "L" and image.mode != "PA"
    profile = image.info.get("icc_profile") if image.mode not in ("CMYK", "LAB") else None
    metadata = ImageMetadata(alpha=_alpha(image), grey=grey, profile=profile, exif=_exif(image))
    return _colours(image), metadata


def read_deep(path: Path, white: int) -> Pixels | None:
    """Read a picture as upright 16-bit BGR, which Pillow cannot. None if it is not so deep."""
    pixels = cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_COLOR | cv2.IMREAD_ANYDEPTH)
    if pixels is None or pixels.dtype != np.uint16:
        return None
    return cv2.addWeighted(pixels, 65_535 / white, pixels, 0, 0, pixels)


def read_animation(path: Path) -> Animation:
    """Read all the frames of an animation, or the pages of a TIFF."""
    return _read_image(path, _animation, lenient=False)


def _animation(image: Image.Image) -> Animation:
    frames = []
    for each in ImageSequence.Iterator(image):
        frame = still_frame(*_picture(each.copy()))  # after which a WebP knows the duration
        frames.append(replace(frame, timing=Timing(duration=each.info.get("duration", 0) / 1000)))
    image.seek(0)
    if image.info.get("default_image"):  # which is only for programs that cannot animate a PNG
        del frames[0]
    plays = image.info.get("loop")
    if image.format == "GIF":  # which counts the repeats
        plays = 1 if plays is None else plays and plays + 1
    return Animation(frames, plays or 0)


def read_labels(path: Path) -> Pixels:
    """Read a mask's class numbers, from a grey picture or a palette's indices."""
    labels = np.atleast_3d(_read_image(path, np.asarray, lenient=False))
    if labels.shape[2] > 2 and np.ptp(labels[..., :3], axis=2).any():
        raise SourceError(f"{path} is in colour. A mask has one channel, of class numbers.")
    return labels[..., 0].astype(np.int32)


def _colours(image: Image.Image) -> Pixels:
    if image.mode.startswith("I"):  # Pillow would clip 16-bit grey, not scale it
        grey = cv2.convertScaleAbs(np.asarray(image).astype(np.uint16), alpha=1 / 257)
        return cv2.cvtColor(grey, cv2.COLOR_GRAY2BGR)
    if image.mode == "F" and np.asarray(image).max() <= 1:
        return cv2.cvtColor(cv2.convertScaleAbs(np.asarray(image), alpha=255), cv2.COLOR_GRAY2BGR)
    if image.mode == "CMYK" and (cmyk_profile := image.info.get("icc_profile")):
        from PIL import ImageCms

        with suppress(ImageCms.PyCMSError):
            screen = ImageCms.createProfile("sRGB")
            image = (
                ImageCms.profileToProfile(image, io.BytesIO(cmyk_profile), screen, outputMode="RGB")
                or image
            )
    image = image if image.mode == "RGB" else image.convert("RGB")
    bgr = np.empty((image.height, image.width, 3), np.uint8)
    for top in range(0, len(bgr), _BAND_ROWS):
        band = image.crop((0, top, image.width, min(top + _BAND_ROWS, len(bgr))))
        cv2.cvtColor(np.asarray(band), cv2.COLOR_RGB2BGR, bgr[top : top + _BAND_ROWS])
    return bgr


def _alpha(image: Image.Image) -> Pixels | None:
    if not image.has_transparency_data:
        return None
    return np.asarray((image if "A" in image.getbands() else image.convert("RGBA")).getchannel("A"))


def _exif(image: Image.Image) -> bytes | None:
    if image.format == "TIFF":  # its tags describe the file's own layout
        return None
    with suppress(Exception):  # damaged EXIF data is no reason to lose the picture
        if exif := image.getexif():
            photo = exif.get_ifd(ExifTags.IFD.Exif)
            for side in (ExifTags.Base.ExifImageWidth, ExifTags.Base.ExifImageHeight):
                photo.pop(side, None)
            return exif.tobytes()
    return None
