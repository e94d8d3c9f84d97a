"""Publishes the user's own messages."""

from __future__ import annotations

import json
from collections.abc import Mapping

from lensflow.events.delivery import NotTakenError
from lensflow.events.templates import fill_payload, fill_topic
from lensflow.sinks.mqtt.connection import Client
from lensflow.sinks.mqtt.settings import MessageSettings, MqttSettings
from lensflow.storage.identity import digest
from lensflow.storage.sections import MESSAGES

_REFUSED = "refused_messages"  # in an event that is set aside: the names of those still to send


def consumer_of_messages(settings: MqttSettings) -> str:
    """All the messages share one, so that an `ON` and an `OFF` keep their order."""
    return f"{MESSAGES} {digest(settings.identity)}"


async def publish_messages(
    messages: Mapping[str, MessageSettings], client: Client, text: str
) -> None:
    """Publish each message that wants this event. One that is refused holds up no other."""
    event, refusals = json.loads(text), {}
    due = event.pop(_REFUSED, messages)
    for name, message in messages.items():
        if name in due and message.wants(event):
            topic = fill_topic(message.topic, event)
            template = message.payload
            payload = json.dumps(event) if template is None else fill_payload(template, event)
            if client.is_too_large(topic, payload):
                refusals[name] = f"The broker takes no message as large as '{name}'."
            elif reason := await client.deliver_message(
                name, topic, payload, retain=message.retain
            ):
                refusals[name] = f"The broker refuses {topic} ({reason}). Check its ACL."
    if refusals:
        rest = json.dumps(event | {_REFUSED: list(refusals)})
        raise NotTakenError(" ".join(refusals.values()), blame="event", rest=rest)
