"""Publishes events, and judges what a refusal is due to."""

from __future__ import annotations

from lensflow.events.delivery import NotTakenError
from lensflow.sinks.mqtt.client import Client, LostError, SilenceError
from lensflow.sinks.mqtt.settings import MqttSettings
from lensflow.system.throttled_log import ThrottledLog

_ORDINARY = 1200  # characters
_HANG_UPS = 3  # in a row on one event, after which that is to blame
_TOO_LARGE = "The broker takes no message so large. Raise its limit."


class EventPublisher:
    """All events have one topic, so the only thing that a broker can hold against one is its size.

    A broker that has not announced its limit drops such an event, or hangs up.
    """

    def __init__(self, settings: MqttSettings, refused_seconds: float) -> None:
        self._topic, self._refused_seconds = f"{settings.prefix}/events", refused_seconds
        self._refusals = ThrottledLog(f"MQTT broker {settings.address.server}")
        self._largest_taken = _ORDINARY
        self._hang_ups: list[str] = []

    async def send(self, client: Client, text: str) -> None:
        is_suspect = len(text) > self._largest_taken
        if client.is_too_large(self._topic, text) or self._hang_ups.count(text) >= _HANG_UPS:
            self._hang_ups = []
            raise NotTakenError(_TOO_LARGE, blame="event")
        try:
            reason = await client.deliver_event(self._topic, text)
        except (LostError, SilenceError):
            self._hang_ups = [*self._hang_ups, text][-_HANG_UPS:] if is_suspect else []
            raise
        self._hang_ups = []
        if reason is None:
            self._largest_taken = max(self._largest_taken, len(text))
            return
        cause = f"The broker refuses {self._topic} ({reason})."
        if is_suspect:
            cause += f" Check its ACL, and that it takes {len(text)} bytes."
            self._refusals.add(cause)
            raise NotTakenError(cause, wait=self._refused_seconds, blame="either")
        remedy = "They wait in the outbox. Let this user publish there, in the broker's ACL."
        self._refusals.add(f"it refuses {self._topic} ({reason}). {remedy}")
        raise NotTakenError(cause, wait=self._refused_seconds)
