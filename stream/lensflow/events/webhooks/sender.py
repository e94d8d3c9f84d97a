"""Delivers events to a webhook."""

from __future__ import annotations

import logging
from collections.abc import Callable
from datetime import tzinfo

import aiohttp

from lensflow.events.delivery import Delivery, EventOutput, NotTakenError
from lensflow.events.stale import StaleEvents
from lensflow.events.webhooks.post import post_event
from lensflow.events.webhooks.settings import WebhookSettings
from lensflow.storage.store import SiteStore
from lensflow.system.monitor import SiteMonitor
from lensflow.system.throttled_log import ThrottledLog

log = logging.getLogger("lensflow")


class WebhookSender(EventOutput):
    batch, longest_wait = 1, 120

    def __init__(
        self,
        name: str,
        settings: WebhookSettings,
        store: SiteStore,
        monitor: SiteMonitor,
        zone: Callable[[], tzinfo],
    ) -> None:
        super().__init__(name, store, hurried_seconds=1.5)
        self._settings, self._monitor, self._zone = settings, monitor, zone
        self._problems = ThrottledLog(name, logging.WARNING)

    def delivery(self) -> Delivery:
        seconds = self._settings.stale_seconds
        stale = StaleEvents(self._store, self.name, seconds, self._zone) if seconds else None
        metrics = self._monitor.output(self.name)
        return Delivery(self._store, self.name, self.batch, metrics=metrics, stale=stale)

    async def open(self) -> None:
        self._session = aiohttp.ClientSession()
        if self._settings.has_a_text_secret:
            log.warning(
                "%s: Standard Webhooks' libraries need a 'secret' in Base64. If the receiver uses "
                "one, give both ends the output of 'openssl rand -base64 24'.",
                self.name,
            )
        await super().open()

    async def send(self, text: str) -> None:
        try:
            await post_event(self._session, self._settings, text, self._zone())
        except NotTakenError as error:
            self._problems.add(f"{error} Its events wait meanwhile.")
            raise

    async def release(self, *, left: int, stuck: bool) -> None:
        await self._session.close()
        if left:
            fate = "wait for the next run" if self._store.path else "are lost"
            log.warning("%s: %d events have not been sent, and %s.", self.name, left, fate)
