"""The time-outs and intervals that a slow machine, or a test, may need to change."""

from __future__ import annotations

import os
from dataclasses import dataclass
from functools import cache

from lensflow.core.errors import ConfigError

VARIABLE = "LENSFLOW_TUNABLES"


@dataclass(frozen=True, slots=True, kw_only=True)
class Tunables:
    """In seconds. The defaults keep the promise of an exit within five seconds of a signal."""

    shutdown: float = 4.3  # from a signal until the run is given up
    drain: float = 2.5  # of that, for the frames under way
    event_readers: float = 2.8  # of that, for the file and the function that take events
    broker_goodbye: float = 1.2  # for each of the last things that the broker is told
    reader_exit: float = 0.5  # for a camera's thread
    library_exit: float = 0.3  # for the index of recordings
    broker_first_try: float = 1  # for which the cameras wait for the broker
    broker_picture: float = 2  # for a camera's picture for MQTT
    longest_retry: float = 4  # between attempts to connect
    login_pause: float = 300  # the first pause, after a camera has refused its login
    wrong_token: float = 1  # between the tokens of an address that keeps giving wrong ones
    look_ahead_stall: float = 1  # for which a camera's frame waits for later ones that do not come
    rtsp_stall: float = 7  # for which an RTSP server may take nothing
    export_pause: float = 5  # for which a download may take nothing, if another is waiting
    progress_log: float = 10  # between lines of progress
    stream_silence: float = 3  # after which a recorder takes a stream to have gone
    segment: float = 20  # the length of a recording's file
    segment_break: float = 2  # by which packets have to come late to begin another
    segment_stall: float = 10  # for which it stays open, since a new one would need a key frame
    segment_margin: float = 5  # before and after motion or a visit, that are kept as long as it is
    clip_file: float = 600  # after which a long visit goes on in another file
    retention_pass: float = 2  # between looks at the disks
    stationary: float = 5  # for which an object has to stand still
    parked_search: float = 16  # for which an earlier run's parked objects are looked for
    parked_break: float = 300  # of an outage or a restart, that a stationary object outlasts
    known_poll: float = 2  # between looks at the folder of examples
    sharp_wait: float = 1  # for which an event waits for its snapshot from the main stream
    sharp_silence: float = 1  # after which a main stream is no longer waited for
    sharp_share: float = 0.02  # of one core, not seconds: for decoding one camera's main stream
    backlog: float = 0  # frames, not seconds: the least room in a live camera's queues


def tunables() -> Tunables:
    """The defaults, with those that the environment gives as `name=number,name=number`."""
    return _parsed(os.environ.get(VARIABLE, ""))


@cache
def _parsed(text: str) -> Tunables:
    pairs = (each.partition("=") for each in text.split(",") if each.strip())
    try:
        return Tunables(**{name.strip(): float(value) for name, _, value in pairs})
    except (TypeError, ValueError):
        names = ", ".join(Tunables.__dataclass_fields__)
        raise ConfigError(f"Write {VARIABLE} as NAME=NUMBER,… with any of: {names}.") from None
