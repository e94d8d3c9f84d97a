"""Sorts an ONVIF device's profiles into channels, and chooses each one's main and sub stream."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

_LEAST_WIDTH = 600  # of a sub stream, where there is a choice: a third one is often tiny
_NUMBERED = re.compile(r"(.*?)(\d{1,9})")
_MOST_MISSING = 32  # channels; some recorders number their first one 33, or 101


@dataclass(frozen=True, slots=True, kw_only=True)
class Profile:
    token: str
    video_source: str  # its token
    width: int
    height: int
    codec: str  # empty if the device does not say; the size is then the video source's


def media1_profile(answer: Any) -> Profile:
    source, encoder = answer.VideoSourceConfiguration, answer.VideoEncoderConfiguration
    size, bounds = getattr(encoder, "Resolution", None), getattr(source, "Bounds", None)
    return Profile(
        token=answer.token,
        video_source=getattr(source, "SourceToken", None) or "",
        width=getattr(size, "Width", None) or getattr(bounds, "width", None) or 0,
        height=getattr(size, "Height", None) or getattr(bounds, "height", None) or 0,
        codec=getattr(encoder, "Encoding", None) or "",
    )


def media2_profile(element: Any) -> Profile:
    def text(*path: str) -> str:
        return str(element.findtext("/".join(f"{{*}}{name}" for name in ("*", *path)), "")).strip()

    width, height = (text("VideoEncoder", "Resolution", side) for side in ("Width", "Height"))
    return Profile(
        token=element.get("token", ""),
        video_source=text("VideoSource", "SourceToken"),
        width=int(width) if width.isdecimal() else 0,
        height=int(height) if height.isdecimal() else 0,
        codec=text("VideoEncoder", "Encoding"),
    )


def number_sources(listed: Sequence[str], profiles: Sequence[Profile]) -> dict[int, str]:
    """The token of each channel's video source, by the channel's number, in order.

    A recorder may leave out a channel that is unplugged, so tokens that count its channels, such
    as `VideoSource_3`, decide. Otherwise the order of its `listed` video sources does.
    """
    used = [each.video_source for each in profiles if each.video_source]
    used = used or ["" for each in profiles if each.codec]  # a camera that names none
    if used and not set(used) & set(listed):  # some name them differently in the two answers
        listed = ()
    tokens = list(dict.fromkeys([*listed, *used]))
    numbers = _numbers_in(tokens)
    if len(numbers) > 1 and not any(number % 10 for number in numbers):
        numbers = {}  # it counts in tens or hundreds
    if numbers and min(numbers) <= _MOST_MISSING and max(numbers) <= _MOST_MISSING + len(numbers):
        return {number + (0 in numbers): numbers[number] for number in sorted(numbers)}
    return dict(enumerate(tokens, 1))


def count_themselves(sources: dict[int, str]) -> bool:
    """Whether the channels keep their numbers, whichever of them the recorder leaves out."""
    return max(sources) <= _MOST_MISSING and _numbers_in(list(sources.values())) == sources


def _numbers_in(tokens: Sequence[str]) -> dict[int, str]:
    """Empty unless the tokens differ only in a number at their end."""
    parts = [match for token in tokens if (match := _NUMBERED.fullmatch(token))]
    numbers = {int(match[2]): match[0] for match in parts}
    is_one_series = len(numbers) == len(tokens) and len({match[1] for match in parts}) == 1
    return numbers if is_one_series else {}


def candidates(source: str, media1: Sequence[Profile], media2: Sequence[Profile]) -> list[Profile]:
    """The profiles that may carry a video source's video.

    Media1 cannot describe H.265, so such a profile has no encoder there, or a wrong one.
    """
    old, new = ([p for p in each if p.video_source == source] for each in (media1, media2))
    if described := [each for each in new if each.codec]:
        return described
    # The first is the main stream, so it is worth asking for. Later ones may well be unused.
    return [each for each in old if each.codec] if old and old[0].codec else old


def main_and_sub(profiles: Sequence[Profile]) -> tuple[Profile, Profile]:
    """The sub stream is the main one, if there is no other."""
    usual = [each for each in profiles if each.codec != "JPEG"] or profiles
    main, *others = sorted(usual, key=lambda each: -each.width * each.height)
    large_enough = [each for each in others if each.width >= _LEAST_WIDTH]
    if not large_enough:
        return main, next(iter(others), main)
    return main, large_enough[-1] if large_enough[-1].codec else large_enough[0]
