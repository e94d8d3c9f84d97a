"""Everything that goes to the broker, over one connection that is kept up."""

from __future__ import annotations

import asyncio
import json
import logging
from collections import deque
from contextlib import suppress
from functools import partial

from lensflow.core.control import SiteControl
from lensflow.core.result import Result
from lensflow.core.sink import Sink
from lensflow.events.delivery import Delivery, NotTakenError
from lensflow.sinks.mqtt import commands
from lensflow.sinks.mqtt.connection import Client, Connector, new_identifier
from lensflow.sinks.mqtt.destinations import RESEND
from lensflow.sinks.mqtt.events import EventPublisher
from lensflow.sinks.mqtt.messages import consumer_of_messages, publish_messages
from lensflow.sinks.mqtt.publisher import RetainedPublisher
from lensflow.sinks.mqtt.retained import Retained, camera_has_a_picture
from lensflow.sinks.mqtt.settings import MqttSettings
from lensflow.sinks.previews import MediaSource
from lensflow.storage.sections import MESSAGES, MQTT
from lensflow.storage.store import SiteStore
from lensflow.system.backoff import Backoff
from lensflow.system.monitor import SiteMonitor
from lensflow.system.statistics import Intervals
from lensflow.system.tunables import tunables

log = logging.getLogger("lensflow")

_WAITING_MESSAGES = 512
_EVENTS_AT_ONCE = 50
_PICTURE_SIDE = 960


class MqttSink(Sink):
    """Publishes events, state, statistics and results, and passes on commands.

    Nothing waits for the broker. While it is away, events wait in the store, and results and
    statistics are dropped. The retained state is sent afresh on each connection.
    """

    name = "mqtt"
    lossless = False

    def __init__(
        self,
        settings: MqttSettings,
        monitor: SiteMonitor,
        store: SiteStore,
        control: SiteControl,
        *,
        whole_site: bool = True,
        refused_seconds: float = 10,
    ) -> None:
        """An event that the broker refuses is offered again after `refused_seconds`."""
        self._events = EventPublisher(settings, refused_seconds)
        self._settings = settings
        self._tls = settings.tls_context()
        self._monitor = monitor
        self._store, self._control = store, control
        self._retained = Retained(settings, monitor, store)
        self.note_snapshot = self._retained.note_snapshot
        self._state = RetainedPublisher(self._retained, store, whole_site=whole_site)
        self._passing: deque[tuple[str, str]] = deque(maxlen=_WAITING_MESSAGES)
        self._tasks: list[asyncio.Task[None]] = []
        self._connected = self._closing = self._hurried = False
        self._media: MediaSource | None = None
        self._state_changed, self._said_online = True, False
        self._sending = asyncio.Lock()  # so that a snapshot goes before its event
        self._work = asyncio.Event()
        self._tried = asyncio.Event()

    async def open(self) -> None:
        self._loop, self._metrics = asyncio.get_running_loop(), self._monitor.output(self.name)
        # By this a broker knows that a new connection replaces one that it has not seen break.
        self._identifier = self._store.get(MQTT, "client", new_identifier())
        self._store.set(MQTT, {"client": self._identifier})
        self._intervals = Intervals(self._monitor)
        self._unsubscribe = self._monitor.subscribe(self._wake)
        self._store.subscribe(self._wake)  # first, so that a snapshot goes before its event
        self._delivery = Delivery(
            self._store, self._store.outbox, _EVENTS_AT_ONCE, metrics=self._metrics, tries=1
        )
        self._messages = self._delivery_of_messages()
        self._deliveries = [each for each in (self._delivery, self._messages) if each]
        self._tasks = [asyncio.create_task(f()) for f in (self._stay_connected, self._report)]
        if self._media:
            self._tasks.append(asyncio.create_task(self._send_pictures(self._media)))
        # A short file could be over before a broker that is there has answered.
        with suppress(TimeoutError):
            await asyncio.wait_for(self._tried.wait(), tunables().broker_first_try)

    async def send(self, result: Result) -> None:
        if self._settings.results:
            if not self._connected or len(self._passing) == _WAITING_MESSAGES:
                self._metrics.add_drop()
            self._pass_on(f"{result.frame.camera}/results", result.to_dict())

    def show(self, media: MediaSource) -> None:
        """Publish the cameras' pictures from there, if it is set to. Call it before `open`."""
        if self._settings.picture_interval:
            self._media, self._retained.shows_pictures = media, True

    def describe_again(self) -> None:
        """The site has other modes or destinations, which Home Assistant has to hear of."""
        self._state.describe_again()
        self._wake()

    def note_new_mask(self) -> None:
        """The store has one, so the pictures from before it are to be cleared."""
        if self._tasks:
            self._wake()

    def hurry(self) -> None:
        """The user is waiting for the end, so `close` may wait only a moment."""
        self._hurried = True

    async def close(self) -> None:
        """Send what is left, as long as the broker goes on taking events."""
        if not self._tasks:
            return
        self._unsubscribe()
        self._pass_on("stats", self._intervals.read())
        self._closing = True
        self._work.set()
        for delivery in self._deliveries:
            delivery.finish()
        while True:
            before = [each.sent for each in self._deliveries]
            await asyncio.wait(self._tasks[:1], timeout=tunables().broker_goodbye * self._connected)
            if self._hurried or [each.sent for each in self._deliveries] == before:
                break
        for task in self._tasks:
            task.cancel()
        for delivery in self._deliveries:
            delivery.acknowledge()  # now, since the store may be closed before they have unwound

    def _delivery_of_messages(self) -> Delivery | None:
        if not self._settings.messages:
            return None
        consumer, metrics = consumer_of_messages(self._settings), self._monitor.output(MESSAGES)
        return Delivery(self._store, consumer, _EVENTS_AT_ONCE, metrics=metrics, tries=1)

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

    async def _send_pictures(self, media: MediaSource) -> None:
        due: dict[str, float] = {}
        while True:
            await asyncio.sleep(min(self._settings.picture_interval, 1))
            for name, camera in self._monitor.cameras.items():
                shown = camera.info and camera_has_a_picture(camera.info.pipeline)
                online = self._connected and camera.state.status == "online"
                if shown and online and self._loop.time() >= due.get(name, 0):
                    masks = self._store.mask_ids()
                    with suppress(TimeoutError):
                        async with asyncio.timeout(tunables().broker_picture):
                            preview = await media.following(name, 0, _PICTURE_SIDE)
                        if masks != self._store.mask_ids():  # it may be from before the new one
                            continue
                        due[name] = self._loop.time() + self._settings.picture_interval
                        self._retained.note_picture(name, preview.jpeg)
                        self._wake()

    async def _stay_connected(self) -> None:
        backoff, last_fault, server = Backoff(), None, self._settings.address.server
        will = self._topic("available"), "offline"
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
                for delivery in self._deliveries:
                    delivery.destination.note_error(f"{server}: {fault}")
                self._tried.set()
                await asyncio.sleep(backoff.next_wait())

    async def _serve(self, client: Client) -> None:
        self._state.start_afresh()
        self._connected = self._state_changed = self._said_online = True
        for delivery in self._deliveries:
            delivery.destination.failing = False
        self._tried.set()
        send = partial(self._events.send, client)
        try:
            async with asyncio.TaskGroup() as tasks:
                listener = tasks.create_task(self._listen(client))
                await self._subscribe(client)
                await self._say(client, "online")
                with suppress(NotTakenError):  # before anything that the broker might hang up on
                    await self._delivery.send_batch(send)
                events = [tasks.create_task(self._delivery.run(send, lock=self._sending))]
                if self._messages:
                    own = partial(publish_messages, self._settings.messages, client)
                    events.append(tasks.create_task(self._messages.run(own)))
                await self._publish(client)
                await asyncio.gather(*events)
                await self._say(client, "offline")  # the last will is only for an unclean end
                listener.cancel()
        finally:
            self._connected = False
            self._passing.clear()

    async def _listen(self, client: Client) -> None:
        """Also the only call that notices a lost connection while there is nothing to send."""
        async for message in client.messages:
            topic, payload = message.topic, bytes(message.payload)
            if topic == self._topic("available"):
                # The last will of an old connection, or the goodbye of another run with our prefix.
                if payload != b"online" and not message.retain:
                    self._said_online = False
            elif topic == self._topic(RESEND):
                if not message.retain:
                    self._store.resend()
            elif topic != self._settings.birth_topic:
                command, retained = topic.removeprefix(self._topic("")), message.retain
                commands.obey(command, payload, self._monitor, self._control, retained=retained)
            elif payload == b"online" and not message.retain:
                self._state.start_afresh()
            self._wake()

    async def _publish(self, client: Client) -> None:
        """Send all but the events, until the sink is closed."""
        while True:
            async with self._sending:
                self._work.clear()
                last_round = self._closing
                if not self._said_online:
                    self._said_online = True
                    await self._say(client, "online")
                if self._state_changed:
                    self._state_changed = False
                    await self._state.publish(client)
                for _ in range(len(self._passing)):
                    await client.publish(*self._passing.popleft())
            if last_round:
                return
            await self._work.wait()

    async def _subscribe(self, client: Client) -> None:
        settings = self._settings
        wanted = [
            *commands.patterns(settings.prefix),
            settings.birth_topic,
            self._topic("available"),
        ]
        wanted.append(self._topic(RESEND))
        switch, *_ = await client.subscribe([(topic, 1) for topic in wanted])
        if getattr(switch, "is_failure", False):
            message = (
                "The broker refuses to send us %s, so cameras cannot be switched. Check its ACL."
            )
            log.warning(message, wanted[0])

    async def _say(self, client: Client, word: str) -> None:
        topic = self._topic("available")
        if reason := await client.publish(topic, word, qos=1, retain=True):
            self._state.note_refusal(topic, reason)
