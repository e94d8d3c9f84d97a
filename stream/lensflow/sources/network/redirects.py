"""Finds where a plain HTTP address leads, so that `Trust` can make the TLS connection there."""

from __future__ import annotations

import re
from contextlib import suppress
from urllib.parse import urljoin

from lensflow.core.errors import SourceError
from lensflow.sources.network.response_head import response_head
from lensflow.system.address import Address
from lensflow.system.certificates import Trust

MOST_REDIRECTS = 5

_LOCATION = re.compile(rb"(?is)HTTP/1\.\d 30[12378].*?\nlocation: *(\S+)")


def redirected(address: Address, location: str) -> Address:
    """The address that a Location header names. Raises SourceError if it is not HTTP."""
    try:
        whole = urljoin(f"{address.scheme}://{address.server}{address.path}", location)
        return Address.parse(whole, ("http", "https"))
    except ValueError:
        raise SourceError(
            "it redirects to something that is not HTTP. Check the address."
        ) from None


def secure_destination(address: Address, timeout: float) -> Address | None:
    """The https:// address, without a login, to which an http:// one redirects. It blocks."""
    with suppress(OSError, SourceError):
        for _ in range(MOST_REDIRECTS):
            head = response_head(address, Trust(), timeout).partition(b"\r\n\r\n")[0]
            if not (location := _LOCATION.match(head)):
                break
            address = redirected(address, location[1].decode(errors="replace"))
            if address.scheme == "https":
                return address
    return None
