"""Whatever is made from a frame's planes shows what its BGR shows."""

import pickle
from fractions import Fraction

import av
import cv2
import numpy as np
import pytest

import lensflow
from lensflow.media import planes
from lensflow.media.planes import BT601, BT709, Colours, Planes, as_i420
from support.media import COLOURS, quadrants, read_planes, read_video, write_tagged, write_video
from support.scenes import YARD

SCENE = YARD[:192, :256].copy()
SCENE[:96, :128] = quadrants((128, 96))
RIGHT = [[0.5, 0], [1, 0], [1, 1], [0.5, 1]]


def first_frame(path, **settings):
    [result] = lensflow.stream(path, pipeline="none", **settings)
    return result.frame


def difference(one, other):
    """In all but the twentieth that differs most, which is the edges of the colours."""
    assert one.shape == other.shape
    return np.percentile(cv2.absdiff(one, other), 95)


def assert_all_show_its_bgr(frame):
    size = frame.width // 4, frame.height // 4
    small, crop, luma = frame.resized(size), frame.crop((33, 21.2, 90, 77)), frame.luma
    bgr = frame.bgr
    assert difference(small, cv2.resize(bgr, size, interpolation=cv2.INTER_AREA)) <= 4
    assert np.array_equal(crop, bgr[21:77, 33:90])
    is_bt709 = isinstance(frame.picture, Planes) and frame.picture.colours.matrix == BT709
    weights = (0.0722, 0.7152, 0.2126) if is_bt709 else (0.114, 0.587, 0.299)
    assert difference(luma, cv2.transform(bgr, np.array([weights]))) <= 3
    assert np.array_equal(pickle.loads(pickle.dumps(frame)).bgr, bgr)
    assert not any(each.flags.writeable for each in (small, crop, luma, bgr))


@pytest.mark.parametrize(("matrix", "full_range"), COLOURS)
@pytest.mark.parametrize("layout", ["yuv420p", "yuv422p", "yuv444p", "yuv420p10le"])
@pytest.mark.parametrize("rotate", [0, 90])
def test_matrix_range_and_rotation_apply_to_every_view(
    tmp_path, matrix, full_range, layout, rotate
):
    path = write_tagged(tmp_path / "v.mkv", [SCENE], matrix, full_range, pix_fmt=layout)
    frame = first_frame(path, rotate=rotate)
    assert isinstance(frame.picture, Planes)
    assert difference(frame.bgr, np.rot90(SCENE, -rotate // 90)) <= 6
    assert_all_show_its_bgr(frame)


@pytest.mark.parametrize(
    ("codec", "layout"),
    [("rawvideo", "yuyv422"), ("rawvideo", "nv12"), ("mjpeg", "yuvj422p"), ("ffv1", "bgr0")],
)
def test_the_formats_of_webcams_and_rgb_video_have_every_view(tmp_path, codec, layout):
    conversion = {"dst_color_range": 2} if "j" in layout else {}
    options = {"codec": codec, "pix_fmt": layout, "conversion": conversion}
    frame = first_frame(write_video(tmp_path / "v.avi", [SCENE], **options))
    assert difference(frame.bgr, SCENE) <= 8
    assert_all_show_its_bgr(frame)


@pytest.mark.parametrize(("aspect", "width"), [(Fraction(3, 2), 384), (Fraction(301, 256), 301)])
def test_pixels_that_are_not_square_are_stretched_in_every_view(tmp_path, aspect, width):
    def stretch(stream):
        stream.codec_context.sample_aspect_ratio = aspect

    frame = first_frame(write_video(tmp_path / "v.mp4", [YARD[:192, :256].copy()], set_up=stretch))
    assert difference(frame.bgr, cv2.resize(YARD[:192, :256], (width, 192))) <= 6
    assert_all_show_its_bgr(frame)


def test_a_crop_is_cut_to_the_frame(tmp_path):
    frame = first_frame(write_video(tmp_path / "v.mp4", [SCENE]))
    assert np.array_equal(frame.crop((-9, 151, 999, 999)), frame.bgr[151:])
    assert frame.crop((300, 10, 400, 20)).shape == (10, 0, 3)


@pytest.mark.parametrize(("matrix", "full_range"), COLOURS)
@pytest.mark.parametrize("rotate", [0, 90])
def test_nothing_of_a_private_area_is_in_the_planes(tmp_path, matrix, full_range, rotate):
    path = write_tagged(tmp_path / "v.mp4", [SCENE], matrix, full_range)
    frame = first_frame(path, privacy=[RIGHT], rotate=rotate, output=tmp_path / "out.mp4")
    middle = frame.width // 2
    for plane, black in zip(
        frame.picture.arrays(), (0 if full_range else 16, 128, 128), strict=True
    ):
        assert (plane[:, plane.shape[1] // 2 :] == black).all() and plane.std() > 5
    assert not frame.luma[:, middle:].any() and not frame.bgr[:, middle:].any()
    assert not frame.resized((32, 32))[:, 16:].any()
    assert not frame.crop((middle, 0, *frame.size)).any()
    assert read_video(tmp_path / "out.mp4")[0][1][:, middle + 8 :].max() < 8
    assert_all_show_its_bgr(frame)


@pytest.mark.parametrize(("matrix", "full_range"), COLOURS)
@pytest.mark.parametrize("wanted", [Colours(m, f) for m in (BT601, BT709) for f in (False, True)])
def test_planes_are_given_in_any_colours(tmp_path, matrix, full_range, wanted):
    frame = first_frame(write_tagged(tmp_path / "v.mp4", [SCENE], matrix, full_range))
    for each in frame, frame.showing(frame.bgr):
        given = av.VideoFrame.from_ndarray(as_i420(each.picture, each.size, wanted), "yuv420p")
        given.colorspace, given.color_range = wanted.matrix, wanted.range
        assert difference(given.to_ndarray(format="bgr24"), frame.bgr) <= 4


@pytest.mark.parametrize(("matrix", "full_range"), COLOURS)
@pytest.mark.parametrize("pipeline", ["none", "motion"])
def test_video_that_nothing_drew_on_is_never_bgr(
    tmp_path, monkeypatch, matrix, full_range, pipeline
):
    converted = []
    monkeypatch.setattr(planes, "_bgr_of", converted.append)
    pictures = [cv2.resize(YARD, (1280, 720))] * 3  # a smaller one is quicker converted whole
    source = write_tagged(tmp_path / "v.mp4", pictures, matrix, full_range)
    lensflow.run(source, pipeline=pipeline, output=tmp_path / "out.mp4", quality=0, fps=0)
    assert not converted
    for given, written in zip(read_planes(source), read_planes(tmp_path / "out.mp4"), strict=True):
        if full_range:  # which is narrowed
            assert 16 <= written[0].min() <= written[0].max() <= 240 and given[1] == written[1]
        else:
            assert np.array_equal(given[0], written[0]) and given[1:] == written[1:]


@pytest.mark.parametrize(("matrix", "full_range"), COLOURS)
@pytest.mark.parametrize("codec", ["h264", "h265", "vp9", "av1", "prores", "ffv1"])
def test_frames_with_and_without_drawing_have_the_same_colours(tmp_path, matrix, full_range, codec):
    def draw(result):
        return result.showing(result.frame.bgr) if result.frame.index else result

    source = write_tagged(tmp_path / "v.mp4", [SCENE] * 2, matrix, full_range)
    settings = {"output": tmp_path / "out.mkv", "codec": codec, "quality": "high"}
    lensflow.run(source, pipeline="none", steps=[draw], **settings)
    written = [picture[24:96:48, 32:128:64] for _, picture in read_video(tmp_path / "out.mkv")]
    assert np.array(written, int) == pytest.approx(np.array([quadrants((2, 2))] * 2, int), abs=6)


@pytest.mark.parametrize("count", [1, 2, 3])
@pytest.mark.parametrize("garbage", ["1", "254"])
def test_the_shortest_h265_videos_are_whole(command, tmp_path, count, garbage):
    """x265 reads memory that it has not written, which glibc fills with that byte here."""
    source, output = write_video(tmp_path / "v.mp4", [SCENE] * count), tmp_path / "out.mp4"
    flags = "--pipeline", "none", "--codec", "h265", "--quality", "high", "--output", output
    command("run", source, *flags, env={"MALLOC_PERTURB_": garbage}).finish()
    assert [time for time, _ in read_video(output)] == [time for time, _ in read_video(source)]


def test_the_sources_key_frames_and_rotation_flag_are_not_handed_on(tmp_path):
    source = write_video(
        tmp_path / "v.mp4", [SCENE] * 12, set_up=lambda s: s.set_display_rotation(90)
    )
    lensflow.run(source, pipeline="none", output=tmp_path / "out.mp4")
    with av.open(tmp_path / "out.mp4") as written:
        frames = [(each.key_frame, each.rotation, each.width) for each in written.decode(video=0)]
    assert frames == [(True, 0, 192)] + [(False, 0, 192)] * 11
