"""One connection to the broker. aiomqtt does not reconnect, so each attempt gets a new client."""

from __future__ import annotations

import logging
import socket
import ssl

import aiomqtt

from lensflow.sinks.mqtt.settings import MqttSettings

_TIMEOUT_SECONDS = 5
_KEEPALIVE_SECONDS = 15

# The libraries log what we report ourselves, once and in better words.
_quiet = logging.Logger("lensflow.mqtt", logging.CRITICAL)


def new_client(
    settings: MqttSettings, tls: ssl.SSLContext | None, *, will: aiomqtt.Will | None = None
) -> aiomqtt.Client:
    address = settings.address
    return aiomqtt.Client(
        address.host.strip("[]"),
        settings.port,
        username=address.username,
        password=address.password,
        tls_context=tls,
        will=will,
        timeout=_TIMEOUT_SECONDS,
        keepalive=_KEEPALIVE_SECONDS,
        socket_options=[(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)],
        logger=_quiet,
    )


def explain(error: BaseException) -> str:
    """The cause and the remedy."""
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    text = str(error).rstrip(".")
    if "authorized" in text or "password" in text:
        return "it refused the login. Check mqtt.username and mqtt.password."
    if "CERTIFICATE_VERIFY_FAILED" in text:
        return "its certificate is not trusted for this host. Set mqtt.ca_file, and check the name."
    if "isconnect" in text or "not currently connected" in text:
        return "the connection was lost."
    if "Operation timed out" in text:  # Mosquitto hangs up on a retained will without a word
        return "it did not answer. Check the port, and that the broker allows retained messages."
    return f"{text}. Check the address, and that the broker is running."
