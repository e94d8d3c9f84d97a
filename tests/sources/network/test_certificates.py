import base64
import datetime
import json
import shlex
import ssl
import threading
from contextlib import closing
from functools import partial
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import cv2
import pytest
import trustme

from lensflow.core.errors import CertificateError, ConfigError, SourceError
from lensflow.sources.decoding import Opener
from lensflow.sources.network import onvif
from lensflow.sources.network.connection import Endpoint, connect
from lensflow.system.address import Address
from lensflow.system.certificates import CertificateStore, Trust
from standins.onvif_camera import OnvifCamera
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

    def read(path="/p.jpg", ca_file=None, origin=None):
        address = Address.parse(f"{origin or f'https://{state.server}'}{path}", ["http", "https"])
        address = address.with_login("admin", "secret")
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


def redirect_to(url):
    def redirect(handler):
        handler.send_response(302)
        handler.send_header("Location", url)
        handler.send_header("Content-Length", "0")
        handler.end_headers()

    return redirect


@pytest.mark.parametrize("path", ["/p.jpg", "/v.m3u8", "/hls"])
def test_a_plain_address_that_redirects_is_checked_like_a_secure_one(camera, web, path):
    web.pages[path] = redirect_to(f"https://{camera.server}{path}")
    assert camera.read(path, origin=web.url) and camera.logins[0][1] == b"admin:secret"
    camera.context, camera.hosts = cameras_own(), set()
    with pytest.raises(SourceError, match="certificate has changed"):
        camera.read(path, origin=web.url)
    assert not camera.hosts


@pytest.mark.parametrize("path", ["/p.jpg", "/v.m3u8"])
def test_another_host_that_a_plain_address_redirects_to_needs_an_authority(
    camera, web, tmp_path, path
):
    elsewhere = camera.server.replace("127.0.0.1", "localhost")
    web.pages[path] = redirect_to(f"https://{elsewhere}{path}?password=secret")
    with pytest.raises(SourceError, match="certificate is not trusted"):
        camera.read(path, origin=web.url)
    assert not camera.hosts
    (authority := trustme.CA()).cert_pem.write_to_path(tmp_path / "ca.pem")
    camera.context = context_of(authority.issue_cert("localhost"))
    web.pages["/open"] = redirect_to(f"https://{elsewhere}/open.jpg")
    assert camera.read("/open", tmp_path / "ca.pem", web.url) and not camera.logins


def test_onvif_that_redirects_gives_its_login_only_to_a_trusted_certificate(tmp_path):
    same = "127.0.0.1", 554, [("one", "main", 640, 360, "H264")], ("admin", "secret")
    with closing(OnvifCamera(*same)) as plain, closing(OnvifCamera(*same, secure=True)) as secure:
        plain.moved_to, secure.context = f"https://{secure.server}", cameras_own()
        address = Address.parse(f"onvif://admin:secret@{plain.server}", ["onvif"])
        ask = partial(onvif.stream_address, address, Trust(tmp_path), 30)
        assert ask().path == "/main" and secure.logins
        direct = Address.parse(f"onvifs://admin:secret@{secure.server}", onvif.SCHEMES)
        assert onvif.stream_address(direct, Trust(tmp_path), 30).path == "/main"

        secure.context, secure.logins = cameras_own(), 0
        with pytest.raises(SourceError, match="certificate has changed") as refusal:
            ask()
        assert not secure.logins
        CertificateStore(tmp_path).accept(*remedy_in(str(refusal.value))[1:3])
        assert ask().path == "/main"

        secure.moved_to = f"http://{plain.server}"
        with pytest.raises(SourceError, match="back to HTTP"):
            ask()
        plain.moved_to = plain.moved_to.replace("127.0.0.1", "localhost")
        with pytest.raises(SourceError, match="another host"):
            ask()
        assert not plain.logins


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
