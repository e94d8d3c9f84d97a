"""Finding a frame's moment among a main stream's packets."""

from dataclasses import replace
from functools import cache

import cv2
import numpy as np
import pytest

from lensflow import Frame
from lensflow.core.picture import Picture
from lensflow.media import seeking
from lensflow.media.packets import PacketStream
from lensflow.media.playable import PlayableStream
from lensflow.sources.main_stream import MainStream
from support.media import write_video
from support.packets import packets_of, publish
from support.scenes import walker, where_walker_is
from support.tunables import EVERY_SNAPSHOT, tune

RATE, FRAMES = 10, 70
CODECS = {
    "h264": ("libx264", {"preset": "veryfast", "bf": "0", "g": "20"}),
    "b-frames": ("libx264", {"preset": "veryfast", "bf": "3", "g": "300", "b_strategy": "0"}),
    "h265": ("libx265", {"preset": "ultrafast", "x265-params": "log-level=none:keyint=20"}),
}


@pytest.fixture(autouse=True)
def _unhurried(monkeypatch):
    tune(monkeypatch, **EVERY_SNAPSHOT)


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    @cache
    def packets(kind="h264"):
        codec, options = CODECS[kind]

        def set_up(stream):
            stream.codec_context.options = options

        path, pictures = tmp_path_factory.mktemp("main") / "main.mp4", map(walker, range(FRAMES))
        return packets_of(write_video(path, [*pictures], rate=RATE, codec=codec, set_up=set_up))

    return packets


def receiving(packets, lag=0.0, **options):
    stream = PacketStream()
    main = MainStream("door", PlayableStream(stream), **options)
    publish(stream, [replace(each, media_time=each.media_time + lag) for each in packets])
    return main, stream


def frame_at(index, size=(320, 180), edit=lambda picture: picture, media_time=None):
    picture = edit(cv2.resize(walker(index), size, interpolation=cv2.INTER_AREA))
    media_time = index / RATE if media_time is None else media_time
    return Frame(camera="door", index=index, picture=Picture.of(picture), media_time=media_time)


def shows(sharp, frame):
    return where_walker_is(sharp.bgr) == pytest.approx(where_walker_is(frame.bgr), abs=0.005)


@pytest.fixture
def decoded(monkeypatch):
    """Each packet that a decoder is given."""
    packets, decode = [], seeking.Seeker._decode
    monkeypatch.setattr(
        seeking.Seeker, "_decode", lambda *given: packets.append(given[1]) or decode(*given)
    )
    return packets


@pytest.mark.parametrize(("kind", "lag"), [("h264", 0.7), ("b-frames", -0.4), ("h265", 0.3)])
def test_it_gives_the_same_moment_in_any_order_however_the_streams_lag(video, kind, lag):
    main, _ = receiving(video(kind), lag)
    for frame in map(frame_at, (20, 21, 45, 19, 39)):
        sharp = main.sharper(frame)()
        assert (sharp.size, sharp.index) == ((640, 360), frame.index)
        assert shows(sharp, frame)


def test_once_the_lag_is_known_nearby_moments_decode_no_packet_twice(video, decoded):
    main, _ = receiving(video(), 0.7)
    main.sharper(frame_at(18))()
    decoded.clear()
    assert all(main.sharper(frame_at(index))().width == 640 for index in (44, 44, 43, 48))
    assert [each.pts for each in decoded] == [each.pts for each in video()[40:51]]


def test_it_learns_another_lag(video):
    main, _ = receiving(video(), 0.5)
    for frame in frame_at(20), frame_at(40, media_time=4.9):
        sharp = main.sharper(frame)()
        assert sharp.width == 640 and shows(sharp, frame)


def test_a_squeezed_source_with_a_caption_of_its_own_gets_its_own_shape(video):
    def captioned(picture):
        return cv2.putText(picture, "12:00", (5, 25), cv2.FONT_HERSHEY_PLAIN, 2, (255,) * 3, 3)

    frame = frame_at(30, (320, 240), captioned)
    sharp = receiving(video(), 0.4)[0].sharper(frame)()
    assert sharp.size == (640, 480) and shows(sharp, frame)


def test_it_is_turned_and_masked_like_the_source(video):
    def as_seen(picture):
        picture = cv2.rotate(picture, cv2.ROTATE_90_CLOCKWISE)
        picture[:, :36] = 0
        return picture

    frame, strip = frame_at(30, edit=as_seen), [[(0, 0), (0.2, 0), (0.2, 1), (0, 1)]]
    sharp = receiving(video(), 0.4, rotate=90, privacy=strip)[0].sharper(frame)()
    assert sharp.size == (360, 640) and shows(sharp, frame)
    assert sharp.bgr[:, :72].max() < 5


@pytest.mark.parametrize(
    "frame",
    [
        frame_at(30, edit=lambda picture: np.ascontiguousarray(picture[:, 40:-40])),
        frame_at(10, media_time=4),
        frame_at(30, media_time=60),
        frame_at(30, (640, 360)),
    ],
    ids=["cropped", "too far apart", "not held", "no larger"],
)
def test_in_any_doubt_the_frame_is_given_back(video, frame):
    assert receiving(video())[0].sharper(frame)() is frame


def test_damaged_packets_give_the_frame_back(video):
    packets = [replace(each, data=each.data[:9]) for each in video()]
    main, frame = receiving(packets)[0], frame_at(30)
    assert main.sharper(frame)() is frame


def test_a_silent_stream_is_not_waited_for(video, monkeypatch):
    main, _ = receiving(video()[:30])
    sharpen = main.sharper(frame := frame_at(36))
    tune(monkeypatch, sharp_silence=0.2)
    assert sharpen() is frame
    assert main.sharper(frame) is None


def test_nothing_is_decoded_that_would_cost_more_than_is_allowed(video, decoded, monkeypatch):
    main, frame = receiving(video())[0], frame_at(30)
    assert main.picture_at(frame, within=1e-6) is None
    tune(monkeypatch, sharp_share=1e-9)
    assert main.sharper(frame)() is frame
    assert not decoded
