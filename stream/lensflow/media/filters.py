"""FFmpeg's filters, for video that cannot be shown as it was decoded: interlaced, or HDR."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import TypeAlias

import av
import av.filter

Filters: TypeAlias = Sequence[tuple[str, str]]  # names and arguments

# From ITU-R BT.2100: a signal, `ld(0)`, as a share of the light of 1000 nits.
_TO_LIGHT = {
    16: "st(0, ld(0)^(1/78.84375));"  # PQ
    "10 * (max(ld(0) - 0.8359375, 0) / (18.8515625 - 18.6875 * ld(0)))^(1/0.1593017578)",
    18: "if(lte(ld(0), 0.5), ld(0)^2 / 3,"  # HLG
    "(exp((ld(0) - 0.55991073) / 0.17883277) + 0.28466892) / 12)^1.2",
}
_PEAK = 1000 / 203  # over paper white, which ITU-R BT.2408 puts at 203 nits
_KNEE = 0.35  # of paper white. Below it light is kept, and above it is pressed into what is left
_PRESSURE = 1 / (1 - _KNEE) - 1 / (_PEAK - _KNEE)
_TO_SDR = (
    f"st(0, ld(0) * {_PEAK}); st(1, max(ld(0) - {_KNEE}, 0));"
    f"(min(ld(0), {_KNEE}) + ld(1) / (1 + ld(1) * {_PRESSURE}))^(1/2.4)"
)
_BT2020 = 9
_BT2020_TO_BT709 = (  # from ITU-R BT.2407
    "rr=1.6605:rg=-0.5876:rb=-0.0728:gr=-0.1246:gg=1.1329:gb=-0.0083:"
    "br=-0.0182:bg=-0.1006:bb=1.1187"
)


class Deinterlacer:
    """Makes whole frames of interlaced ones, a frame late. Other video passes untouched.

    It gives a list for each frame: of one, or with `both_fields` of two for an interlaced one.
    """

    def __init__(self, *, both_fields: bool = False) -> None:
        self._mode = "send_field" if both_fields else "send_frame"
        self._chain: _Chain | None = None

    def add(self, frame: av.VideoFrame) -> Iterator[list[av.VideoFrame]]:
        if self._chain and not self._chain.takes(frame):
            yield from self.flush()
        if self._chain is None and frame.interlaced_frame:
            self._chain = _Chain(frame, [("bwdif", f"mode={self._mode}:deint=interlaced")])
        if frames := self._chain.filter(frame) if self._chain else [frame]:
            yield frames

    def flush(self) -> Iterator[list[av.VideoFrame]]:
        chain, self._chain = self._chain, None
        if chain and (frames := chain.filter(None)):
            yield frames


def is_hdr(frame: av.VideoFrame) -> bool:
    return frame.color_trc in _TO_LIGHT


class ToneMapper:
    """Converts PQ or HLG frames to SDR RGB, compressing highlights where they would clip.

    FFmpeg's `scale` can do this too, but takes ten seconds to start, and is dull.
    """

    def __init__(self) -> None:
        self._chain: _Chain | None = None

    def apply(self, frame: av.VideoFrame) -> av.VideoFrame:
        if self._chain is None or not self._chain.takes(frame):
            filters = [("format", "gbrp16le"), _curve(_TO_LIGHT[frame.color_trc])]
            if frame.color_primaries == _BT2020:
                filters.append(("colorchannelmixer", _BT2020_TO_BT709))
            self._chain = _Chain(frame, [*filters, _curve(_TO_SDR), ("format", "gbrp")])
        [mapped] = self._chain.filter(frame)
        return mapped


def _curve(expression: str) -> tuple[str, str]:
    scaled = f"st(0, val / maxval); maxval * ({expression})"
    return "lutrgb", ":".join(f"{channel}={scaled}" for channel in "rgb")


class _Chain:
    """Filters in a row, for frames of one form."""

    def __init__(self, like: av.VideoFrame, filters: Filters) -> None:
        self._form = _form_of(like)
        self._graph = graph = av.filter.Graph()
        graph.threads = 1
        source = graph.add(
            "buffer",
            video_size=f"{like.width}x{like.height}",
            pix_fmt=like.format.name,
            colorspace=str(int(like.colorspace)),
            range=str(int(like.color_range)),
            time_base="1",
        )
        nodes = (graph.add(name, arguments) for name, arguments in filters)
        graph.link_nodes(source, *nodes, graph.add("buffersink")).configure()

    def takes(self, frame: av.VideoFrame) -> bool:
        return _form_of(frame) == self._form

    def filter(self, frame: av.VideoFrame | None) -> list[av.VideoFrame]:
        """Filter a frame, or flush with None. The time stamps that come out mean nothing."""
        self._graph.vpush(frame)
        frames = []
        with suppress(BlockingIOError, av.EOFError):
            while True:
                frames.append(self._graph.vpull())
        return frames


def _form_of(frame: av.VideoFrame) -> object:
    colours = frame.colorspace, frame.color_range, frame.color_trc, frame.color_primaries
    return frame.width, frame.height, frame.format.name, colours
