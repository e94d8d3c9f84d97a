"""Sends a test to a webhook or a broker, and says what came of it."""

from __future__ import annotations

import asyncio
import json
import tempfile
import time
from datetime import tzinfo
from pathlib import Path

import aiohttp
import cv2
import numpy as np

from lensflow.core.errors import LensflowError
from lensflow.core.events import Event
from lensflow.core.records import Record
from lensflow.events.webhooks.post import post_event
from lensflow.events.webhooks.settings import WebhookSettings
from lensflow.sinks.mqtt.connection import Connector, new_identifier
from lensflow.sinks.mqtt.probe import try_broker
from lensflow.sinks.mqtt.settings import MqttSettings

_LONGEST_WAIT = 15  # seconds, whatever a webhook's own `timeout`
_BARS = ("ffffff", "15ccfa", "eed322", "80de4a", "b672f4", "1f1fc2", "eb6325")  # BGR


async def try_webhook(settings: WebhookSettings, zone: tzinfo) -> str:
    """Raises LensflowError if it was not taken."""
    brief = settings.model_copy(update={"timeout": min(settings.timeout, _LONGEST_WAIT)})
    server, event = settings.address.server, _test_alert()
    with tempfile.TemporaryDirectory() as folder:
        if settings.format == "ntfy":
            event["snapshot"] = await asyncio.to_thread(_write_test_card, Path(folder))
        async with aiohttp.ClientSession() as session:
            taken = await post_event(session, brief, json.dumps(event), zone)
    if settings.format != "ntfy":
        return f"{server} took a test alert."
    if taken.content_type != "image/jpeg":
        return f"{server} took a test notification, but not its picture. Allow attachments there."
    return f"{server} took a test notification with a picture. Look for it on your phone."


async def try_mqtt(settings: MqttSettings) -> str:
    """Raises LensflowError if the broker would take no events."""
    server, topic = settings.address.server, f"{settings.prefix}/test"
    connector = Connector(settings, settings.tls_context(), new_identifier())
    try:
        found = await try_broker(settings)
        async with connector.connect() as client:
            refusal = await client.publish(topic, json.dumps(_test_alert()), qos=1)
    except Exception as error:
        cause = error if isinstance(error, LensflowError) else connector.explain(error)
        raise LensflowError(f"{server}: {cause}") from None
    outcome = f"It refused {topic} ({refusal})." if refusal else f"A test went to {topic}."
    return f"{server}: {found}. {outcome}"


def _test_alert() -> Record:
    details = {"alert": "test", "message": "This is a test. Alerts will come this way."}
    alert = Event(type="alert", camera="lensflow", time=time.time(), media_time=0, details=details)
    return alert.to_dict() | {"label": "test", "test": True}


def _write_test_card(folder: Path) -> str:
    """No camera's picture is used, since the address is not yet known to be right."""
    bars = np.frombuffer(bytes.fromhex("".join(_BARS)), np.uint8).reshape(1, -1, 3)
    card = cv2.resize(bars, (640, 360), interpolation=cv2.INTER_NEAREST)
    card[130:230] = 20
    white = (255, 255, 255)
    cv2.putText(card, "lensflow test", (130, 197), cv2.FONT_HERSHEY_DUPLEX, 1.8, white, 2)
    (path := folder / "test.jpg").write_bytes(cv2.imencode(".jpg", card)[1].tobytes())
    return str(path)
