"""Posts one event to a webhook, and explains why it was not taken."""

from __future__ import annotations

import asyncio
import json
from datetime import tzinfo

import aiohttp

from lensflow.events.delivery import Blame, NotTakenError
from lensflow.events.http_client import connection_fault, login_headers, proxy_for, retry_after
from lensflow.events.webhooks.messages import Message, for_ntfy, from_template
from lensflow.events.webhooks.settings import WebhookSettings

# Any other status may be the fault of either.
_BLAME: dict[int, Blame] = {
    **dict.fromkeys((400, 413, 415, 422), "event"),
    **dict.fromkeys((401, 407, 429, 503), "receiver"),
}


async def post_event(
    session: aiohttp.ClientSession, settings: WebhookSettings, text: str, zone: tzinfo
) -> Message:
    """Returns the form in which the event was taken, or raises NotTakenError."""
    event, payload = json.loads(text), settings.payload
    forms = [Message(text.encode(), "application/json")]
    if settings.format == "ntfy":
        forms = await asyncio.to_thread(for_ntfy, event, zone, payload)
    elif payload is not None:
        forms = [from_template(payload, event)]
    for form in forms[:-1]:
        try:
            return await _post(session, settings, form, event["id"])
        except NotTakenError as error:
            if error.blame != "event":
                raise
    return await _post(session, settings, forms[-1], event["id"])


async def _post(
    session: aiohttp.ClientSession, settings: WebhookSettings, message: Message, event_id: str
) -> Message:
    address = settings.address
    login = login_headers(address, settings.token.get_secret_value() if settings.token else "")
    try:
        async with session.post(
            f"{address.scheme}://{address.server}{address.path}",
            params=message.query,
            data=message.body,
            headers=message.headers(event_id, settings.signing_keys) | login,
            proxy=proxy_for(address),
            allow_redirects=False,  # it goes where the user said, and no further
            timeout=aiohttp.ClientTimeout(settings.timeout),
        ) as response:
            status, wait = response.status, retry_after(response)
    except TimeoutError:
        cause = f"{address.server} gave no answer in {settings.timeout:g} s. Check that it is on."
        raise NotTakenError(cause, blame="either") from None
    except (aiohttp.ClientError, OSError) as error:
        is_down = isinstance(error, aiohttp.ClientConnectorError)
        cause = connection_fault(error, address)
        raise NotTakenError(cause, blame="receiver" if is_down else "either") from None
    if not 200 <= status < 300:
        cause = f"{address.server} answered {status}. {_remedy_for(status)}"
        raise NotTakenError(cause, wait=min(wait or 0, 3600), blame=_BLAME.get(status, "either"))
    return message


def _remedy_for(status: int) -> str:
    if status == 429:
        return "Its quota is used up: raise that, or send fewer events."
    if status >= 500:
        return "Look in its log."
    what = "'token' and 'secret'" if status in (401, 403) else "'url' and 'format'"
    return f"Check the webhook's {what}."
