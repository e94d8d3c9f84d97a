"""Cameras that speak something other than RTSP over TCP."""

import base64
import re
import socket
import subprocess
import threading
from contextlib import suppress

import cv2
import psutil
import pytest

import lensflow
from support.media import number_of, numbered, read_lines, write_video
from support.needs import program, wait_for
from support.servers import free_port

JPEG = cv2.imencode(".jpg", numbered(9))[1].tobytes()


def test_rtsp_goes_over_udp_where_the_camera_refuses_tcp(cameras, watch):
    rtp = free_port()
    udp = {"rtpAddress": f"127.0.0.1:{rtp}", "rtcpAddress": f"127.0.0.1:{rtp + 1}"}
    cameras.start(rtspTransports=["udp"], **udp).publish(transport="udp")
    assert watch(cameras.url()).more().size == (160, 128)
    assert watch(cameras.url(), transport="UDP").more().size == (160, 128)
    watch(cameras.url(), transport="tcp").offline("refuses that transport")


def test_udp_is_received_and_missed(cameras, watch):
    url = f"udp://127.0.0.1:{free_port()}"
    camera = watch(f"{url}?localaddr=127.0.0.1", timeout=2, username="for", password="others")
    for _ in range(2):
        sender = cameras.publish(url=f"{url}?pkt_size=1316")
        assert camera.more().size == (160, 128)
        sender.close()
        camera.offline("no video for 2 s")


def test_tcp_is_read_as_a_client_and_as_a_listener(watch, tmp_path):
    content = write_video(tmp_path / "v.h264", 50).read_bytes()  # as a Raspberry Pi sends it

    def send(link):
        with link:
            link.sendall(content)

    def connected():
        link = socket.socket()
        return link.close() if link.connect_ex(("127.0.0.1", port)) else link

    with socket.create_server(("127.0.0.1", 0)) as server:
        threading.Thread(target=lambda: send(server.accept()[0]), daemon=True).start()
        client = watch(f"tcp://127.0.0.1:{server.getsockname()[1]}")
        wait_for(lambda: client.metrics["decoded"] == 50)
    listener = watch(f"tcp://127.0.0.1:{(port := free_port())}?listen=1")
    send(wait_for(connected))
    wait_for(lambda: listener.metrics["decoded"] == 50)


def relays_of(process):
    with suppress(psutil.Error):  # a child has just ended
        lines = {child: child.cmdline() for child in process.children() if is_alive(child)}
        return {child: line for child, line in lines.items() if "concat" in line}


def is_alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE


def test_srt_is_read_and_its_passphrase_is_in_no_command_line(cameras, watch, caplog):
    program("ffmpeg")
    port, paths = free_port(), {"door": {"srtReadPassphrase": "it's-a-secret@1"}}
    cameras.start(srt=True, srtAddress=f"127.0.0.1:{port}", paths=paths)
    sender, url = cameras.publish(), f"srt://127.0.0.1:{port}?streamid=read:door&passphrase="
    camera = watch(url + "it's-a-secret@1", timeout=3)
    assert camera.more(10).size == (160, 128)
    [line] = wait_for(lambda: relays_of(psutil.Process())).values()
    assert "secret" not in str(line)
    watch(url + "another-secret").offline("passphrase")
    sender.close()
    camera.offline("no video")
    cameras.publish()
    assert camera.more() and "secret" not in caplog.text


def test_an_srt_listener_leaves_no_process_behind(command, tmp_path):
    program("ffmpeg")
    camera = f"source: 'srt://127.0.0.1:{free_port()}?mode=listener', timeout: 60, pipeline: none"
    (tmp_path / "site.yaml").write_text(f"cameras: {{door: {{{camera}}}}}")
    run = command("run", "--config", "site.yaml")
    [relay] = run.until(lambda: relays_of(psutil.Process(run.process.pid)))
    run.stop()
    wait_for(lambda: not is_alive(relay), 20)  # long before it would time out


def test_srt_without_ffmpeg_says_what_to_install(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(lensflow.LensflowError, match="needs the program ffmpeg"):
        lensflow.run("srt://127.0.0.1:9", pipeline="none")


@pytest.mark.parametrize("with_length", [True, False])
def test_a_snapshot_address_is_polled_and_outlasts_failures(web, watch, with_length):
    def answer(handler):
        if faults and faults.pop():
            return handler.send_error(503)
        handler.send_response(200)
        if with_length:
            handler.send_header("Content-Length", str(len(JPEG)))
        handler.end_headers()
        return handler.wfile.write(JPEG)

    faults, web.pages["/snap.cgi?channel=1"] = [], answer
    camera = watch(f"{web.url}/snap.cgi?channel=1", live=True, fps=10, timeout=60)
    assert number_of(camera.more().bgr) == 9
    faults.append(True)
    wait_for(lambda: not faults)
    last = camera.more(5)
    assert camera.metrics["reconnects"] == 0
    assert last.media_time >= (last.index - 1) / 10 - 0.01  # no faster than it was told
    camera = watch(f"{web.url}/snap.cgi?channel=1", live=True, fps=10, timeout=1)
    camera.more(1)
    faults.extend([True] * 10_000)
    camera.offline("Server returned 5XX")
    faults.clear()
    camera.more()


def test_a_snapshot_that_is_named_jpg_needs_no_length(web, watch):
    def answer(handler):
        handler.send_response(200)
        handler.end_headers()
        handler.wfile.write(JPEG)

    web.pages["/snap.jpg"] = answer
    assert number_of(watch(f"{web.url}/snap.jpg", live=True, fps=10).more().bgr) == 9


def test_without_live_a_snapshot_address_is_one_picture(web):
    web.pages["/snap.jpg"] = JPEG
    assert len(list(lensflow.stream(f"{web.url}/snap.jpg", pipeline="none"))) == 1


def publish_hls(server, folder, **options):
    """Twenty numbered frames under /media/, for the user `viewer`."""

    def page(content):
        def answer(handler):
            if (
                handler.headers["Authorization"]
                != "Basic " + base64.b64encode(b"viewer:a/b").decode()
            ):
                handler.send_response(401)
                handler.send_header("WWW-Authenticate", 'Basic realm="camera"')
                return handler.end_headers()
            part = re.fullmatch(r"bytes=(\d+)-(\d+)", handler.headers["Range"] or "")
            handler.send_response(206 if part else 200)
            handler.end_headers()
            return handler.wfile.write(
                content[int(part[1]) : int(part[2]) + 1] if part else content
            )

        return answer

    folder.mkdir()
    write_video(folder / "v.m3u8", hls_time="0.2", hls_list_size="0", **options)
    for path in folder.iterdir():
        content = path.read_bytes().replace(f"file:{folder}/".encode(), b"")
        server.pages[f"/media/{path.name}"] = page(content)


@pytest.mark.parametrize(
    "options",
    [{}, {"hls_segment_type": "fmp4"}, {"hls_flags": "single_file"}, {"hls_enc": "1"}],
    ids=["ts", "fmp4", "ranges", "encrypted"],
)
def test_hls_comes_over_https_with_a_cameras_own_certificate(secure_web, tmp_path, options):
    publish_hls(secure_web, tmp_path / "media", **options)
    login = {"username": "viewer", "password": "a/b"}
    results = lensflow.stream(f"{secure_web.url}/media/v.m3u8", pipeline="none", **login)
    assert [number_of(result.frame.bgr) for result in results] == list(range(20))


def test_hls_is_checked_against_an_authority_and_may_be_redirected(
    secure_web, certificate, watch, tmp_path
):
    def redirect(handler):
        handler.send_response(302)
        handler.send_header("Location", "/media/v.m3u8")
        handler.end_headers()

    publish_hls(secure_web, tmp_path / "media")
    secure_web.pages["/door"] = redirect
    url = secure_web.url.replace("//", "//viewer:a%2Fb@")
    assert len(list(lensflow.stream(f"{url}/door", pipeline="none", ca_file=certificate.ca))) == 20
    watch(f"{url}/media/v.m3u8", ca_file=certificate.other_ca).offline("certificate")
    watch(f"{url}/media/v.m3u8", password="wrong", ca_file=certificate.ca).offline("password (401)")
    watch(f"{url}/typo.m3u8", ca_file=certificate.ca).offline("path (404)")


def test_live_hls_comes_over_https(cameras, certificate, watch):
    tls = {"hlsServerKey": str(certificate.key), "hlsServerCert": str(certificate.cert)}
    hls = {"hls": True, "hlsAddress": f"127.0.0.1:{(port := free_port())}", "hlsEncryption": True}
    cameras.start(hlsVariant="mpegts", hlsSegmentDuration="500ms", **hls, **tls).publish()
    assert watch(f"https://127.0.0.1:{port}/door/index.m3u8").more(40).size == (160, 128)


@pytest.mark.parametrize("name", ["v.ts", "v.mkv", "v.h264"])
def test_a_dash_is_standard_input(command, tmp_path, name):
    flags = "--pipeline", "none", "--results", "r.jsonl", "--output", "o.mp4", "--loop"
    run = command("run", "-", *flags, stdin=subprocess.PIPE)
    with run.process.stdin as pipe:
        pipe.write(write_video(tmp_path / name, 30).read_bytes())
    run.finish()
    assert [(r["camera"], r["frame"]) for r in read_lines(tmp_path / "r.jsonl")] == [
        ("stdin", index) for index in range(30)
    ]


def test_a_piped_camera_is_offline_while_it_is_silent(command, tmp_path):
    (tmp_path / "site.yaml").write_text("defaults: {live: true, timeout: 0.5, pipeline: none}")
    content = write_video(tmp_path / "v.ts", 50).read_bytes()
    run = command("run", "-", "--config", "site.yaml", stdin=subprocess.PIPE)
    with run.process.stdin as pipe:
        for _ in range(2):
            had = run.log.count("stdin is online")  # a stall is a silence too
            pipe.write(content)
            pipe.flush()
            run.until(lambda had=had: run.log.count("stdin is online") > had)
            run.until(lambda: "no video for 0.5 s" in run.log.rpartition("is online")[2])
    run.finish()


def test_standard_input_that_cannot_be_used_is_refused(command, clip, tmp_path, monkeypatch):
    assert "holds no video" in command("run", "-", "--pipeline", "none").finish(1).log
    with pytest.raises(lensflow.ConfigError, match="only one camera"):
        lensflow.stream("-", "-")
    monkeypatch.chdir(tmp_path)
    clip.rename("-")
    assert len(list(lensflow.stream("./-", pipeline="none"))) == 20
