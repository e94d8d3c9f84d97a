"""Hardware decoders: which of them can run, and those that replace FFmpeg's own."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from fractions import Fraction
from typing import Any, cast

import av
import numpy as np
from av.codec.hwaccel import HWAccel, hwdevices_available
from av.video.codeccontext import VideoCodecContext

# These have decoders of their own, such as `h264_qsv`. The others accelerate FFmpeg's.
VENDOR_DECODERS = "qsv", "amf"
_SAMPLE_SIDE = 256
_COLOUR_TAGS = "colorspace", "color_range", "color_trc", "color_primaries"


def usable_decoders() -> list[str]:
    return [kind for kind in hwdevices_available() if can_run(kind)]


def can_run(kind: str) -> bool:
    """Whether FFmpeg has that kind of decoder, and this machine has its device and its driver."""
    try:
        if kind not in VENDOR_DECODERS:
            return bool(accelerator(kind).create(av.Codec("h264", "r")))
        context = vendor_context(kind, av.Codec("h264", "r"))
        # Quick Sync opens on any machine, and looks for its device at the first packet.
        return bool(context and [f for each in (*_sample(), None) for f in context.decode(each)])
    except (av.FFmpegError, ValueError, RuntimeError):
        return False


def accelerator(kind: str) -> HWAccel:
    return HWAccel(kind, allow_software_fallback=True, is_hw_owned=True)


def vendor_context(kind: str, codec: av.Codec) -> VideoCodecContext | None:
    """The vendor's decoder for that codec, if FFmpeg has one.

    It gets no HWAccel, so it opens the device itself, and gives frames in ordinary memory. PyAV's
    Linux wheel could not open one for Quick Sync, since that takes VA-API.
    """
    for name in sorted(av.codecs_available):
        with suppress(ValueError):  # it only encodes
            if name.endswith(f"_{kind}") and av.Codec(name, "r").id == codec.id:
                return cast(VideoCodecContext, av.CodecContext.create(name, "r"))
    return None


def _sample() -> list[av.Packet[Any]]:
    """One black frame of H.264."""
    encoder = av.CodecContext.create("h264", "w")
    encoder.width = encoder.height = _SAMPLE_SIDE
    encoder.pix_fmt, encoder.time_base = "yuv420p", Fraction(1, 25)
    black = av.VideoFrame.from_ndarray(np.zeros((_SAMPLE_SIDE, _SAMPLE_SIDE, 3), np.uint8))
    return [*encoder.encode(black), *encoder.encode(None)]


class VendorDecoder:
    """Decodes a stream with a vendor's decoder, and in software from a keyframe that it refuses.

    The stream's own decoder is given each keyframe too, and `on_keyframe` its frame. Only that
    decoder knows the container's rotation, and recordings take the picture's size from it.
    """

    def __init__(
        self,
        software: VideoCodecContext,
        hardware: VideoCodecContext,
        on_keyframe: Callable[[av.VideoFrame], None],
        *,
        live: bool,
    ) -> None:
        self.is_active = False  # the hardware decodes the current group of pictures
        self.has_failed = False
        self._software, self._hardware, self._on_keyframe = software, hardware, on_keyframe
        hardware.extradata = software.extradata
        # By default Quick Sync holds four frames back.
        hardware.options = {**software.options, **({"async_depth": "1"} if live else {})}
        for tag in _COLOUR_TAGS:
            setattr(hardware, tag, getattr(software, tag))

    def decode(self, packet: av.Packet[Any] | None) -> list[av.VideoFrame]:
        if packet is None or not packet.is_keyframe or self.has_failed:
            return (self._hardware if self.is_active else self._software).decode(packet)
        earlier = [] if self.is_active else _drained(self._software)
        try:
            frames = self._hardware.decode(packet)
        except av.FFmpegError:
            earlier += _drained(self._hardware) if self.is_active else []
            self.is_active, self.has_failed = False, True
            return earlier + self._software.decode(packet)
        self.is_active = True
        with suppress(av.FFmpegError):
            for frame in self._software.decode(packet) + _drained(self._software):
                self._on_keyframe(frame)
        return earlier + frames

    def flush_buffers(self) -> None:
        (self._hardware if self.is_active else self._software).flush_buffers()


def _drained(context: VideoCodecContext) -> list[av.VideoFrame]:
    """The frames that it still holds. It can then begin again at a keyframe."""
    frames = []
    with suppress(av.FFmpegError):
        frames = context.decode(None)
    context.flush_buffers()
    return frames
