"""The outputs that all cameras share."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path

import platformdirs

from lensflow.app.deployment import Deployment
from lensflow.app.settings import RunSettings
from lensflow.core.callables import FunctionSink
from lensflow.core.events import Record
from lensflow.core.files import prepare_folder
from lensflow.core.stages import Sink
from lensflow.core.statistics import Statistics
from lensflow.sinks.journal import Journal
from lensflow.sinks.mqtt.sink import MqttSink
from lensflow.sinks.records import RecordSink


def state_dir_of(settings: RunSettings) -> Path:
    return settings.state_dir or platformdirs.user_data_path("lensflow", False)


def shared_outputs(
    deployment: Deployment, statistics: Statistics, on_event: Callable[[Record], object] | None
) -> tuple[list[Sink], Journal | None]:
    """Nothing is opened yet. Where nobody wants events there is no journal, and no snapshot."""
    settings = deployment.settings
    state_dir = state_dir_of(settings)
    mqtt = (
        MqttSink(settings.mqtt, statistics, state_dir, whole_site=deployment.whole_site)
        if settings.mqtt
        else None
    )
    # MQTT opens first: if another process has the outbox, no file has been replaced yet.
    sinks: list[Sink] = [mqtt] if mqtt else []
    if settings.results:
        sinks.append(RecordSink(settings.results))
    sinks += [FunctionSink(make(), name) for name, make in deployment.sinks.items()]
    if not (mqtt or settings.events or on_event):
        return sinks, None
    if mqtt or settings.snapshot_megabytes:
        prepare_folder(state_dir)  # now, before any other output has been replaced
    return sinks, Journal(
        statistics,
        snapshots=state_dir / "snapshots",
        snapshot_megabytes=settings.snapshot_megabytes,
        keeper=mqtt,
        file=settings.events,
        callback=on_event,
    )
