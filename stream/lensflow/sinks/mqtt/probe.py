"""Tries a broker, and changes nothing on it."""

from __future__ import annotations

from lensflow.core.errors import LensflowError
from lensflow.sinks.mqtt.connection import Connector, new_identifier
from lensflow.sinks.mqtt.settings import MqttSettings


async def try_broker(settings: MqttSettings) -> str:
    """Returns what was found, or raises LensflowError."""
    connector = Connector(settings, settings.tls_context(), new_identifier())
    needed = [f"{settings.prefix}/{topic}" for topic in ("events", "available")]
    discovery = [f"{settings.discovery_prefix}/device/lensflow_check/config"]
    try:
        async with connector.connect() as client:
            if client.limits is None or getattr(client.limits, "MaximumQoS", 2) < 2:
                return "connected; this broker cannot say whether it will take our messages"
            topics = needed + discovery if settings.discovery else needed
            refused = {topic: why for topic in topics if (why := await client.would_refuse(topic))}
    except Exception as error:
        raise LensflowError(connector.explain(error)) from None
    for topic in needed:
        if topic in refused:
            remedy = f"Let this user publish to {settings.prefix}/#, in its ACL."
            raise LensflowError(f"it refuses {topic} ({refused[topic]}). {remedy}")
    if refused:
        cause = f"{settings.discovery_prefix}/# is refused"
        return f"connected, but Home Assistant will see nothing: {cause}"
    return "connected"
