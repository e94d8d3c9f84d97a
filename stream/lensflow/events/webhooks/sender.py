"""Sends one webhook's events from the store: in order, and each until it has been taken."""

from __future__ import annotations

import asyncio
import json
import logging
from contextlib import suppress
from datetime import tzinfo

import aiohttp

from lensflow.core.errors import OutputError
from lensflow.events.http_client import connection_fault, login_headers, proxy_for, retry_after
from lensflow.events.webhooks.messages import Message, for_ntfy
from lensflow.events.webhooks.settings import WebhookSettings
from lensflow.storage.store import SiteStore
from lensflow.system.backoff import Backoff
from lensflow.system.metrics import OutputMetrics
from lensflow.system.throttled_log import ThrottledLog

log = logging.getLogger("lensflow")

_LONGEST_WAIT = 120.0
_HURRIED_SECONDS = 1.5
_REFUSALS = (400, 413, 415, 422)  # of this very event, which would hold up the rest for ever
_TRIES_IF_REFUSED = 3


class _NotTakenError(OutputError):
    def __init__(self, cause: str, *, refused: bool = False, wait: float | None = None) -> None:
        super().__init__(cause)
        self.refused, self.wait = refused, wait


class WebhookSender:
    """Its `name` is that of its consumer in the store."""

    def __init__(
        self,
        name: str,
        settings: WebhookSettings,
        store: SiteStore,
        metrics: OutputMetrics,
        zone: tzinfo,
    ) -> None:
        self.name, self._settings, self._store = name, settings, store
        self._metrics, self._zone = metrics, zone
        self._arrived, self._closing, self._out_of_time = (asyncio.Event() for _ in range(3))
        self._problems = ThrottledLog(name, logging.WARNING)

    async def open(self) -> None:
        loop = asyncio.get_running_loop()

        def wake() -> None:
            with suppress(RuntimeError):  # the loop has closed
                loop.call_soon_threadsafe(self._arrived.set)

        self._store.subscribe(wake)
        self._session = aiohttp.ClientSession(timeout=aiohttp.ClientTimeout(self._settings.timeout))
        self._task = asyncio.create_task(self._run())

    def hurry(self) -> None:
        """The user is waiting for the end, so `close` may wait only a moment."""
        asyncio.get_running_loop().call_later(_HURRIED_SECONDS, self._out_of_time.set)

    async def close(self) -> None:
        """Send what is left, as long as that goes well."""
        self._closing.set()
        self._arrived.set()
        deadline = asyncio.create_task(self._out_of_time.wait())
        await asyncio.wait([self._task, deadline], return_when=asyncio.FIRST_COMPLETED)
        deadline.cancel()
        self._task.cancel()
        await self._session.close()
        if left := self._store.backlog(self.name):
            fate = "wait for the next run" if self._store.path else "are lost"
            log.warning("%s: %d events have not been sent, and %s.", self.name, left, fate)
        with suppress(asyncio.CancelledError):
            await self._task

    async def _run(self) -> None:
        while True:
            self._arrived.clear()
            closing = self._closing.is_set()
            if waiting := await self._store.waiting(self.name, 1):
                [(sequence, text)] = waiting
                if not await self._deliver(text):
                    return
                await asyncio.shield(
                    asyncio.wrap_future(self._store.acknowledge(self.name, sequence))
                )
            elif closing:
                return
            else:
                await self._arrived.wait()

    async def _deliver(self, text: str) -> bool:
        """False if the run ended first."""
        backoff, refusals = Backoff(_LONGEST_WAIT), 0
        while True:
            closing = self._closing.is_set()
            try:
                await self._send(text)
                return True
            except _NotTakenError as error:
                if error.refused and (refusals := refusals + 1) == _TRIES_IF_REFUSED:
                    self._metrics.add_failure(OutputError(f"{error} That event is given up."))
                    return True
                self._problems.add(f"{error} Its events wait meanwhile.")
                wait = max(backoff.next_wait(), min(error.wait or 0, 3600))
            if closing:
                return False
            with suppress(TimeoutError):
                await asyncio.wait_for(self._closing.wait(), wait)

    async def _send(self, text: str) -> None:
        event = json.loads(text)
        forms = [Message(text.encode(), "application/json")]
        if self._settings.format == "ntfy":
            forms = await asyncio.to_thread(for_ntfy, event, self._zone)
        for form in forms:
            try:
                await self._post(form, event["id"])
                break
            except _NotTakenError as error:
                if form is forms[-1] or not error.refused:
                    raise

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
            raise _NotTakenError(cause) from None
        except (aiohttp.ClientError, OSError) as error:
            raise _NotTakenError(connection_fault(error, address)) from None
        if not 200 <= status < 300:
            what = "'token'" if status in (401, 403) else "'url' and 'format'"
            cause = f"{address.server} answered {status}. Check the webhook's {what}."
            raise _NotTakenError(cause, refused=status in _REFUSALS, wait=wait)
