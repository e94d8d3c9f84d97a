"""The outer structure of an MP4, which FFmpeg writes and does not report."""

from __future__ import annotations

import struct
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

HEAD_BYTES = 256  # from the start of a file, which `read_head` needs

_BOX = struct.Struct(">I4s")
_SECONDS_BEFORE_1970 = 2_082_844_800  # MP4 counts from 1904


class Mp4Box(NamedTuple):
    kind: bytes
    start: int


@dataclass(frozen=True, slots=True)
class Head:
    finished: bool  # and neither still growing nor cut short by a crash
    start: float | None  # Unix time, to the second


def top_level_boxes(content: bytes | bytearray) -> Iterator[Mp4Box]:
    start = 0
    while start + _BOX.size <= len(content):
        size, kind = _BOX.unpack_from(content, start)
        yield Mp4Box(kind, start)
        if size < _BOX.size:  # it runs to the end, or is over 4 GB
            return
        start += size


def read_head(head: bytes) -> Head:
    """Read the header of one of our MP4s. Finishing one wraps that and its fragments in `mdat`."""
    kinds = (box.kind for box in top_level_boxes(head) if box.kind in (b"moov", b"mdat"))
    _, _, movie = head.partition(b"mvhd")
    created = int.from_bytes(movie[4 : 12 if movie[:1] == b"\1" else 8])
    return Head(next(kinds, None) == b"mdat", created - _SECONDS_BEFORE_1970 if created else None)


def playable_part(content: bytes) -> bytes:
    """What plays of one of our MP4s. A finished one that has lost its end is unwrapped again."""
    boxes = {box.kind: box.start for box in top_level_boxes(content)}
    header, wrapped = boxes.get(b"moov"), boxes.get(b"mdat")
    is_whole = header is not None and header + _BOX.unpack_from(content, header)[0] <= len(content)
    if is_whole or wrapped is None:
        return content
    end = wrapped + _BOX.unpack_from(content, wrapped)[0]
    return content[:wrapped] + _BOX.pack(_BOX.size, b"free") + content[wrapped + _BOX.size : end]
