"""What the senders of HTTP requests share."""

from __future__ import annotations

import base64
import errno
import math
import os
import time
from contextlib import suppress
from email.utils import parsedate_to_datetime
from urllib.request import getproxies, proxy_bypass

import aiohttp

from lensflow.core.errors import describe
from lensflow.system.address import Address

_UNREACHED = errno.ECONNREFUSED, errno.EHOSTUNREACH, errno.ENETUNREACH


def login_headers(address: Address, token: str) -> dict[str, str]:
    if token:
        return {"Authorization": f"Bearer {token}"}
    if address.username:
        login = f"{address.username}:{address.password or ''}"
        return {"Authorization": f"Basic {base64.b64encode(login.encode()).decode()}"}
    return {}


def proxy_for(address: Address) -> str | None:
    proxy = None if proxy_bypass(address.server) else getproxies().get(address.scheme)
    return f"http://{proxy}" if proxy and "://" not in proxy else proxy


def connection_fault(error: aiohttp.ClientError | OSError, address: Address) -> str:
    """The cause and the remedy, with nothing of the address but its server."""
    of_proxy = aiohttp.ClientProxyConnectionError, aiohttp.ClientHttpProxyError, aiohttp.InvalidURL
    if isinstance(error, of_proxy):
        variable = f"{address.scheme.upper()}_PROXY"
        return f"The proxy in {variable} is not working. Mend it, or add the host to NO_PROXY."
    if isinstance(error, aiohttp.ClientSSLError):
        remedy = "Name its authority in SSL_CERT_FILE."
        return f"{address.server} has no certificate that we trust. {remedy}"
    why = describe(error) if isinstance(error, OSError) else "the connection broke"
    if isinstance(error, OSError) and error.errno in _UNREACHED:
        why = os.strerror(error.errno)  # in place of asyncio's "Connect call failed"
    way = ", the proxy," if proxy_for(address) else ""
    return f"Cannot reach {address.server}: {why}. Check the url{way} and that it is on."


def retry_after(response: aiohttp.ClientResponse) -> float | None:
    """The seconds that it asks for, as a number or as a date."""
    header = response.headers.get("Retry-After", "")
    with suppress(ValueError):
        if math.isfinite(seconds := float(header)):
            return max(seconds, 0)
    with suppress(ValueError):
        return max(parsedate_to_datetime(header).timestamp() - time.time(), 0)
    return None
