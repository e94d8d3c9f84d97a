"""Reading from a camera that is open, whatever it is plugged into."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable, Generator, Iterator
from contextlib import closing
from dataclasses import replace
from typing import Any, TypeAlias

import av
from av.container import InputContainer

from lensflow.core.errors import SourceError
from lensflow.media.containers import packets_of
from lensflow.sources.clock import Backlog
from lensflow.sources.decoding import MAX_MEGAPIXELS, Decoder, Opener, video_stream
from lensflow.sources.faults import timeout_fault
from lensflow.sources.idle_decoding import IdleDecoder
from lensflow.sources.packet_tap import PacketTap
from lensflow.sources.reader import Decoded
from lensflow.sources.sender_clock import SenderClock
from lensflow.system.metrics import CameraMetrics

# These carry no time stamps, and FFmpeg makes some up at 25 a second.
_UNTIMED = {"mpjpeg", "h264", "hevc"}
_DECODING_SECONDS = 20  # from the first key frame, until a picture must have come
_POLL_SECONDS = 0.003

Prepare: TypeAlias = "Callable[[av.Packet[Any]], av.Packet[Any]]"


def read_live(
    container: InputContainer,
    opener: Opener,
    stop: threading.Event,
    metrics: CameraMetrics,
    *,
    timeout: float,
    key_frame_timeout: float = 120,  # smart codecs put off the first one that long
    catch_up: bool = True,
    tap: PacketTap | None = None,
    prepare: Prepare = lambda packet: packet,
    still: threading.Event | None = None,
) -> Iterator[Decoded]:
    """Yield frames until the camera disconnects. FFmpeg's errors are left to the caller.

    Each packet goes through `prepare`, and nothing keeps the original. While `still` is set, less
    may be decoded.
    """
    stream = video_stream(container, "the camera")
    decoder, backlog = Decoder(stream, opener, metrics, live=True), Backlog()
    untimed = is_untimed(container)
    decode = IdleDecoder(decoder, still).decode if still and not untimed else decoder.decode
    idle_from = time.monotonic()
    packet_due, frame_due = idle_from + timeout, idle_from + max(timeout, key_frame_timeout)
    has_key_frame, sender_clock = False, SenderClock(decoder.tick)
    # Sound is demuxed too: while it flows FFmpeg's time-out never fires, so we keep our own.
    with closing(_packets(container, stop, prepare)) as packets:
        for packet in packets:
            now = time.monotonic()
            if now > packet_due:  # even with a packet: a time-out first flushes the parser's last
                raise timeout_fault(timeout)
            if packet is None or not packet.size:
                continue
            if packet.stream_index != stream.index:
                if tap:
                    tap.add_other(packet)
                continue
            stamp = (packet.dts or 0) * decoder.tick if catch_up and not untimed else 0
            waited = now - idle_from
            if packet.is_keyframe and not has_key_frame:
                has_key_frame, frame_due = True, now + max(timeout, _DECODING_SECONDS)
            if stamp and backlog.should_skip(stamp, now, waited, keyframe=packet.is_keyframe):
                metrics.add("decoded")
                metrics.add("dropped")
                frame_due = max(frame_due, now + timeout)
            else:
                sender_clock.follow(packet)
                for decoded in decode(packet):
                    yield replace(decoded, stamp=now) if untimed else sender_clock.dated(decoded)
                    if has_key_frame:
                        frame_due = time.monotonic() + timeout
            if tap:
                tap.add_video(stream, packet, live=True, untimed=untimed)
            if now > frame_due and not has_key_frame:
                raise SourceError(
                    f"it has sent no key frame for {key_frame_timeout} s. Shorten the camera's "
                    "key frame interval, or turn its smart codec off."
                )
            if now > frame_due:
                raise SourceError(
                    f"its video cannot be decoded ({decoder.fault or 'it gives no picture'}). Set "
                    f"the camera to H.264, H.265 or MJPEG, at up to {MAX_MEGAPIXELS} megapixels."
                )
            idle_from = time.monotonic()
            packet_due = idle_from + timeout
    if time.monotonic() > packet_due:  # some protocols report a time-out as the end
        raise timeout_fault(timeout)
    yield from decode(None)


def is_untimed(container: InputContainer) -> bool:
    return container.format.name in _UNTIMED or is_picture_format(container)


def is_picture_format(container: InputContainer) -> bool:
    """Whether the container is one image, or several with nothing between them."""
    return container.format.name in ("image2", "mjpeg") or container.format.name.endswith("_pipe")


def _packets(
    container: InputContainer, stop: threading.Event, prepare: Prepare
) -> Generator[av.Packet[Any] | None]:
    """Demux until stopped. None means "nothing yet", which a webcam answers in place of waiting."""
    while not stop.is_set():
        try:
            for packet in map(prepare, packets_of(container)):
                if stop.is_set():
                    return
                yield packet
            return
        except BlockingIOError:
            stop.wait(_POLL_SECONDS)
            yield None
