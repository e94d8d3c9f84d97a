"""Turns a camera's address, as people type and paste it, into the form that `source` takes."""

from __future__ import annotations

import re
from ipaddress import IPv6Address

from lensflow.sources.network import onvif
from lensflow.sources.webcam.devices import webcam_name
from lensflow.system.address import Address, is_address

_BLANKS = " \t\r\n\u00a0\u200b\u200e\u200f\ufeff"
_QUOTES = ('""', "''", "``", "<>", "\u201c\u201d", "\u2018\u2019")
_SCHEME = re.compile(r"(?i)(rtsps?|rtmps?|https?|onvifs?)(?: *[:;] *[/\\]{1,2}|//) *")
_PARTS = re.compile(
    r"(?s)(?P<login>.*@)?(?P<server>\w[\w.\-]*(?::\d+)?|\[[\w:.%]+\](?::\d+)?|[\w.%]*:[\w:.%]+)"
    r"(?P<path>[/?].*)?"
)
_DEVICE_SERVICE = re.compile(r"(?i)/onvif(/(device(_service)?|services?))?/?")
_ONVIF_PATH = re.compile(r"(/(main|sub)?)?(\?channel=.*)?")
_FILE = re.compile(
    r"(?i).*\.(mp4|m4v|mkv|mov|avi|webm|flv|ts|m3u8|sdp|h26[45]|jpe?g|png|gif|ya?ml|json|txt)"
)
_RTSP_PORTS = (":554", ":8554", ":10554")


def source_from(typed: str) -> str:
    """The source that was meant. A bare host, or its device service, is an ONVIF camera.

    The login and the path stay as they were typed, and so does what is no camera's address.
    """
    text = typed.strip(_BLANKS)
    while text[:1] + text[1:][-1:] in _QUOTES:
        text = text[1:-1].strip(_BLANKS)
    named = _SCHEME.match(text)
    scheme, rest = (named[1].lower(), text[named.end() :]) if named else ("", text)
    if not named and ("://" in text or webcam_name(text) or _FILE.fullmatch(text.split("/")[0])):
        return text
    if parts := _PARTS.fullmatch(rest):
        server, path = _bracketed(parts["server"]), parts["path"] or ""
        if not scheme and server.endswith(_RTSP_PORTS):
            scheme = "rtsp"
        elif not scheme.startswith("rt") and _DEVICE_SERVICE.fullmatch(path):
            scheme, path = "onvifs" if scheme.endswith("s") else "onvif", ""
        elif not scheme and _ONVIF_PATH.fullmatch(path) and re.search(r"^[^:]*$|:\d+$|]$", server):
            scheme, path = "onvif", "" if path == "/" else path
        rest = f"{parts['login'] or ''}{server}{path}"
    return f"{scheme}://{rest}" if scheme else text


def onvif_address(typed: str) -> Address:
    """The address of what is known to be an ONVIF device. Raises ValueError."""
    source = re.sub("^http", onvif.SCHEME, source_from(typed))
    address = Address.parse(source if is_address(source) else f"onvif://{source}", onvif.SCHEMES)
    onvif.check(address)
    return address


def _bracketed(server: str) -> str:
    try:
        IPv6Address(server)
    except ValueError:
        return server
    return f"[{server}]"
