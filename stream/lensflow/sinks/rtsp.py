"""The painted frames, published to an RTSP server."""

from __future__ import annotations

import logging
import math
import os
import re
import socket
import subprocess
import sys
import threading
import time
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import av

from lensflow.core.errors import CertificateError, OutputError, describe
from lensflow.core.frame import Frame
from lensflow.core.result import Result
from lensflow.core.sink import BlockingSink, Sink
from lensflow.media.encoder import H264, Encoder
from lensflow.sinks.output import OutputContext, OutputTarget
from lensflow.system.address import Address
from lensflow.system.backoff import Backoff
from lensflow.system.certificates import Trust
from lensflow.system.tunables import tunables
from lensflow.system.tunnel import Tunnel

log = logging.getLogger("lensflow")

_SCHEMES = "rtsp", "rtsps"

_TLS_SECONDS = 5
_KEY_FRAME_SECONDS = 1  # a new viewer sees nothing until the next one
_CODEC = H264._replace(
    options={**H264.options, "forced-idr": "1", "x264-params": "repeat-headers=1"}
)
_CAUSES = {
    "HTTPUnauthorizedError": "wrong username or password (401). Check the login in the address.",
    "HTTPForbiddenError": "this user may not publish (403). Check the server's permissions.",
    "HTTPNotFoundError": "it has no such path (404). Check the path in the address.",
    "HTTPBadRequestError": "it refused the path (400). Check that the server lets it be published.",
}


@contextmanager
def _connecting() -> Iterator[None]:
    try:
        yield
    except CertificateError as error:
        raise OutputError(str(error)) from None
    except OSError as error:
        raise OutputError(
            f"{describe(error)}. Check the host and port, and that it is on."
        ) from None


def probe_server(address: Address) -> None:
    """Raises OutputError unless something listens there."""
    with _connecting():
        socket.create_connection(address.place, timeout=2).close()


class _Connection:
    def __init__(self, address: Address, trust: Trust, first: Frame) -> None:
        probe_server(address)  # which costs much less than starting the relay
        self.accepted, self._fault, self._server = False, "", address.server
        self._tunnel: Tunnel | None = None
        if address.scheme == "rtsps":
            with _connecting():
                self._tunnel = Tunnel(address, trust, _TLS_SECONDS)
            address = self._tunnel.address
        self._relay = subprocess.Popen(
            [sys.executable, "-P", Path(__file__).with_name("rtsp_relay.py")],
            env=os.environ | {"LENSFLOW_RELAY_URL": address.secret_url()},
            bufsize=0,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            start_new_session=True,  # Ctrl-C is for us; it ends when its input does
        )
        self._listener = threading.Thread(target=self._listen, name="rtsp relay", daemon=True)
        self._listener.start()
        self._writing_since = math.inf
        threading.Thread(target=self._watch, name="rtsp watch", daemon=True).start()
        self._container = av.open(self, "w", "nut", container_options={"flush_packets": "1"})
        self._encoder = Encoder(self._container, _CODEC, first.picture, first.timing.duration)
        self._start, self._keyed_at = first.media_time, -math.inf

    def add(self, frame: Frame) -> None:
        seconds = frame.media_time - self._start
        if key := seconds - self._keyed_at >= _KEY_FRAME_SECONDS:
            self._keyed_at = seconds
        self._encoder.add(frame.picture, seconds, frame.timing.duration, key=key)
        if not self._listener.is_alive():
            raise OutputError(self.cause)

    @property
    def cause(self) -> str:
        other = "the connection broke or stalled." if self.accepted else "it gives no RTSP answer."
        return _CAUSES.get(self._fault, f"{other} Check the server.")

    def write(self, content: bytes) -> int:
        """Pass the container's bytes to the relay. One that has ended is noticed in `add`."""
        assert self._relay.stdin
        left, self._writing_since = memoryview(content), time.monotonic()
        with suppress(OSError, ValueError):
            while left:
                left = left[self._relay.stdin.write(left) :]
        self._writing_since = math.inf
        return len(content)

    def close(self) -> None:
        with suppress(av.FFmpegError):
            self._container.close()
        assert self._relay.stdin
        self._relay.stdin.close()
        self._listener.join(0.5 if self.accepted else 2)
        self._relay.kill()
        self._relay.wait()
        if self._tunnel:
            self._tunnel.close()

    def _watch(self) -> None:
        """Kill the relay if the server stops reading, which FFmpeg's time-out does not cover."""
        while self._listener.is_alive():
            self._listener.join(1)
            if time.monotonic() - self._writing_since > tunables().rtsp_stall:
                self._relay.kill()

    def _listen(self) -> None:
        assert self._relay.stdout
        with self._relay.stdout as lines:
            for line in lines:
                if line.strip() == b"ok":
                    self.accepted = True
                    log.info("Publishing to the RTSP server %s.", self._server)
                else:
                    self._fault = line.decode().strip()


class RtspSink(BlockingSink):
    """Publishes video. Nothing waits for the server: while it is away, frames are dropped."""

    lossless = False
    backlog = 8

    def __init__(self, address: Address, context: OutputContext) -> None:
        self._address, self._trust = address, Trust(context.state_dir)
        self.name = context.name
        self._render = context.render
        self._metrics = context.metrics
        self._connection: _Connection | None = None
        self._backoff, self._due = Backoff(), 0.0
        self._fault: str | None = None
        self._ever_accepted = False

    def write(self, result: Result) -> None:
        if self._connection is None and time.monotonic() < self._due:
            self._metrics.add_drop()
            return
        frame, connection = self._render(result), self._connection
        try:
            self._connection = connection or _Connection(self._address, self._trust, frame)
            self._connection.add(frame)
        except OutputError as error:
            told = self._fault
            self._hang_up()
            if str(error) != told or (connection and connection.accepted):
                log.warning(
                    "RTSP server %s: %s Trying again meanwhile.", self._address.server, error
                )
            self._fault, self._due = str(error), time.monotonic() + self._backoff.next_wait()
            self._metrics.add_drop()

    def finish(self) -> None:
        self._hang_up()
        if self._fault and not self._ever_accepted:
            raise OutputError(f"Nothing reached {self._address.server}: {self._fault}")

    def _hang_up(self) -> None:
        connection, self._connection = self._connection, None
        if connection:
            connection.close()
            if connection.accepted:
                self._ever_accepted, self._fault = True, None
                self._backoff.reset()
            else:
                self._fault = self._fault or connection.cause


@dataclass(frozen=True)
class RtspTarget(OutputTarget):
    address: Address

    forms = tuple(f"{scheme}://" for scheme in _SCHEMES)
    paced = True

    @classmethod
    def from_address(cls, text: str) -> Self | None:
        if not text.lower().startswith(cls.forms):
            return None
        address = Address.parse(text, _SCHEMES)
        if not address.path.partition("?")[0].strip("/"):
            raise ValueError("the address needs a path, as in rtsp://host:8554/door")
        return cls(address)

    def for_camera(self, camera: str) -> Self:
        # Servers take few characters in a path. A digest keeps apart the names that lose some.
        plain = re.sub(r"[^A-Za-z0-9_.\-]", "_", camera)
        if plain != camera:
            plain += f"-{zlib.crc32(camera.encode()):08x}"
        path, mark, query = self.address.path.partition("?")
        path += plain if path.endswith("/") else f"-{plain}"
        return replace(self, address=replace(self.address, path=path + mark + query))

    def probe(self) -> None:
        try:
            probe_server(self.address)
        except OutputError as error:
            raise OutputError(f"RTSP server {self.address.server}: {error}") from None

    def sink(self, context: OutputContext) -> Sink:
        return RtspSink(self.address, context)
