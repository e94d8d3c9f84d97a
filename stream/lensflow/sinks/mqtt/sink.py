"""Everything that goes to the broker, over one connection that is kept up."""

from __future__ import annotations

import asyncio
import json
import logging
from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import aiomqtt

from lensflow.core.backoff import Backoff
from lensflow.core.events import Record
from lensflow.core.result import Result
from lensflow.core.stages import Sink
from lensflow.core.statistics import Intervals, Statistics
from lensflow.core.throttled_log import ThrottledLog
from lensflow.sinks.mqtt import commands
from lensflow.sinks.mqtt.connection import Client, Connector, new_identifier
from lensflow.sinks.mqtt.database import outbox_path, warn_of_orphans
from lensflow.sinks.mqtt.outbox import Outbox
from lensflow.sinks.mqtt.publisher import RetainedPublisher
from lensflow.sinks.mqtt.retained import Retained
from lensflow.sinks.mqtt.settings import MqttSettings

log = logging.getLogger("lensflow")

_WAITING_MESSAGES = 512
_EVENTS_AT_ONCE = 50
_FIRST_TRY_SECONDS = 1.0
_GOODBYE_SECONDS = 1.2
_REFUSED_SECONDS = 10  # before a refused event is offered again


class MqttSink(Sink):
    """Nothing waits for the broker. While it is away, events wait in the outbox, and results and
    statistics are let go. The retained state is sent afresh on each connection."""

    name = "mqtt"
    lossless = False

    def __init__(
        self,
        settings: MqttSettings,
        statistics: Statistics,
        state_dir: Path,
        *,
        whole_site: bool = True,
    ) -> None:
        self._whole_site = whole_site
        self._settings = settings
        self._tls = settings.tls_context()
        self._statistics = statistics
        self._metrics = statistics.output(self.name)
        self._path = outbox_path(state_dir, settings.identity)
        self._passing: deque[tuple[str, str]] = deque(maxlen=_WAITING_MESSAGES)
        self._tasks: list[asyncio.Task[None]] = []
        self._connected = self._closing = False
        self._state_changed = self._events_waiting = True
        self._said_online = False
        self._refused_until = 0.0
        self._refusals = ThrottledLog(f"MQTT broker {settings.address.server}")
        self._work = asyncio.Event()
        self._tried = asyncio.Event()

    async def open(self) -> None:
        self._loop = asyncio.get_running_loop()
        await asyncio.to_thread(self._open_outbox)
        self._intervals = Intervals(self._statistics)
        self._statistics.status_watchers.append(self._wake)
        self._tasks = [asyncio.create_task(f()) for f in (self._stay_connected, self._report)]
        # A short file could be over before a broker that is there has answered.
        with suppress(TimeoutError):
            await asyncio.wait_for(self._tried.wait(), _FIRST_TRY_SECONDS)

    async def send(self, result: Result) -> None:
        if self._settings.results:
            if not self._connected or len(self._passing) == _WAITING_MESSAGES:
                self._metrics.add_drop()
            self._pass_on(f"{result.frame.camera}/results", result.to_dict())

    def keep(self, events: Sequence[tuple[Record, bytes | None]]) -> None:
        """Blocks until they are on disk."""
        self._outbox.add([record for record, _ in events], self._retained.take(events))
        self._events_waiting = True
        self._wake()

    def left_open(self) -> list[Record]:
        return self._outbox.left_open()

    async def close(self) -> None:
        if not self._tasks:
            return
        self._statistics.status_watchers.remove(self._wake)
        self._pass_on("stats", self._intervals.read())
        self._closing = True
        self._work.set()
        await asyncio.wait(self._tasks[:1], timeout=_GOODBYE_SECONDS if self._connected else 0)
        for task in self._tasks:
            task.cancel()
        if left := await asyncio.to_thread(self._outbox.close):
            log.warning("%d events wait in %s, for the next run to deliver.", left, self._path)

    def _open_outbox(self) -> None:
        metrics = self._statistics.output("outbox")
        self._outbox = Outbox(self._path, self._settings.outbox_events, metrics)
        warn_of_orphans(self._path)
        # By this a broker knows that a new connection replaces one that it has not seen break.
        self._identifier = self._outbox.note("client", new_identifier())
        self._outbox.add((), {"client": self._identifier})
        self._retained = Retained(self._settings, self._statistics, self._outbox)
        self._state = RetainedPublisher(self._retained, self._outbox, whole_site=self._whole_site)
        for name in self._statistics.cameras.keys() & self._outbox.note("off", list[str]()):
            log.info("%s is switched off. Send ON to %s.", name, self._topic(f"{name}/enabled/set"))
            self._statistics.cameras[name].enabled = False

    def _wake(self) -> None:
        """From any thread."""
        self._state_changed = True
        with suppress(RuntimeError):  # the loop has closed
            self._loop.call_soon_threadsafe(self._work.set)

    def _pass_on(self, topic: str, payload: object) -> None:
        if self._connected:
            self._passing.append((self._topic(topic), json.dumps(payload)))
            self._work.set()

    def _topic(self, name: str) -> str:
        return f"{self._settings.prefix}/{name}"

    async def _report(self) -> None:
        while True:
            await asyncio.sleep(self._settings.stats_interval)
            self._pass_on("stats", self._intervals.read())

    async def _stay_connected(self) -> None:
        backoff, last_fault, server = Backoff(), None, self._settings.address.server
        will = aiomqtt.Will(self._topic("available"), "offline", qos=1, retain=True)
        connector = Connector(self._settings, self._tls, self._identifier, will)
        while not self._closing:
            try:
                async with connector.connect() as client:
                    version = "" if client.limits else ", with MQTT 3.1.1"
                    log.info("Connected to the MQTT broker %s%s.", server, version)
                    if not self._state.hang_ups:
                        backoff.reset()
                    last_fault = None
                    await self._serve(client)
            except Exception as error:
                if (fault := connector.explain(error)) != last_fault:
                    log.warning("MQTT broker %s: %s Trying again meanwhile.", server, fault)
                last_fault = fault
                self._tried.set()
                await asyncio.sleep(backoff.next_wait())

    async def _serve(self, client: Client) -> None:
        self._state.start_afresh()
        self._connected = self._state_changed = self._events_waiting = True
        self._said_online, self._refused_until = False, 0.0
        self._tried.set()
        try:
            async with asyncio.TaskGroup() as tasks:
                listener = tasks.create_task(self._listen(client))
                await self._publish(client)
                listener.cancel()
        finally:
            self._connected = False
            self._passing.clear()

    async def _listen(self, client: Client) -> None:
        """Also the only call that notices a lost connection while there is nothing to send."""
        async for message in client.messages:
            topic, payload = message.topic.value, bytes(message.payload)
            if topic == self._topic("available"):
                # The last will of an old connection, or the goodbye of another run with our prefix.
                if payload != b"online" and not message.retain:
                    self._said_online = False
            elif topic != self._settings.birth_topic:
                commands.obey(topic, payload, retained=message.retain, statistics=self._statistics)
            elif payload == b"online" and not message.retain:
                self._state.start_afresh()
            self._wake()

    async def _publish(self, client: Client) -> None:
        await self._subscribe(client)
        while True:
            self._work.clear()
            last_round = self._closing
            if not self._said_online:
                self._said_online = True
                await self._say(client, "online")
                await self._publish_events(client)  # before anything that it might hang up on
            if self._state_changed:
                self._state_changed = False
                await self._state.publish(client)
            if self._events_waiting:
                self._events_waiting = False
                await self._publish_events(client)
            for _ in range(len(self._passing)):
                await client.publish(*self._passing.popleft())
            if not self._events_waiting:
                if last_round:
                    break
                await self._work.wait()
        await self._say(client, "offline")  # the last will is only sent after an unclean end

    async def _subscribe(self, client: Client) -> None:
        settings = self._settings
        wanted = [commands.pattern(settings.prefix), settings.birth_topic, self._topic("available")]
        switch, *_ = await client.subscribe([(topic, 1) for topic in wanted])
        if getattr(switch, "is_failure", False):
            message = (
                "The broker refuses to send us %s, so cameras cannot be switched. Check its ACL."
            )
            log.warning(message, wanted[0])

    async def _say(self, client: Client, word: str) -> None:
        topic = self._topic("available")
        if reason := await client.deliver(topic, word, qos=1, retain=True):
            self._state.note_refusal(topic, reason)

    async def _publish_events(self, client: Client) -> None:
        """One at a time, each acknowledged before the next: that is what keeps them in order."""
        if self._loop.time() < self._refused_until:
            return
        waiting, done = await asyncio.to_thread(self._outbox.waiting, _EVENTS_AT_ONCE), None
        try:
            for sequence, text in waiting:
                if reason := await client.deliver(self._topic("events"), text, qos=1):
                    self._hold_events(reason)
                    break
                done = sequence
        finally:
            if done is not None:
                self._events_waiting = True  # there may be more
                await asyncio.to_thread(self._outbox.delivered, done)

    def _hold_events(self, reason: str) -> None:
        def offer_again() -> None:
            self._refused_until, self._events_waiting = 0.0, True
            self._work.set()

        remedy = "They wait in the outbox. Let this user publish there, in the broker's ACL."
        self._refusals.add(f"it refuses {self._topic('events')} ({reason}). {remedy}")
        self._refused_until = self._loop.call_later(_REFUSED_SECONDS, offer_again).when()
