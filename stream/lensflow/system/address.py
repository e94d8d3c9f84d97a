"""Network addresses, with the login kept apart so that it is never shown."""

from __future__ import annotations

import re
from collections.abc import Collection
from dataclasses import dataclass, field, replace
from urllib.parse import quote, unquote

SOCKET_SCHEMES = ("udp", "tcp", "srt")  # which have a port and options, and no login
USUAL_PORTS = {
    "rtsp": 554,
    "rtsps": 322,
    "rtmp": 1935,
    "rtmps": 443,
    "http": 80,
    "https": 443,
    "onvif": 80,
    "onvifs": 443,
}

_SCHEME = re.compile(r"([A-Za-z][A-Za-z0-9+]+)://(.*)", re.DOTALL)
_HOST = re.compile(r"(\[[\w:.%]+\]|[\w.\-]+)(?::(\d{1,5}))?(?=[/?]|$)")
_KNOWN = r"(?i:rts?ps?|rtmps?|https?|mqtts?|onvifs?|udp|tcp|srt)"
_MISTYPED = re.compile(
    rf"{_KNOWN} *([:;]|//)"  # a scheme, wrongly ended
    rf"|({_KNOWN}/|\w\w+:[/\\]+)?[^/\\:]+:[^/\\].*@"  # a login, after any scheme or none
)
# FFmpeg cuts an RTSP login at 127 characters, so only what would be misread is escaped.
_PLAIN_IN_LOGIN = "!$&'()*,;=:^`{|}<>\"\\"


def is_address(text: str) -> bool:
    return bool(_SCHEME.match(text))


def resembles_address(text: str) -> bool:
    """Whether what was given as a path is more likely an address, perhaps a mistyped one."""
    bare = text.strip().lstrip("\"'<\u201c\u2018")  # an environment file keeps its quotes
    return is_address(bare) or bool(_MISTYPED.match(bare))


@dataclass(frozen=True, slots=True, kw_only=True)
class Address:
    scheme: str
    host: str
    port: int | None
    path: str = field(repr=False)  # with the query, where some cameras want their password
    username: str | None = field(default=None, repr=False)
    password: str | None = field(default=None, repr=False)

    @classmethod
    def parse(cls, text: str, schemes: Collection[str]) -> Address:
        """Accepts a password pasted in unescaped. Raises ValueError, which never quotes it."""
        match = _SCHEME.match(text.strip())
        if not match or match[1].lower() not in schemes:
            raise ValueError(f"the address must begin with {', '.join(f'{s}://' for s in schemes)}")
        if match[1].lower() in SOCKET_SCHEMES:
            return cls._of_socket(match[1].lower(), match[2])
        login, rest = "", match[2]
        authority, _, path = rest.partition("/")
        if "@" in path and ":" in authority and _HOST.fullmatch(authority.rpartition("@")[2]):
            raise ValueError(
                "it is unclear which @ ends the address's login. Write the path's @ as %40, "
                "or give 'username' and 'password' separately"
            )
        if "@" in authority or not _HOST.match(rest):
            login, _, rest = rest.rpartition("@")
        host = _HOST.match(rest)
        if not host or not 0 < int(host[2] or 1) < 65536:
            raise ValueError(f"the address needs the form {match[1].lower()}://host:port/path")
        username, _, password = login.partition(":")
        return cls(
            scheme=match[1].lower(),
            host=host[1],
            port=int(host[2]) if host[2] else None,
            path=rest[host.end() :],
            username=unquote(username) or None,
            password=unquote(password) or None,
        )

    @classmethod
    def _of_socket(cls, scheme: str, rest: str) -> Address:
        """With no host, as in `udp://:5000` or VLC's `udp://@:5000`, it is this machine's port."""
        rest = rest.removeprefix("@")
        host = _HOST.match(rest := f"0.0.0.0{rest}" if rest.startswith(":") else rest)
        if not host or not 0 < int(host[2] or 0) < 65536:
            raise ValueError(f"the address needs the form {scheme}://host:port")
        return cls(scheme=scheme, host=host[1], port=int(host[2]), path=rest[host.end() :])

    def with_login(self, username: str | None, password: str | None) -> Address:
        if self.scheme in SOCKET_SCHEMES:
            return self
        return replace(self, username=username or self.username, password=password or self.password)

    @property
    def place(self) -> tuple[str, int]:
        """The host and the port to connect a socket to. Its scheme has to be in USUAL_PORTS."""
        return self.host.strip("[]"), self.port or USUAL_PORTS[self.scheme]

    @property
    def server(self) -> str:
        return f"{self.host}:{self.port}" if self.port else self.host

    def secret_url(self) -> str:
        """The whole address, for the library that connects. Never for a message."""
        login = ""
        if self.username or self.password:
            parts = (self.username or "", self.password or "")
            login = ":".join(quote(part, safe=_PLAIN_IN_LOGIN) for part in parts) + "@"
        return f"{self.scheme}://{login}{self.server}{self.path}"


def is_local(url: str) -> bool:
    """Whether it can be opened only on the machine that serves it."""
    return bool(re.match(r"(?i)\w+://(127(\.\d+){3}|0\.0\.0\.0|\[::1?]|localhost\.?)(:|/|$)", url))
