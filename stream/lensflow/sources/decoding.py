"""Opens containers, and decodes their video packet by packet."""

from __future__ import annotations

import logging
import time
from collections import deque
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import av
from av.codec.hwaccel import hwdevices_available
from av.container import InputContainer
from av.video.codeccontext import VideoCodecContext

from lensflow.core.errors import SourceError, describe
from lensflow.media.containers import open_input, videos_in
from lensflow.media.filters import Deinterlacer
from lensflow.media.orientation import Converter
from lensflow.sources.hardware import (
    VENDOR_DECODERS,
    VendorDecoder,
    accelerator,
    can_run,
    usable_decoders,
    vendor_context,
)
from lensflow.sources.reader import Decoded, check_size
from lensflow.system.cores import usable_cores
from lensflow.system.metrics import CameraMetrics

log = logging.getLogger("lensflow")

MAX_MEGAPIXELS = 40  # 8K is 35
# By default FFmpeg watches a stream for five seconds before it gives the first frame.
QUICK_PROBING = {"analyzeduration": "500000", "fpsprobesize": "0"}
_FALLBACK_RATE = 25
_SKIM_SECONDS = 0.25  # that one placeholder stands for, since a frame costs more than its packet


class Opener:
    """Opens containers for one source, with hardware decoding where that was asked for."""

    def __init__(
        self,
        hardware: str | None = None,
        *,
        exact_colours: bool = False,
        both_fields: bool = False,
        skim: bool = False,
    ) -> None:
        """With `skim`, only the packets are wanted, and the first frame stands in for the rest.

        With `both_fields`, interlaced video gives a frame for each field.
        """
        self.both_fields = both_fields
        self.packets_only = skim
        self.exact_colours = exact_colours
        self._wanted = hardware
        self._warned = False
        self._device: str | None = None
        self._untried: list[str] = []
        if hardware == "auto":
            self._untried = hwdevices_available()
        elif hardware:
            self._untried = [hardware]

    def open(self, url: str, **settings: Any) -> InputContainer:
        while self._device is None and self._untried:
            candidate = str(self._untried.pop(0))
            self._device = candidate if can_run(candidate) else None
        if self._device and self._device not in VENDOR_DECODERS:
            settings["hwaccel"] = accelerator(self._device)
        # Probing decodes a frame too, so the limit has to hold from here.
        settings["options"] = {**settings.get("options", {}), **_pixel_limit()}
        return open_input(url, **settings)

    def vendor_context(self, codec: av.Codec) -> VideoCodecContext | None:
        """The chosen vendor's own decoder. It would save nothing if all frames are keyframes."""
        if self._device not in VENDOR_DECODERS or codec.intra_only or self.packets_only:
            return None
        return vendor_context(self._device, codec)

    def name_of_decoder(self, *, by_hardware: bool) -> str:
        """A hardware device, or "software". That is warned of once, if hardware was asked for."""
        if self._device and by_hardware:
            return self._device
        if self._wanted and not self._warned:
            self._warned = True
            log.warning(
                "Hardware decoding (%s) cannot be used%s, so software decodes. Usable: %s.",
                self._wanted,
                " for this video" if self._device else "",
                ", ".join(usable_decoders()) or "none",
            )
        return "software"


def _pixel_limit() -> dict[str, str]:
    return {"max_pixels": str(MAX_MEGAPIXELS * 10**6)}


def video_stream(container: InputContainer, what: str) -> av.VideoStream:
    """Choose the container's main video stream. Raises SourceError if it is unusable."""
    streams = videos_in(container)
    if not streams or container.format.name == "tty":  # FFmpeg offers even a text file as video
        only = ", only sound" if container.streams.audio else ""
        raise SourceError(f"{what} has no video{only}. Choose a source that has.")
    best = container.streams.best("video")
    stream = next((s for s in streams if best and s.index == best.index), streams[0])
    if stream.codec_context is None:
        raise SourceError(f"{what} has video that FFmpeg cannot decode. Convert it to H.264.")
    check_size(what, (stream.codec_context.width, stream.codec_context.height), MAX_MEGAPIXELS)
    return stream


class Decoder:
    """Decodes one video stream. A bad packet is counted and skipped, and does not end it."""

    def __init__(
        self, stream: av.VideoStream, opener: Opener, metrics: CameraMetrics, *, live: bool
    ) -> None:
        self.fault: str | None = None  # what was wrong with the latest bad packet
        self.tick = float(stream.time_base or 0)  # seconds; Fractions are slow
        self._stream = stream
        self._placeholder: Decoded | None = None
        self._skimmed = 0.0  # seconds of video since the placeholder was last given
        self._opener = opener
        self._metrics = metrics
        # Uncompressed video comes from webcams and pipes, which use BT.601 at any size.
        hd_is_bt709 = stream.codec_context.name != "rawvideo"
        self._converter = Converter(exact=opener.exact_colours, hd_is_bt709=hd_is_bt709)
        self._deinterlacer = Deinterlacer(both_fields=self._opener.both_fields)
        self._timings: deque[tuple[float | None, float]] = deque()  # of the frames that it holds
        self._period = float(1 / (stream.guessed_rate or stream.average_rate or _FALLBACK_RATE))
        context = stream.codec_context
        context.options = _pixel_limit()
        # Frame threads each add a frame of delay, and are not worth having for a small picture.
        large = context.width * context.height > 1920 * 1088 and not opener.packets_only
        context.thread_type = "SLICE" if live and not large else "AUTO"
        cores = usable_cores() if large else max(usable_cores() - 1, 1)  # one is for the steps
        if live:
            context.thread_count = 2 if large else 1
        else:
            context.thread_count = min(cores, 16)
        self._vendor: VendorDecoder | None = None
        if hardware := opener.vendor_context(context.codec):
            self._vendor = VendorDecoder(context, hardware, self._converter.orient_by, live=live)
        # The container's aspect outranks the codec's, but only the codec's follows a new size.
        from_codec = stream.sample_aspect_ratio == context.sample_aspect_ratio
        self._aspect = None if from_codec else stream.sample_aspect_ratio
        self._known: tuple[object, float] = None, 1.0  # a frame's size, and its pixels' aspect

    def decode(self, packet: av.Packet[Any] | None) -> Iterator[Decoded]:
        """Yield a packet's frames. None, or an empty packet, flushes the decoder."""
        if self._placeholder:
            self._skimmed += self._placeholder.duration
            if self._skimmed >= _SKIM_SECONDS:
                yield replace(self._placeholder, duration=self._skimmed)
                self._skimmed = 0.0
            return
        start, context = time.perf_counter(), self._vendor or self._stream.codec_context
        fault = "a packet is incomplete" if packet is not None and packet.is_corrupt else None
        try:
            frames = context.decode(packet)
        except av.EOFError:
            frames = []
        except av.FFmpegError as error:
            frames, fault = [], describe(error)
        if fault or any(frame.is_corrupt for frame in frames):
            self.fault = fault or "a frame is damaged"
            self._metrics.add("damaged_packets")
        groups = [group for frame in frames for group in self._deinterlaced(frame)]
        if packet is None or not packet.size:
            groups += self._deinterlacer.flush()
        timed = [each for group in groups for each in self._timed(group)]
        seconds = time.perf_counter() - start
        for frame, stamp, duration in timed:
            self._metrics.add_time("decode", seconds / len(timed))
            decoded = self._wrap(frame, stamp, duration)
            if self._opener.packets_only:
                self._placeholder = replace(decoded, stamp=None)
            yield decoded

    def restart(self) -> None:
        """Forget all earlier frames. The next packet has to be a keyframe."""
        (self._vendor or self._stream.codec_context).flush_buffers()
        self._deinterlacer = Deinterlacer(both_fields=self._opener.both_fields)
        self._timings.clear()

    def _deinterlaced(self, frame: av.VideoFrame) -> Iterator[list[av.VideoFrame]]:
        # FFmpeg's own decoders fall back to software silently, and only the frame shows it.
        by_hardware = not self._vendor.has_failed if self._vendor else frame.sw_format is not None
        self._metrics.decoder = self._opener.name_of_decoder(by_hardware=by_hardware)
        stamp = None if frame.pts is None else frame.pts * self.tick
        self._timings.append((stamp, (frame.duration or 0) * self.tick or self._period))
        if frame.sw_format is not None:  # the card has only a few surfaces, so give this one back
            frame = frame.reformat(format=frame.sw_format.name)
        return self._deinterlacer.add(frame)

    def _timed(
        self, group: list[av.VideoFrame]
    ) -> Iterator[tuple[av.VideoFrame, float | None, float]]:
        """What was made of one frame, each with its stamp and its share of the duration."""
        stamp, duration = self._timings.popleft()
        following = self._timings[0][0] if len(group) > 1 and self._timings else None
        # Where each field has a packet of its own, a frame has the duration of only one.
        if (
            stamp is not None
            and following is not None
            and round((following - stamp) / duration) == 2
        ):
            duration *= 2
        share = duration / len(group)
        for number, frame in enumerate(group):
            yield frame, None if stamp is None else stamp + number * share, share

    def _wrap(self, frame: av.VideoFrame, stamp: float | None, duration: float) -> Decoded:
        if frame.key_frame or self._known[0] != (frame.width, frame.height):
            aspect = self._aspect or self._stream.codec_context.sample_aspect_ratio
            self._known = (frame.width, frame.height), float(aspect or 1)
        picture = self._converter.picture_of(frame, self._known[1])
        check_size("The picture", picture.size, MAX_MEGAPIXELS)
        return Decoded(picture=picture, stamp=stamp, duration=duration)
