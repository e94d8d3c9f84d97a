"""Tells a camera that wants a SHA-256 digest from one that was given a wrong password."""

from __future__ import annotations

import re
from contextlib import suppress

import av

from lensflow.core.errors import CertificateError
from lensflow.sources.network.response_head import response_head
from lensflow.system.address import Address
from lensflow.system.certificates import Trust

_CHALLENGE = re.compile(rb"(?im)^www-authenticate: *digest.*")
_KNOWN = (b"MD5", b"SHA-256") if int(av.__version__.split(".")[0]) >= 19 else (b"MD5",)


def unsupported_digest(address: Address, trust: Trust, timeout: float) -> str | None:
    """The digest algorithm that the camera asks for, if FFmpeg lacks it. No login is sent."""
    if not address.scheme.startswith(("rtsp", "http")):
        return None
    with suppress(OSError, CertificateError):
        challenges = _CHALLENGE.findall(response_head(address, trust, timeout))
        # Of several, FFmpeg answers only the last.
        named = challenges and re.search(rb'(?i)algorithm="?([\w-]{1,20})', challenges[-1])
        if named and not named[1].upper().startswith(_KNOWN):
            return str(named[1].decode())
    return None
