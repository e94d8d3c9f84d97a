import base64
import datetime
import json
import shlex
import ssl
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import cv2
import pytest
import trustme

from lensflow.core.errors import CertificateError, ConfigError, SourceError
from lensflow.sources.decoding import Opener
from lensflow.sources.network.connection import Endpoint, connect
from lensflow.system.address import Address
from lensflow.system.certificates import CertificateStore, Trust
from support.media import numbered, write_video
from support.servers import free_port

PICTURE = cv2.imencode(".jpg", numbered(1, (160, 128)))[1].tobytes()
PLAYLIST = b"#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\nv.ts\n#EXT-X-ENDLIST\n"


def context_of(issued):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    issued.configure_cert(context)
    return context


def cameras_own():
    """For another name, and expired."""
    dates = {
        "not_before": datetime.datetime(2001, 1, 1),
        "not_after": datetime.datetime(2002, 1, 1),
    }
    return context_of(trustme.CA().issue_cert("camera.invalid", **dates))


@pytest.fixture
def camera(tmp_path):
    """An HTTPS camera. Each connection takes one of `next`, and then they all get `context`."""
    state = SimpleNamespace(context=cameras_own(), next=[], logins=[], hosts=set())
    video = write_video(tmp_path / "v.ts").read_bytes()
    pages = {"/p.jpg": PICTURE, "/v.m3u8": PLAYLIST, "/hls": PLAYLIST, "/v.ts": video}

    class Handler(BaseHTTPRequestHandler):
        def setup(self):
            self.context = state.next.pop(0) if state.next else state.context
            self.request = self.context.wrap_socket(self.request, server_side=True)
            super().setup()

        def do_GET(self):
            state.hosts.add(self.headers["Host"])
            if login := self.headers["Authorization"]:
                state.logins.append((self.context, base64.b64decode(login.split()[1])))
            body = pages.get(self.path, b"") if login else b""
            body = PICTURE if self.path == "/open.jpg" else body
            self.send_response(200 if body else 302 if login else 401)
            self.send_header("WWW-Authenticate", 'Basic realm="camera"')
            if login and not body:
                self.send_header("Location", f"https://{state.server}/open.jpg")
            if body == PLAYLIST:
                self.send_header("Content-Type", "application/vnd.apple.mpegurl")
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_):
            pass

    def read(path="/p.jpg", ca_file=None):
        address = Address.parse(f"https://admin:secret@{state.server}{path}", ["https"])
        endpoint = Endpoint(address=address, timeout=30, trust=Trust(tmp_path / "state", ca_file))
        with connect(endpoint, Opener(), threading.Event()) as container:
            return next(container.decode(video=0))

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.handle_error = lambda *_: None
        state.server, state.read = f"127.0.0.1:{server.server_port}", read
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield state
        server.shutdown()


def remedy_in(text):
    return shlex.split(text.partition("`lensflow ")[2].partition("`")[0])


@pytest.mark.parametrize("path", ["/p.jpg", "/v.m3u8", "/hls", "/moved"])
def test_another_certificate_gets_no_password_until_it_is_accepted(camera, tmp_path, path):
    assert camera.read(path) and camera.hosts == {camera.server}
    camera.context, camera.logins = cameras_own(), []
    with pytest.raises(SourceError, match="certificate has changed") as refusal:
        camera.read(path)
    assert not camera.logins
    CertificateStore(tmp_path / "state").accept(*remedy_in(str(refusal.value))[1:3])
    assert camera.read(path) and camera.logins[0] == (camera.context, b"admin:secret")


@pytest.mark.parametrize("path", ["/p.jpg", "/v.m3u8", "/hls"])
@pytest.mark.parametrize("honest", [1, 2, 3])
def test_each_connection_is_checked(camera, path, honest):
    camera.read(path)
    camera.next, camera.context = [camera.context] * honest, cameras_own()
    with pytest.raises(SourceError, match="certificate has changed"):
        for _ in range(3):
            camera.read(path)
    assert camera.context not in dict(camera.logins)


def test_a_refusal_is_forgotten_when_the_camera_is_back(camera, tmp_path):
    camera.read()
    before, camera.next = CertificateStore(tmp_path / "state").read(), [cameras_own()] * 3
    with pytest.raises(SourceError, match="certificate has changed"):
        camera.read()
    assert camera.read() and CertificateStore(tmp_path / "state").read() == before


def test_a_proxy_in_the_environment_gets_no_password(camera, web, monkeypatch):
    for name in ("no_proxy", "NO_PROXY"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("http_proxy", web.url)
    assert camera.read() and not web.asked


def test_a_verified_certificate_is_renewed_but_not_replaced_by_a_cameras_own(camera, tmp_path):
    authority, ca_file = trustme.CA(), tmp_path / "ca.pem"
    authority.cert_pem.write_to_path(ca_file)
    for _ in range(2):
        camera.context = context_of(authority.issue_cert("127.0.0.1"))
        assert camera.read(ca_file=ca_file)
    camera.context, camera.logins = context_of(authority.issue_cert("other.invalid")), []
    with pytest.raises(SourceError, match=r"mismatch.*Check 'ca_file'"):
        camera.read(ca_file=ca_file)
    with pytest.raises(SourceError, match="no longer one that an authority vouches for"):
        camera.read()
    assert not camera.logins


def test_the_systems_authorities_need_no_pin(camera, command, tmp_path):
    authority = trustme.CA()
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    door = {"source": f"https://admin:secret@{camera.server}/p.jpg", "pipeline": "none"}
    (tmp_path / "s.yaml").write_text(json.dumps({"state_dir": "state", "cameras": {"door": door}}))
    for _ in range(2):
        camera.context = context_of(authority.issue_cert("127.0.0.1"))
        run = command("check", "--config", "s.yaml", env={"SSL_CERT_FILE": "ca.pem"})
        assert "ok    camera door" in run.finish().out
    assert CertificateStore(tmp_path / "state").read() == {camera.server: {"trusted": "authority"}}


@pytest.mark.parametrize("content", ["", "[]", '{"version": 2}', '{"version": 1, "servers": 3}'])
def test_an_unreadable_store_trusts_nobody_and_is_kept(camera, tmp_path, content):
    (tmp_path / "state").mkdir()
    (path := tmp_path / "state/certificates.json").write_text(content)
    with pytest.raises(SourceError, match=r"certificates\.json"):
        camera.read()
    with pytest.raises(CertificateError):
        CertificateStore(path.parent).accept(camera.server, "0" * 64)
    assert not camera.logins and path.read_text() == content


@pytest.mark.parametrize("given", [("door", "0" * 64), ("a:b@door:1", "0" * 64), ("door:1", "0")])
def test_accepting_needs_a_port_and_a_whole_fingerprint(tmp_path, given):
    with pytest.raises(ConfigError):
        CertificateStore(tmp_path).accept(*given)


@pytest.mark.parametrize("scheme", ["rtsps", "rtmps"])
def test_a_stream_is_refused_for_its_certificate(cameras, certificate, watch, tmp_path, scheme):
    port = cameras.tls_port if scheme == "rtsps" else free_port()
    rtmps = {"rtmpServerKey": str(certificate.key), "rtmpServerCert": str(certificate.cert)}
    rtmps |= {"rtmpEncryption": "optional", "rtmpsAddress": f"127.0.0.1:{port}"}
    cameras.start(certificate=certificate, password="pw", **(rtmps if scheme == "rtmps" else {}))
    cameras.publish("live/door")
    store = CertificateStore(tmp_path / "state")
    store.accept(f"127.0.0.1:{port}", "0" * 64)
    place = f"127.0.0.1:{port}/live/door"
    url = f"viewer:pw@{place}" if scheme == "rtsps" else f"{place}?user=viewer&pass=pw"
    door = watch(f"{scheme}://{url}", state_dir=store.folder)
    door.offline("certificate has changed")
    store.accept(*remedy_in(door.state.cause)[1:3])
    assert door.more(20).size == (160, 128)


def test_a_digest_login_works_over_rtsps(cameras, certificate, watch):
    users = [
        {"user": "any", "permissions": [{"action": "publish"}]},
        {"user": "viewer", "pass": "pw", "permissions": [{"action": "read"}]},
    ]
    cameras.start(certificate=certificate, rtspAuthMethods=["digest"], authInternalUsers=users)
    cameras.publish()
    url = f"rtsps://127.0.0.1:{cameras.tls_port}/door"
    assert watch(url, username="viewer", password="pw").more().size == (160, 128)
    watch(url, username="viewer", password="wrong").offline("password (401)")


def test_an_output_is_refused_until_the_command_in_its_error_is_run(
    cameras, certificate, command, watch, clip
):
    cameras.start(certificate=certificate)
    server = f"127.0.0.1:{cameras.tls_port}"
    command("trust", server, "0" * 64).finish()
    output = f"rtsps://user:hunter2@{server}/out"
    run = command("run", clip, "--pipeline", "none", "--loop", "--output", output)
    run.until(lambda: "certificate has changed" in run.log)
    assert "Publishing" not in run.log
    command(*remedy_in(run.log)).finish()
    assert watch(cameras.url("out")).more(20)
    assert "hunter2" not in run.log
