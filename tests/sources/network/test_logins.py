"""A camera locks an account after a few failed logins, so they are rationed."""

import re
import socketserver
import threading
from contextlib import suppress

import av
import cv2
import pytest

from support.media import numbered
from support.needs import wait_for
from support.tunables import tune


class Refusing(socketserver.BaseRequestHandler):
    def handle(self):
        with suppress(OSError):
            while request := self.request.recv(8192):
                self.server.failed += [request] * (b"Authorization:" in request)
                status = "200 OK" if request.startswith(b"OPTIONS") else "401 Unauthorized"
                number = re.search(rb"CSeq: (\d+)", request)[1].decode()
                challenge = f'Digest realm="camera", nonce="1"{self.server.algorithm}'
                head = f"RTSP/1.0 {status}\r\nCSeq: {number}\r\nWWW-Authenticate: {challenge}"
                self.request.sendall(f"{head}\r\n\r\n".encode())


@pytest.fixture
def recorder(monkeypatch):
    """It takes no password at all."""
    tune(monkeypatch, longest_retry=0.05)
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Refusing) as server:
        server.failed, server.algorithm, server.daemon_threads = [], "", True
        server.url = f"rtsp://viewer:mistyped@127.0.0.1:{server.server_address[1]}"
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield server
        server.shutdown()


def all_paused(site):
    cameras = site.job.monitor.cameras.values()
    wait_for(lambda: all("minutes apart" in camera.state.cause for camera in cameras))


def test_the_channels_of_a_recorder_share_three_tries_and_a_reload_gives_one_more(recorder, watch):
    site = watch(*(f"{recorder.url}/{channel}" for channel in range(8)))
    all_paused(site)
    assert len(recorder.failed) == 3
    site.job.site.reload()
    wait_for(lambda: len(recorder.failed) > 3)
    all_paused(site)
    assert len(recorder.failed) == 4


def test_it_is_tried_again_after_the_pause(recorder, watch, monkeypatch):
    tune(monkeypatch, login_pause=0.2)
    watch(f"{recorder.url}/door")
    assert wait_for(lambda: len(recorder.failed) >= 5)


def test_a_forbidden_channel_does_not_keep_the_others_away(cameras, watch):
    viewer = {
        "user": "viewer",
        "pass": "secret",
        "permissions": [{"action": "read", "path": "door"}],
    }
    users = [{"user": "any", "permissions": [{"action": "publish"}]}, viewer]
    cameras.start(authInternalUsers=users).publish()
    login = {"username": "viewer", "password": "secret"}
    watch(cameras.url(), **login).more()
    all_paused(watch(cameras.url("vault"), **login))
    assert watch(cameras.url(), **login).more()


@pytest.mark.parametrize("algorithm", ["MD5", "SHA-256", "SHA-512"])
def test_a_digest_that_cannot_be_made_is_not_called_a_wrong_password(recorder, watch, algorithm):
    recorder.algorithm = f', algorithm="{algorithm}"'
    can_answer = algorithm == "MD5" or (algorithm == "SHA-256" and av.__version__ >= "19")
    watch(f"{recorder.url}/door").offline("wrong username" if can_answer else f"{algorithm} digest")
    assert bool(recorder.failed) == can_answer


def test_a_refusal_that_is_only_a_page_of_text_is_rationed_too(web, watch):
    web.pages["/snap?user=me&password=wrong"] = b'[{"code": 1, "detail": "login failed"}]'
    all_paused(watch(f"{web.url}/snap?user=me&password=wrong", live=True))
    assert len(web.asked) == 3


def test_an_rtmp_server_that_hangs_up_on_a_login_is_rationed_too(cameras, watch, monkeypatch):
    tune(monkeypatch, longest_retry=0.05)
    cameras.start(password="secret")
    camera = watch(f"rtmp://127.0.0.1:{cameras.rtmp_port}/door?user=viewer&pass=wrong")
    all_paused(camera)
    camera.offline("it hung up. Check the username and password")


def test_forbidden_channels_do_not_pause_one_that_is_polled(web, watch):
    web.pages["/good?pwd=a"] = cv2.imencode(".jpg", numbered(9))[1].tobytes()
    for channel in "123":
        web.pages[f"/{channel}?pwd=a"] = lambda handler: handler.send_error(403)
    good = watch(f"{web.url}/good?pwd=a", live=True, fps=2)
    good.more(2)
    all_paused(watch(*(f"{web.url}/{channel}?pwd=a" for channel in "123"), live=True))
    assert good.more(2) and good.metrics["reconnects"] == 0
