"""Which codecs each kind of video file holds, and the encoders' settings for each quality."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple, TypeAlias

from pydantic import BeforeValidator

from lensflow.core.errors import ConfigError
from lensflow.media.encoder import H264, MP4_FRAGMENTS, Codec
from lensflow.schema.validation import also_spelt

_QUALITIES = ("low", "medium", "high")


def _quality(value: Any) -> str | int:
    text = str(value).strip().lower()
    if text not in _QUALITIES and not (text.isdecimal() and int(text) <= 63):
        raise ValueError(
            "give low, medium, high, or a CRF from 0 (best) to 51, or 63 for VP9 and AV1"
        )
    return text if text in _QUALITIES else int(text)


_SPELLINGS = {"h.264": "h264", "x264": "h264", "h.265": "h265", "x265": "h265", "hevc": "h265"}
CodecName: TypeAlias = Annotated[
    Literal["h264", "h265", "vp9", "av1", "prores", "ffv1"], also_spelt(_SPELLINGS)
]
Quality: TypeAlias = Annotated[str | int, BeforeValidator(_quality)]


class _Encoder(NamedTuple):
    quick: Codec
    careful: Mapping[str, str]  # options in place of its own, where there is time
    levels: tuple[int, int, int] | None  # for each of the qualities
    worst_crf: int | None
    alpha_format: str | None = None


_QUIET = {"x265-params": "log-level=none"}
_ENCODERS = {
    "h264": _Encoder(H264, {"preset": "faster"}, (28, 21, 17), 51),
    "h265": _Encoder(
        Codec("libx265", {"preset": "ultrafast", "tune": "zerolatency", **_QUIET}),
        {"preset": "faster", **_QUIET},
        (30, 24, 19),
        51,
    ),
    "vp9": _Encoder(
        Codec("libvpx-vp9", {"deadline": "realtime", "cpu-used": "8", "lag-in-frames": "0"}),
        {"deadline": "good", "cpu-used": "5", "lag-in-frames": "0", "row-mt": "1", "b": "0"},
        (40, 30, 22),
        63,
        "yuva420p",
    ),
    "av1": _Encoder(Codec("libsvtav1", {"preset": "12"}), {"preset": "9"}, (45, 34, 24), 63),
    "prores": _Encoder(Codec("prores_ks", {}, "yuv422p10le"), {}, (1, 2, 3), None, "yuva444p10le"),
    "ffv1": _Encoder(Codec("ffv1", {"level": "3"}, "bgr0"), {"level": "3"}, None, None, "bgra"),
}


class Container(NamedTuple):
    name: str
    options: Mapping[str, str]
    codecs: tuple[str, ...]  # the first is the default
    alpha_codecs: tuple[str, ...] = ()


_CLUSTERS = {"cluster_time_limit": "1000"}
_MP4 = Container("mp4", MP4_FRAGMENTS, ("h264", "h265", "av1", "vp9"))
CONTAINERS = {
    ".mp4": _MP4,
    ".m4v": _MP4,
    ".mov": Container("mov", MP4_FRAGMENTS, ("h264", "h265", "prores"), ("prores",)),
    ".mkv": Container("matroska", _CLUSTERS, tuple(_ENCODERS), ("vp9", "prores", "ffv1")),
    ".webm": Container("webm", _CLUSTERS, ("vp9", "av1"), ("vp9",)),
    ".ts": Container("mpegts", {}, ("h264", "h265")),
}


@dataclass(frozen=True, slots=True)
class Encoding:
    """What the user has chosen for written video."""

    codec: str | None = None
    quality: str | int | None = None

    def suits(self, path: Path) -> bool:
        container = CONTAINERS.get(path.suffix.lower())
        return container is not None and self.codec in (None, *container.codecs)

    def codec_for(self, path: Path, *, transparent: bool = False, hurried: bool = True) -> Codec:
        """The encoder and its options for a file. Raises ConfigError if that cannot hold it.

        Where something was chosen and nothing is `hurried`, more time goes into a smaller file.
        """
        name = self._name_for(path, transparent)
        encoder = _ENCODERS[name]
        careful = not hurried and self != Encoding()
        options = {**(encoder.careful if careful else encoder.quick.options), **self._level(name)}
        codec = encoder.quick._replace(options=options)
        if transparent and encoder.alpha_format:
            profile = {"profile": "4444"} if name == "prores" else {}
            return Codec(codec.name, options | profile, encoder.alpha_format)
        return codec

    def _name_for(self, path: Path, transparent: bool) -> str:
        offered = {s: c.alpha_codecs if transparent else c.codecs for s, c in CONTAINERS.items()}
        own = offered[path.suffix.lower()]
        if self.codec and self.codec not in own:
            endings = " or ".join(suffix for suffix in offered if self.codec in offered[suffix])
            raise ConfigError(
                f"{path.name} cannot hold {'transparent ' * transparent}{self.codec}. Choose "
                f"--codec {' or '.join(own)}{endings and f', or end the name in {endings}'}."
            )
        return self.codec or own[0]

    def _level(self, name: str) -> dict[str, str]:
        encoder, quality = _ENCODERS[name], "medium" if self.quality is None else self.quality
        if isinstance(quality, str):
            key = "crf" if encoder.worst_crf else "profile"
            return {key: str(encoder.levels[_QUALITIES.index(quality)])} if encoder.levels else {}
        if encoder.worst_crf is None or quality > encoder.worst_crf:
            numbers = f", or a CRF up to {encoder.worst_crf}" if encoder.worst_crf else ""
            raise ConfigError(f"For {name}, --quality is low, medium or high{numbers}.")
        return {"crf": str(max(quality, name == "av1"))}  # which takes 0 for "not given"
