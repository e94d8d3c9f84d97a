"""Captions on pictures, in whichever script they are written."""

from __future__ import annotations

import logging
import sys
import threading
import unicodedata
from collections.abc import Sequence
from functools import cache, lru_cache
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from lensflow.core.frame import Pixels

log = logging.getLogger("lensflow")

BACKGROUND = 36, 30, 28  # BGR

_MAX_CHARACTERS = 200
_NOT_A_CHARACTER = "\uffff"  # for which a font draws its sign for a missing glyph
_SYSTEM_FONTS = {
    "darwin": ("/System/Library/Fonts", "/Library/Fonts", "~/Library/Fonts"),
    "win32": ("C:/Windows/Fonts", "~/AppData/Local/Microsoft/Windows/Fonts"),
}
_UNIX_FONTS = "/usr/share/fonts", "/usr/local/share/fonts", "~/.local/share/fonts", "~/.fonts"
_drawing = threading.Lock()  # a font is for one thread at a time
_found: list[Path] = []  # the fonts that have served, which are tried first


def text_size(picture: Pixels) -> int:
    """A height of letters, in pixels, that suits the picture."""
    return max(round(min(picture.shape[:2]) / 38), 11)


def caption(
    picture: Pixels, words: Sequence[str], left: int, top: int, *, above: bool = False
) -> None:
    """Write on a dark label, in place, and keep it inside the picture.

    Each of the `words` is rendered once, so give what changes apart from what does not.
    """
    size = text_size(picture)
    label = np.hstack([lettered(word, size) for word in words if word] or [lettered("", size)])
    pad = size // 4
    label = cv2.copyMakeBorder(label, 0, 0, pad, pad, cv2.BORDER_CONSTANT, value=BACKGROUND)
    stamp(picture, label, left, top - len(label) if above else top)


def stamp(picture: Pixels, label: Pixels, left: int, top: int) -> None:
    """Copy a label onto the picture, as near to that place as it fits."""
    left = max(min(left, picture.shape[1] - label.shape[1]), 0)
    top = max(min(top, len(picture) - len(label)), 0)
    target = picture[top : top + len(label), left : left + label.shape[1]]
    target[:] = label[: len(target), : target.shape[1]]


@lru_cache(2048)
def lettered(text: str, size: int) -> Pixels:
    """White text on the dark background, with half a space at each end. Do not change it."""
    text = unicodedata.normalize("NFC", " ".join(text.split()))[:_MAX_CHARACTERS]
    with _drawing:
        font = _font(_file_with(frozenset(each for each in text if not each.isascii())), size)
        margin, height = max(size // 6, 1), round(1.45 * size)
        image = Image.new("RGB", (round(font.getlength(text)) + 2 * margin, height), BACKGROUND)
        ImageDraw.Draw(image).text((margin, round(1.07 * size)), text, "white", font, anchor="ls")
    return np.asarray(image)


@lru_cache(32)
def _font(file: Path | None, size: int) -> ImageFont.FreeTypeFont:
    font = ImageFont.truetype(file, size) if file else ImageFont.load_default(size)
    assert isinstance(font, ImageFont.FreeTypeFont)
    return font


@lru_cache(1024)
def _file_with(characters: frozenset[str]) -> Path | None:
    """An installed font that has them all. None is Pillow's own, which has plain Latin."""
    if not characters:
        return None
    for file in (*_found, *_installed_fonts()):
        if _has(file, characters):
            if file not in _found:
                _found.append(file)
            return file
    _say_once_that_no_font_serves()
    return None


def _has(file: Path, characters: frozenset[str]) -> bool:
    try:
        font = ImageFont.truetype(file, 12, layout_engine=ImageFont.Layout.BASIC)
        missing = bytes(font.getmask(_NOT_A_CHARACTER))
        visible = (each for each in characters if unicodedata.category(each)[0] not in "CZ")
        return all(bytes(font.getmask(each)) != missing for each in visible)
    except OSError:  # it is damaged, or has bitmaps of other sizes only
        return False


@cache
def _installed_fonts() -> list[Path]:
    """Plain sans-serif ones first. Their names are the shortest of their families."""
    folders = (Path(each).expanduser() for each in _SYSTEM_FONTS.get(sys.platform, _UNIX_FONTS))
    files = (file for folder in folders for file in folder.rglob("*.[tToO][tT][fFcC]"))
    usable = (file for file in files if "lastresort" not in file.name.lower())  # it has only signs
    return sorted(usable, key=lambda file: ("sans" not in file.name.lower(), len(file.name), file))


@cache
def _say_once_that_no_font_serves() -> None:
    log.warning(
        "No installed font has all the letters of a caption, so those are drawn as boxes. "
        "Install one that has, such as Noto Sans for that script."
    )
