"""Decodes less of a camera in whose picture nothing is happening.

A frame needs all those since its keyframe, so what can be left out is the end of each group of
frames, up to the next keyframe. Full decoding comes back when packets are larger than the still
scene's, or when the motion gate sees a change in what is decoded. Nothing is left out of a stream
whose packets are so large that a visitor could hide in them.
"""

from __future__ import annotations

import math
import threading
from collections import deque
from collections.abc import Iterator
from dataclasses import replace
from statistics import median_low
from typing import Any

import av

from lensflow.sources.decoding import Decoder
from lensflow.sources.reader import Decoded

_GAP_SECONDS = 2.5  # the longest time without a look
_JITTER_SECONDS = 0.15
_AWAKE_SECONDS = 0.6  # at least, after packets have grown: the gate's answer takes a while
_WINDOW = 4  # packets that are summed, since B-frames and P-frames take turns
_GROUPS_KEPT, _GROUPS_NEEDED, _LONGEST_GROUP = 5, 2, 1000
_GROWTH, _GROWTH_BYTES = 1.2, 40  # by which a window may exceed the usual one
# Windows of more bytes than both of these are full of noise, or of what a constant bit rate adds.
_QUIET_BYTES, _QUIET_SHARE = 400, 1 / 80  # the share is of a keyframe
_PHASES = 10  # parts of a second
_SECONDS_KEPT = 9


class _PacketSizes:
    """The sizes of a still scene's packets, as sums over a window.

    They depend on how long ago the keyframe was and, where a clock is printed, on the part of the
    second. What is usual is a median, so that one passing bird leaves no room for a visitor.
    """

    def __init__(self) -> None:
        self._still_groups: deque[list[int]] = deque(maxlen=_GROUPS_KEPT)
        self._still_phases = [deque[int](maxlen=_SECONDS_KEPT) for _ in range(_PHASES)]
        self._usual: list[int] = []  # at each place in a group
        self._quiet = 0.0
        self._window: deque[int] = deque(maxlen=_WINDOW)
        self._group: list[int] = []
        self._phases: dict[int, int] = {}  # this group's largest, by parts of a second since zero
        self._phase = 0

    def begin_group(self, keyframe: int, *, last_was_still: bool) -> None:
        if last_was_still and self._group:
            self._still_groups.append(self._group)
            self._usual = [*map(median_low, zip(*self._still_groups, strict=False))]
            for phase, size in self._phases.items():
                self._still_phases[phase % _PHASES].append(size)
        # A "keyframe" that is hardly larger than the others may refresh only a part of the picture.
        self._quiet = min(max(_QUIET_BYTES, _QUIET_SHARE * keyframe), keyframe)
        self._group, self._phases = [], {}
        self._window.clear()

    def add(self, size: int, seconds: float) -> None:
        self._window.append(size)
        if len(self._group) < _LONGEST_GROUP and math.isfinite(seconds):
            self._group.append(total := sum(self._window))
            self._phase = round(seconds * _PHASES + 0.01)  # so that no frame rate falls on a border
            self._phases[self._phase] = max(self._phases.get(self._phase, 0), total)

    def would_show_a_visitor(self) -> bool:
        """Whether packets are so small, from here to the keyframe, that a visitor enlarges them.

        Those just after a keyframe are often large, because they sharpen its picture.
        """
        if len(self._still_groups) < _GROUPS_NEEDED:
            return False
        ahead = self._usual[min(len(self._group), len(self._usual)) - 1 :]
        return max(*ahead[:_WINDOW], median_low(ahead)) < self._quiet

    def have_grown(self) -> bool:
        by_place = self._usual[min(len(self._group), len(self._usual)) - 1]
        by_phase = median_low(self._still_phases[self._phase % _PHASES] or [0])
        return sum(self._window) > max(by_place, by_phase) * _GROWTH + _GROWTH_BYTES


class IdleDecoder:
    """A Decoder that skips packets while `still` is set, and repeats its latest frame for them."""

    def __init__(self, decoder: Decoder, still: threading.Event) -> None:
        self._decoder, self._still = decoder, still
        self._sizes = _PacketSizes()
        self._still_so_far = False  # since the latest keyframe
        self._keyed_at, self._key_stamp = math.nan, math.nan
        self._may_skip = math.inf, math.inf  # from when, and until when
        self._held: list[av.Packet[Any]] = []  # in case they are needed after all
        self._latest: Decoded | None = None
        self._stood_in_until = self._grown_at = -math.inf
        self._now = math.nan

    def decode(self, packet: av.Packet[Any] | None) -> Iterator[Decoded]:
        """As `Decoder.decode`."""
        if packet is None:
            yield from () if self._held else self._decoder.decode(None)
            return
        before, self._now = self._now, self._seconds(packet.dts)
        still = self._still.is_set() and not packet.is_corrupt
        if packet.is_keyframe:
            self._begin_group(packet, still=still)
        else:
            self._sizes.add(packet.size, self._now)
            self._still_so_far &= still
            if still and self._now > before and (frame := self._stand_in(self._now - before)):
                self._held.append(packet)
                yield frame
                return
        packets, self._held = [*self._held, packet], []
        for frame in (frame for each in packets for frame in self._decoder.decode(each)):
            age = self._stood_in_until - (math.inf if frame.stamp is None else frame.stamp)
            if not -frame.duration / 2 < age < 2 * _GAP_SECONDS:  # or another has stood in for it
                self._latest, self._stood_in_until = frame, -math.inf
                yield frame

    def _begin_group(self, key: av.Packet[Any], *, still: bool) -> None:
        if self._held:
            self._decoder.restart()
            self._held = []
        self._sizes.begin_group(key.size, last_was_still=self._still_so_far and still)
        next_key = 2 * self._now - self._keyed_at
        earliest = max(next_key - _GAP_SECONDS, self._grown_at + _AWAKE_SECONDS)
        self._may_skip = earliest, next_key + _JITTER_SECONDS
        self._still_so_far, self._keyed_at, self._grown_at = still, self._now, -math.inf
        self._key_stamp = self._seconds(key.pts)

    def _stand_in(self, step: float) -> Decoded | None:
        """The latest frame, restamped. None if this packet has to be decoded after all."""
        latest, (earliest, last) = self._latest, self._may_skip
        if not (latest and latest.stamp is not None and latest.stamp >= self._key_stamp):
            return None
        if not earliest <= self._now <= last:
            return None
        if not (self._held or self._sizes.would_show_a_visitor()):
            return None
        if self._sizes.have_grown():
            self._may_skip, self._grown_at = (math.inf, math.inf), self._now
            return None
        self._stood_in_until = latest.stamp + step
        self._latest = replace(latest, stamp=self._stood_in_until)
        return self._latest

    def _seconds(self, ticks: int | None) -> float:
        return math.nan if ticks is None else ticks * self._decoder.tick
