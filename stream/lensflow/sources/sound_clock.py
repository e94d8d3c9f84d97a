"""Keeps a camera's sound beside its video, whatever the sound's own time stamps do."""

from __future__ import annotations

import statistics

_JITTER_SECONDS = 0.1  # by which a packet may miss the end of the one before
_WINDOW_SECONDS = 2
_SETTLING_SECONDS = 10  # within which RTCP first relates the two clocks, and the stamps jump
_DRIFT_SECONDS = 0.1


class SoundClock:
    """Places one connection's sound on its video's timeline.

    Sound's lead is how far it is ahead of the video that arrives with it. Stamps that give a
    likely lead are believed. Others are moved to where the sound left off, or else to the video.
    """

    def __init__(self, *, most_lead: float, may_drift: bool) -> None:
        """Sound `may_drift` where it has a clock of its own, as under RTSP."""
        self._most_lead, self._may_drift = most_lead, may_drift
        self._offset: float | None = None  # from the stamps to the timeline
        self._end: float | None = None  # of the latest packet
        self._heard = 0.0  # seconds
        self._usual_lead: float | None = None
        self._leads: list[float] = []
        self._window_end = float(_WINDOW_SECONDS)

    def place(self, stamp: float, duration: float, video: float, video_offset: float) -> float:
        """Place a stamp. The video is now at `video`, which is `video_offset` from its stamps."""
        offset = video_offset if self._offset is None else self._offset
        if self._end is None or abs(stamp + offset - self._end) > _JITTER_SECONDS:
            due = video + (self._usual_lead or 0)
            places = stamp + offset, self._end
            likely = (p for p in places if p is not None and abs(p - due) < self._most_lead)
            offset = next(likely, due) - stamp
            if self._heard < _SETTLING_SECONDS:
                self._usual_lead, self._leads = None, []
        self._heard += duration
        if self._may_drift:
            offset -= self._drift(stamp + offset - video)
        self._offset, self._end = offset, stamp + offset + duration
        return stamp + offset

    def _drift(self, lead: float) -> float:
        """By how much to move the sound back now. Packets come in bursts, so it takes a median."""
        self._leads.append(lead)
        if self._heard < self._window_end:
            return 0
        leads, self._leads, self._window_end = self._leads, [], self._heard + _WINDOW_SECONDS
        if self._usual_lead is None:
            self._usual_lead = statistics.median(leads)
        drift = statistics.median(leads) - self._usual_lead
        return drift if abs(drift) > _DRIFT_SECONDS + statistics.pstdev(leads) else 0
