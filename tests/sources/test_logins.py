"""A camera locks an account after a few failed logins, so they are rationed."""

import re
import socketserver
import threading
from contextlib import suppress

import av
import pytest

from lensflow.core import backoff
from lensflow.sources import logins
from support.needs import wait_for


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
    monkeypatch.setattr(backoff, "_LONGEST_SECONDS", 0.05)
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Refusing) as server:
        server.failed, server.algorithm, server.daemon_threads = [], "", True
        server.url = f"rtsp://viewer:mistyped@127.0.0.1:{server.server_address[1]}"
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield server
        server.shutdown()


def all_paused(site):
    cameras = site.job.statistics.cameras.values()
    wait_for(lambda: all("minutes apart" in camera.cause for camera in cameras))


def test_the_channels_of_a_recorder_share_three_tries_and_a_reload_gives_one_more(recorder, watch):
    site = watch(*(f"{recorder.url}/{channel}" for channel in range(8)))
    all_paused(site)
    assert len(recorder.failed) == 3
    site.job.reload()
    wait_for(lambda: len(recorder.failed) > 3)
    all_paused(site)
    assert len(recorder.failed) == 4


def test_it_is_tried_again_after_the_pause(recorder, watch, monkeypatch):
    monkeypatch.setattr(logins, "_FIRST_PAUSE_SECONDS", 0.2)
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
