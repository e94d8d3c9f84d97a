"""Brings what the broker retains into line with what it should."""

from __future__ import annotations

import asyncio
import logging
from collections.abc import Mapping

from lensflow.sinks.mqtt.connection import Client
from lensflow.sinks.mqtt.retained import CameraTopics, Payload, Retained
from lensflow.storage.sections import MQTT
from lensflow.storage.store import SiteStore
from lensflow.system.compute import compute
from lensflow.system.names import fits_a_topic

log = logging.getLogger("lensflow")

_REFUSALS = 3
_SMALL = 100  # bytes


class RetainedPublisher:
    """Sends only what has changed. Belongs to the event loop."""

    def __init__(self, retained: Retained, store: SiteStore, *, whole_site: bool) -> None:
        """Only a run of the `whole_site` knows that a camera which it lacks has been removed."""
        self._retained, self._store, self._whole_site = retained, store, whole_site
        self.hang_ups = 0  # connections in a row that were lost while it was sending
        self._small_only = False
        self._afresh, self._is_outdated = True, False
        self._cameras: Mapping[str, CameraTopics] = {}
        self._sent: dict[str, Payload] = {}
        self._refused: set[str] = set()

    def start_afresh(self) -> None:
        """The next `publish` sends everything."""
        self._afresh = True

    def describe_again(self) -> None:
        """The next `publish` works out every topic, and sends those that have changed."""
        self._is_outdated = True

    def note_refusal(self, topic: str, reason: str) -> None:
        """Warns once for each first level, such as `homeassistant`."""
        if (root := topic.partition("/")[0]) not in self._refused:
            self._refused.add(root)
            message = "The broker refuses %s (%s). Let this user publish to %s/#, in its ACL."
            log.warning(message, topic, reason, root)

    async def publish(self, client: Client) -> None:
        afresh, self._afresh = self._afresh, False
        if afresh:
            self._sent = {}
        afresh, self._is_outdated = afresh or self._is_outdated, False
        afresh |= await self._clear_unmasked(client)
        before, now = self._cameras, self._retained.cameras()
        changed = {name: each for name, each in now.items() if each != before.get(name)}
        if (
            afresh
            or now.keys() != before.keys()
            or any(each.layout != before[name].layout for name, each in changed.items())
        ):
            await self._publish_all(client, now)
        else:
            await self._send(client, self._retained.state(changed))
        self._cameras = now

    async def _clear_unmasked(self, client: Client) -> bool:
        """Clear the pictures of cameras that have a new mask. Whether there were any."""
        masks, cleared = self._store.mask_ids(), self._store.get(MQTT, "masks", dict[str, str]())
        if not (due := [camera for camera in masks if masks[camera] != cleared.get(camera)]):
            return False
        for camera in due:
            self._retained.forget_pictures(camera)
        topics = filter(fits_a_topic, self._store.get(MQTT, "topics", list[str]()))
        pictures = [t for t in topics if any(self._retained.is_picture_of(c, t) for c in due)]
        await self._send(client, dict.fromkeys(pictures, ""))
        await self._note({"masks": masks})
        return True

    async def _publish_all(self, client: Client, cameras: Mapping[str, CameraTopics]) -> None:
        # One that an earlier release let through would make the broker hang up.
        earlier = list(filter(fits_a_topic, self._store.get(MQTT, "topics", list[str]())))
        topics, notes = await compute(self._retained.everything, cameras, earlier)
        others = [topic for topic in earlier if topic not in topics]
        # Noted before they are published, so that a crash leaves none that is never cleared.
        await self._note(notes | {"topics": [*topics, *others]})
        stale = dict.fromkeys(others if self._whole_site else (), "")
        await self._send(client, topics | stale)
        if stale:
            await self._note({"topics": list(topics)})

    async def _note(self, notes: Mapping[str, object]) -> None:
        await asyncio.shield(asyncio.wrap_future(self._store.set(MQTT, notes)))

    async def _send(self, client: Client, topics: Mapping[str, Payload]) -> None:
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
                if reason := await client.publish(topic, payload, qos=qos, retain=True):
                    self.note_refusal(topic, reason)
                else:
                    self._sent[topic] = payload
        self.hang_ups = 0
