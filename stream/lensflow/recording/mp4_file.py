"""One MP4, written from packets that are fit for it."""

from __future__ import annotations

import math
from collections.abc import Callable
from fractions import Fraction
from pathlib import Path
from typing import Any, Protocol, cast

import av
import numpy as np
from av.container import OutputContainer

from lensflow.core.records import timestamp
from lensflow.media.containers import codec_of
from lensflow.media.encoder import MP4_FRAGMENTS, TICK
from lensflow.media.packets import AnyPacket, AudioPacket, VideoPacket, copy_of, decoder_for
from lensflow.media.transcoding import decode

_HEADER_BYTES = 4096
_SOUND_SECONDS = 1.5  # of video, within which any sound shows itself
_UPRIGHT = np.diag([1 << 16, 1 << 16, 1 << 30])  # in fixed point, as MP4 has it
_QUARTER_TURN = np.array([[0, 1, 0], [-1, 0, 0], [0, 0, 1]])
_TEXT_STYLE = b"[V4+ Styles]\nFormat: Name, Fontname, Fontsize, PrimaryColour, Alignment\n"
_TEXT_STYLE += b"Style: Default,Arial,18,&Hffffff,2\n"
# The muxer holds video back while it waits for sound, and a crash would lose that.
_FOR_A_FILE = {**MP4_FRAGMENTS, "flush_packets": "1", "max_interleave_delta": "500000"}
_FOR_A_PIPE = {**_FOR_A_FILE, "movflags": "delay_moov+default_base_moof"}


class Pipe(Protocol):
    def write(self, content: bytes, /) -> int: ...


class Mp4File:
    """A fragmented MP4 from the key frame `first`. After a crash it plays to its last second."""

    def __init__(
        self,
        target: Path | Pipe,
        first: VideoPacket,
        *,
        rotate: int = 0,
        varies: bool = False,
        subtitles: Callable[[float], str] | None = None,
    ) -> None:
        """Players will turn the picture `rotate` degrees clockwise.

        Video that `varies` has its set-up in each key frame, and that may change. `subtitles` gives
        the text for the second that begins at a time stamp.
        """
        self.sound: tuple[int, int] | None = None  # its rate and channels
        self.first = first
        self._path = target if isinstance(target, Path) else None
        is_file = self._path is not None
        options = _FOR_A_FILE if is_file else _FOR_A_PIPE
        name: Any = f"file:{target}" if is_file else target
        self._container = av.open(name, "w", "mp4", container_options=options)
        self._container.metadata["creation_time"] = timestamp(round(first.time))
        self._video = copy_of(first.stream, self._container)
        self._video.time_base = TICK
        if codec_of(first.stream) == "hevc":  # Safari knows only the name that allows no change
            self._video.codec_context.codec_tag = "hev1" if varies else "hvc1"
        if rotate:
            self._video.set_display_matrix(_display_matrix(first, rotate))
        self._subtitles, self._subtitled = subtitles, 0  # seconds so far
        self._text: av.stream.Stream | None = None
        self._audio: av.AudioStream | None = None
        self._held: list[AnyPacket] | None = [first]  # until its tracks are known
        self._sound_until = -math.inf

    def add(self, packet: AnyPacket) -> None:
        if self._held is None:
            self._write(packet)
            return
        self._held.append(packet)
        if not packet.is_video:
            self._audio = self._container.add_stream_from_template(packet.stream, opaque=True)
            self._audio.time_base, self.sound = (
                Fraction(1, packet.stream.codec_context.rate),
                kind_of(packet),
            )
        if self._audio or packet.dts - self.first.dts > _SOUND_SECONDS:
            self._write_held()

    def close(self, *, more_subtitles: int = 0) -> None:
        """The subtitles may go on for so many seconds after the video."""
        with self._container:
            self._write_held()
            if more_subtitles:
                self._write_subtitles(self.first.pts + self._subtitled + more_subtitles - 0.5)

    def _write_held(self) -> None:
        if self._held and self._path:
            _check_for_room(self._path)
        if self._held and self._subtitles:
            self._text = _text_track(self._container)
        held, self._held = self._held or [], None
        for packet in held:
            self._write(packet)

    def _write(self, packet: AnyPacket) -> None:
        track: av.VideoStream | av.AudioStream
        if packet.is_video:
            track, tick = self._video, TICK
            self._write_subtitles(packet.dts)
        elif self._audio and self._fits(packet):
            track, tick = self._audio, Fraction(1, packet.stream.codec_context.rate)
            self._sound_until = packet.pts + packet.duration / 2 + 0.001
        else:
            return
        muxed = packet.for_ffmpeg(tick, since=self.first.pts)
        muxed.stream = track
        self._container.mux(muxed)

    def _write_subtitles(self, until: float) -> None:
        """Write a subtitle for each second, most of them empty: a fragmented track has no gaps."""
        while self._text and self._subtitles and self._subtitled <= max(until - self.first.pts, 0):
            text = self._subtitles(self.first.pts + self._subtitled).encode()
            cue: av.Packet[Any] = av.Packet(len(text).to_bytes(2) + text)
            cue.stream, cue.time_base, cue.is_keyframe = self._text, Fraction(1), True
            cue.pts, cue.dts, cue.duration = self._subtitled, self._subtitled, 1
            self._container.mux(cue)
            self._subtitled += 1

    def _fits(self, sound: AudioPacket) -> bool:
        is_due = sound.pts >= max(self.first.pts, self._sound_until)
        return is_due and kind_of(sound) == self.sound


def _text_track(container: OutputContainer) -> av.stream.Stream:
    track: Any = container.add_stream("mov_text")
    track.codec_context.subtitle_header = _TEXT_STYLE
    track.time_base = track.codec_context.time_base = Fraction(1, 1000)
    return cast("av.stream.Stream", track)


def _check_for_room(path: Path) -> None:
    """PyAV never closes a file whose header it could not write, so a full disk must show first."""
    try:
        path.write_bytes(bytes(_HEADER_BYTES))
    except OSError:
        path.unlink(missing_ok=True)
        raise


def kind_of(sound: AudioPacket) -> tuple[int, int]:
    return sound.stream.codec_context.rate, sound.stream.codec_context.channels


def _display_matrix(key_frame: VideoPacket, degrees: int) -> list[int]:
    """The source's own display matrix, which only a frame tells, and then a clockwise rotation."""
    decoder = decoder_for(key_frame.stream)
    frames = decode(decoder, key_frame) or decode(decoder, None)
    own = frames[0].side_data.get("DISPLAYMATRIX") if frames else None
    matrix = _UPRIGHT if own is None else np.frombuffer(bytes(own), "i4").reshape(3, 3)
    turned: list[int] = (
        (matrix @ np.linalg.matrix_power(_QUARTER_TURN, degrees // 90)).ravel().tolist()
    )
    return turned
