"""Opening media for reading, in any release of PyAV that we support."""

from __future__ import annotations

import warnings
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, BinaryIO

import av
from av.container import InputContainer
from av.stream import Disposition, Stream

# Before release 19, a title in another encoding raises unless this is given. From 19, this does.
_LENIENT = {"metadata_errors": "replace"} if int(av.__version__.split(".")[0]) < 19 else {}

# Which options a protocol will use is not known until it has answered.
warnings.filterwarnings("ignore", "The demuxer did not use", module=__name__)


def open_input(url: str | BinaryIO, **settings: Any) -> InputContainer:
    settings |= _LENIENT
    container: InputContainer = av.open(url, "r", **settings)
    return container


def packets_of(container: InputContainer, *indices: int) -> Iterator[av.Packet[Any]]:
    """As `demux`, which fails after the last packet if a track began too late to be listed."""
    with suppress(IndexError):
        yield from container.demux(*indices)


def videos_in(container: InputContainer) -> list[av.VideoStream]:
    """The video streams, without cover art, which FFmpeg offers as video too."""
    return [s for s in container.streams.video if not s.disposition & Disposition.attached_pic]


def codec_of(stream: Stream) -> str:
    return str(stream.codec_context.codec.canonical_name) if stream.codec_context else "unknown"
