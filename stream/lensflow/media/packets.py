"""A camera's video and sound as they came, still compressed."""

from __future__ import annotations

import io
import time as clock
from collections.abc import Callable
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any, Generic, TypeAlias, TypeVar

import av
from av.container import InputContainer, OutputContainer

from lensflow.core.errors import describe
from lensflow.system.throttled_log import ThrottledLog

S = TypeVar("S", av.VideoStream, av.AudioStream)


def copy_of(stream: av.VideoStream, into: OutputContainer | None = None) -> av.VideoStream:
    """Copy a video stream's parameters, with a fresh decoder, to outlast its container."""
    copy = (into or av.open(io.BytesIO(), "w", "nut")).add_stream_from_template(stream, opaque=True)
    # The template has only what probing found, and not what the decoder has learnt since.
    own, learnt = copy.codec_context, stream.codec_context
    own.width, own.height, own.extradata = learnt.width, learnt.height, learnt.extradata
    if learnt.pix_fmt:
        own.pix_fmt = learnt.pix_fmt
    read = isinstance(stream.container, InputContainer)  # whose aspect outranks the codec's
    if aspect := (stream if read else learnt).sample_aspect_ratio:
        own.sample_aspect_ratio = aspect
    return copy


def decoder_for(stream: av.VideoStream) -> av.VideoCodecContext:
    """A new decoder for the stream. Unlike the stream's own, it is freed once it is dropped."""
    with av.open(io.BytesIO(), "w", "nut") as scratch:
        decoder = copy_of(stream, scratch).codec_context
    decoder.thread_count = 1
    return decoder


def copy_of_audio(stream: av.AudioStream) -> av.AudioStream:
    """Copy an audio stream's parameters, to outlast its container."""
    return av.open(io.BytesIO(), "w", "nut").add_stream_from_template(stream, opaque=True)


@dataclass(frozen=True, slots=True, kw_only=True, eq=False)
class EncodedPacket(Generic[S]):
    """One compressed packet.

    `dts` and `pts` are seconds, on a timeline that video and audio share and that never jumps.
    """

    data: bytes
    key: bool
    dts: float
    pts: float
    duration: float
    ordered: bool  # `pts` says when it is shown; AVI and raw streams reorder without saying
    media_time: float  # the camera's, when it came
    stream: S  # the same object for as long as its packets fit together
    time: float = field(default_factory=clock.time)  # Unix time at which it came

    @property
    def is_video(self) -> bool:
        return isinstance(self.stream, av.VideoStream)

    def for_ffmpeg(self, tick: Fraction, since: float = 0) -> av.Packet[Any]:
        """A packet whose time stamps count ticks from `since`."""
        packet: av.Packet[Any] = av.Packet(len(self.data))  # which has the padding decoders need
        packet.update(self.data)
        per_second = float(1 / tick)
        packet.pts, packet.dts = (round((s - since) * per_second) for s in (self.pts, self.dts))
        packet.time_base, packet.duration = tick, round(self.duration * per_second)
        packet.is_keyframe = self.key
        return packet


VideoPacket: TypeAlias = EncodedPacket[av.VideoStream]
AudioPacket: TypeAlias = EncodedPacket[av.AudioStream]
AnyPacket: TypeAlias = EncodedPacket[Any]


@dataclass(slots=True, eq=False)
class _Subscriber:
    video: Callable[[VideoPacket], None]
    audio: Callable[[AudioPacket], None] | None
    started: bool = False


class PacketStream:
    """Hands a camera's packets to any number of subscribers, on the thread that reads it.

    Each subscriber begins at a key frame. One that blocks holds up the camera.
    """

    def __init__(self) -> None:
        self._subscribers: list[_Subscriber] = []
        self._problems = ThrottledLog("packets")

    @property
    def wants_video(self) -> bool:
        return bool(self._subscribers)

    @property
    def wants_audio(self) -> bool:
        return any(each.audio for each in self._subscribers.copy())

    def subscribe(
        self,
        video: Callable[[VideoPacket], None],
        audio: Callable[[AudioPacket], None] | None = None,
    ) -> Callable[[], None]:
        """Add a subscriber, and return the function that removes it. Any thread may call either."""
        self._subscribers.append(subscriber := _Subscriber(video, audio))
        return lambda: self._subscribers.remove(subscriber)

    def publish_video(self, packet: VideoPacket) -> None:
        for subscriber in self._subscribers.copy():
            if packet.key:
                subscriber.started = True
            if subscriber.started:
                self._deliver(subscriber.video, packet)

    def publish_audio(self, packet: AudioPacket) -> None:
        for subscriber in self._subscribers.copy():
            if subscriber.started and subscriber.audio:
                self._deliver(subscriber.audio, packet)

    def _deliver(self, take: Callable[[EncodedPacket[S]], None], packet: EncodedPacket[S]) -> None:
        try:
            take(packet)
        except Exception as error:  # the camera and the other subscribers go on
            self._problems.add(describe(error), error)
