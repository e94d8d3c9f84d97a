"""Fetches an HLS stream's playlists and segments over HTTPS, in FFmpeg's place.

FFmpeg hands neither `tls_verify` nor `ca_file` on from the playlist to what that lists. Depending
on its release, it then checks no certificate at all, or refuses every camera's own.
"""

from __future__ import annotations

import base64
import io
import re
from urllib.parse import urljoin, urlsplit

import av
import requests
from requests.adapters import HTTPAdapter
from requests.auth import AuthBase, HTTPBasicAuth, HTTPDigestAuth
from urllib3 import HTTPSConnectionPool
from urllib3.connection import HTTPSConnection

from lensflow.core.errors import CertificateError, LoginError, SourceError
from lensflow.media.containers import open_input
from lensflow.sources.faults import NOT_VIDEO, http_fault, timeout_fault
from lensflow.system.address import Address
from lensflow.system.certificates import Trust

# FFmpeg's own connections cannot be mixed with ours.
OPTIONS = {"http_persistent": "0", "http_multiple": "0"}

_PLAYLIST = b"#EXTM3U"
_MAX_MEGABYTES = 256
_REFERENCE = re.compile(rb'(?m)^[^#\s][^\r\n]*|(?<=URI=")[^"]*')


def _adapter(trust: Trust, timeout: float) -> HTTPAdapter:
    """An adapter whose connections `trust` makes."""

    class Connection(HTTPSConnection):
        def connect(self) -> None:
            self.sock, self.is_verified = trust.connect(self.host, self.port, timeout), True

    class Pool(HTTPSConnectionPool):
        ConnectionCls = Connection

    adapter = HTTPAdapter()
    adapter.poolmanager.pool_classes_by_scheme = {"https": Pool}
    return adapter


class HlsFetcher:
    """Fetches the playlists and segments of one HLS connection for FFmpeg.

    FFmpeg cannot take an exception from us, so the latest is in `fault`.
    """

    def __init__(self, address: Address, trust: Trust, timeout: float) -> None:
        self.url = f"{address.scheme}://{address.server}{address.path}"
        self.fault: SourceError | None = None
        self._address = address
        self._verify = (
            str(trust.ca_file) if trust.ca_file else True
        )  # other hosts, and through a proxy
        self._timeout = timeout
        self._session = requests.Session()
        for ending in ":/":
            self._session.mount(f"https://{address.host}{ending}", _adapter(trust, timeout))
        self._login: AuthBase | None = None
        self._begun = False

    def open(self, url: str, flags: int, options: dict[str, str]) -> io.BytesIO:
        """Fetch a URL, as PyAV's `io_open`. A failed fetch gives an empty file."""
        try:
            content = self._fetch(url.removeprefix("crypto+"), options)
            if url.startswith("crypto+"):
                content = _decrypted(content, options)
        except SourceError as error:
            self.fault, content = error, b""
        else:
            self.fault = None
        return io.BytesIO(content)

    def close(self) -> None:
        self._session.close()

    def _fetch(self, url: str, options: dict[str, str]) -> bytes:
        if isinstance(self.fault, LoginError):  # each further request would be a failed login
            raise self.fault
        headers = {}
        if last := int(options.get("end_offset", 0)):
            headers["Range"] = f"bytes={options.get('offset', 0)}-{last - 1}"
        try:
            with self._get(url, headers) as answer:
                if not answer.ok:
                    raise http_fault(answer.status_code)
                content = self._read(answer)
        except CertificateError as error:
            raise SourceError(str(error)) from None
        except requests.Timeout:
            raise timeout_fault(self._timeout) from None
        except requests.exceptions.SSLError:
            raise SourceError("its certificate is not trusted. Check 'ca_file'.") from None
        except requests.RequestException:  # whose text has the address
            raise SourceError("the connection failed. Check the host and the port.") from None
        if content.startswith(_PLAYLIST):  # FFmpeg cannot see where a redirection led
            return _REFERENCE.sub(lambda name: urljoin(answer.url.encode(), name[0]), content)
        return content

    def _get(self, url: str, headers: dict[str, str]) -> requests.Response:
        username, password = self._address.username or "", self._address.password or ""
        parts = urlsplit(url)
        own_host = (parts.scheme, parts.hostname) == ("https", urlsplit(self.url).hostname)
        answer = self._session.get(
            url,
            headers=headers,
            auth=self._login if own_host else None,
            verify=self._verify,
            timeout=self._timeout,
            stream=True,
        )
        if answer.status_code != 401 or self._login or not (own_host and (username or password)):
            return answer
        answer.close()
        if "digest" in answer.headers.get("WWW-Authenticate", "").lower():
            self._login = HTTPDigestAuth(username, password)
        else:
            self._login = HTTPBasicAuth(username.encode(), password.encode())
        return self._get(url, headers)

    def _read(self, answer: requests.Response) -> bytes:
        content = bytearray()
        for chunk in answer.iter_content(1 << 16):
            content += chunk
            if not (self._begun or content.startswith(_PLAYLIST[: len(content)])):
                raise SourceError(NOT_VIDEO)
            if len(content) > _MAX_MEGABYTES * 1e6:
                raise SourceError(f"a segment is over {_MAX_MEGABYTES} MB. Make them shorter.")
        self._begun = True
        return bytes(content)


def _decrypted(content: bytes, options: dict[str, str]) -> bytes:
    """Decrypt an AES-128 segment, through FFmpeg's own `crypto` protocol."""
    inline = f"crypto+data:video/mp2t;base64,{base64.b64encode(content).decode()}"
    keys = {name: options[name] for name in ("key", "iv")}
    try:
        with open_input(inline, format="data", container_options=keys) as container:
            return b"".join(map(bytes, container.demux()))
    except av.FFmpegError:
        raise SourceError("a segment cannot be decrypted. Check that the stream plays.") from None
