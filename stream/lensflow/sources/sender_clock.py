"""The time of day by a camera's own clock, which RTCP's sender reports tie to its time stamps."""

from __future__ import annotations

import math
import struct
from dataclasses import replace
from typing import Any

import av

from lensflow.sources.reader import Decoded

_AGREEING_SECONDS = 0.001


class SenderClock:
    """For one connection. It knows nothing until the first report, which may take some seconds."""

    def __init__(self, tick: float) -> None:
        self._tick = tick  # of the time stamps, in seconds
        self._offset: float | None = None
        self._latest = math.inf

    def follow(self, packet: av.Packet[Any]) -> None:
        # FFmpeg's "producer reference time" begins with the packet's Unix time in microseconds.
        if packet.pts is not None and packet.has_sidedata("prft"):
            [microseconds] = struct.unpack_from("q", bytes(packet.get_sidedata("prft")))
            offset = microseconds / 1e6 - packet.pts * self._tick
            # Its parser gives the packet before the first report the time of the next one.
            if abs(offset - self._latest) < _AGREEING_SECONDS:
                self._offset = offset
            self._latest = offset

    def dated(self, decoded: Decoded) -> Decoded:
        if self._offset is None or decoded.stamp is None:
            return decoded
        return replace(decoded, captured_at=decoded.stamp + self._offset)
