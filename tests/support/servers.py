"""Mosquitto, MediaMTX, ntfy and nginx on loopback, and clients for them."""

import base64
import hashlib
import json
import os
import socket
import subprocess
import threading
import time
from contextlib import suppress
from fractions import Fraction
from itertools import cycle
from urllib.request import urlopen

import av
import paho.mqtt.client as mqtt
import yaml

from support.media import numbered, tone
from support.needs import program, wait_for


def _own_ports():
    """Tests run side by side, so each process holds the first port of a block, and hands out the
    rest. They lie below those that the system picks for outgoing connections."""
    for first in range(10_500, 20_500, 500):  # Chromium refuses 10080
        with suppress(OSError), socket.create_server(("127.0.0.1", first)):
            yield from cycle(range(first + 2, first + 500, 2))  # RTP needs even ones, in pairs


_PORTS = _own_ports()


def free_port():
    return next(port for port in _PORTS if not _listening(port))


def _listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


class _Server:
    def __init__(self, folder):
        self.folder = folder
        self.port = free_port()
        self.process = None

    @property
    def log(self):
        return (self.folder / f"server-{self.port}.log").read_text()

    def _launch(self, *command):
        with (self.folder / f"server-{self.port}.log").open("ab") as log:
            self.process = subprocess.Popen(command, stdout=log, stderr=log, cwd=self.folder)
        wait_for(lambda: _listening(self.port))
        return self

    def stop(self):
        if self.process:
            self.process.kill()
            self.process.wait()


class Broker(_Server):
    def __init__(self, folder):
        super().__init__(folder)
        self.url = f"mqtt://127.0.0.1:{self.port}"
        self._subscribers = []

    def start(self, *, login=None, certificate=None, setting=None):
        lines = [f"listener {self.port} 127.0.0.1", f"allow_anonymous {str(not login).lower()}"]
        if os.geteuid() == 0:
            lines.append("user root")
        if setting:
            lines.append(setting)
        if login:
            passwords = self.folder / "passwords"
            subprocess.run([program("mosquitto_passwd"), "-c", "-b", passwords, *login], check=True)
            lines.append(f"password_file {passwords}")
        if certificate:
            lines += [f"certfile {certificate.cert}", f"keyfile {certificate.key}"]
        (self.folder / "mosquitto.conf").write_text("\n".join(lines) + "\n")
        return self._launch(program("mosquitto"), "-c", self.folder / "mosquitto.conf")

    def subscribe(self, **options):
        self._subscribers.append(Subscriber(self.port, **options))
        return self._subscribers[-1]

    def stop(self):
        while self._subscribers:
            self._subscribers.pop().close()
        super().stop()


class Subscriber:
    """Keeps every message."""

    def __init__(self, port, *, login=None, ca=None):
        self.messages, ready = [], threading.Event()
        self.client = client = mqtt.Client(mqtt.CallbackAPIVersion.VERSION2)
        if login:
            client.username_pw_set(*login)
        if ca:
            client.tls_set(str(ca))
        client.on_connect = lambda *_: client.subscribe("#", qos=1)
        client.on_subscribe = lambda *_: ready.set()
        client.on_message = lambda _client, _data, message: self.messages.append(message)
        client.connect("127.0.0.1", port)
        client.loop_start()
        assert ready.wait(20)

    def on(self, topic):
        return [message.payload for message in list(self.messages) if message.topic == topic]

    def json(self, topic):
        return [json.loads(payload) for payload in self.on(topic)]

    def last(self, topic):
        return next(reversed(self.on(topic)), None)

    def close(self):
        self.client.disconnect()
        self.client.loop_stop()


class CameraServer(_Server):
    """MediaMTX, with threads that publish to it as cameras."""

    def __init__(self, folder):
        super().__init__(folder)
        self.tls_port = free_port()
        self.rtmp_port = free_port()
        self._cameras = []

    def url(self, path="door"):
        return f"rtsp://127.0.0.1:{self.port}/{path}"

    def start(self, *, password=None, certificate=None, publishers="any", **more):
        viewer = {"user": "any"}
        if password:  # in the clear, MediaMTX accepts only some punctuation
            digest = base64.b64encode(hashlib.sha256(password.encode()).digest()).decode()
            viewer = {"user": "viewer", "pass": f"sha256:{digest}"}
        settings = {
            "rtspAddress": f"127.0.0.1:{self.port}",
            "rtspTransports": ["tcp"],
            "rtmpAddress": f"127.0.0.1:{self.rtmp_port}",
            **dict.fromkeys(("hls", "webrtc", "srt"), False),
            "authInternalUsers": [
                {"user": publishers, "permissions": [{"action": "publish"}]},
                {**viewer, "permissions": [{"action": "read"}]},
            ],
            "paths": {"all_others": {}},
        }
        if certificate:
            settings |= {"rtspEncryption": "optional", "rtspsAddress": f"127.0.0.1:{self.tls_port}"}
            settings |= {"rtspServerCert": str(certificate.cert)}
            settings |= {"rtspServerKey": str(certificate.key)}
        path = self.folder / f"mediamtx-{self.port}.yml"
        path.write_text(yaml.safe_dump(settings | more))
        return self._launch(program("mediamtx"), path)

    def publish(self, path="door", *, url=None, **options):
        self._cameras.append(Publisher(url or self.url(path), **options))
        return self._cameras[-1]

    def stop(self):
        super().stop()
        while self._cameras:
            self._cameras.pop().close()


class Publisher:
    """Sends 15 frames a second. Tests may change `video` and `spoil` while it runs."""

    RATE = 15

    def __init__(self, url, *, codec="libx264", pictures=None, size=(160, 128), **options):
        self.video = options.get("video", True)
        self.spoil = None
        self._transport = options.get("transport", "tcp")
        self._pictures = pictures or [numbered(index, size) for index in range(55)]
        self._stop, self._started = threading.Event(), threading.Event()
        sound = options.get("sound", False)
        self._thread = threading.Thread(target=self._run, args=(url, codec, sound), daemon=True)
        self._thread.start()
        assert self._started.wait(30)

    def close(self):
        self._stop.set()
        self._thread.join(10)

    def _run(self, url, codec, sound):
        options = {"rtsp_transport": self._transport, "max_interleave_delta": "100000"}
        form = "rtsp" if url.startswith("rtsp") else "mpegts"
        with suppress(av.FFmpegError), av.open(url, "w", form, options) as container:
            stream = self._add_video(container, codec) if self.video else None
            audio = container.add_stream("pcm_mulaw", 8000, layout="mono") if sound else None
            container.start_encoding()
            self._started.set()
            start, index = time.monotonic(), 0
            while not self._stop.wait(start + index / self.RATE - time.monotonic()):
                if self.video:
                    picture = self._pictures[index % len(self._pictures)]
                    frame = av.VideoFrame.from_ndarray(picture, "bgr24")
                    frame.pts, frame.time_base = index, Fraction(1, self.RATE)
                    for packet in stream.encode(frame):
                        if self.spoil:
                            packet.update(self.spoil(bytes(packet)))
                        container.mux(packet)
                if audio:
                    container.mux(audio.encode(tone(index * 533, 533, 8000)))
                index += 1

    def _add_video(self, container, codec):
        options = {"preset": "ultrafast", "tune": "zerolatency", "g": "8"}
        if codec == "mjpeg":  # RTP carries only the standard tables
            options = {"huffman": "default", "force_duplicated_matrix": "1"}
        if codec == "libx265":
            options["x265-params"] = "log-level=none"
        stream = container.add_stream(codec, self.RATE, options)
        stream.codec_context.height, stream.codec_context.width = self._pictures[0].shape[:2]
        stream.codec_context.thread_count = 1
        stream.codec_context.pix_fmt = "yuvj420p" if codec == "mjpeg" else "yuv420p"
        return stream


class Ntfy(_Server):
    def start(self, *, attachments=True):
        self.url = f"http://127.0.0.1:{self.port}"
        flags = ["--listen-http", f"127.0.0.1:{self.port}", "--base-url", self.url]
        flags += ["--visitor-request-limit-burst", "100000"]  # tests poll, and 60 is the default
        # With its cache in memory, a poll that meets a write is answered with 500.
        flags += ["--cache-file", self.folder / "ntfy.db"]
        if attachments:
            flags += ["--attachment-cache-dir", self.folder / "attachments"]
        return self._launch(program("ntfy"), "serve", *flags)

    def messages(self, topic):
        with urlopen(f"{self.url}/{topic}/json?poll=1") as reply:
            return [json.loads(line) for line in reply]


class Nginx(_Server):
    """Serves `locations` over HTTP on `port`, and over HTTPS on `tls_port`."""

    def start(self, locations, certificate):
        self.tls_port = free_port()
        kinds = "client_body", "proxy", "fastcgi", "uwsgi", "scgi"
        temporary = "".join(f"{kind}_temp_path {self.folder}/nginx-{kind};" for kind in kinds)
        path = self.folder / f"nginx-{self.port}.conf"
        user = "user root;" if os.geteuid() == 0 else ""
        path.write_text(f"""
            {user} daemon off; master_process off; pid {path}.pid; error_log stderr; events {{}}
            http {{
                access_log off; {temporary}
                server {{
                    listen 127.0.0.1:{self.port};
                    listen 127.0.0.1:{self.tls_port} ssl;
                    ssl_certificate {certificate.cert};
                    ssl_certificate_key {certificate.key};
                    {locations}
                }}
            }}""")
        return self._launch(program("nginx"), "-e", "stderr", "-c", path)
