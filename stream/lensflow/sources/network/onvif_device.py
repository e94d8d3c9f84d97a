"""Calls an ONVIF device's services, and logs in as it wants: by Digest, by token, or not at all."""

from __future__ import annotations

import asyncio
import os
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

from lensflow.core.errors import (
    CertificateError,
    LoginError,
    SourceError,
    SuspectedLoginError,
    describe,
)
from lensflow.sources.network.onvif_clock import clock_error
from lensflow.sources.network.onvif_session import OnvifSession
from lensflow.system.address import Address
from lensflow.system.certificates import Trust

DEVICE = "http://www.onvif.org/ver10/device/wsdl"
MEDIA1 = "http://www.onvif.org/ver10/media/wsdl"
MEDIA2 = "http://www.onvif.org/ver20/media/wsdl"

_REMEDY = "Check the host and the port, and that ONVIF is switched on in the camera."
_SUSPECTED = "it does not list its streams, perhaps because the login is wrong. Check that."

# Logins that Digest refused last time. Some devices ask for Digest and take only a token, so that
# is tried next time: trying both at once would count as two failures towards a lock-out.
_refused_by_digest: set[int] = set()


class CallError(SourceError):
    """The device is there, but that call failed."""


class _WantsLoginError(SourceError):
    pass


class OnvifDevice:
    """One conversation. A login that has yet to work is refused at most once in it."""

    def __init__(self, library: Any, address: Address, trust: Trust, timeout: float) -> None:
        self.urls = {DEVICE: "http://device/onvif/device_service"}  # only their paths count
        self._library, self._address, self._timeout = library, address, timeout
        self._has_login = bool(address.username or address.password)
        self._key = hash((address.server, address.username, address.password))
        digest = self._has_login and self._key not in _refused_by_digest
        self._session = OnvifSession(address, trust, timeout, digest=digest)
        self._services: dict[str, Any] = {}
        self._clock_error = timedelta()
        self._sends_tokens = self._is_logged_in = False

    async def close(self) -> None:
        await self._session.close()
        for service in self._services.values():
            await service.close()

    async def set_clock(self) -> bool:
        """Date the tokens by the device's clock. Returns whether it answered in SOAP at all."""
        answer = None
        with suppress(CallError, _WantsLoginError):
            answer = await self._send(DEVICE, "GetSystemDateAndTime", {}, token=False)
        headers = self._session.headers
        self._clock_error = clock_error(answer, headers.get("Date", ""), datetime.now(UTC))
        await self._services.pop(DEVICE).close()  # which has the old clock
        return answer is not None or "soap" in headers.get("Content-Type", "")

    async def find_services(self) -> None:
        for service in await self.optional(DEVICE, "GetServices", IncludeCapability=False) or ():
            if getattr(service, "Namespace", None) in (MEDIA1, MEDIA2) and service.XAddr:
                self.urls[service.Namespace] = service.XAddr.strip()
        if self.urls.keys() == {DEVICE}:
            capabilities = await self.call(DEVICE, "GetCapabilities", Category="All")
            with suppress(AttributeError):
                self.urls[MEDIA1] = capabilities.Media.XAddr.strip()

    async def call(self, service: str, operation: str, **values: Any) -> Any:
        """Raises CallError, LoginError, or SourceError if the device cannot be reached."""
        return await self._call(service, operation, values, is_needed=True)

    async def optional(self, service: str, operation: str, **values: Any) -> Any:
        """As `call`, but None where the device lacks the service or the call."""
        if service in self.urls:
            with suppress(CallError):
                return await self._call(service, operation, values, is_needed=False)
        return None

    async def _call(
        self, service: str, operation: str, values: dict[str, Any], *, is_needed: bool
    ) -> Any:
        if self._sends_tokens:
            return await self._send(service, operation, values)
        try:  # with no token, since the answer tells which kind of login it wants
            return await self._send(service, operation, values, token=False)
        except (CallError, _WantsLoginError) as error:
            was_refused = isinstance(error, _WantsLoginError)  # which not all say plainly
            if was_refused and not self._has_login:
                raise LoginError("it needs a login. Give the username and the password.") from None
            if self._session.sent_digest or not (self._has_login and (was_refused or is_needed)):
                raise
        try:
            answer = await self._send(service, operation, values)
        except CallError:
            if operation == "GetProfiles" and not was_refused:
                raise SuspectedLoginError(_SUSPECTED) from None
            raise
        self._sends_tokens, self._is_logged_in = True, self._is_logged_in or was_refused
        return answer

    async def _send(
        self, namespace: str, operation: str, values: dict[str, Any], *, token: bool = True
    ) -> Any:
        service = self._services.get(namespace) or await self._open(namespace)
        session = self._session
        try:
            async with asyncio.timeout(2 * self._timeout):
                return await getattr(service, operation if token else f"authless_{operation}")(
                    values
                )
        except Exception as error:  # of three libraries, and whatever an odd answer causes in them
            fault = self._explain(error)
        finally:
            self._is_logged_in |= session.sent_digest and session.status == 200
        if token or session.sent_digest:
            if isinstance(fault, _WantsLoginError):
                raise self._refusal()
            if isinstance(fault, CallError) and not (session.status or self._is_logged_in):
                raise SuspectedLoginError(_SUSPECTED)  # it has hung up
        raise fault

    async def _open(self, namespace: str) -> Any:
        bundled = Path(self._library.__file__).with_name("wsdl")
        description, binding = {
            DEVICE: (bundled / "devicemgmt.wsdl", "DeviceBinding"),
            MEDIA1: (bundled / "media.wsdl", "MediaBinding"),
            MEDIA2: (Path(__file__).with_name("onvif_media2.wsdl"), "MediaBinding"),
        }[namespace]
        service = self._services[namespace] = self._library.ONVIFService(
            self.urls[namespace],
            self._address.username or "",
            self._address.password or "",
            str(description),
            no_cache=True,
            dt_diff=self._clock_error,
            binding_name=f"{{{namespace}}}{binding}",
        )
        service.transport.session = self._session
        await service.setup()
        return service

    def _refusal(self) -> SourceError:
        if self._is_logged_in:
            return CallError("it withholds its video from this user. Give another.")
        if self._session.sent_digest:
            _refused_by_digest.add(self._key)
        else:
            _refused_by_digest.discard(self._key)
        return LoginError(
            "it refuses the login. Check the username, the password and the camera's clock. "
            "Some cameras have separate users for ONVIF."
        )

    def _explain(self, error: BaseException) -> SourceError:
        causes = [error]
        while cause := causes[-1].__cause__ or causes[-1].__context__:
            causes.append(cause)
        for each in causes:
            if isinstance(each, CertificateError | SourceError):
                return SourceError(str(each))
        if any(isinstance(each, TimeoutError) for each in causes):
            return SourceError(f"it does not answer. {_REMEDY}")
        if failed := next((each for each in causes if isinstance(each, OSError)), None):
            has_number = failed.errno and failed.errno > 0
            text = os.strerror(failed.errno or 0) if has_number else describe(failed)
            return SourceError(f"{text.lower()}. {_REMEDY}")
        if self._session.status in (401, 403) or any(map(self._library.util.is_auth_error, causes)):
            return _WantsLoginError()
        if len(self.urls) > 1:
            return CallError("it reports a fault. Check that its video works in its own app.")
        return CallError(f"its answer is not ONVIF. {_REMEDY}")
