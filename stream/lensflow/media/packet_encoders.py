"""Encoders whose output is packets like a camera's own: H.264 from pictures, and AAC from sound."""

from __future__ import annotations

import io
import math
import weakref
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction
from typing import Any

import av
from av.container import OutputContainer

from lensflow.core.picture import Picture
from lensflow.media.containers import open_input
from lensflow.media.encoder import H264, Encoder
from lensflow.media.packets import AudioPacket, EncodedPacket, VideoPacket, copy_of, copy_of_audio

_KEY_FRAME_SECONDS = 2  # a clip or an export can begin only at one
_H264 = H264._replace(options={**H264.options, "threads": "1", "crf": "23"}, bt601=True)
_AAC_RATES = (16_000, 22_050, 24_000, 32_000, 44_100, 48_000)
_AAC_SAMPLES = 1024  # in a packet
_GAP_SECONDS = 0.3  # by which sound may stray from its count of samples


def _scratch_container(buffer: io.BytesIO | None = None) -> OutputContainer:
    return av.open(io.BytesIO() if buffer is None else buffer, "w", "nut")


def _container_of(owner: object) -> OutputContainer:
    """A container that closes with its owner, since its cycles would keep its encoders alive."""
    container = _scratch_container()
    weakref.finalize(owner, container.close)
    return container


class H264Encoder:
    """Encodes pictures as H.264 packets. Later ones are letterboxed into the first one's size."""

    def __init__(self, first: Picture, period: float) -> None:
        self.size = first.size
        # Only a stream that has been read can be a muxer's template, or make a decoder.
        with _scratch_container(sample := io.BytesIO()) as container:
            encoder = Encoder(container, _H264, first, period)
            encoder.add(first, 0, period)
            encoder.flush()
        with open_input(io.BytesIO(sample.getvalue())) as written:
            self._stream = copy_of(written.streams.video[0])
        self._made: list[av.Packet[Any]] = []
        self._encoder = Encoder(_container_of(self), _H264, first, period, self._made.append)
        self._pts = self._key_pts = -math.inf

    def encode(self, picture: Picture, pts: float, like: VideoPacket) -> list[VideoPacket]:
        """Encode a picture into packets that have the duration and arrival times of `like`."""
        self._pts = pts = max(pts, self._pts + 0.001)
        key = pts - self._key_pts >= _KEY_FRAME_SECONDS
        self._key_pts = pts if key else self._key_pts
        self._encoder.add(picture, pts, like.duration, key=key)  # which holds no picture back
        made, self._made[:] = self._made.copy(), []
        same = replace(like, pts=pts, dts=pts, ordered=True, stream=self._stream)
        return [replace(same, data=bytes(packet), key=packet.is_keyframe) for packet in made]


def silence(rate: int, channels: int) -> AudioPacket:
    """One packet of AAC, which can be repeated."""
    with _scratch_container(sample := io.BytesIO()) as container:
        stream = _aac_stream(container, rate, channels)
        quiet = av.AudioFrame("s16", stream.layout.name, 3 * _AAC_SAMPLES)
        quiet.planes[0].update(bytes(quiet.planes[0].buffer_size))
        quiet.sample_rate = rate
        packets = [*stream.encode(quiet), *stream.encode(None)]
        data = bytes(packets[1])  # the first also has the encoder's name
        container.mux(packets)
    with open_input(io.BytesIO(sample.getvalue())) as written:
        template = copy_of_audio(written.streams.audio[0])
    times = {"dts": 0.0, "pts": 0.0, "media_time": 0.0, "duration": _AAC_SAMPLES / rate}
    return EncodedPacket(data=data, key=True, ordered=True, stream=template, **times)


def _aac_stream(container: OutputContainer, rate: int, channels: int) -> av.AudioStream:
    layout = "mono" if channels == 1 else "stereo"
    stream = container.add_stream("aac", rate, {"aac_coder": "fast"}, layout=layout)
    stream.bit_rate = 2 * rate * stream.layout.nb_channels
    stream.codec_context.time_base = Fraction(1, rate)
    return stream


class AacEncoder:
    """Decodes one stream of sound, such as a camera's G.711, and encodes it as AAC."""

    def __init__(self, source: av.AudioStream, wanted: tuple[int, int] | None = None) -> None:
        """`wanted` is a rate and a number of channels. By default they are the nearest."""
        self._source = source
        self._decoder = _container_of(self).add_stream_from_template(source, True).codec_context
        nearest = next((each for each in _AAC_RATES if each >= source.rate), _AAC_RATES[-1])
        self._rate, channels = wanted or (nearest, source.channels)
        self._stream = silence(self._rate, channels).stream
        self._encoder = _aac_stream(_container_of(self), self._rate, channels)
        self._offset: float | None = None  # from the count of samples to the packets' timeline
        self._samples = 0

    def suits(self, packet: AudioPacket) -> bool:
        return packet.stream is self._source

    def add(self, packet: AudioPacket) -> list[AudioPacket]:
        made: list[av.Packet[Any]] = []
        with suppress(av.InvalidDataError, ValueError):  # one damaged packet is a click
            for frame in self._decoder.decode(packet.for_ffmpeg(Fraction(1, self._rate))):
                offset = packet.pts - self._samples / frame.sample_rate
                if self._offset is None or abs(offset - self._offset) > _GAP_SECONDS:
                    self._offset = offset
                frame.pts, frame.time_base = self._samples, Fraction(1, frame.sample_rate)
                self._samples += frame.samples
                made += self._encoder.encode(frame)
        return [self._stamped(each, packet) for each in made]

    def _stamped(self, made: av.Packet[Any], like: AudioPacket) -> AudioPacket:
        pts = (self._offset or 0) + (made.pts or 0) / self._rate
        duration = (made.duration or 0) / self._rate
        return replace(
            like, data=bytes(made), pts=pts, dts=pts, duration=duration, stream=self._stream
        )
