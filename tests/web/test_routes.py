import base64
import socket
from urllib.parse import quote

import cv2
import numpy as np
import pytest
from prometheus_client.parser import text_string_to_metric_families

from support.media import write_video
from support.scenes import passer_by
from support.servers import free_port
from support.site import Site

ODD = 'a "b" {c} é?%20'
TOKEN = "correct+horse+battery"
UPGRADE = {
    "Upgrade": "websocket",
    "Connection": "Upgrade",
    "Sec-WebSocket-Version": "13",
    "Sec-WebSocket-Key": base64.b64encode(bytes(16)).decode(),
}


@pytest.fixture
def site(command, tmp_path):
    passer_by(tmp_path / "yard.mp4")
    return Site(command, tmp_path)


def test_the_routes_give_pictures_statistics_events_and_metrics(site, tmp_path):
    dead = {"source": f"rtsp://me:hunter2@127.0.0.1:{free_port()}/x"}
    site.start({ODD: {}, "dead": dead})
    event = site.run.until(lambda: site.json(f"/api/events?type=new&camera={quote(ODD)}"))[-1]
    assert site.open(event["snapshot_url"]).read() == (tmp_path / event["snapshot"]).read_bytes()
    for query, width in (("", 160), ("?size=9999", 160)):
        jpeg = site.open(f"/cameras/{quote(ODD)}/latest.jpg{query}").read()
        assert cv2.imdecode(np.frombuffer(jpeg, np.uint8), 1).shape[1] == width
    site.run.until(lambda: site.json("/api/stats")["cameras"]["dead"]["cause"] != "starting")
    cameras = site.json("/api/stats")["cameras"]
    assert cameras[ODD]["processed"] and "connection refused" in cameras["dead"]["cause"]
    for path in ("/api/stats", "/page/state", "/cameras/dead/latest.jpg"):
        assert b"hunter2" not in site.open(path).read()
    families = text_string_to_metric_families(site.open("/metrics").read().decode())
    samples = {(s.name, *s.labels.values()): s.value for f in families for s in f.samples}
    assert [samples["lensflow_camera_online", name] for name in (ODD, "dead")] == [1, 0]
    assert samples["lensflow_latency_seconds_count", ODD] >= cameras[ODD]["processed"]
    wrong = "/cameras/dead/latest.jpg", "/cameras/no/live.mjpeg", "/api/events?limit=-1"
    assert [site.status(path) for path in wrong] == [503, 404, 400]


def test_no_route_reaches_another_file_and_no_other_site_gets_in(site, tmp_path):
    name = f"{'0' * 32}.jpg"
    (tmp_path / "state/snapshots/yard").mkdir(parents=True)
    for secret in (tmp_path / name, tmp_path / "state" / name):
        secret.write_text("secret")
    (tmp_path / "state/snapshots/yard" / name).symlink_to(tmp_path / name)
    site.start({"yard": {}})
    for folder in ("yard", "..", "%2e%2e", "..%2f..", "..%5c..", "%00", quote(str(tmp_path), "")):
        assert site.status(f"/snapshots/{folder}/{name}") == 404
    assert site.status("/page/..%2froutes.py") == 404
    hosts = "localhost", f"[::1]:{site.port}", "evil.example", "127.0.0.1.evil.example:80"
    assert [site.status("/api/stats", Host=host) for host in hosts] == [200, 200, 403, 403]
    origins = site.url, "http://evil.example", "http://127.0.0.1:1"
    assert [site.status("/page/live", Origin=o, **UPGRADE) for o in origins] == [101, 403, 403]


def test_a_token_is_needed_on_every_route_but_one(site):
    site.tunables = {"wrong_token": 0}
    site.start({"yard": {}}, env={"LENSFLOW_WEB_TOKEN": TOKEN})
    paths = ["/", "/page/app.js", "/page/state", "/api/stats", "/api/events", "/metrics"]
    paths += ["/cameras/yard/latest.jpg", "/cameras/yard/live.mjpeg"]
    for path in (*paths, "/page/live", "/clips/yard/x.mp4", "/no/such"):
        assert site.status(f"{path}?token=wrong", Authorization="Bearer é") == 401
    welcome = site.open(f"/?token={TOKEN}")
    cookie = welcome.getheader("Set-Cookie").partition(";")[0]
    assert welcome.status == 303 and TOKEN not in cookie
    site.run.until(lambda: site.status("/cameras/yard/latest.jpg", Cookie=cookie) != 503)
    assert {site.status(path, Cookie=cookie) for path in paths} == {200}
    basic = base64.b64encode(f"anyone:{TOKEN}".encode()).decode()
    for login in (f"Bearer {TOKEN}", f"Basic {basic}"):
        assert site.status("/metrics", Authorization=login, Host="cameras.example") == 200
    with socket.create_connection(("127.0.0.1", site.port)) as garbled:
        garbled.sendall(f"GET /?token={TOKEN} x y\r\n\r\n".encode())
        garbled.recv(100)
    assert TOKEN not in site.run.stop().log


def test_a_wrong_place_to_listen_is_refused_before_any_output(command, clip, tmp_path):
    (tmp_path / "r.jsonl").write_text("kept")
    run = "run", clip, "--pipeline", "none", "--results", "r.jsonl", "--web"
    assert "LENSFLOW_WEB_TOKEN" in command(*run, "0.0.0.0:8080").finish(2).log
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "another port" in command(*run, taken.getsockname()[1]).finish(1).log
    assert (tmp_path / "r.jsonl").read_text() == "kept"


def test_a_stalled_viewer_holds_up_neither_another_nor_the_end(site, tmp_path):
    noise = np.random.default_rng(0).integers(0, 255, (5, 360, 640, 3), np.uint8)
    write_video(tmp_path / "noise.mp4", list(noise))
    site.tunables = {"shutdown": 30}  # half of what a viewer may stall for
    site.start({"yard": {"source": "noise.mp4", "pipeline": "none"}}, summary="s.json")
    with site.open("/cameras/yard/live.mjpeg"), site.open("/cameras/yard/live.mjpeg") as watching:
        sent = 0
        while sent < 8e6:  # far more than the stalled one's buffers hold
            assert watching.readline() == b"--frame\r\n"
            _, length, _ = (watching.readline() for _ in range(3))
            sent += len(jpeg := watching.read(int(length.split()[1]) + 2))
            assert jpeg.startswith(b"\xff\xd8") and jpeg.endswith(b"\xff\xd9\r\n")
        site.run.stop()
    assert (tmp_path / "s.json").exists()
