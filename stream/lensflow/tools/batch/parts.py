"""The finished parts of a video, kept in a hidden folder until they are joined.

A part holds the encoder's packets as they came, each behind a `_HEAD`, and begins with a key frame.
No container comes between, so joining them rounds no time stamp and loses no tag.
"""

from __future__ import annotations

import hashlib
import io
import json
import logging
import math
import os
import shutil
import struct
import time
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain, count, takewhile
from pathlib import Path
from typing import Any

import av

from lensflow.core.errors import OutputError
from lensflow.core.frame import Frame
from lensflow.media.carried_tracks import Moment
from lensflow.media.encoder import TICK
from lensflow.media.video_formats import CONTAINERS
from lensflow.sinks.video import VideoTarget, VideoWriter, moment_of
from lensflow.system.files import prepare_folder, replacing, write_atomically, writing

log = logging.getLogger("lensflow")

_VERSION = 1
# A packet's size, pts, dts, duration and whether it is a key frame; then a Moment, or NaN for none.
_HEAD = struct.Struct("<Iqqq?dddI")
_NO_MOMENT = Moment(math.nan, 0, 0, 0)
# Each part costs a key frame, and a stop costs the part under way.
_MOST_FRAMES, _LEAST_FRAMES, _SECONDS_OF_WORK = 125, 25, 60


class Parts:
    """Writes a video in parts, and goes on after those that an earlier run of it left."""

    def __init__(self, target: VideoTarget, first: Frame, made_of: object) -> None:
        """`first` is the video's first frame, of which the size and the times count.

        `made_of` is JSON for the source and the settings. Parts made of anything else are deleted.
        """
        self._target, self._first, self._path = target, first, target.path.resolve()
        name = hashlib.sha256(os.fsencode(self._path.name)).hexdigest()[:12]
        self.folder = self._path.with_name(f".lensflow-{name}.parts")
        about = {"version": _VERSION, "made_of": made_of, "encoder": self._encoder_settings()}
        wanted, note = json.dumps(about).encode(), self.folder / "about.json"
        with writing(self.folder):
            if note.exists() and note.read_bytes() != wanted:
                log.info("The source or the settings have changed, so it starts again.")
                note.unlink()
            if not note.exists():
                self.remove()
                prepare_folder(self.folder)
                write_atomically(note, wanted, durable=True)
            self._whole: list[Path] = []
            self.frames = 0  # in those parts
            with suppress(OutputError):  # one that was cut short, and all after it, are done again
                for part in takewhile(Path.exists, map(self._part, count())):
                    self.frames += sum(1 for _ in _packets_in(part))
                    self._whole.append(part)
            for other in {*self.folder.iterdir()} - {note, *self._whole}:
                other.unlink()

    def write(self, frames: Iterable[Frame]) -> None:
        """Encode the frames that follow those in the whole parts."""
        rest = iter(frames)
        for first in rest:
            part = self._part(len(self._whole))
            with replacing(part, durable=True) as partial, partial.open("wb") as file:
                written = self._encode(_one_part(first, rest), file)
            self._whole.append(part)
            self.frames += written

    def join(self) -> None:
        """Put the parts and the source's other tracks into the target, and delete the parts."""
        with replacing(self._path, durable=True, aside=self.folder) as partial:
            video, latest, whole = VideoWriter(self._target, partial, self._first), -(2**62), False
            try:
                for packet, moment in chain.from_iterable(map(_packets_in, self._whole)):
                    assert packet.dts is not None
                    # Where frames come unevenly, an encoder's lead-in overlaps the part before.
                    packet.dts = latest = max(packet.dts, latest + 1)
                    video.add_encoded(packet, moment)
                whole = True
            finally:
                video.close(whole_source=whole)
        self.remove()

    def remove(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)

    def _part(self, number: int) -> Path:
        return self.folder / f"{number}.part"

    def _nowhere(self) -> av.container.OutputContainer:
        """A container like the target's, by which an encoder sets itself up."""
        return av.open(io.BytesIO(), "w", CONTAINERS[self._target.path.suffix.lower()].name)

    def _encoder_settings(self) -> str:
        """One header has to describe all parts, though FFmpeg may have been upgraded meanwhile."""
        with self._nowhere() as container:
            encoder = self._target.encoder(container, self._first, lambda _: None)
            context = encoder.stream.codec_context
            context.open()
            header = (context.extradata or b"").hex()
            encoder.flush()
        return f"{self._target.encoding} {header}"

    def _encode(self, frames: Iterable[Frame], file: io.BufferedWriter) -> int:
        moments: deque[Moment] = deque()
        start, written = self._first.media_time, 0

        def take(packet: av.Packet[Any]) -> None:
            times = packet.pts, packet.dts, packet.duration
            file.write(_HEAD.pack(packet.size, *times, packet.is_keyframe, *moments.popleft()))
            file.write(packet)

        with self._nowhere() as container:
            encoder = self._target.encoder(container, self._first, take)
            for frame in frames:
                moments.append(moment_of(frame, start) or _NO_MOMENT)
                encoder.add(frame.picture, frame.media_time - start, frame.timing.duration)
                written += 1
            encoder.flush()
        file.write(bytes(_HEAD.size))  # by which a part that was cut short is known
        return written


def _one_part(first: Frame, rest: Iterator[Frame]) -> Iterator[Frame]:
    due = time.monotonic() + _SECONDS_OF_WORK
    yield first
    for number, frame in enumerate(rest, 2):
        yield frame
        if number == _MOST_FRAMES or (number >= _LEAST_FRAMES and time.monotonic() > due):
            return


def _packets_in(part: Path) -> Iterator[tuple[av.Packet[Any], Moment | None]]:
    with part.open("rb") as file:
        while len(head := file.read(_HEAD.size)) == _HEAD.size:
            size, pts, dts, duration, is_key, *moment = _HEAD.unpack(head)
            if not size:
                return
            packet: av.Packet[Any] = av.Packet(size)  # FFmpeg's own memory, which it can keep
            file.readinto(packet)
            packet.pts, packet.dts, packet.duration = pts, dts, duration
            packet.time_base, packet.is_keyframe = TICK, is_key
            yield packet, None if math.isnan(moment[0]) else Moment(*moment)
    raise OutputError(f"{part} has been cut short. Run the same command again.")
