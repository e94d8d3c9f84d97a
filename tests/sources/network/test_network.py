import logging
import signal
import socket
import string
from itertools import pairwise

import cv2
import numpy as np
import pytest

import lensflow
from support.media import numbered, write_video
from support.needs import wait_for


@pytest.mark.parametrize("codec", ["libx264", "libx265", "mjpeg"])
def test_each_codec_comes_over_rtsp(cameras, watch, codec):
    cameras.start().publish(codec=codec, pictures=[numbered(20, (160, 128))])
    camera = watch(cameras.url())
    frame = camera.more(12)
    assert (frame.size, camera.state.status) == ((160, 128), "online")
    assert frame.bgr.mean() == pytest.approx(100, abs=4)


def test_rtmp_is_read(cameras, watch):
    cameras.start().publish()
    assert watch(f"rtmp://127.0.0.1:{cameras.rtmp_port}/door").more().size == (160, 128)


def test_rtsps_checks_the_certificate_against_a_given_authority(cameras, watch, certificate):
    cameras.start(certificate=certificate).publish()
    url = f"rtsps://localhost:{cameras.tls_port}/door"
    assert watch(url).more().size == (160, 128)
    assert watch(url, ca_file=certificate.ca).more().size == (160, 128)
    watch(url, ca_file=certificate.other_ca).offline("certificate")


def test_any_password_works_and_a_wrong_one_is_named(cameras, watch, caplog):
    caplog.set_level(logging.DEBUG, "lensflow")
    password = f"sécret {string.punctuation}".replace(":", "")  # MediaMTX splits at any colon
    cameras.start(password=password).publish()
    assert watch(cameras.url(), username="viewer", password=password).more()
    assert watch(cameras.url().replace("//", f"//viewer:{password}@")).more()
    watch(cameras.url(), username="viewer", password="wrong-cret").offline("password (401)")
    watch(cameras.url("typo"), username="viewer", password=password).offline("path (404)")
    assert "cret" not in caplog.text


def test_a_camera_that_is_late_then_frozen_then_back_as_something_else(cameras, watch):
    camera = watch(cameras.url(), timeout=2)
    camera.offline("connection refused")
    cameras.start().publish()
    camera.more()
    cameras.process.send_signal(signal.SIGSTOP)
    camera.offline("no video for 2 s")
    cameras.stop()
    cameras.start().publish(codec="libx265", size=(320, 192))
    wait_for(lambda: camera.results[-1].frame.size == (320, 192))
    assert camera.metrics["reconnects"] >= 1
    for earlier, later in pairwise(result.frame for result in camera.results):
        assert earlier.index < later.index
        assert earlier.media_time < later.media_time


def test_sound_alone_does_not_keep_a_camera_online(cameras, watch):
    publisher = cameras.start().publish(sound=True)
    cameras.publish("radio", sound=True, video=False)
    camera = watch(cameras.url(), timeout=2)
    camera.more()
    publisher.video = False
    camera.offline("no video for 2 s")
    publisher.video = True
    camera.more()
    watch(cameras.url("radio")).offline("has no video, only sound")


def test_damaged_packets_are_counted_and_passed_over(cameras, watch):
    publisher = cameras.start().publish()
    camera, random = watch(cameras.url()), np.random.default_rng(0)
    camera.more()
    publisher.spoil = lambda data: data[:7] + bytes(random.integers(4, 255, len(data) - 7).tolist())
    wait_for(lambda: camera.metrics["damaged_packets"])
    publisher.spoil = None
    camera.more(20)
    assert camera.state.status == "online"


def test_a_camera_that_accepts_and_says_nothing_holds_up_no_other(cameras, watch):
    cameras.start().publish()
    with socket.create_server(("127.0.0.1", 0)) as mute:
        url = f"rtsp://127.0.0.1:{mute.getsockname()[1]}/x"
        both = watch(url, cameras.url(), timeout=600)
        assert both.more(10).camera == "camera2"
        watch(url, timeout=0.5).offline("no video for 0.5 s")


def test_mjpeg_over_http_may_change_size_and_send_rubbish(web, watch):
    def jpeg(size):
        return cv2.imencode(".jpg", numbered(0, size))[1].tobytes()

    def serve(handler):
        handler.send_response(200)
        handler.send_header("Content-Type", "multipart/x-mixed-replace; boundary=b")
        handler.end_headers()
        while not web.closing.wait(0.1):
            body = parts.pop(0) if len(parts) > 1 else parts[0]
            head = b"--b\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n" % len(body)
            handler.wfile.write(head + body + b"\r\n")

    parts = [jpeg((64, 48))]
    web.pages["/video"] = serve
    camera = watch(f"{web.url}/video", timeout=60)
    assert camera.more(1).size == (64, 48)
    parts += [b"rubbish" * 20, jpeg((96, 32))]
    wait_for(lambda: camera.results[-1].frame.bgr.shape == (32, 96, 3))
    assert (camera.metrics["damaged_packets"], web.asked) == (1, ["/video"])


def test_fragmented_mp4_without_a_length_is_a_camera(web, watch, tmp_path):
    def serve(handler):
        handler.send_response(200)
        handler.end_headers()
        handler.wfile.write(content)

    content = write_video(tmp_path / "v.mp4", movflags="empty_moov+frag_keyframe").read_bytes()
    web.pages["/live.mp4"] = serve
    camera = watch(f"{web.url}/live.mp4")
    assert wait_for(lambda: camera.metrics["reconnects"])


def test_a_video_file_on_a_web_server_is_a_file(web, tmp_path):
    web.pages["/v.mp4"] = write_video(tmp_path / "v.mp4", movflags="faststart").read_bytes()
    results = lensflow.stream(f"{web.url}/v.mp4", pipeline="none")
    assert [result.frame.index for result in results] == list(range(20))
