"""Decodes less of a camera in whose picture nothing is happening.

A frame needs all those since its keyframe, so what can be left out is the end of each group of
frames, up to the next keyframe. Full decoding comes back when packets are larger than the still
scene's, or when the motion gate sees a change in what is decoded.
"""

from __future__ import annotations

import math
import statistics
import threading
from collections import deque
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import av

from lensflow.sources.decoding import Decoder
from lensflow.sources.reader import Decoded

# The longest time without a look. Where the packets are full of noise, as at a constant bit rate,
# a visitor may not make them larger, and so it is short.
_GAP_SECONDS, _GAP_SECONDS_IN_NOISE = 2.5, 1.0
_NOISY_SHARE = 0.03  # of a keyframe's size, for the other packets
_WHOLE_KEYFRAME_SHARE = 0.5  # beyond it, a "keyframe" may refresh only a part of the picture
_JITTER_SECONDS = 0.15
_WINDOW = 4  # packets that are summed, since B-frames and P-frames take turns
_GROUPS_KEPT, _GROUPS_NEEDED, _LONGEST_GROUP = 6, 2, 1000
_GROWTH, _GROWTH_BYTES = 1.15, 150


class _PacketSizes:
    """The sizes of a still scene's packets, which depend on how long ago the keyframe was."""

    def __init__(self) -> None:
        self._still_groups: deque[list[int]] = deque(maxlen=_GROUPS_KEPT)  # sums of windows
        self._window: deque[int] = deque(maxlen=_WINDOW)
        self._group: list[int] = []
        self._limits: list[float] = []

    def begin_group(self, *, last_was_still: bool) -> None:
        if last_was_still and self._group:
            self._still_groups.append(self._group)
            places = list(zip(*self._still_groups, strict=False))
            spreads = sorted(max(sums) - min(sums) for sums in places)
            margin = spreads[len(spreads) * 9 // 10] + _GROWTH_BYTES
            self._limits = [max(sums) * _GROWTH + margin for sums in places]
        self._group = []
        self._window.clear()

    def safe_gap(self, keyframe: int) -> float:
        if len(self._still_groups) < _GROUPS_NEEDED:
            return 0
        share = statistics.median(self._still_groups[-1]) / _WINDOW / keyframe
        if share > _WHOLE_KEYFRAME_SHARE:
            return 0
        return _GAP_SECONDS_IN_NOISE if share > _NOISY_SHARE else _GAP_SECONDS

    def add(self, size: int) -> None:
        self._window.append(size)
        if len(self._group) < _LONGEST_GROUP:
            self._group.append(sum(self._window))

    def have_grown(self) -> bool:
        return sum(self._window) > self._limits[min(len(self._group), len(self._limits)) - 1]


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
        self._stood_in_until = -math.inf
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
            self._sizes.add(packet.size)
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
        self._sizes.begin_group(last_was_still=self._still_so_far and still)
        next_key, gap = 2 * self._now - self._keyed_at, self._sizes.safe_gap(key.size)
        self._may_skip = (next_key - gap, next_key + _JITTER_SECONDS) if gap else (math.inf,) * 2
        self._still_so_far, self._keyed_at = still, self._now
        self._key_stamp = self._seconds(key.pts)

    def _stand_in(self, step: float) -> Decoded | None:
        """The latest frame, restamped. None if this packet has to be decoded after all."""
        latest, (earliest, last) = self._latest, self._may_skip
        if not (latest and latest.stamp is not None and latest.stamp >= self._key_stamp):
            return None
        if not earliest <= self._now <= last:
            return None
        if self._sizes.have_grown():
            self._may_skip = math.inf, math.inf
            return None
        self._stood_in_until = latest.stamp + step
        self._latest = replace(latest, stamp=self._stood_in_until)
        return self._latest

    def _seconds(self, ticks: int | None) -> float:
        return math.nan if ticks is None else ticks * self._decoder.tick
