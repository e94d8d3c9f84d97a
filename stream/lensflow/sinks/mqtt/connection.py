"""Connects to the broker, and explains why that failed. Each attempt gets a new client."""

from __future__ import annotations

import asyncio
import secrets
import ssl
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import paho.mqtt.client as paho
from paho.mqtt.enums import CallbackAPIVersion, MQTTProtocolVersion
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.reasoncodes import ReasonCode

from lensflow.sinks.mqtt.client import Client, Echoes, LostError, SilenceError
from lensflow.sinks.mqtt.settings import MqttSettings

__all__ = ["Client", "Connector", "new_identifier"]

_KEEPALIVE_SECONDS = 15
_UNSUPPORTED_VERSION, _BAD_LOGIN, _NO_RETAINING = 132, (134, 135), 154  # reason codes


class RefusedError(Exception):
    """The broker answered the request to connect with a reason not to."""

    def __init__(self, code: int) -> None:
        super().__init__(str(ReasonCode(PacketTypes.CONNACK, identifier=code)))
        self.code = code


def new_identifier() -> str:
    """A client ID of letters and digits, and no more than the 23 that every broker has to take."""
    return f"lensflow{secrets.token_hex(7)}"


class Connector:
    """Connects with MQTT 5, in which a broker says what it refuses, or else with 3.1.1."""

    def __init__(
        self,
        settings: MqttSettings,
        tls: ssl.SSLContext | None,
        identifier: str,
        will: tuple[str, str] | None = None,  # its topic and its payload
        echoes: Echoes | None = None,
    ) -> None:
        self._settings, self._tls, self._identifier, self._will = settings, tls, identifier, will
        self._echoes = echoes or Echoes(settings.prefix)
        self._has_spoken_5 = False

    @asynccontextmanager
    async def connect(self) -> AsyncIterator[Client]:
        try:
            client = await self._log_in(paho.MQTTv5)
            self._has_spoken_5 = True
        except (RefusedError, SilenceError) as error:
            # An old broker says so, or hangs up, or says nothing. So does one that is stopping.
            refused = isinstance(error, RefusedError)
            if _code(error) != _UNSUPPORTED_VERSION and (refused or self._has_spoken_5):
                raise
            client = await self._log_in(paho.MQTTv311)
        try:
            if not getattr(client.limits, "RetainAvailable", True):
                raise RefusedError(_NO_RETAINING)
            yield client
            client.close(cleanly=True)
        finally:
            client.close(cleanly=False)

    def explain(self, error: BaseException) -> str:
        """The cause and the remedy."""
        while isinstance(error, BaseExceptionGroup):
            error = error.exceptions[0]
        address = self._settings.address
        if _code(error) in _BAD_LOGIN:
            if address.password and not address.username:
                return "it refused a password with no username. Add mqtt.username."
            return "it refused the login. Check mqtt.username and mqtt.password."
        if _code(error) == _NO_RETAINING:
            return "it does not allow retained messages, which lensflow needs. Turn them on."
        if isinstance(error, ssl.SSLCertVerificationError):
            return "its certificate is not trusted. Set mqtt.ca_file, and check the host's name."
        if isinstance(error, LostError):
            return "the connection was lost."
        # Under 3.1.1, Mosquitto hangs up on a retained will without a word.
        if isinstance(error, SilenceError):
            return (
                "it did not answer. Check the port, and that the broker allows retained messages."
            )
        cause = error.strerror if isinstance(error, OSError) and error.strerror else str(error)
        return f"{cause.rstrip('.')}. Check the address, and that the broker is running."

    async def _log_in(self, protocol: MQTTProtocolVersion) -> Client:
        address = self._settings.address
        if address.password and not address.username:
            # It is sent only beside a username, if an empty one. A broker may want neither.
            try:
                return await self._log_in_as("", protocol)
            except RefusedError as error:
                if error.code not in _BAD_LOGIN:
                    raise
        return await self._log_in_as(address.username, protocol)

    async def _log_in_as(self, username: str | None, protocol: MQTTProtocolVersion) -> Client:
        address, port = self._settings.address, self._settings.port
        link = paho.Client(
            CallbackAPIVersion.VERSION2,
            self._identifier,
            protocol=protocol,
            reconnect_on_failure=False,
        )
        if username is not None:
            link.username_pw_set(username, address.password)
        if self._tls:
            link.tls_set_context(self._tls)
        if self._will:
            link.will_set(*self._will, qos=1, retain=True)
        await asyncio.to_thread(link.connect, address.host.strip("[]"), port, _KEEPALIVE_SECONDS)
        client = Client(link, self._echoes)
        try:
            if (reason := await client.log_in()).is_failure:
                raise RefusedError(reason.value)
        except BaseException:
            client.close(cleanly=False)
            raise
        return client


def _code(error: BaseException) -> int | None:
    return error.code if isinstance(error, RefusedError) else None
