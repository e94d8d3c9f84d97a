"""A camera's packets made fit for an MP4 and a browser, once for all who take them."""

from __future__ import annotations

import math
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from lensflow.media.containers import codec_of
from lensflow.media.packet_encoders import AacEncoder
from lensflow.media.packets import AnyPacket, PacketStream, VideoPacket
from lensflow.media.transcoding import VideoTranscoder

_PLAYABLE = ("h264", "vp9", "av1")
_PLAIN_PIXELS = ("yuv420p", "yuvj420p", None)
_BUFFER_BYTES = 64e6  # a webcam's raw frames would fill any memory
_QUEUE_BYTES = 128e6
_MOST_CONVERTERS = 3  # of one track, for subscribers that are at different places


def is_playable(packet: AnyPacket, *, hevc: bool) -> bool:
    """Whether it can be copied as it is. Only some browsers play `hevc`."""
    codec, context = codec_of(packet.stream), packet.stream.codec_context
    if not packet.is_video:  # a transport stream's AAC has its set-up in each packet
        return codec == "aac" and bool(context.extradata)
    plain = codec in _PLAYABLE and context.pix_fmt in _PLAIN_PIXELS
    return packet.ordered and (plain or (hevc and codec == "hevc"))


@dataclass(slots=True, eq=False)
class _Entry:
    packet: AnyPacket
    number: int  # among those of its track
    converted: Sequence[AnyPacket] | None = None

    @property
    def is_key_frame(self) -> bool:
        return self.packet.key and self.packet.is_video


class _Track:
    """Converts each entry on the thread of the first subscriber that wants it."""

    def __init__(self) -> None:
        self.count = 0
        self._lock = threading.Lock()
        self._converters: dict[int, VideoTranscoder | AacEncoder] = {}  # by the entry each awaits

    def converted(self, entry: _Entry) -> Sequence[AnyPacket]:
        with self._lock:
            if entry.converted is None:
                converter = self._converters.pop(entry.number, None)
                if not (converter and converter.suits(entry.packet)):
                    if not entry.packet.key:
                        return ()
                    is_video = entry.packet.is_video
                    converter = VideoTranscoder() if is_video else AacEncoder(entry.packet.stream)
                entry.converted = converter.add(entry.packet)
                self._converters[entry.number + 1] = converter
                if len(self._converters) > _MOST_CONVERTERS:
                    del self._converters[next(iter(self._converters))]
            return entry.converted

    def rest(self) -> None:
        self._converters = {}


class Subscription:
    """One subscriber's queue, which begins at a key frame. For one thread, but for `close`."""

    def __init__(
        self,
        stream: PlayableStream,
        *,
        hevc: bool,
        transcode: bool,
        on_drop: Callable[[], None] | None,
    ) -> None:
        self.stream, self.sound = stream, True
        self._hevc, self._transcode, self._on_drop = hevc, transcode, on_drop
        self._queue: deque[_Entry] = deque()
        self._bytes, self._changed = 0, threading.Condition()
        self._awaits_key_frame, self._closed = True, False

    def take(self, *, until: float = math.inf, wait: float = 0) -> Iterator[AnyPacket]:
        """What has come so far, up to that media time. If nothing has, it may `wait` seconds."""
        with self._changed:
            self._changed.wait_for(lambda: self._queue or self._closed, wait)
            waiting = len(self._queue)
        for _ in range(waiting):
            with self._changed:
                if self._closed or self._queue[0].packet.media_time > until:
                    return
                entry = self._queue.popleft()
                self._bytes -= len(entry.packet.data)
                self._changed.notify()
            packet = entry.packet
            if not (packet.is_video or self.sound):
                continue
            if is_playable(packet, hevc=self._hevc) or (packet.is_video and not self._transcode):
                yield packet
            else:
                yield from self.stream.tracks[packet.is_video].converted(entry)

    def close(self) -> None:
        with self._changed:
            self._closed = True
            self._queue.clear()
            self._changed.notify_all()
        self.stream.unsubscribe(self)

    def offer(self, entry: _Entry) -> None:
        with self._changed:
            if self._on_drop is None:
                self._changed.wait_for(lambda: self._bytes < _QUEUE_BYTES or self._closed)
            elif self._bytes >= _QUEUE_BYTES:
                self._awaits_key_frame = True
                self._on_drop()
                return
            if entry.is_key_frame or not self._awaits_key_frame:
                self._awaits_key_frame = False
                self._queue.append(entry)
                self._bytes += len(entry.packet.data)
                self._changed.notify()


class PlayableStream:
    """A camera's packets as recording, clips and live video take them. Any thread may call.

    The camera's thread only queues packets. Sound becomes AAC, and video that no browser plays
    becomes H.264, while a subscriber takes it.
    """

    def __init__(self, packets: PacketStream) -> None:
        self.latest: VideoPacket | None = None
        self.heard_at = -math.inf  # the monotonic time of that
        self.has_sound = False
        self.tracks = {True: _Track(), False: _Track()}  # video, and sound
        self._packets, self._lock = packets, threading.Lock()
        self._detach: Callable[[], None] | None = None
        self._subscriptions: list[Subscription] = []
        self._seconds: float | None = None
        self._groups: deque[list[_Entry]] = deque()  # each from a key frame
        self._bytes = 0

    def keep(self, seconds: float) -> None:
        """From now on, hold at least so many of the latest seconds for those who subscribe."""
        with self._lock:
            self._seconds = max(self._seconds or 0, seconds)
            self._attach()

    def held(self) -> list[VideoPacket]:
        """The video that it is keeping, as it came, from a key frame."""
        with self._lock:
            groups = [group.copy() for group in self._groups]
        return [entry.packet for group in groups for entry in group if entry.packet.is_video]

    def subscribe(
        self,
        since: float,
        *,
        hevc: bool,
        transcode: bool = True,
        on_drop: Callable[[], None] | None,
    ) -> Subscription:
        """Open a queue that begins at the key frame before that media time, or else the next.

        If its queue is full, `on_drop` is called. Without one, the source waits.
        """
        subscription = Subscription(self, hevc=hevc, transcode=transcode, on_drop=on_drop)
        with self._lock:
            for group in self._groups:
                for entry in group if group[-1].packet.media_time >= since else ():
                    subscription.offer(entry)
            self._subscriptions = [*self._subscriptions, subscription]
            self._attach()
        return subscription

    def unsubscribe(self, subscription: Subscription) -> None:
        with self._lock:
            self._subscriptions = [each for each in self._subscriptions if each is not subscription]
            if self._subscriptions:
                return
            for track in self.tracks.values():
                track.rest()
            if self._detach and self._seconds is None:
                self._detach()
                self._detach = self.latest = None

    def _attach(self) -> None:
        self._detach = self._detach or self._packets.subscribe(self._add, self._add)

    def _add(self, packet: AnyPacket) -> None:
        is_video = packet.is_video
        track = self.tracks[is_video]
        track.count += 1
        entry = _Entry(packet, track.count)
        with self._lock:
            if self._seconds is not None:
                self._hold(entry, packet.media_time - self._seconds)
            if is_video:
                self.latest, self.heard_at = packet, time.monotonic()
            else:
                self.has_sound = True
            subscriptions = self._subscriptions
        for subscription in subscriptions:
            subscription.offer(entry)

    def _hold(self, entry: _Entry, horizon: float) -> None:
        groups = self._groups
        if entry.is_key_frame:
            if self.latest and self.latest.stream is not entry.packet.stream:
                groups.clear()  # a clip's file can hold only one of the two
                self._bytes = 0
            groups.append([])
        if groups:
            groups[-1].append(entry)
            self._bytes += len(entry.packet.data)
        while groups and (groups[0][-1].packet.media_time < horizon or self._bytes > _BUFFER_BYTES):
            self._bytes -= sum(len(each.packet.data) for each in groups.popleft())
