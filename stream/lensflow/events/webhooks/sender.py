"""Delivers events to a webhook."""

from __future__ import annotations

import asyncio
import json
import logging
from datetime import tzinfo

import aiohttp

from lensflow.events.delivery import Blame, Delivery, EventOutput, NotTakenError
from lensflow.events.http_client import connection_fault, login_headers, proxy_for, retry_after
from lensflow.events.stale import StaleEvents
from lensflow.events.webhooks.messages import Message, for_ntfy, from_template
from lensflow.events.webhooks.settings import WebhookSettings
from lensflow.storage.store import SiteStore
from lensflow.system.metrics import OutputMetrics
from lensflow.system.throttled_log import ThrottledLog

log = logging.getLogger("lensflow")

# Any other status may be the fault of either.
_BLAME: dict[int, Blame] = {
    **dict.fromkeys((400, 413, 415, 422), "event"),
    **dict.fromkeys((401, 407, 429, 503), "receiver"),
}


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

    def delivery(self) -> Delivery:
        seconds = self._settings.stale_seconds
        stale = StaleEvents(self._store, self.name, seconds, self._zone) if seconds else None
        return Delivery(self._store, self.name, self.batch, metrics=self._metrics, stale=stale)

    async def open(self) -> None:
        self._session = aiohttp.ClientSession(timeout=aiohttp.ClientTimeout(self._settings.timeout))
        if self._settings.has_a_text_secret:
            log.warning(
                "%s: Standard Webhooks' libraries need a 'secret' in Base64. If the receiver uses "
                "one, give both ends the output of 'openssl rand -base64 24'.",
                self.name,
            )
        await super().open()

    async def send(self, text: str) -> None:
        try:
            await self._post_a_form(text)
        except NotTakenError as error:
            self._problems.add(f"{error} Its events wait meanwhile.")
            raise

    async def release(self, *, left: int, stuck: bool) -> None:
        await self._session.close()
        if left:
            fate = "wait for the next run" if self._store.path else "are lost"
            log.warning("%s: %d events have not been sent, and %s.", self.name, left, fate)

    async def _post_a_form(self, text: str) -> None:
        event, payload = json.loads(text), self._settings.payload
        forms = [Message(text.encode(), "application/json")]
        if self._settings.format == "ntfy":
            forms = await asyncio.to_thread(for_ntfy, event, self._zone, payload)
        elif payload is not None:
            forms = [from_template(payload, event)]
        for form in forms[:-1]:
            try:
                return await self._post(form, event["id"])
            except NotTakenError as error:
                if error.blame != "event":
                    raise
        return await self._post(forms[-1], event["id"])

    async def _post(self, message: Message, event_id: str) -> None:
        settings, address = self._settings, self._settings.address
        login = login_headers(address, settings.token.get_secret_value() if settings.token else "")
        try:
            async with self._session.post(
                f"{address.scheme}://{address.server}{address.path}",
                params=message.query,
                data=message.body,
                headers=message.headers(event_id, settings.signing_keys) | login,
                proxy=proxy_for(address),
                allow_redirects=False,  # it goes where the user said, and no further
            ) as response:
                status, wait = response.status, retry_after(response)
        except TimeoutError:
            cause = (
                f"{address.server} gave no answer in {settings.timeout:g} s. Check that it is on."
            )
            raise NotTakenError(cause, blame="either") from None
        except (aiohttp.ClientError, OSError) as error:
            is_down = isinstance(error, aiohttp.ClientConnectorError)
            cause = connection_fault(error, address)
            raise NotTakenError(cause, blame="receiver" if is_down else "either") from None
        if not 200 <= status < 300:
            cause = f"{address.server} answered {status}. {_remedy_for(status)}"
            raise NotTakenError(
                cause, wait=min(wait or 0, 3600), blame=_BLAME.get(status, "either")
            )


def _remedy_for(status: int) -> str:
    if status == 429:
        return "Its quota is used up: raise that, or send fewer events."
    if status >= 500:
        return "Look in its log."
    what = "'token' and 'secret'" if status in (401, 403) else "'url' and 'format'"
    return f"Check the webhook's {what}."
