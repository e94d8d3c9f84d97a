"""ONVIF addresses, such as `onvif://host/main?channel=2`, and the streams that they stand for."""

from __future__ import annotations

import asyncio
import logging
import re
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, replace
from functools import cache
from typing import TYPE_CHECKING, Any
from urllib.parse import quote, unquote

from lensflow.core.errors import LoginError, SourceError
from lensflow.sources.network.onvif_profiles import Profile, count_themselves
from lensflow.system.address import Address
from lensflow.system.certificates import Trust
from lensflow.system.extras import extra

if TYPE_CHECKING:  # aiohttp is slow to import
    from lensflow.sources.network.onvif_channels import Channels
    from lensflow.sources.network.onvif_device import OnvifDevice

log = logging.getLogger(__name__)

SCHEME = "onvif"
SCHEMES = (SCHEME, "onvifs")  # the second begins with HTTPS

_PATH = re.compile(
    r"(?:/(?P<stream>main|sub)?/?)?"
    r"(?P<query>\?channel=(?P<number>[1-9]\d{0,2})(?:&video_source=(?P<token>[\w.%~-]+))?)?"
)
_LISTING_TIMEOUTS = 8  # that all of a recorder's channels may take together


@dataclass(frozen=True, slots=True, kw_only=True)
class Channel:
    """One video source: a camera has one, and a recorder several."""

    number: int
    source: str  # its address, with no login
    is_named: bool  # by the address that was asked
    main: Profile | None = None
    sub: Profile | None = None  # the same, if there is no other
    fault: str = ""  # why it has neither


def check(address: Address) -> None:
    """Raises ValueError for an ONVIF address that cannot be understood."""
    if address.scheme in SCHEMES and not _PATH.fullmatch(address.path):
        raise ValueError("write it as onvif://host:port, and then perhaps /main or ?channel=2")


def is_onvif(source: str) -> bool:
    scheme, found, _ = source.partition("://")
    return bool(found) and scheme.lower() in SCHEMES


def main_stream_of(source: str) -> str:
    """The address of an ONVIF source's main stream. Empty for that itself, or another source."""
    if not is_onvif(source):
        return ""
    address = Address.parse(source, SCHEMES)
    choice = _choice_in(address)
    main = replace(address, path=f"/main{choice['query'] or ''}")
    return "" if choice["stream"] == "main" else main.secret_url()


def load_library() -> Any:
    return extra("onvif", "ONVIF", "onvif")


def stream_address(address: Address, trust: Trust, timeout: float) -> Address:
    """The RTSP address that an ONVIF one stands for. It blocks, and raises as `list_channels`."""

    async def ask() -> Address:
        async with _device(address, trust, timeout) as device:
            channels = await _channels(device, address)
            main, sub = await channels.main_and_sub(_chosen_source(address, channels))
            return await channels.address_of(main if choice["stream"] == "main" else sub)

    choice = _choice_in(address)
    return asyncio.run(ask())


def list_channels(address: Address, trust: Trust, timeout: float) -> list[Channel]:
    """Ask a device for its channels, which blocks. Raises SourceError, or LoginError."""

    async def ask() -> list[Channel]:
        async with _device(address, trust, timeout) as device:
            channels = await _channels(device, address)
            deadline = asyncio.get_running_loop().time() + _LISTING_TIMEOUTS * timeout
            return [await _channel(address, channels, n, deadline) for n in channels.sources]

    listed = asyncio.run(ask())
    if all(channel.fault for channel in listed):
        raise SourceError(listed[0].fault)
    return listed


def speaks_onvif(address: Address, trust: Trust, timeout: float) -> bool:
    """Whether a device answers there, which blocks. No login is sent."""

    async def ask() -> bool:
        async with _device(replace(address, username=None, password=None), trust, timeout) as each:
            return await each.set_clock()

    try:
        return asyncio.run(ask())
    except SourceError:
        return False


def _choice_in(address: Address) -> re.Match[str]:
    match = _PATH.fullmatch(address.path)
    assert match
    return match


@asynccontextmanager
async def _device(address: Address, trust: Trust, timeout: float) -> AsyncIterator[OnvifDevice]:
    from lensflow.sources.network.onvif_device import OnvifDevice

    device = OnvifDevice(load_library(), address, trust, timeout)
    try:
        yield device
    except (AttributeError, TypeError, ValueError):  # what an answer of an odd shape causes
        raise SourceError("its answer cannot be understood. Give its rtsp:// address.") from None
    finally:
        await device.close()


async def _channels(device: OnvifDevice, address: Address) -> Channels:
    from lensflow.sources.network.onvif_channels import Channels

    channels = Channels(device, address)
    await channels.read()
    if not channels.sources:
        raise SourceError("it offers no video by ONVIF. Give its rtsp:// address.")
    return channels


def _chosen_source(address: Address, channels: Channels) -> str:
    """Never another in the place of one that is missing, as zones and masks are drawn for one."""
    choice, sources = _choice_in(address), channels.sources
    number = int(choice["number"] or (min(sources) if len(sources) == 1 else 1))
    token = unquote(choice["token"]) if choice["token"] else sources.get(number)
    if token is None or token not in sources.values():
        others = ", ".join(map(str, sources))
        lacking = f"channel {number}'s video source" if token else f"channel {number}"
        raise SourceError(
            f"it does not list {lacking}, but has {others}. "
            "Check that this camera is connected, and 'channel'."
        )
    if not choice["token"] and channels.listed_at(number) not in (token, None):
        _warn_of_order(address.server, number)
    return token


@cache  # so that it is said once
def _warn_of_order(server: str, number: int) -> None:
    log.warning(
        "Channel %d of %s is its video source %d, which its list of profiles has in another place. "
        "Check that this is the picture that its zones and masks were drawn on.",
        *(number, server, number),
    )


async def _channel(address: Address, channels: Channels, number: int, deadline: float) -> Channel:
    token, query = channels.sources[number], ""
    if len(channels.sources) > 1 or number > 1:
        pinned = token and not count_themselves(channels.sources)
        query = f"?channel={number}" + (f"&video_source={quote(token, safe='')}" if pinned else "")
    choice = _choice_in(address)
    path = "/main" if choice["stream"] == "main" else ""
    is_named = (
        unquote(choice["token"]) == token if choice["token"] else choice["number"] == f"{number}"
    )
    source = f"{address.scheme}://{address.server}{path}{query}"
    channel = Channel(number=number, source=source, is_named=is_named)
    try:
        async with asyncio.timeout_at(deadline):
            main, sub = await channels.main_and_sub(token)
            for profile in dict.fromkeys((main, sub)):
                await channels.address_of(profile)
    except LoginError:
        raise
    except (SourceError, TimeoutError) as error:
        return replace(channel, fault=str(error) or "it answers too slowly. Try again.")
    return replace(channel, main=main, sub=sub)
