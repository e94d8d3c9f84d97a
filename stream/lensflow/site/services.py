"""The outputs that all cameras share."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

import platformdirs

from lensflow.config.resolve import Deployment
from lensflow.config.settings import RunSettings
from lensflow.core.events import Record
from lensflow.core.files import prepare_folder
from lensflow.core.stages import Sink
from lensflow.core.statistics import Statistics
from lensflow.sinks.json_lines import JsonLinesSink
from lensflow.sinks.mqtt.sink import MqttSink
from lensflow.site.dispatcher import EventDispatcher

if TYPE_CHECKING:
    from lensflow.sinks.descriptions.describer import Describer
    from lensflow.web.server import WebServer


def state_dir_of(settings: RunSettings) -> Path:
    return settings.state_dir or platformdirs.user_data_path("lensflow", False)


def shared_outputs(
    deployment: Deployment, statistics: Statistics, on_event: Callable[[Record], object] | None
) -> tuple[list[Sink], EventDispatcher | None]:
    """Nothing is opened yet. Where nobody wants events there is no journal, and no snapshot."""
    settings = deployment.settings
    state_dir = state_dir_of(settings)
    mqtt = (
        MqttSink(settings.mqtt, statistics, state_dir, whole_site=deployment.whole_site)
        if settings.mqtt
        else None
    )
    web = _web_server(deployment, statistics)
    # These open first: if another process has the outbox or the port, no file has been replaced.
    sinks: list[Sink] = [sink for sink in (web, mqtt) if sink]
    if settings.results:
        sinks.append(JsonLinesSink(settings.results, keep_earlier=deployment.live))
    if not (mqtt or web or settings.events or settings.describe or on_event):
        return sinks, None
    if mqtt or web or settings.snapshot_megabytes:
        prepare_folder(state_dir)  # now, before any other output has been replaced
    return sinks, EventDispatcher(
        statistics,
        state_dir=state_dir,
        snapshot_megabytes=settings.snapshot_megabytes,
        keeper=mqtt,
        file=settings.events,
        keep_earlier=deployment.live,
        readers=[reader for reader in (web.recent.add if web else None, on_event) if reader],
        describer=_describer(deployment, statistics),
    )


def _web_server(deployment: Deployment, statistics: Statistics) -> WebServer | None:
    if deployment.settings.web is None:
        return None
    from lensflow.web.server import WebServer  # aiohttp takes a while to import

    return WebServer(deployment.settings.web, statistics, state_dir_of(deployment.settings))


def _describer(deployment: Deployment, statistics: Statistics) -> Describer | None:
    if deployment.settings.describe is None:
        return None
    from lensflow.sinks.descriptions.describer import Describer

    return Describer(deployment.settings.describe, statistics.output("descriptions"))
