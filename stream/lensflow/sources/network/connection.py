"""Opens a network address: the options and the fallbacks that each protocol needs."""

from __future__ import annotations

import errno
import re
import socket
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import av
from av.container import InputContainer

from lensflow.core.errors import CertificateError, LoginError, SourceError, SuspectedLoginError
from lensflow.sources.decoding import QUICK_PROBING, Opener
from lensflow.sources.faults import network_fault, timeout_fault
from lensflow.sources.network import srt
from lensflow.sources.network.digest import unsupported_digest
from lensflow.sources.network.logins import has_login
from lensflow.sources.network.redirects import secure_destination
from lensflow.system.address import Address
from lensflow.system.certificates import Trust, public_authorities
from lensflow.system.tunnel import Tunnel

Transport = Literal["tcp", "udp"]

# A key frame comes as one burst, which is larger than the system's usual buffer.
_UDP = {"buffer_size": str(4 << 20)}


@dataclass(frozen=True, slots=True, kw_only=True)
class Endpoint:
    """A network source's address, and how to connect to it."""

    address: Address
    timeout: float
    trust: Trust = field(default_factory=Trust)
    transport: Transport | None = None  # of RTSP; None is TCP, or UDP if the camera refuses that

    @property
    def listens(self) -> bool:
        """Whether the camera sends to us, and not we to it."""
        waits = re.search(r"[?&](listen(=[12])?|mode=listener)(&|$)", self.address.path)
        return self.address.scheme == "udp" or bool(waits)


@contextmanager
def connect(endpoint: Endpoint, opener: Opener, stop: threading.Event) -> Iterator[InputContainer]:
    """Open the endpoint. FFmpeg's errors, in opening and in reading, become SourceErrors."""
    opened = False
    try:
        with ExitStack() as resources:
            container = resources.enter_context(_open(endpoint, opener, stop, resources))
            if not (container.streams.video or container.streams.audio):  # JSON passes for captions
                raise av.InvalidDataError(errno.EINVAL, "no video")
            opened = True
            yield container
    except av.FFmpegError as error:
        if not opened:
            _check_for_silent_refusal(error, endpoint)
        raise _explain(error, endpoint) from None


def _open(
    endpoint: Endpoint, opener: Opener, stop: threading.Event, resources: ExitStack
) -> InputContainer:
    scheme = endpoint.address.scheme
    if scheme == "rtsps":
        return _open_tunnelled(endpoint, opener, resources, {"rtsp_transport": "tcp"})
    if scheme == "rtmps":
        return _open_tunnelled(endpoint, opener, resources, _rtmp_url(endpoint.address))
    if scheme == "rtsp":
        return _open_rtsp(endpoint, opener)
    if scheme == "http":
        return _open_http(endpoint, opener, resources)
    if scheme == "https":
        return _open_https(endpoint, opener, resources)
    if scheme == "srt":
        return _open_srt(endpoint, opener, stop, resources)
    options = {**_UDP, "overrun_nonfatal": "1"} if scheme == "udp" else {}
    return _open_directly(endpoint, opener, options)


def _open_tunnelled(
    endpoint: Endpoint, opener: Opener, resources: ExitStack, more: dict[str, str]
) -> InputContainer:
    try:
        tunnel = Tunnel(endpoint.address, endpoint.trust, endpoint.timeout)
    except (CertificateError, OSError) as error:
        raise network_fault(error, endpoint.timeout) from None
    resources.callback(tunnel.close)
    # Or else the environment's proxy would get the login in the clear.
    options = {**more, "http_proxy": "none"}
    try:
        return _open_directly(replace(endpoint, address=tunnel.address), opener, options)
    except av.FFmpegError:
        if tunnel.fault:
            raise network_fault(tunnel.fault, endpoint.timeout) from None
        raise


def _open_directly(endpoint: Endpoint, opener: Opener, more: dict[str, str]) -> InputContainer:
    ca_file = str(endpoint.trust.ca_file or public_authorities())  # for wherever it redirects to
    options = {**QUICK_PROBING, "tls_verify": "1", "ca_file": ca_file, **more}
    url, deadline = endpoint.address.secret_url(), time.monotonic() + endpoint.timeout
    if endpoint.address.scheme.startswith("http") and url.lower().endswith((".jpg", ".jpeg")):
        url += "#"  # is not sent, and hides the ending, for which FFmpeg would demand a length
    try:
        return opener.open(url, container_options=options, timeout=endpoint.timeout)
    except av.InvalidDataError:  # RTSP's error for no answer, as well as for a wrong one
        if time.monotonic() < deadline:
            raise
        raise timeout_fault(endpoint.timeout) from None


def _rtmp_url(address: Address) -> dict[str, str]:
    """The application's URL, by which servers choose a virtual host. FFmpeg's would be ours."""
    application = "/".join(address.path.partition("?")[0].split("/")[1:-1][:2])
    _, port = address.place
    return {"rtmp_tcurl": f"rtmps://{address.host}:{port}/{application}"} if application else {}


def _open_rtsp(endpoint: Endpoint, opener: Opener) -> InputContainer:
    if endpoint.transport != "udp":  # which smears pictures under load
        try:
            return _open_directly(endpoint, opener, {"rtsp_transport": "tcp"})
        except av.FFmpegError as error:
            # A camera answers 461, or else answers with a transport that it was not asked for.
            refused = error.errno == errno.EPROTONOSUPPORT or isinstance(error, av.InvalidDataError)
            if endpoint.transport or not refused:
                raise
    return _open_directly(endpoint, opener, {"rtsp_transport": "udp", **_UDP})


def _open_http(endpoint: Endpoint, opener: Opener, resources: ExitStack) -> InputContainer:
    """If it redirects to HTTPS, FFmpeg is left only with what it can verify from end to end."""
    address = endpoint.address
    if ".m3u8" in address.path.lower():
        if not (goal := secure_destination(address, endpoint.timeout)):
            return _open_directly(endpoint, opener, {})
    else:
        try:
            container = _open_directly(endpoint, opener, {})
        except av.FFmpegError as error:
            may_be_tls = error.errno == errno.EIO
            if not (goal := secure_destination(address, endpoint.timeout) if may_be_tls else None):
                raise
        else:
            is_hls = container.format.name == "hls"
            if not (goal := secure_destination(address, endpoint.timeout) if is_hls else None):
                return container
            container.close()
    if goal.host.lower() != address.host.lower():  # which needs an authority, and gets no login
        return _open_hls(endpoint, opener, resources)
    goal = goal.with_login(address.username, address.password)
    return _open_https(replace(endpoint, address=goal), opener, resources)


def _open_https(endpoint: Endpoint, opener: Opener, resources: ExitStack) -> InputContainer:
    if ".m3u8" not in endpoint.address.path.lower():
        try:
            container = _open_tunnelled(endpoint, opener, resources, {})
        except av.FFmpegError as error:
            # Either may come of a playlist whose segments FFmpeg would not trust.
            if not (isinstance(error, av.InvalidDataError) or error.errno == errno.EIO):
                raise
        else:
            if container.format.name != "hls":
                return container
            container.close()
    return _open_hls(endpoint, opener, resources)


def _open_hls(endpoint: Endpoint, opener: Opener, resources: ExitStack) -> InputContainer:
    from lensflow.sources.network import hls  # requests takes a while to import

    fetcher = hls.HlsFetcher(endpoint.address, endpoint.trust, endpoint.timeout)
    resources.enter_context(closing(fetcher))

    def name_the_fault(_: Any, error: BaseException | None, __: Any) -> None:
        if fetcher.fault and (error is None or isinstance(error, av.FFmpegError)):
            raise fetcher.fault from None

    resources.push(name_the_fault)
    options = QUICK_PROBING | hls.OPTIONS
    return opener.open(
        fetcher.url,
        format="hls",
        container_options=options,
        timeout=endpoint.timeout,
        io_open=fetcher.open,
    )


def _open_srt(
    endpoint: Endpoint, opener: Opener, stop: threading.Event, resources: ExitStack
) -> InputContainer:
    pipe = resources.enter_context(
        srt.receiving(endpoint.address, endpoint.timeout, QUICK_PROBING, stop)
    )
    try:
        return opener.open(f"pipe:{pipe}", format="mpegts", container_options=QUICK_PROBING)
    except av.FFmpegError:
        remedy = "Check the host, the port, the streamid and the passphrase."
        raise SourceError(f"no video came over SRT. {remedy}") from None


def _check_for_silent_refusal(error: av.FFmpegError, endpoint: Endpoint) -> None:
    """Raise SuspectedLoginError if the error may be a refused login.

    Over HTTP some cameras refuse a login with a page and a 200. RTMP servers just disconnect.
    """
    address = endpoint.address
    if not has_login(address):
        return
    remedy = "Check the username and password, the path, and that the stream is on."
    if address.scheme.startswith("http") and isinstance(error, av.InvalidDataError):
        raise SuspectedLoginError(f"the answer is not a video stream. {remedy}") from None
    disconnected = isinstance(error, av.EOFError) or error.errno == errno.EIO
    if address.scheme in ("rtmp", "rtmps") and disconnected:
        with suppress(OSError):  # a host that is not found gives the same error
            socket.create_connection(address.place, endpoint.timeout).close()
            raise SuspectedLoginError(f"it hung up. {remedy}") from None


def _explain(error: av.FFmpegError, endpoint: Endpoint) -> SourceError:
    address = endpoint.address
    if error.errno == errno.EPROTONOSUPPORT:
        return SourceError("it refuses that transport. Leave out 'transport', or change it.")
    if error.errno == errno.EADDRINUSE:
        return SourceError(f"port {address.port} is in use. Close the program that has it.")
    refused = isinstance(error, av.HTTPUnauthorizedError) and address.password
    if refused and (algorithm := unsupported_digest(address, endpoint.trust, endpoint.timeout)):
        newer = ", or use Python 3.12 or later" if algorithm.upper().startswith("SHA-256") else ""
        return LoginError(
            f"it asks for the password as a {algorithm} digest, which this FFmpeg cannot make. "
            f"Set the camera's digest algorithm to MD5{newer}."
        )
    return network_fault(error, endpoint.timeout)
