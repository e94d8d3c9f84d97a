"""One clip: an MP4 that a browser can play."""

from __future__ import annotations

from contextlib import suppress
from pathlib import Path
from typing import Any

import av
import numpy as np

from lensflow.media.encoder import H264, MP4_FRAGMENTS, TICK, Encoder
from lensflow.media.packets import VideoPacket, copy_of

_PLAYABLE = ("h264", "vp9", "av1")
_PLAIN_PIXELS = ("yuv420p", "yuvj420p", None)
_LONGEST_SIDE = 1920  # of what has to be transcoded
_UPRIGHT = np.diag([1 << 16, 1 << 16, 1 << 30])  # in fixed point, as MP4 has it
_QUARTER_TURN = np.array([[0, 1, 0], [-1, 0, 0], [0, 0, 1]])


class ClipFile:
    """Writes one MP4 clip, remuxed if browsers play the codec and otherwise transcoded to H.264."""

    def __init__(self, path: Path, first: VideoPacket, *, copy_hevc: bool, rotate: int) -> None:
        """Open the file. Players will turn the picture `rotate` degrees clockwise."""
        options = {**MP4_FRAGMENTS, "flush_packets": "1"}
        self._container = av.open(f"file:{path}", "w", "mp4", container_options=options)
        self._start = first.pts
        context = first.stream.codec_context
        codec = context.codec.canonical_name
        hevc = codec == "hevc" and copy_hevc
        playable = hevc or (codec in _PLAYABLE and context.pix_fmt in _PLAIN_PIXELS)
        self._copying, self._unordered = playable and first.ordered, not first.ordered
        self._count, self._rotate = 0, rotate
        self._encoder: Encoder | None = None
        if self._copying:
            self._stream = copy_of(first.stream, self._container)
            self._stream.time_base = TICK
            if hevc:  # Safari knows it by this name only
                self._stream.codec_context.codec_tag = "hvc1"
            if rotate:  # only a frame tells how the source is turned already
                decoder = copy_of(first.stream).codec_context
                frames = _decode(decoder, _packet(first)) or _decode(decoder, None)
                self._stream.set_display_matrix(_display_matrix(next(iter(frames), None), rotate))
        else:
            self._stream = copy_of(first.stream)
        self._period = first.duration

    def add(self, encoded: VideoPacket) -> None:
        packet = _packet(encoded)
        packet.pts, packet.dts = (
            round((s - self._start) / TICK) for s in (encoded.pts, encoded.dts)
        )
        packet.time_base, packet.duration = TICK, round(encoded.duration / TICK)
        packet.is_keyframe, self._period = encoded.key, encoded.duration
        if self._copying:
            packet.stream = self._stream
            self._container.mux(packet)
        else:
            self._transcode(packet)

    def close(self) -> None:
        with self._container:
            if not self._copying:
                self._transcode(None)
            if self._encoder:
                self._encoder.flush()

    def _transcode(self, packet: av.Packet[Any] | None) -> None:
        for frame in _decode(self._stream.codec_context, packet):
            width = frame.width * (self._stream.codec_context.sample_aspect_ratio or 1)
            share = min(_LONGEST_SIDE / max(width, frame.height), 1)
            size = max(round(width * share), 1), max(round(frame.height * share), 1)
            if self._encoder is None:
                self._encoder = Encoder(self._container, H264, size, self._period)
                self._encoder.stream.set_display_matrix(_display_matrix(frame, self._rotate))
            picture = frame.reformat(*size, "bgr24", threads=1).to_ndarray()
            seconds = self._count * self._period if self._unordered else (frame.pts or 0) * TICK
            self._encoder.add(picture, float(seconds), self._period)
            self._count += 1


def _packet(encoded: VideoPacket) -> av.Packet[Any]:
    packet: av.Packet[Any] = av.Packet(len(encoded.data))  # which has the padding decoders need
    packet.update(encoded.data)
    return packet


def _decode(decoder: av.VideoCodecContext, packet: av.Packet[Any] | None) -> list[av.VideoFrame]:
    with suppress(av.InvalidDataError, av.EOFError):  # one damaged packet is only a smear
        return decoder.decode(packet)
    return []


def _display_matrix(frame: av.VideoFrame | None, degrees: int) -> list[int]:
    """The frame's own display matrix, followed by a clockwise rotation."""
    own = frame.side_data.get("DISPLAYMATRIX") if frame else None
    matrix = _UPRIGHT if own is None else np.frombuffer(bytes(own), "i4").reshape(3, 3)
    turned: list[int] = (
        (matrix @ np.linalg.matrix_power(_QUARTER_TURN, degrees // 90)).ravel().tolist()
    )
    return turned
