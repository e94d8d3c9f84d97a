"""Reads video files, and other videos that have an end."""

from __future__ import annotations

import logging
import threading
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import av
from av.container import InputContainer

from lensflow.core.errors import SourceError, describe
from lensflow.media.containers import packets_of
from lensflow.sources.decoding import MAX_MEGAPIXELS, Decoder, Opener, video_stream
from lensflow.sources.packet_tap import PacketTap
from lensflow.sources.reader import Decoded, Reader
from lensflow.system.metrics import CameraMetrics

log = logging.getLogger("lensflow")

_MISSING_SECONDS = 0.5  # headers round the length, and edit lists change it


class VideoFile(Reader):
    """Reads a local video file."""

    def __init__(self, path: Path, opener: Opener) -> None:
        self.path = path
        self._opener = opener
        self._passes = 0

    def check(self) -> None:
        if self.path.is_file():  # a pipe can be read only once
            with self._open() as container:
                video_stream(container, str(self.path))

    def seconds(self) -> float:
        """Its length, by its header; 0 if that does not say. Raises SourceError as `check` does."""
        with self._open() as container:
            video_stream(container, str(self.path))
            return (container.duration or 0) / av.time_base

    def read(self, stop: threading.Event, metrics: CameraMetrics) -> Iterator[Decoded]:
        self._passes += 1
        with self._open() as container:
            what, warn = str(self.path), self._passes == 1
            for decoded in read_recording(
                container, what, self._opener, stop, metrics, warn=warn, tap=self.tap
            ):
                yield replace(decoded, file=self.path)

    def _open(self) -> InputContainer:
        try:
            # Without the prefix, FFmpeg takes what stands before a colon for a protocol.
            return self._opener.open(f"file:{self.path}")
        except OSError as error:
            reason = f"{describe(error)}. Check the path and its permissions"
        except av.FFmpegError:
            reason = "it is not a video or a picture, or its index is missing. Check that it plays"
        raise SourceError(f"Cannot read {self.path}: {reason}.")


def read_recording(
    container: InputContainer,
    what: str,
    opener: Opener,
    stop: threading.Event,
    metrics: CameraMetrics,
    *,
    warn: bool = True,
    tap: PacketTap | None = None,
) -> Iterator[Decoded]:
    """Yield every frame that can be decoded. A damaged or truncated video gets one warning."""
    stream = video_stream(container, what)
    decoder = Decoder(stream, opener, metrics, live=False)
    length = (container.duration or 0) / av.time_base
    if container.format.name == "avi":  # FFmpeg shortens the duration to match a cut file
        length = max(length, float(stream.frames * (stream.time_base or 0)))
    metrics.expected = stream.frames or round(length * (stream.guessed_rate or 0)) or None
    ticks = {each.index: float(each.time_base or 0) for each in container.streams}
    frames, reached, fault = 0, 0.0, None
    try:
        for packet in packets_of(container):
            if stop.is_set():
                return
            if packet.pts is not None:
                end = packet.pts + (packet.duration or 0)
                reached = max(reached, end * ticks.get(packet.stream_index, 0))
            if packet.stream_index == stream.index and packet.size:
                for decoded in decoder.decode(packet):
                    frames += 1
                    yield decoded
                if tap:
                    tap.add_video(stream, packet, live=False)
            elif tap and packet.size:
                tap.add_other(packet)
    except av.FFmpegError as error:
        if isinstance(error, OSError | av.ExitError):  # the disk or the network, not the file
            cause = "it stopped sending" if isinstance(error, av.ExitError) else describe(error)
            raise SourceError(f"{what} broke off after {frames} frames: {cause}.") from None
        fault = describe(error)
    for decoded in decoder.decode(None):
        frames += 1
        yield decoded
    if not frames:
        raise SourceError(
            f"{what} has no video frame that can be decoded: it is damaged, or over the limit of "
            f"{MAX_MEGAPIXELS} megapixels. Check that it plays."
        )
    if reached and reached < length - _MISSING_SECONDS:
        fault = f"it ends at {reached:.1f} s of {length:.1f} s"
    if warn and (fault := fault or decoder.fault):
        log.warning("%s is truncated or damaged (%s). It gave %d frames.", what, fault, frames)
