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
from dataclasses import dataclass, field
from typing import Any, cast

import paho.mqtt.client as paho
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.reasoncodes import ReasonCode

from lensflow.system.functions import within

log = logging.getLogger("lensflow")

_TIMEOUT_SECONDS = 5
_HEADER_BYTES = 10  # at most, in a message with no properties
_REMEDY = "Let this user read and publish there, in its ACL."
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
    hears_messages: dict[str, bool] = field(default_factory=dict)  # the user's own, by name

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
            log.warning(message, topic, _REMEDY)
        return None

    def refusal_of_message(self, name: str, topic: str, *, heard: bool) -> str | None:
        """The same for a user's message. One that has never come back may be only unreadable."""
        earlier = self.hears_messages.get(name)
        self.hears_messages[name] = heard or bool(earlier)
        if not heard and earlier is None:
            message = "The broker does not send %s back, so it may have refused '%s'. %s"
            log.warning(message, topic, name, _REMEDY)
        return "it did not send it back" if earlier and not heard else None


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
        self._subscribed: list[str] = []  # the filters whose messages go to the inbox
        self._asked_for_events = False
        self._awaited: dict[tuple[str, bytes], asyncio.Event] = {}  # echoes, by topic and payload
        self._has_ended = False

        connected.on_connect = lambda _c, _u, _flags, *answer: self._answer(_CONNACK, answer)
        connected.on_publish = lambda _c, _u, number, reason, _p: self._answer(number, reason)
        connected.on_subscribe = lambda _c, _u, number, reasons, _p: self._answer(number, reasons)
        connected.on_unsubscribe = lambda _c, _u, number, _r, _p: self._answer(number, None)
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
        self._subscribed += [topic for topic, _ in topics]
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

    async def deliver_event(self, topic: str, payload: str) -> str | None:
        """Publish with QoS 1. Returns the reason if the broker refused it, under 3.1.1 too."""
        if self.limits:
            return await self.publish(topic, payload, qos=1)
        echoes = self._echoes
        if not self._asked_for_events:
            self._asked_for_events = True
            if not await self._ask_for_echoes(topic):
                echoes.hears_events, echoes.doubts = False, 0
        if await self._is_echoed(topic, payload, retain=False, waits=lambda: echoes.expected):
            return None
        return echoes.refusal(topic)

    async def deliver_message(
        self, name: str, topic: str, payload: str, *, retain: bool
    ) -> str | None:
        """The same for one of the user's messages, each of which may have another topic."""
        if self.limits or topic == f"{self._echoes.prefix}/events":
            return await self.publish(topic, payload, qos=1, retain=retain)
        waits = self._echoes.hears_messages.get(name, True)
        # With two subscriptions, a command to ourselves would be obeyed twice.
        has_asked = not self._is_subscribed_to(topic) and await self._ask_for_echoes(topic)
        heard = await self._is_echoed(topic, payload, retain=retain, waits=lambda: waits)
        if has_asked:
            await self._wait_for(self._paho.unsubscribe(topic)[1])
        return self._echoes.refusal_of_message(name, topic, heard=heard)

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

    async def _ask_for_echoes(self, topic: str) -> bool:
        [reason] = await self._wait_for(self._paho.subscribe(topic)[1])
        return not reason.is_failure

    async def _is_echoed(
        self, topic: str, payload: str, *, retain: bool, waits: Callable[[], bool]
    ) -> bool:
        key = topic, payload.encode()
        heard = self._awaited[key] = asyncio.Event()
        try:
            await self.publish(topic, payload, qos=1, retain=retain)
            if waits():
                await within(self._echoes.seconds, heard.wait())
        finally:
            del self._awaited[key]
        if self._has_ended and not heard.is_set():
            raise LostError
        return heard.is_set()

    def _is_subscribed_to(self, topic: str) -> bool:
        return any(paho.topic_matches_sub(each, topic) for each in self._subscribed)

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
        self._echoes.hears_events |= topic == f"{self._echoes.prefix}/events"
        if not message.retain and (heard := self._awaited.get((topic, payload))):
            heard.set()
        if self._is_subscribed_to(topic):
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
