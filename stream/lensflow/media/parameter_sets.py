"""Notices when an H.264 or H.265 stream changes its set-up without a new connection."""

from __future__ import annotations

from contextlib import suppress

import av

from lensflow.media.containers import codec_of
from lensflow.media.packets import copy_of, decoder_for

_START = b"\0\0\1"
_HEAD_BYTES = 16_384  # of a key frame, within which its parameter sets lie
# For each codec: the shift and the mask that give a unit's type, the types of all parameter sets,
# and those that need a new MP4 header. H.264's picture parameters stay among the frames.
_UNITS = {"h264": (0, 0x1F, (7, 8), (7,)), "hevc": (1, 0x3F, (32, 33, 34), (32, 33, 34))}


def with_parameters_of(
    key_frame: av.Packet[av.VideoStream], known: av.VideoStream
) -> av.VideoStream:
    """`known`, or else a copy of it with the other parameter sets that this key frame brings."""
    extradata = known.codec_context.extradata or b""
    if (codec := codec_of(known)) not in _UNITS:
        return known
    if key_frame.has_sidedata("new_extradata"):  # as FLV and MP4 give it
        new = bytes(key_frame.get_sidedata("new_extradata"))
    elif extradata.startswith(b"\1"):  # its packets have lengths in place of start codes
        return known
    else:
        *_, every, decisive = _UNITS[codec]
        head = bytes(memoryview(key_frame)[:_HEAD_BYTES])
        if _units_in(head, codec, decisive) <= _units_in(extradata, codec, decisive):
            return known
        kept = [kind for kind in every if not _units_in(head, codec, (kind,))]
        units = _units_in(head, codec, every) | _units_in(extradata, codec, tuple(kept))
        new = b"".join(b"\0" + _START + unit for _, unit in sorted(units))
    return known if new == extradata else _changed(known, new, key_frame)


def _units_in(data: bytes, codec: str, wanted: tuple[int, ...]) -> set[tuple[int, bytes]]:
    shift, mask, *_ = _UNITS[codec]
    units = (unit.rstrip(b"\0") for unit in data.split(_START)[1:])
    return {(kind, unit) for unit in units if unit and (kind := unit[0] >> shift & mask) in wanted}


def _changed(
    known: av.VideoStream, extradata: bytes, key_frame: av.Packet[av.VideoStream]
) -> av.VideoStream:
    """The stream with new parameter sets. Only a decoder tells their size and pixel format."""
    stream = copy_of(known)
    context = stream.codec_context
    context.extradata = extradata
    with suppress(av.FFmpegError):
        decoder = decoder_for(stream)
        for frame in [*decoder.decode(key_frame), *decoder.decode(None)][:1]:
            context.width, context.height = frame.width, frame.height
            context.pix_fmt = frame.format.name
            return stream
    return known  # they were damaged on the way
