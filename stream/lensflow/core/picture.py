"""A frame's pixels, which are converted only as far as someone asks for them."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import cv2
from numpy.typing import NDArray

from lensflow.core.lazy import Lazy

# Always uint8. OpenCV's type stubs do not keep a dtype, so none is declared here.
Pixels: TypeAlias = NDArray[Any]
Size: TypeAlias = tuple[int, int]  # width, height
# Given a BGR array or one plane, and the level of black in it. Returns a new array.
Edit: TypeAlias = Callable[[Pixels, int], Pixels]

SMALL = 1280 * 800  # pixels, up to which a picture is converted whole for the sake of any crop


class Picture:
    """An upright image, as a BGR array that is made on first use. Any thread may read it.

    Most video is the subclass `media.planes.Planes`, which holds the decoder's frame.
    """

    def __init__(self, size: Size, make: Callable[[], Pixels]) -> None:
        self.size = size
        self.bgr = Lazy(make)  # which only the step that made this picture may draw on

    @staticmethod
    def of(bgr: Pixels) -> Picture:
        return Picture((bgr.shape[1], len(bgr)), lambda: bgr)

    def new_bgr(self) -> Pixels:
        """A BGR array to draw on."""
        return self.bgr().copy()

    def arrays(self) -> list[Pixels]:
        """Its pixels as they are held: one BGR array, or Y, U and V. They must not be changed."""
        return [self.bgr()]

    def shrunk_arrays(self, size: Size, region: tuple[slice, slice] | None = None) -> list[Pixels]:
        """Its `arrays`, or their rows and columns in a region of it, all at one size."""
        return [shrunk(self.bgr()[region or ...], size)]

    def of_arrays(self, arrays: Sequence[Pixels]) -> Picture:
        """A picture that is held as this one is, and has these `arrays`."""
        return Picture.of(arrays[0])

    def levels_of(self, bgr: Pixels) -> Pixels:
        """(height, width, 3) colours as its `arrays` would hold them."""
        return bgr

    def bgr_of(self, levels: Pixels) -> Pixels:
        """The reverse."""
        return levels

    def resized(self, size: Size, *, grey: bool = False) -> Pixels:
        small = shrunk(self.bgr(), size)
        return cv2.cvtColor(small, cv2.COLOR_BGR2GRAY) if grey else small

    def crop(self, left: int, top: int, right: int, bottom: int) -> Pixels:
        return self.bgr()[top:bottom, left:right]

    def part(self, left: int, top: int, right: int, bottom: int, size: Size) -> Pixels:
        """A crop at another size, without aliasing."""
        return shrunk(self.crop(left, top, right, bottom), size)

    def edited(self, edit: Edit, size: Size) -> Picture:
        """A picture of that size, which gives nothing of this one except through `edit`."""
        return Picture(size, lambda: edit(self.bgr(), 0))

    def __reduce__(self) -> tuple[Any, ...]:
        return Picture.of, (self.bgr(),)


def shrunk(picture: Pixels, size: Size) -> Pixels:
    """Resize without aliasing. Halving is several times as fast as any other averaging."""
    while picture.shape[1] > 2 * size[0] and len(picture) > 2 * size[1]:
        even = picture[: len(picture) // 2 * 2, : picture.shape[1] // 2 * 2]
        picture = cv2.resize(even, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    return picture if picture.shape[1::-1] == size else cv2.resize(picture, size)


def at_most(size: Size, side: int) -> Size:
    """The size, reduced in proportion until neither way is longer than `side`."""
    scale = min(side / max(size), 1)
    return max(round(size[0] * scale), 1), max(round(size[1] * scale), 1)
