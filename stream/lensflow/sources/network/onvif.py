"""Asks an ONVIF camera for its streams: `onvif://host`, `onvif://host/main`, `…?channel=2`."""

from __future__ import annotations

import asyncio
import os
import re
from dataclasses import dataclass, field, replace
from typing import Any

from lensflow.core.errors import CertificateError, LoginError, SourceError, describe
from lensflow.system.address import Address
from lensflow.system.certificates import Trust
from lensflow.system.extras import extra

SCHEME = "onvif"

_PATH = re.compile(r"(?:/(?P<stream>main|sub)?/?)?(?:\?channel=(?P<channel>[1-9]\d{0,2}))?")
_LEAST_WIDTH = 600  # of a sub stream, where there is a choice: a third one is often tiny
_STREAM_SETUP = {"Stream": "RTP-Unicast", "Transport": {"Protocol": "RTSP"}}


@dataclass(frozen=True, slots=True, kw_only=True)
class Stream:
    width: int
    height: int
    codec: str
    address: Address = field(repr=False)  # with the login


@dataclass(frozen=True, slots=True)
class Channel:
    """One view: a camera has one, and a recorder several."""

    main: Stream
    sub: Stream  # the same, if there is no other


def check(address: Address) -> None:
    """Raises ValueError for an ONVIF address that cannot be understood."""
    if address.scheme == SCHEME and not _PATH.fullmatch(address.path):
        raise ValueError("write it as onvif://host:port, and then perhaps /main or ?channel=2")


def main_stream_of(source: str) -> str:
    """The address of an ONVIF source's main stream. Empty for that itself, or another source."""
    if not source.lower().startswith(f"{SCHEME}://"):
        return ""
    address = Address.parse(source, [SCHEME])
    stream, channel = _choice_in(address)
    return (
        "" if stream == "main" else replace(address, path=f"/main?channel={channel}").secret_url()
    )


def load_library() -> Any:
    return extra("onvif", "ONVIF", "onvif")


def stream_address(address: Address, trust: Trust, timeout: float) -> Address:
    """The RTSP address that an ONVIF one stands for. It blocks."""
    (stream, number), channels = _choice_in(address), list_channels(address, trust, timeout)
    if number > len(channels):
        raise SourceError(f"it has only {len(channels)} channels. Check 'channel'.")
    channel = channels[number - 1]
    return (channel.main if stream == "main" else channel.sub).address


def list_channels(address: Address, trust: Trust, timeout: float) -> list[Channel]:
    """Ask a device for its channels, which blocks. Raises SourceError, or LoginError."""
    library = load_library()
    try:
        channels = asyncio.run(_ask(library, address, trust, timeout))
    except Exception as error:  # of three libraries, and whatever an odd answer causes in them
        raise _explain(library, error) from None
    if not channels:
        raise SourceError("it offers no video by ONVIF. Give its rtsp:// address.")
    return channels


def _choice_in(address: Address) -> tuple[str, int]:
    match = _PATH.fullmatch(address.path)
    assert match
    return match["stream"] or "sub", int(match["channel"] or 1)


async def _ask(library: Any, address: Address, trust: Trust, timeout: float) -> list[Channel]:
    from lensflow.sources.network.onvif_session import OnvifSession  # aiohttp is slow to import

    session = OnvifSession(address, trust, timeout)

    class Camera(library.ONVIFCamera):  # type: ignore[misc]
        async def create_onvif_service(self, *arguments: Any, **options: Any) -> Any:
            service = await super().create_onvif_service(*arguments, **options)
            service.transport.session = session
            return service

    proxies = {key: os.environ[key] for key in ("http_proxy", "https_proxy") if key in os.environ}
    # A camera refuses a login that is dated by another clock than its own. And the login goes
    # only to the host that the user named, whatever hosts the camera names.
    camera = Camera(
        address.host.strip("[]"),
        address.port or 80,
        address.username,
        address.password,
        no_cache=True,
        adjust_time=True,
        nat_override=True,
    )
    os.environ.update(proxies)  # which the library has removed
    try:
        async with asyncio.timeout(2 * timeout + 5):  # its schemas take seconds to read
            await camera.update_xaddrs()
            media, views = await camera.create_media_service(), dict[str, list[Stream]]()
            for profile in await media.GetProfiles():
                if profile.VideoEncoderConfiguration:
                    view = getattr(profile.VideoSourceConfiguration, "SourceToken", "")
                    views.setdefault(view, []).append(await _stream_of(profile, media, address))
            return list(map(_channel_of, views.values()))
    finally:
        await session.close()
        await camera.close()


async def _stream_of(profile: Any, media: Any, camera: Address) -> Stream:
    answer = await media.GetStreamUri({"StreamSetup": _STREAM_SETUP, "ProfileToken": profile.token})
    named, encoder = Address.parse(answer.Uri, ("rtsp", "rtsps")), profile.VideoEncoderConfiguration
    return Stream(
        width=encoder.Resolution.Width,
        height=encoder.Resolution.Height,
        codec=str(encoder.Encoding),
        address=replace(named, host=camera.host).with_login(camera.username, camera.password),
    )


def _channel_of(streams: list[Stream]) -> Channel:
    usual = [stream for stream in streams if stream.codec != "JPEG"] or streams
    main, *others = sorted(usual, key=lambda stream: -stream.width * stream.height)
    large_enough = [stream for stream in others if stream.width >= _LEAST_WIDTH]
    return Channel(main, large_enough[-1] if large_enough else next(iter(others), main))


def _explain(library: Any, error: BaseException) -> SourceError:
    causes = [error]
    while cause := causes[-1].__cause__ or causes[-1].__context__:
        causes.append(cause)
    for each in causes:
        if isinstance(each, CertificateError | SourceError):
            return SourceError(str(each))
    refusals = (getattr(each, "status_code", 0) in (401, 403) for each in causes)
    if any(refusals) or any(map(library.util.is_auth_error, causes)):
        return LoginError(
            "it refuses the login. Check the username and the password. "
            "Some cameras have separate users for ONVIF."
        )
    remedy = "Check the host and the port, and that ONVIF is switched on in the camera."
    if any(isinstance(each, TimeoutError) for each in causes):
        return SourceError(f"it does not answer. {remedy}")
    if failed := next((each for each in causes if isinstance(each, OSError)), None):
        cause_text = (
            os.strerror(failed.errno) if failed.errno and failed.errno > 0 else describe(failed)
        )
        return SourceError(f"{cause_text.lower()}. {remedy}")
    return SourceError(f"its answer is not ONVIF. {remedy}")
