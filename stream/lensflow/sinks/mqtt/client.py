"""One connection to the broker: paho's client, driven by the event loop.

aiomqtt's client does the same, but drops MQTT 5's reason codes, which say what was refused.
"""

from __future__ import annotations

import asyncio
import logging
import socket
import ssl
from collections.abc import AsyncIterator, Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, cast

import paho.mqtt.client as paho
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.reasoncodes import ReasonCode

from lensflow.system.functions import within

log = logging.getLogger("lensflow")

_TIMEOUT_SECONDS = 5
_HEADER_BYTES = 10  # at most, in a message with no properties
_CONNACK, _PUBREC = -1, -2  # in place of the numbers of requests whose answers bring none


class SilenceError(Exception):
    """The broker did not answer in time, or hung up on the request to connect."""


class LostError(Exception):
    """A connection that was open has ended."""


@dataclass
class Echoes:
    """Tells which events a 3.1.1 broker has refused: it acknowledges them, but sends none back.

    Nor does it send back those that we may not read. What else was heard in this run decides.
    """

    prefix: str
    seconds: float = 1  # to wait for an echo, after the acknowledgement
    doubts: int = 30  # missing echoes that count as refusals, while no event has ever come back
    hears_prefix: bool = False
    hears_events: bool = False
    has_warned: bool = False

    @property
    def expected(self) -> bool:
        return self.hears_events or (self.hears_prefix and self.doubts > 0)

    def refusal(self, topic: str) -> str | None:
        """The reason to hold an event that has not come back, or None to count it as delivered."""
        if self.expected:
            self.doubts -= 1
            return "it does not send them back; lensflow must also be allowed to read them"
        if not self.has_warned:
            self.has_warned = True
            message = "The broker does not send %s back, so an event that it refuses is lost. %s"
            log.warning(message, topic, "Let this user read and publish there, in its ACL.")
        return None


class Client:
    """Belongs to the event loop. Every request raises SilenceError or LostError if it fails."""

    def __init__(self, connected: paho.Client, echoes: Echoes) -> None:
        """Takes over a client whose `connect` has returned."""
        self.limits: Any = None  # the properties that the broker answered with; None under 3.1.1
        self._paho, self._echoes = connected, echoes
        self._loop = loop = asyncio.get_running_loop()
        self._socket = cast(socket.socket, connected.socket())
        if not self._socket:  # the broker hung up before the request was written
            raise SilenceError
        self._answers: dict[int, asyncio.Future[Any]] = {}
        self._inbox: asyncio.Queue[paho.MQTTMessage | None] = asyncio.Queue()
        self._echoed: set[str] = set()  # topics
        self._echo: tuple[bytes, asyncio.Event] = b"", asyncio.Event()
        self._has_ended = False

        connected.on_connect = lambda _c, _u, _flags, *answer: self._answer(_CONNACK, answer)
        connected.on_publish = lambda _c, _u, number, reason, _p: self._answer(number, reason)
        connected.on_subscribe = lambda _c, _u, number, reasons, _p: self._answer(number, reasons)
        connected.on_message = lambda _c, _u, message: self._receive(message)
        connected.on_socket_register_write = lambda _c, _u, sock: loop.add_writer(
            sock, self._drive, connected.loop_write
        )
        connected.on_socket_unregister_write = self._stop_writing
        connected.on_socket_close = lambda *_: self._end()
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        loop.add_reader(self._socket, self._drive, self._read)
        self._timer = loop.call_later(1, self._keep_alive)

    async def log_in(self) -> ReasonCode:
        """Wait for the broker's answer to the request to connect."""
        try:
            reason, limits = await self._wait_for(_CONNACK)
        except LostError:
            raise SilenceError from None
        self.limits = limits if self._paho.protocol == paho.MQTTv5 else None
        return reason  # type: ignore[no-any-return]

    def close(self, *, cleanly: bool) -> None:
        """Unless it ends `cleanly`, the broker publishes the last will."""
        if cleanly and not self._has_ended:
            self._paho.disconnect()
            self._drive(self._paho.loop_write)
        self._end()
        self._socket.close()

    @property
    async def messages(self) -> AsyncIterator[paho.MQTTMessage]:
        """What arrives on the subscribed topics, for one reader."""
        while message := await self._inbox.get():
            yield message
        raise LostError

    async def subscribe(self, topics: list[tuple[str, int]]) -> list[ReasonCode]:
        """Takes each topic with its QoS, and returns the broker's answer for each."""
        return list(await self._wait_for(self._paho.subscribe(topics)[1]))

    async def publish(
        self, topic: str, payload: str | bytes, *, qos: int = 0, retain: bool = False
    ) -> str | None:
        """Returns the reason if an MQTT 5 broker refused the message."""
        reason = await self._wait_for(self._paho.publish(topic, payload, qos, retain).mid)
        return str(reason) if reason.is_failure else None

    def is_too_large(self, topic: str, payload: str) -> bool:
        """Whether an MQTT 5 broker has said that it would hang up on this message."""
        size = _HEADER_BYTES + len(topic.encode()) + len(payload.encode())
        return size > getattr(self.limits, "MaximumPacketSize", size)

    async def deliver(
        self, topic: str, payload: str | bytes, *, qos: int, retain: bool = False
    ) -> str | None:
        """Publish, from one task only. Returns the reason if the broker refused the message.

        Under 3.1.1 that is known only of events: messages with QoS 1 that are not retained.
        """
        if self.limits or retain or not qos:
            return await self.publish(topic, payload, qos=qos, retain=retain)
        if topic not in self._echoed:
            self._echoed.add(topic)
            if (await self.subscribe([(topic, 0)]))[0].is_failure:
                self._echoes.hears_events, self._echoes.doubts = False, 0
        heard = asyncio.Event()
        self._echo = payload.encode() if isinstance(payload, str) else payload, heard
        await self.publish(topic, payload, qos=qos)
        if self._echoes.expected:
            await within(self._echoes.seconds, heard.wait())
        if heard.is_set():
            return None
        if self._has_ended:
            raise LostError
        return self._echoes.refusal(topic)

    async def would_refuse(self, topic: str) -> str | None:
        """Begin an empty QoS 2 message and never release it, so that Mosquitto tells nobody.

        paho would release it, so from here on the socket is read without paho.
        """
        packet = bytearray()  # its type, its length, two bytes of number, and perhaps a reason

        def read() -> None:
            with suppress(BlockingIOError, ssl.SSLWantReadError):
                if not (received := self._socket.recv(4096)):
                    raise LostError
                packet.extend(received)
            if len(packet) > 1 and len(packet) >= 2 + min(packet[1], 3):
                self._answer(_PUBREC, packet[4] if packet[1] > 2 else 0)

        if not self._has_ended:
            self._loop.add_reader(self._socket, self._drive, read)
        self._paho.publish(topic, qos=2)
        code = await self._wait_for(_PUBREC)
        if packet[0] >> 4 != PacketTypes.PUBREC:  # some brokers refuse by disconnecting
            raise LostError
        reason = ReasonCode(PacketTypes.PUBREC, identifier=code)
        return str(reason) if reason.is_failure else None

    async def _wait_for(self, number: int | None) -> Any:
        if self._has_ended or number is None:
            raise LostError
        answer = self._answers[number] = self._loop.create_future()
        try:
            async with asyncio.timeout(_TIMEOUT_SECONDS):
                return await answer
        except TimeoutError:
            raise SilenceError from None
        finally:
            del self._answers[number]

    def _answer(self, number: int, value: object) -> None:
        if (answer := self._answers.get(number)) and not answer.done():
            answer.set_result(value)

    def _receive(self, message: paho.MQTTMessage) -> None:
        topic, payload = message.topic, bytes(message.payload)
        self._echoes.hears_prefix |= topic.startswith(f"{self._echoes.prefix}/")
        if topic in self._echoed:
            self._echoes.hears_events = True
            if payload == self._echo[0]:
                self._echo[1].set()
        else:
            self._inbox.put_nowait(message)

    def _drive(self, work: Callable[[], object]) -> None:
        try:
            work()
        except Exception:  # such as a packet that is not MQTT
            log.debug("The connection to the MQTT broker failed.", exc_info=True)
            self._end()

    def _read(self) -> None:
        self._paho.loop_read()
        # What TLS has already decrypted does not make the socket readable.
        while not self._has_ended and getattr(self._socket, "pending", int)():
            self._paho.loop_read()

    def _stop_writing(self, *_: object) -> None:
        self._loop.remove_writer(self._socket)

    def _keep_alive(self) -> None:
        self._timer = self._loop.call_later(1, self._keep_alive)
        self._drive(self._paho.loop_misc)

    def _end(self) -> None:
        if self._has_ended:
            return
        self._has_ended = True
        self._paho.on_socket_register_write = lambda *_: None
        self._paho.on_socket_unregister_write = None
        self._loop.remove_reader(self._socket)
        self._stop_writing()
        self._timer.cancel()
        self._inbox.put_nowait(None)
        for answer in self._answers.values():
            if not answer.done():
                answer.set_exception(LostError())
