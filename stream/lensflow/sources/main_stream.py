"""Finds a frame's moment in its camera's main stream, and decodes only that."""

from __future__ import annotations

import logging
import math
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from statistics import median

import cv2

from lensflow.core.errors import describe
from lensflow.core.frame import Frame
from lensflow.core.lazy import Lazy
from lensflow.core.picture import Picture, Pixels, Size
from lensflow.media.orientation import Orientation
from lensflow.media.packets import VideoPacket
from lensflow.media.playable import PlayableStream
from lensflow.media.seeking import Seeker
from lensflow.system.throttled_log import ThrottledLog
from lensflow.system.tunables import tunables
from lensflow.vision.areas import Polygons, filled
from lensflow.vision.same_moment import MomentSearch, thumbnail

log = logging.getLogger("lensflow")

_HELD_SECONDS = 8  # an object's best picture is sent within five
_NEAR, _FAR = 0.06, 1.5  # seconds each way that are searched: at first, and then if need be
_PAST = 0.15  # seconds beyond the best frame, after which a search can end
_SAVED_SECONDS = 75  # for which an unused share of the CPU is saved up
_RESERVE = 1 / 3  # of that
_OVERDRAFT = 3  # times as much may be spent on one moment, as a 4K stream needs to learn its lag
_IDLE_SECONDS = 5  # after which the decoder is let go of
_POLL_SECONDS = 0.01
_MISSES_BEFORE_PAUSE, _PAUSE_SECONDS, _MOST_DOUBLINGS = 3, 8, 4
_SAME_SHAPE = 0.005


class Budget:
    """CPU seconds, which accrue at `sharp_share`. Any thread may call."""

    def __init__(self) -> None:
        self._repaid_at = -math.inf  # the monotonic time from which it is full again
        self._lock = threading.Lock()

    def allowance(self, *, thrifty: bool) -> float:
        share, owed = tunables().sharp_share, self._repaid_at - time.monotonic()
        if owed <= 0:
            return share * _SAVED_SECONDS * _OVERDRAFT
        return share * (_SAVED_SECONDS * (1 - thrifty * _RESERVE) - owed)

    @contextmanager
    def spending(self) -> Iterator[None]:
        """Count what this thread uses meanwhile."""
        began = time.thread_time()
        try:
            yield
        finally:
            with self._lock:
                owed = (time.thread_time() - began) / tunables().sharp_share
                self._repaid_at = max(self._repaid_at, time.monotonic()) + owed


class MainStream:
    """Any thread may call. One moment is decoded at a time, within a share of one core.

    Neither stream's time stamps say anything of the other's. So frames are compared, and the
    lag that this shows says where to look next time.
    """

    def __init__(
        self, camera: str, stream: PlayableStream, *, rotate: int = 0, privacy: Polygons = ()
    ) -> None:
        """`rotate` is what its packets still need. `privacy` is applied besides their own mask."""
        self._camera, self._stream = camera, stream
        self._rotate, self._privacy = rotate, privacy
        self._seeker, self._lock, self._closed = Seeker(), threading.Lock(), threading.Event()
        self._lag = 0.0  # by which it comes later than the source
        self._knows_lag = self._has_warned = False
        self._captions: Pixels | None = None
        self.budget, self._used_at = Budget(), time.monotonic()
        self._misses, self._paused_until = 0, -math.inf
        self._latest: tuple[float, Picture] | None = None  # an answer, by its media time
        self._problems = ThrottledLog(f"{camera}'s clip_source")
        stream.keep(_HELD_SECONDS)

    def close(self) -> None:
        self._closed.set()

    def is_worth_asking(self) -> bool:
        """It does not block."""
        now, limits = time.monotonic(), tunables()
        flows = limits.sharp_share > 0 and now - self._stream.heard_at < limits.sharp_silence
        return flows and now >= self._paused_until and not self._closed.is_set()

    def sharper(self, frame: Frame) -> Callable[[], Frame] | None:
        """As `StepContext.sharper`."""

        def sharp() -> Frame:
            found = self.picture_at(frame)
            return frame.showing(_in_shape_of(frame.size, found)) if found else frame

        return Lazy(sharp) if self.is_worth_asking() else None

    def picture_at(
        self, frame: Frame, *, thrifty: bool = False, within: float = math.inf
    ) -> Picture | None:
        """That moment, upright and masked, in the main stream's own shape. It blocks.

        None if it is no larger, is not seen to be the same, or would take more CPU time than has
        been saved up, or than `within`. A `thrifty` caller leaves some for others.
        """
        with self._lock:
            if self._latest and self._latest[0] == frame.media_time:
                return self._latest[1]
            if not self.is_worth_asking():
                return None
            self._used_at = time.monotonic()
            try:
                with self.budget.spending():
                    found = self._find(frame, self.budget.allowance(thrifty=thrifty), within)
            except Exception as error:  # the source's own picture will do
                self._problems.add(describe(error), error)
                self._seeker.rest()
                return None
            self._latest = (frame.media_time, found) if found else self._latest
            return found

    def tidy(self, packet: VideoPacket) -> None:
        """Subscribe this to the stream, so that a quiet camera holds no decoder."""
        is_idle = packet.key and time.monotonic() - self._used_at > _IDLE_SECONDS
        if is_idle and self._lock.acquire(blocking=False):
            self._seeker.rest()
            self._latest = None
            self._lock.release()

    def _find(self, frame: Frame, allowance: float, within: float) -> Picture | None:
        wanted, found = Lazy(partial(thumbnail, frame.picture)), None
        for reach in _NEAR, _FAR:
            packets, to_pts = self._packets_around(frame.media_time + self._lag)
            if not packets or _area(packets[0]) <= frame.width * frame.height:
                return None
            moment = frame.media_time + to_pts  # if there were no lag
            is_near, span = reach == _NEAR, max(reach, 1.5 * packets[-1].duration)
            middle = moment + self._lag * is_near
            first, last = middle - span, middle + span
            cost = self._seeker.cost(packets, first, last)
            if cost > allowance or (is_near and cost > within):  # later calls gain by a far search
                return found
            allowance -= cost
            search, best = MomentSearch(wanted(), self._captions), None
            for pts, picture in self._seeker.between(packets, first, last, self._packets_after):
                if search.offer(thumbnail(picture, self._as_seen)):
                    best = pts - moment, picture
                elif (
                    best and pts - moment > best[0] + _PAST and search.is_distinct and search.fits()
                ):
                    break
            if best is None:  # it has stalled, or that moment was not received
                return found
            if search.fits(may_learn=self._knows_lag or not is_near):
                self._misses, self._captions, found = 0, search.captions, self._as_seen(best[1])
                if search.is_distinct:
                    self._lag, self._knows_lag = best[0], True
                if self._knows_lag or not search.saw_motion:
                    return found
        if found is None:
            self._note_a_miss(same_view=search.shows_same_view)
        return found

    def _packets_around(self, media_time: float) -> tuple[Sequence[VideoPacket], float]:
        """The packets that are held, and what turns that time of arrival into their `pts`."""
        packets = self._stream.held()
        near = [p.pts - p.media_time for p in packets if abs(p.media_time - media_time) < _FAR + 1]
        return (packets, median(near)) if near else ((), 0)

    def _packets_after(self, packet: VideoPacket) -> Sequence[VideoPacket]:
        while self._stream.latest is packet and self.is_worth_asking():
            self._closed.wait(_POLL_SECONDS)
        packets = self._stream.held()
        return packets[packets.index(packet) + 1 :] if packet in packets else ()

    def _as_seen(self, picture: Picture) -> Picture:
        if self._rotate:
            picture = Orientation.clockwise(self._rotate).turn(picture)
        if self._privacy:
            picture = picture.edited(partial(filled, self._privacy), picture.size)
        return picture

    def _note_a_miss(self, *, same_view: bool) -> None:
        self._misses, self._knows_lag = self._misses + 1, False
        if (beyond := self._misses - _MISSES_BEFORE_PAUSE) >= 0:
            doublings = 0 if same_view else min(beyond, _MOST_DOUBLINGS)
            self._paused_until = time.monotonic() + _PAUSE_SECONDS * 2**doublings
        if beyond >= 2 and not (same_view or self._has_warned):
            self._has_warned = True
            log.warning(
                "%s's clip_source cannot be seen to show the same view as its source, so snapshots "
                "and recognition use the source. Set both streams to the camera's whole view.",
                self._camera,
            )


def _area(packet: VideoPacket) -> int:
    context = packet.stream.codec_context
    return context.width * context.height


def _in_shape_of(size: Size, picture: Picture) -> Picture:
    """The picture, stretched along one side if the source is squeezed, so that one scale fits."""
    (width, height), scales = picture.size, (picture.size[0] / size[0], picture.size[1] / size[1])
    if math.isclose(*scales, rel_tol=_SAME_SHAPE):
        return picture
    wide, high = (2 * round(side * max(scales) / 2) for side in size)

    def stretch(pixels: Pixels, _: int) -> Pixels:
        return cv2.resize(pixels, (pixels.shape[1] * wide // width, len(pixels) * high // height))

    return picture.edited(stretch, (wide, high))
