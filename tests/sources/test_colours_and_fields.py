import av
import numpy as np
import pytest
from av.codec.context import Flags
from av.video.reformatter import Colorspace

import lensflow
from support.media import write_video

BARS = np.uint8([(20, 190, 20), (20, 20, 190), (140, 172, 224), (60, 60, 60)])
BT709_TO_BT2020 = [[0.6274, 0.3293, 0.0433], [0.0691, 0.9195, 0.0114], [0.0164, 0.088, 0.8956]]


def frames_of(path):
    return [result.frame for result in lensflow.stream(path, pipeline="none")]


def bars_in(path):
    [frame] = frames_of(path)
    return frame.bgr[8, frame.width // 8 :: frame.width // 4].astype(int)


@pytest.mark.parametrize(
    ("size", "matrix"), [((1280, 720), Colorspace.ITU709), ((720, 576), Colorspace.ITU601)]
)
def test_untagged_video_is_read_by_its_size_as_players_do(tmp_path, size, matrix):
    picture = BARS.repeat(size[0] // 4, 0)[None].repeat(size[1], 0)
    path = write_video(tmp_path / "v.mp4", [picture], conversion={"dst_colorspace": matrix})
    assert np.abs(bars_in(path) - BARS).max() <= 4


def pq(nits):
    light = (nits / 10_000) ** 0.1593017578
    return ((0.8359375 + 18.8515625 * light) / (1 + 18.6875 * light)) ** 78.84375


def hlg(nits):
    light = (nits / 1000) ** (1 / 1.2)
    bright = 0.17883277 * np.log(np.maximum(12 * light - 0.28466892, 1e-9)) + 0.55991073
    return np.where(light <= 1 / 12, np.sqrt(3 * light), bright)


def write_hdr(path, nits, curve):
    signal = (65_535 * curve(nits[:, ::-1] @ np.transpose(BT709_TO_BT2020))).astype(np.uint16)
    frame = av.VideoFrame.from_ndarray(signal.repeat(16, 0)[None].repeat(16, 0), "rgb48le")
    with av.open(path, "w") as container:
        stream = container.add_stream("ffv1", width=64, height=16, pix_fmt="yuv420p10le")
        context = stream.codec_context
        context.colorspace = context.color_primaries = 9
        context.color_trc = {pq: 16, hlg: 18}[curve]
        planes = frame.reformat(format="yuv420p10le", dst_colorspace=9, dst_color_range=1)
        container.mux([*stream.encode(planes), *stream.encode(None)])
    return path


@pytest.mark.parametrize("curve", [pq, hlg])
def test_hdr_keeps_its_colours_and_its_highlights_apart(tmp_path, curve):
    dim = BARS * 0.7
    found = bars_in(write_hdr(tmp_path / "a.mkv", 203 * (dim / 255) ** 2.4, curve))
    assert np.abs(found - dim)[dim > 20].max() <= 4 and found[dim < 20].max() < 30
    whites = np.array([[203], [350], [600], [1000]]).repeat(3, 1)
    greys = bars_in(write_hdr(tmp_path / "b.mkv", whites, curve))[:, 1]
    assert greys[0] > 210 and greys[-1] > 252 and (np.diff(greys) > 3).all()


def test_interlaced_video_loses_its_comb_and_no_frame(tmp_path):
    def field(index):
        picture = np.full((48, 256, 3), 40, np.uint8)
        picture[:, 8 * index : 8 * index + 32] = 220
        return picture

    def interlace(stream):
        stream.codec_context.flags |= Flags.interlaced_dct

    pictures = [field(2 * index + 1) for index in range(10)]
    for index, picture in enumerate(pictures):
        picture[1::2] = field(2 * index)[1::2]
    frames = frames_of(write_video(tmp_path / "v.mkv", pictures, set_up=interlace))
    assert [frame.media_time for frame in frames] == pytest.approx(np.arange(10) / 25)
    for index, frame in enumerate(frames[1:-1], 1):
        assert np.abs(frame.bgr.astype(int) - field(2 * index)).mean() < 2
        assert np.abs(frame.luma.astype(int) - field(2 * index)[..., 0]).mean() < 2


def test_every_view_of_hdr_is_tone_mapped(tmp_path):
    [frame] = frames_of(write_hdr(tmp_path / "a.mkv", 203 * (BARS * 0.7 / 255) ** 2.4, pq))
    bars = frame.bgr[8, 8::16].astype(int)
    assert frame.resized((16, 4))[2, 2::4] == pytest.approx(bars, abs=2)
    assert np.array_equal(frame.crop((8, 8, 64, 9))[0, ::16], bars)
    assert frame.luma[8, 8::16] == pytest.approx(bars @ (0.114, 0.587, 0.299), abs=1)
