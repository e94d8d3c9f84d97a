"""The broker and the webhooks, which can be changed while the cameras go on."""

from __future__ import annotations

import asyncio
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import tzinfo

from lensflow.config.settings import ConfigFile
from lensflow.core.control import SiteControl
from lensflow.core.events import Event
from lensflow.core.result import Result
from lensflow.core.sink import Sink
from lensflow.events.delivery import EventOutput
from lensflow.runtime.camera import close_counting
from lensflow.sinks.mqtt.messages import consumer_of_messages
from lensflow.sinks.mqtt.sink import MqttSink
from lensflow.sinks.previews import MediaSource
from lensflow.storage.identity import digest
from lensflow.storage.ledger import Consumer
from lensflow.storage.sections import MESSAGES, MQTT, WEBHOOK
from lensflow.storage.store import SiteStore
from lensflow.system.monitor import SiteMonitor

MOST_WAITING = 100_000  # events, for a webhook or a file that takes none


def consumers_of(settings: ConfigFile) -> Iterator[Consumer]:
    if mqtt := settings.mqtt:
        outbox = f"{MQTT} {digest(mqtt.identity)}"  # no other broker gets its events
        yield Consumer(outbox, durable=True, limit=mqtt.outbox_events)
        if mqtt.messages:
            name = consumer_of_messages(mqtt)
            yield Consumer(name, True, mqtt.outbox_events, mqtt.has_a_message_for)
    for name, webhook in settings.webhooks.items():
        yield Consumer(f"{WEBHOOK} {name}", True, MOST_WAITING, webhook.wants)


@dataclass(frozen=True, slots=True)
class Sender:
    """One destination, and the settings that it was made from."""

    output: EventOutput | MqttSink
    made_from: object


class Destinations:
    """`prepare` may raise, and changes nothing. The rest belongs to the event loop."""

    name = "events"

    def __init__(
        self, store: SiteStore, monitor: SiteMonitor, control: SiteControl, *, whole_site: bool
    ) -> None:
        self.media: MediaSource | None = None  # where the broker's pictures come from, if it can
        self._store, self._monitor, self._control = store, monitor, control
        self._whole_site = whole_site
        self._senders: dict[str, Sender] = {}  # that are open, by their names as outputs
        self._changing = asyncio.Lock()
        self._closed = False

    @property
    def mqtt(self) -> MqttSink | None:
        sender = self._senders.get(MqttSink.name)
        return sender.output if sender and isinstance(sender.output, MqttSink) else None

    def prepare(self, settings: ConfigFile) -> dict[str, Sender]:
        """The senders for those settings. One that has not changed is the one that runs."""
        wanted = {}
        for key, webhook in settings.webhooks.items():
            from lensflow.events.webhooks.sender import WebhookSender  # aiohttp is slow to import

            name = f"{WEBHOOK} {key}"
            wanted[name] = self._running(name, webhook) or Sender(
                WebhookSender(name, webhook, self._store, self._monitor, self._zone), webhook
            )
        if mqtt := settings.mqtt:  # last, since it describes the others to Home Assistant
            parts = mqtt, self._monitor, self._store, self._control
            wanted[MqttSink.name] = self._running(MqttSink.name, mqtt) or Sender(
                MqttSink(*parts, whole_site=self._whole_site), mqtt
            )
        return wanted

    async def apply(self, wanted: Mapping[str, Sender]) -> None:
        """Events that wait for a destination go to whatever now has its name."""
        async with self._changing:
            for name in [n for n, each in self._senders.items() if wanted.get(n) is not each]:
                output = self._senders.pop(name).output
                output.hurry()
                await close_counting(output, self._monitor)
                self._monitor.outputs.pop(name, None)
                if output.name == MqttSink.name:
                    self._monitor.outputs.pop(MESSAGES, None)
            kept = self.mqtt
            for name, sender in wanted.items():
                if name not in self._senders and not self._closed:
                    self._senders[name] = sender
                    if isinstance(sender.output, MqttSink) and self.media:
                        sender.output.show(self.media)
                    await sender.output.open()
            if kept:
                kept.describe_again()

    def note_snapshot(self, event: Event, jpeg: bytes) -> None:
        if mqtt := self.mqtt:
            mqtt.note_snapshot(event, jpeg)

    def hurry(self) -> None:
        for sender in self._senders.values():
            sender.output.hurry()

    async def close(self) -> None:
        self._closed = True
        async with self._changing:
            for sender in reversed(self._senders.values()):
                await close_counting(sender.output, self._monitor)

    def _zone(self) -> tzinfo:
        zone: tzinfo = self._control.settings().zone
        return zone

    def _running(self, name: str, made_from: object) -> Sender | None:
        sender = self._senders.get(name)
        return sender if sender and sender.made_from == made_from else None


class ResultsToTheBroker(Sink):
    """Hands each result to whichever broker the site has now."""

    name, lossless = MqttSink.name, False

    def __init__(self, destinations: Destinations) -> None:
        self._destinations = destinations

    async def send(self, result: Result) -> None:
        if mqtt := self._destinations.mqtt:
            await mqtt.send(result)
