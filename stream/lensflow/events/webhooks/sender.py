"""Delivers events to a webhook."""

from __future__ import annotations

import asyncio
import json
import logging
from contextlib import suppress
from datetime import tzinfo

import aiohttp

from lensflow.core.errors import OutputError
from lensflow.events.delivery import EventOutput, NotTakenError
from lensflow.events.http_client import connection_fault, login_headers, proxy_for, retry_after
from lensflow.events.webhooks.messages import Message, for_ntfy
from lensflow.events.webhooks.settings import WebhookSettings
from lensflow.storage.store import SiteStore
from lensflow.system.metrics import OutputMetrics
from lensflow.system.throttled_log import ThrottledLog

log = logging.getLogger("lensflow")

_REFUSALS = (400, 413, 415, 422)  # of this very event, which would hold up the rest for ever
_TRIES_IF_REFUSED = 3


class _RefusedError(NotTakenError):
    """The server will not take this very message."""


class WebhookSender(EventOutput):
    batch, longest_wait = 1, 120

    def __init__(
        self,
        name: str,
        settings: WebhookSettings,
        store: SiteStore,
        metrics: OutputMetrics,
        zone: tzinfo,
    ) -> None:
        super().__init__(name, store, hurried_seconds=1.5)
        self._settings, self._metrics, self._zone = settings, metrics, zone
        self._problems = ThrottledLog(name, logging.WARNING)
        self._refusals = "", 0  # the event that was last refused, and how often

    async def open(self) -> None:
        self._session = aiohttp.ClientSession(timeout=aiohttp.ClientTimeout(self._settings.timeout))
        await super().open()

    async def send(self, text: str) -> None:
        try:
            await self._post_a_form(text)
        except NotTakenError as error:
            earlier = self._refusals[1] if self._refusals[0] == text else 0
            self._refusals = text, earlier + isinstance(error, _RefusedError)
            if self._refusals[1] < _TRIES_IF_REFUSED:
                self._problems.add(f"{error} Its events wait meanwhile.")
                raise
            self._metrics.add_failure(OutputError(f"{error} That event is given up."))

    async def release(self, *, left: int, stuck: bool) -> None:
        await self._session.close()
        if left:
            fate = "wait for the next run" if self._store.path else "are lost"
            log.warning("%s: %d events have not been sent, and %s.", self.name, left, fate)

    async def _post_a_form(self, text: str) -> None:
        event = json.loads(text)
        forms = [Message(text.encode(), "application/json")]
        if self._settings.format == "ntfy":
            forms = await asyncio.to_thread(for_ntfy, event, self._zone)
        for form in forms[:-1]:
            with suppress(_RefusedError):
                return await self._post(form, event["id"])
        return await self._post(forms[-1], event["id"])

    async def _post(self, message: Message, event_id: str) -> None:
        settings, address = self._settings, self._settings.address
        login = login_headers(address, settings.token.get_secret_value() if settings.token else "")
        try:
            async with self._session.post(
                f"{address.scheme}://{address.server}{address.path}",
                params=message.query,
                data=message.body,
                headers=message.headers(event_id, settings.signing_key) | login,
                proxy=proxy_for(address),
                allow_redirects=False,  # it goes where the user said, and no further
            ) as response:
                status, wait = response.status, retry_after(response)
        except TimeoutError:
            cause = (
                f"{address.server} gave no answer in {settings.timeout:g} s. Check that it is on."
            )
            raise NotTakenError(cause) from None
        except (aiohttp.ClientError, OSError) as error:
            raise NotTakenError(connection_fault(error, address)) from None
        if not 200 <= status < 300:
            what = "'token'" if status in (401, 403) else "'url' and 'format'"
            cause = f"{address.server} answered {status}. Check the webhook's {what}."
            fault = _RefusedError if status in _REFUSALS else NotTakenError
            raise fault(cause, wait=min(wait or 0, 3600))
