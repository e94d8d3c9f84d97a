"""One track as fragmented MP4, which a browser's Media Source Extensions play as it comes."""

from __future__ import annotations

from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import av

from lensflow.media.encoder import TICK
from lensflow.media.mp4_boxes import top_level_boxes
from lensflow.media.packets import AnyPacket, copy_of

# A browser takes the true profile and level from the track itself.
_MIME_TYPES = {
    "h264": 'video/mp4; codecs="avc1.640028"',
    "hevc": 'video/mp4; codecs="hvc1.1.6.L123.B0"',
    "vp9": 'video/mp4; codecs="vp09.00.40.08"',
    "av1": 'video/mp4; codecs="av01.0.08M.08"',
    "aac": 'audio/mp4; codecs="mp4a.40.2"',
}
# The packets keep their own time stamps, by which tracks and findings are brought into step.
_OPTIONS = {
    "movflags": "frag_every_frame+delay_moov+default_base_moof+frag_discont+skip_trailer",
    "use_editlist": "0",
    "avoid_negative_ts": "disabled",
    "flush_packets": "1",
}


@dataclass(frozen=True, slots=True)
class TrackHeader:
    mime_type: str
    data: bytes  # the initialization segment


@dataclass(frozen=True, slots=True)
class Fragment:
    header: TrackHeader
    data: bytes
    packet: AnyPacket  # the one that it holds


class Fragmenter:
    """Gives a fragment for each packet, once the next has told how long it lasts."""

    def __init__(self, first: AnyPacket) -> None:
        self.stream = first.stream
        self._written = bytearray()
        self._container = av.open(self, "w", "mp4", container_options=_OPTIONS)
        self._track: Any
        if first.is_video:
            self._track, self._tick = copy_of(first.stream, self._container), TICK
        else:
            self._track = self._container.add_stream_from_template(first.stream, opaque=True)
            self._tick = Fraction(1, first.stream.codec_context.rate)
        self._track.time_base = self._tick
        codec = first.stream.codec_context.codec.canonical_name
        if codec == "hevc":
            self._track.codec_context.codec_tag = "hvc1"
        self._mime_type = _MIME_TYPES[codec]
        self._header: TrackHeader | None = None
        self._held: AnyPacket | None = None

    def write(self, content: bytes) -> int:
        """Receive the muxer's output."""
        self._written += content
        return len(content)

    def add(self, packet: AnyPacket) -> Fragment | None:
        if packet.dts < 0 or (self._held and packet.dts - self._held.dts < 2 * self._tick):
            return None
        muxed = packet.for_ffmpeg(self._tick)
        muxed.stream = self._track
        self._container.mux(muxed)
        held, self._held = self._held, packet
        boxes = top_level_boxes(self._written)
        start = next((box.start for box in boxes if box.kind == b"moof"), None)
        if held is None or start is None:
            return None
        written = bytes(self._written)
        self._written.clear()
        self._header = self._header or TrackHeader(self._mime_type, written[:start])
        return Fragment(self._header, written[start:], held)

    def close(self) -> None:
        self._container.close()
