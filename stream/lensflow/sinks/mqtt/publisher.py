"""Brings what the broker retains into line with what it should."""

from __future__ import annotations

import asyncio
import logging
from collections.abc import Mapping

import aiomqtt

from lensflow.sinks.mqtt.outbox import Outbox
from lensflow.sinks.mqtt.retained import Payload, Retained, Standing

log = logging.getLogger("lensflow")

_REFUSALS = 3
_SMALL = 100  # bytes


class RetainedPublisher:
    """Sends only what has changed. Belongs to the event loop."""

    def __init__(self, retained: Retained, outbox: Outbox, *, whole_site: bool) -> None:
        """Only a run of the `whole_site` knows that a camera which it lacks has been removed."""
        self._retained, self._outbox, self._whole_site = retained, outbox, whole_site
        self.hang_ups = 0  # connections in a row that were lost while it was sending
        self._small_only = False
        self._afresh = True
        self._standings: Mapping[str, Standing] = {}
        self._sent: dict[str, Payload] = {}

    def start_afresh(self) -> None:
        """The next `publish` sends everything."""
        self._afresh = True

    async def publish(self, client: aiomqtt.Client) -> None:
        afresh, self._afresh = self._afresh, False
        if afresh:
            self._sent = {}
        before, now = self._standings, self._retained.standings()
        changed = {name: each for name, each in now.items() if each != before.get(name)}
        if (
            afresh
            or now.keys() != before.keys()
            or any(each.outline != before[name].outline for name, each in changed.items())
        ):
            await self._publish_all(client, now)
        else:
            await self._send(client, self._retained.state(changed))
        self._standings = now

    async def _publish_all(self, client: aiomqtt.Client, cameras: Mapping[str, Standing]) -> None:
        earlier = self._outbox.note("topics", list[str]())
        topics, notes = await asyncio.to_thread(self._retained.everything, cameras, earlier)
        others = [topic for topic in earlier if topic not in topics]
        # Noted before they are published, so that a crash leaves none that is never cleared.
        await asyncio.to_thread(self._outbox.add, (), notes | {"topics": [*topics, *others]})
        stale = dict.fromkeys(others if self._whole_site else (), "")
        await self._send(client, topics | stale)
        if stale:
            await asyncio.to_thread(self._outbox.add, (), {"topics": list(topics)})

    async def _send(self, client: aiomqtt.Client, topics: Mapping[str, Payload]) -> None:
        if self.hang_ups >= _REFUSALS and not self._small_only:
            self._small_only = True
            log.warning(
                "The broker keeps hanging up, so snapshots and discovery are left out until a "
                "restart. Raise its limit on the size of a message."
            )
        self.hang_ups += 1  # which stands unless the end is reached
        for topic, payload in topics.items():
            if payload is None or (self._small_only and len(payload) > _SMALL):
                continue
            if self._sent.get(topic) != payload:
                qos = 0 if isinstance(payload, bytes) else 1
                await client.publish(topic, payload, qos=qos, retain=True)
                self._sent[topic] = payload
        self.hang_ups = 0
