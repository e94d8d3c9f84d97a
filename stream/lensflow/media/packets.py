"""A camera's video as it came, still compressed."""

from __future__ import annotations

import io
from dataclasses import dataclass

import av
from av.container import InputContainer, OutputContainer


def copy_of(stream: av.VideoStream, into: OutputContainer | None = None) -> av.VideoStream:
    """Its parameters and a fresh decoder, which outlast the stream's container."""
    copy = (into or av.open(io.BytesIO(), "w", "nut")).add_stream_from_template(stream, opaque=True)
    # The template has only what probing found, and not what the decoder has learnt since.
    own, learnt = copy.codec_context, stream.codec_context
    own.width, own.height = learnt.width, learnt.height
    if learnt.pix_fmt:
        own.pix_fmt = learnt.pix_fmt
    read = isinstance(stream.container, InputContainer)  # whose aspect outranks the codec's
    if aspect := (stream if read else learnt).sample_aspect_ratio:
        own.sample_aspect_ratio = aspect
    return copy


@dataclass(frozen=True, slots=True, kw_only=True, eq=False)
class EncodedPacket:
    """One packet. `dts` and `pts` are seconds, on a line that has no jumps."""

    data: bytes
    key: bool
    dts: float
    pts: float
    duration: float
    ordered: bool  # `pts` says when it is shown; AVI and raw streams reorder without saying
    moment: float  # the camera's media time when it came
    coding: av.VideoStream  # the same object for as long as its packets fit together
