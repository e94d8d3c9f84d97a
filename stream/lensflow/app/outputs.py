"""The outputs that all cameras share."""

from __future__ import annotations

from collections.abc import Callable

import platformdirs

from lensflow.app.deployment import Deployment
from lensflow.core.callables import FunctionSink
from lensflow.core.events import Record
from lensflow.core.stages import Sink
from lensflow.core.statistics import Statistics
from lensflow.sinks.journal import Journal
from lensflow.sinks.mqtt.sink import MqttSink
from lensflow.sinks.records import RecordSink


def shared_outputs(
    deployment: Deployment, statistics: Statistics, on_event: Callable[[Record], object] | None
) -> tuple[list[Sink], Journal | None]:
    """Nothing is opened yet. Where nobody wants events there is no journal, and no snapshot."""
    settings = deployment.settings
    state_dir = settings.state_dir or platformdirs.user_data_path("lensflow", False)
    mqtt = MqttSink(settings.mqtt, statistics, state_dir) if settings.mqtt else None
    # MQTT opens first: if another process has the outbox, no file has been replaced yet.
    sinks: list[Sink] = [mqtt] if mqtt else []
    if settings.results:
        sinks.append(RecordSink(settings.results))
    sinks += [FunctionSink(make(), name) for name, make in deployment.sinks.items()]
    if not (mqtt or settings.events or on_event):
        return sinks, None
    return sinks, Journal(
        statistics,
        snapshots=state_dir / "snapshots",
        snapshot_megabytes=settings.snapshot_megabytes,
        keeper=mqtt,
        file=settings.events,
        callback=on_event,
    )
