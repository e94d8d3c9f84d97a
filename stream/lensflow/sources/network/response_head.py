"""Asks a camera for what FFmpeg does not show: the status and the headers of its answer."""

from __future__ import annotations

import socket

from lensflow.system.address import Address
from lensflow.system.certificates import Trust


def response_head(address: Address, trust: Trust, timeout: float) -> bytes:
    """The request has no username or password. Raises OSError, or CertificateError."""
    request = f"GET {address.path or '/'} HTTP/1.0\r\nHost: {address.server}"
    if address.scheme.startswith("rtsp"):
        request = f"DESCRIBE {address.scheme}://{address.server}{address.path} RTSP/1.0\r\nCSeq: 1"
    secure = address.scheme.endswith("s")
    connection = (
        trust.connect(*address.place, timeout)
        if secure
        else socket.create_connection(address.place, timeout)
    )
    with connection:
        connection.sendall(f"{request}\r\n\r\n".encode())
        head = b""
        while b"\r\n\r\n" not in head and len(head) < 1 << 16 and (more := connection.recv(4096)):
            head += more
        return head
