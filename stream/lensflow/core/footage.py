"""A camera's video as it came, still compressed."""

from __future__ import annotations

import io
from dataclasses import dataclass

import av


def copy_of(stream: av.VideoStream) -> av.VideoStream:
    """Its parameters and a fresh decoder, which outlast the stream's container."""
    holder = av.open(io.BytesIO(), "w", "nut")
    return holder.add_stream_from_template(stream, opaque=True)


@dataclass(frozen=True, slots=True, kw_only=True, eq=False)
class Shot:
    """One packet. `dts` and `pts` are seconds, on a line that has no jumps."""

    data: bytes
    key: bool
    dts: float
    pts: float
    duration: float
    moment: float  # the camera's media time when it came
    coding: av.VideoStream  # the same object for as long as its packets fit together
