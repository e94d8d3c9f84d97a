"""Cameras' own video for the page, with what was found in it, while somebody is watching."""

from __future__ import annotations

import asyncio
import json
import math
import threading
import time
from collections import deque
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import count, takewhile
from typing import Literal, Protocol, TypeAlias

from lensflow.core.errors import describe
from lensflow.core.events import unique_id
from lensflow.core.result import Result
from lensflow.media.fragments import Fragmenter, TrackHeader
from lensflow.media.packets import AnyPacket
from lensflow.media.playable import PlayableStream, is_playable
from lensflow.system.monitor import SiteMonitor
from lensflow.system.throttled_log import ThrottledLog

Quality: TypeAlias = Literal["source", "record"]  # a camera's `source`, or its `clip_source`
PayloadKind: TypeAlias = Literal["video", "sound", "findings", "unplayable"]
Cursor: TypeAlias = tuple[str, int]  # a feed, and the last of its parts that a viewer has

_LINGER_SECONDS = 10  # after the last viewer, so that the next view begins at once
_WAIT_SECONDS = 1
_MOST_BYTES = 16 << 20
_MOST_PARTS = 5000
_OFFSETS = 50  # packets, of which the least delayed one relates the two streams' clocks


@dataclass(frozen=True, slots=True, kw_only=True)
class Part:
    track: PayloadKind
    data: bytes = b""  # a fragment of MP4, or JSON
    time: float = 0.0  # on the timeline that the tracks share
    arrived: float = 0.0  # Unix time
    key: bool = False
    header: TrackHeader | None = None


@dataclass(frozen=True, slots=True)
class Batch:
    parts: Sequence[Part]
    cursor: Cursor | None
    has_sound: bool = False


class LiveSource(Protocol):
    async def video(
        self, camera: str, quality: Quality, cursor: Cursor | None, sound: bool
    ) -> Batch | None:
        """Wait a moment for what follows the cursor. None if only painted frames may be shown.

        A viewer who is new, or has fallen far behind, begins at the latest key frame.
        """


@dataclass(slots=True)
class _Backlog:
    """The latest parts, from the key frame before last. Belongs to the event loop."""

    name: str = field(default_factory=unique_id)
    parts: deque[tuple[int, Part]] = field(default_factory=deque)
    keys: deque[int] = field(default_factory=lambda: deque(maxlen=2))
    numbers: count[int] = field(default_factory=lambda: count(1))
    grown: asyncio.Event = field(default_factory=asyncio.Event)
    size: int = 0

    def add(self, part: Part) -> None:
        self.parts.append((number := next(self.numbers), part))
        self.size += len(part.data)
        if part.key:
            self.keys.append(number)
        while self.parts and (
            (len(self.keys) == 2 and self.parts[0][0] < self.keys[0])
            or self.size > _MOST_BYTES
            or len(self.parts) > _MOST_PARTS
        ):
            self.size -= len(self.parts.popleft()[1].data)
        self.grown.set()
        self.grown.clear()

    def after(self, cursor: Cursor | None) -> list[tuple[int, Part]]:
        if not self.parts:
            return []
        oldest = self.parts[0][0]
        if cursor and cursor[0] == self.name and cursor[1] + 1 >= oldest:
            first = cursor[1] + 1
        elif self.keys and self.keys[-1] >= oldest:
            first = self.keys[-1]
        else:
            return []
        return list(takewhile(lambda each: each[0] >= first, reversed(self.parts)))[::-1]


class _Feed:
    """Wraps one stream's packets on a thread of its own, once for all viewers."""

    def __init__(self, stream: PlayableStream) -> None:
        self.stream, self.backlog = stream, _Backlog()
        self.asked_at = time.monotonic()
        self.sound_asked_at = -math.inf
        self.offset: float | None = None  # from the camera's media time to these packets'
        self._offsets: deque[float] = deque(maxlen=_OFFSETS)
        self._tracks: dict[PayloadKind, Fragmenter] = {}
        self._loop, self._closed = asyncio.get_running_loop(), False
        self._problems = ThrottledLog("live video")
        latest = stream.latest if time.monotonic() - stream.heard_at < _WAIT_SECONDS else None
        self._subscription = stream.subscribe(
            latest.media_time if latest else math.inf,
            hevc=True,
            transcode=False,
            on_drop=lambda: None,
        )
        threading.Thread(target=self._run, name="live video", daemon=True).start()

    def close(self) -> None:
        self._closed = True
        self._subscription.close()

    def _run(self) -> None:
        while not self._closed:
            self._subscription.sound = time.monotonic() - self.sound_asked_at < _LINGER_SECONDS
            try:
                for packet in self._subscription.take(wait=_WAIT_SECONDS):
                    self._take(packet)
            except Exception as error:
                self._problems.add(describe(error), error)
        for track in self._tracks.values():
            track.close()

    def _take(self, packet: AnyPacket) -> None:
        if packet.is_video:
            self._offsets.append(packet.dts - packet.media_time)
            self.offset = max(self._offsets)
        if is_playable(packet, hevc=True):
            self._wrap("video" if packet.is_video else "sound", packet)
        else:
            self._post(Part(track="unplayable", key=True))

    def _wrap(self, track: PayloadKind, packet: AnyPacket) -> None:
        if track in self._tracks and self._tracks[track].stream is not packet.stream:
            self._tracks.pop(track).close()
        if track not in self._tracks:
            self._tracks[track] = Fragmenter(packet)
        if fragment := self._tracks[track].add(packet):
            held = fragment.packet
            part = Part(
                track=track,
                data=fragment.data,
                time=held.pts,
                arrived=held.time,
                key=held.is_video and held.key,
                header=fragment.header,
            )
            self._post(part)

    def _post(self, part: Part) -> None:
        with suppress(RuntimeError):  # the run has ended
            self._loop.call_soon_threadsafe(self.backlog.add, part)


class LiveVideo:
    """A LiveSource for the cameras of this process. Belongs to the event loop."""

    def __init__(self, monitor: SiteMonitor) -> None:
        self._monitor = monitor
        self._streams: dict[str, Mapping[Quality, PlayableStream]] = {}
        self._feeds: dict[tuple[str, Quality], _Feed] = {}

    def offer(self, camera: str, streams: Mapping[Quality, PlayableStream]) -> None:
        """Make a camera's stream available to viewers, in place of any that it had."""
        self._streams[camera] = streams
        for key in [key for key in self._feeds if key[0] == camera]:
            self._feeds.pop(key).close()

    async def video(
        self, camera: str, quality: Quality, cursor: Cursor | None, sound: bool
    ) -> Batch | None:
        if (feed := self._feed(camera, quality)) is None:
            return None
        feed.asked_at = time.monotonic()
        if sound:
            feed.sound_asked_at = feed.asked_at
        with suppress(TimeoutError):
            async with asyncio.timeout(_WAIT_SECONDS):
                while not feed.backlog.after(cursor):
                    await feed.backlog.grown.wait()
        if self._feed(camera, quality) is not feed:  # its settings have changed meanwhile
            return Batch((), None)
        found = feed.backlog.after(cursor)
        parts = [part for _, part in found if sound or part.track != "sound"]
        return Batch(
            parts, (feed.backlog.name, found[-1][0]) if found else cursor, feed.stream.has_sound
        )

    def post(self, result: Result) -> None:
        frame = result.frame
        if source := self._feeds.get((frame.camera, "source")):
            source.backlog.add(_findings(result, frame.timing.packet_time))
        if (record := self._feeds.get((frame.camera, "record"))) and record.offset is not None:
            record.backlog.add(_findings(result, frame.media_time + record.offset))

    def close(self) -> None:
        for camera in self._streams:
            self.offer(camera, {})

    def _feed(self, camera: str, quality: Quality) -> _Feed | None:
        known = self._monitor.cameras.get(camera)
        stream = self._streams.get(camera, {}).get(quality)
        if not (known and known.info and known.info.shows_own_video and stream):
            return None
        if (key := (camera, quality)) not in self._feeds:
            self._feeds[key] = _Feed(stream)
            self._close_if_unwatched(key, self._feeds[key])
        return self._feeds[key]

    def _close_if_unwatched(self, key: tuple[str, Quality], feed: _Feed) -> None:
        if self._feeds.get(key) is not feed:
            return
        if (left := feed.asked_at + _LINGER_SECONDS - time.monotonic()) > 0:
            asyncio.get_running_loop().call_later(left, self._close_if_unwatched, key, feed)
        else:
            self._feeds.pop(key).close()


def _findings(result: Result, moment: float) -> Part:
    """A result as the page draws it, with boxes and points in fractions of the frame."""
    size = result.frame.size * 2
    objects = [
        {
            "track": None if each.track is None else int(each.track),
            "label": each.label,
            "name": each.name,
            "plate": each.plate,
            "kind": each.top_labels[0][0] if each.top_labels else None,
            "score": round(float(each.score), 2),
            "box": [round(float(e) / side, 4) for e, side in zip(each.box, size, strict=True)],
        }
        for each in result.objects
    ]
    places = [
        {"caption": each.caption, "points": each.points, "lit": each.lit}
        for each in result.annotations
    ]
    content = json.dumps({"objects": objects, "places": places}).encode()
    return Part(track="findings", data=content, time=moment)
