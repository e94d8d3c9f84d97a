"""Does TLS in FFmpeg's place, so that a certificate is checked on the connection that is used.

FFmpeg cannot go by a fingerprint: it refuses a camera's own certificate for its name or its dates,
even when given that very one. Nor does it hand its settings on to every connection that it makes.
"""

from __future__ import annotations

import re
import selectors
import socket
import ssl
import threading
from contextlib import suppress
from dataclasses import replace

from lensflow.core.errors import CertificateError
from lensflow.system.address import Address
from lensflow.system.certificates import Trust

_HOST = "127.0.0.1"
_CHUNK = 1 << 16  # more than a TLS record, so that nothing stays behind in the decrypted buffer
_REQUEST = re.compile(rb"[A-Z_]+ \S+ (HTTP|RTSP)/1")


class Tunnel:
    """A port on loopback, `address`, whose plain connections go on to one server over TLS.

    Making it connects, and raises as `Trust.connect` does. A later failure is kept in `fault`.
    """

    def __init__(self, remote: Address, trust: Trust, timeout: float) -> None:
        self.fault: CertificateError | OSError | None = None
        self._remote, self._trust, self._timeout = remote, trust, timeout
        self._ready = [self._connect()]
        self._listener = socket.create_server((_HOST, 0))
        self._closed, self._closer = socket.socketpair()  # the first is readable once closed
        port = self._listener.getsockname()[1]
        self.address = replace(remote, scheme=remote.scheme[:-1], host=_HOST, port=port)
        threading.Thread(target=self._serve, name="tls tunnel", daemon=True).start()

    def close(self) -> None:
        """Take no more connections. Each one that is open ends when either side hangs up."""
        self._closer.close()

    def _connect(self) -> ssl.SSLSocket:
        return self._trust.connect(*self._remote.place, self._timeout)

    def _serve(self) -> None:
        with self._listener, self._closed, selectors.DefaultSelector() as selector:
            for each in (self._listener, self._closed):
                selector.register(each, selectors.EVENT_READ)
            while all(key.fileobj is self._listener for key, _ in selector.select()):
                with suppress(OSError):
                    ends = self._listener.accept()[0], self._ready.pop() if self._ready else None
                    threading.Thread(
                        target=self._carry, args=ends, name="tls tunnel", daemon=True
                    ).start()
        for unused in self._ready:
            unused.close()

    def _carry(self, near: socket.socket, far: ssl.SSLSocket | None) -> None:
        with near, selectors.DefaultSelector() as selector:
            try:
                far = far or self._connect()
            except (CertificateError, OSError) as error:
                self.fault = error
                return
            with far, suppress(OSError):
                for each in (near, far):
                    each.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                    selector.register(each, selectors.EVENT_READ)
                while all(self._pass_on(key.fileobj, near, far) for key, _ in selector.select()):
                    pass

    def _pass_on(self, readable: object, near: socket.socket, far: ssl.SSLSocket) -> bool:
        """Move one chunk. False at the end."""
        if readable is near:
            far.settimeout(2 * self._timeout)
            far.sendall(self._addressed(chunk := near.recv(_CHUNK)))
            return bool(chunk)
        far.setblocking(False)  # what came may be half a record, or only TLS's own business
        try:
            chunk = far.recv(_CHUNK)
        except (ssl.SSLWantReadError, ssl.SSLWantWriteError):
            return True
        near.sendall(self._redirected(chunk))
        return bool(chunk)

    def _addressed(self, chunk: bytes) -> bytes:
        """Put the server's own name into a request, unless a digest has signed the tunnel's."""
        ours, theirs = self.address.server, self._remote.server
        if not (request := _REQUEST.match(chunk)):
            return chunk
        if request[1] == b"HTTP":
            return chunk.replace(f"Host: {ours}".encode(), f"Host: {theirs}".encode(), 1)
        if b"Authorization: Digest" in chunk:
            return chunk
        return chunk.replace(f" rtsp://{ours}".encode(), f" rtsps://{theirs}".encode(), 1)

    def _redirected(self, chunk: bytes) -> bytes:
        """Keep in the tunnel a redirection to the same server."""
        if not chunk.startswith((b"HTTP/1.0 3", b"HTTP/1.1 3", b"RTSP/1.0 3")):
            return chunk
        theirs = re.escape(f"{self._remote.scheme}://{self._remote.server}/")
        ours = f"Location: {self.address.scheme}://{self.address.server}/"
        return re.sub(f"(?im)^location: *{theirs}".encode(), ours.encode(), chunk, count=1)
