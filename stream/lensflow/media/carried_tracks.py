"""Carries a file's sound, subtitles, chapters and titles into the video that is written from it."""

from __future__ import annotations

import logging
import math
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

from av import VideoStream
from av.container import InputContainer, OutputContainer
from av.stream import Stream

from lensflow.media.containers import codec_of, videos_in
from lensflow.media.tracks import JUMP_SECONDS, Mp4Track, open_with_all_tracks, track_for

log = logging.getLogger("lensflow")

_TAGS = ("title", "creation_time")  # and never the place


class Moment(NamedTuple):
    """A frame's times in the source and in the output, in seconds."""

    file_time: float
    output_time: float
    duration: float
    loops: int


class CarriedTracks:
    """Copies a file's sound and subtitles in step with its video, and warns of what it cannot."""

    def __init__(
        self, path: Path, output: OutputContainer, first_time: float, *, only_sound: bool
    ) -> None:
        """`first_time` is that of the first frame, on the file's clock.

        `only_sound` keeps just that and its language: a tag, a subtitle or an attached picture
        could tell what the video hides.
        """
        self._tracks: list[Mp4Track] = []
        self._offset = -first_time  # from the file's clock to the output's
        self._loops: int | None = None
        with open_with_all_tracks(path) as source:
            left_out = []
            for stream in (
                *source.streams.audio,
                *(() if only_sound else source.streams.subtitles),
            ):
                if track := track_for(path, stream, output):
                    self._tracks.append(track)
                else:
                    left_out.append(_name_of(stream))
            if not only_sound:
                left_out += _carry_tags(source, output, first_time)
            elif source.streams.subtitles:
                log.warning("The subtitles of %s are left out: they may name someone.", path.name)
        for written in output.streams if only_sound else ():
            written.metadata.pop("title", None)
        if left_out:
            remedy = "" if output.format.name == "matroska" else " An .mkv file holds more tracks."
            log.warning("The video of %s leaves out %s.%s", path.name, ", ".join(left_out), remedy)

    def follow(self, frame: Moment) -> None:
        """Write what goes with a frame."""
        looped = self._loops not in (None, frame.loops)
        self._loops, offset = frame.loops, frame.output_time - frame.file_time
        if looped or abs(offset - self._offset) > JUMP_SECONDS:
            self._offset = offset
        for track in self._tracks:
            if looped:
                track.rewind()
            track.write_until(frame.output_time + frame.duration, self._offset)

    def close(self, *, to_the_end: bool) -> None:
        """`to_the_end` includes the sound that runs on after the last frame."""
        with ExitStack() as after:
            for track in self._tracks:
                after.callback(track.close)
            for track in self._tracks:
                if to_the_end:
                    track.write_until(math.inf, self._offset)
                track.finish()


def _carry_tags(source: InputContainer, output: OutputContainer, first_time: float) -> list[str]:
    """Copy the title, the chapters and the subtitles' fonts. Returns what is left out."""
    container, left_out = output.format.name, []
    tags = {key.lower(): value for key, value in source.metadata.items()}
    output.metadata.update({key: tags[key] for key in _TAGS if key in tags})
    chapters = source.chapters()
    for chapter in chapters:
        shift = round(first_time / (chapter["time_base"] or 1))
        chapter["start"], chapter["end"] = max(chapter["start"] - shift, 0), chapter["end"] - shift
    if container != "mpegts":
        output.set_chapters([chapter for chapter in chapters if chapter["end"] > 0])
    elif chapters:
        left_out.append("the chapters")
    for attachment in source.streams.attachments:
        if container == "matroska":
            output.add_stream_from_template(attachment)
        else:
            left_out.append(f"the attached {attachment.name!r}")
    videos = videos_in(source)
    if len(videos) > 1:
        left_out.append("all video tracks but the main one")
    if source.format.name != "gif" and any(map(_is_transparent, videos)):
        left_out.append("the transparency")
    return left_out


def _is_transparent(video: VideoStream) -> bool:
    pixels = video.codec_context.format if video.codec_context else None
    has_alpha = pixels is not None and any(part.is_alpha for part in pixels.components)
    return has_alpha or "alpha_mode" in map(str.lower, video.metadata)


def _name_of(stream: Stream) -> str:
    about = ", ".join(filter(None, (stream.language, codec_of(stream))))
    return f"the {'sound' if stream.type == 'audio' else 'subtitle'} track {stream.index} ({about})"
