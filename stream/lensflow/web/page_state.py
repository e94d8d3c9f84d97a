"""All that the page asks for every second."""

from __future__ import annotations

import time
from collections.abc import Iterator
from dataclasses import asdict

from aiohttp import web

from lensflow.config.spec import SiteSpec
from lensflow.core.control import SiteControl
from lensflow.core.info import CameraInfo
from lensflow.core.records import Record, timestamp
from lensflow.storage.search import Query
from lensflow.storage.store import SiteStore
from lensflow.system.monitor import SiteMonitor
from lensflow.system.statistics import storage_report
from lensflow.vision.annotate import legend
from lensflow.web.authentication import ROLE
from lensflow.web.rate_history import RateHistory


class PageState:
    def __init__(
        self,
        spec: SiteSpec,
        monitor: SiteMonitor,
        history: RateHistory,
        store: SiteStore,
        control: SiteControl,
    ) -> None:
        self._monitor, self._history, self._store, self._control = monitor, history, store, control
        settings = spec.settings
        self._constants = {
            "started": timestamp(time.time()),
            "time_zone": getattr(settings.zone, "key", None),
            "editable": spec.editable,
            "has_token": bool(settings.web and settings.web.secret_token()),
        }

    async def serve(self, request: web.Request) -> web.Response:
        known, reports = self._monitor.cameras, self._history.report()["cameras"]
        effects = self._control.effects()
        cameras = [
            {"name": name, "history": list(self._history.points.get(name, ())), **report}
            | {"since": known[name].state.since, "has_effect": name in effects}
            | {"switches": known[name].switches}
            | _layout(known[name].info)
            for name, report in reports.items()
            if name in known
        ]
        latest = next((record["id"] for record in await self._store.latest(Query(), 1)), None)
        now = {"cameras": cameras, "latest_event": latest, "time": time.time()}
        now |= {"mode": self._monitor.mode, "modes": self._monitor.modes}
        now["storage"] = storage_report(self._monitor)
        now["delivery_faults"] = list(_delivery_faults(self._monitor))
        return web.json_response(self._constants | now | {"role": request[ROLE]})


def _delivery_faults(monitor: SiteMonitor) -> Iterator[str]:
    for name, each in monitor.destinations.items():
        if each.failing and (backlog := each.backlog()):
            yield f"{backlog} events wait for {name}: {each.last_error}"
        if refused := each.set_aside():
            yield f"{name} refused {refused} events. 'lensflow history resend' sends them again."


def _layout(camera: CameraInfo | None) -> Record:
    """The camera's legend, zones and lines, and how it is to be shown."""
    if camera is None:
        return {}
    info = camera.pipeline
    many = info.more_labels and any(len(each.labels) > 1 for each in info.detectors)
    classes = info.masks[-1] if info.masks else ()
    labels = ["object"] if many else info.event_labels
    entries = legend(classes, info.overlay, labels, marked=bool(info.zones or info.lines))
    return {
        "own_video": camera.shows_own_video,
        "paints": camera.paints,
        "rotate": camera.rotate,
        "privacy": camera.privacy,
        "records": camera.records,
        "saves_video": camera.saves_video,
        "has_alerts": bool(info.alerts),
        "reframes": camera.reframes,
        "fps_limit": camera.fps_limit,
        "labels": info.event_labels,
        "legend": entries if camera.paints else [],
        "zones": [{"name": name, **asdict(zone)} for name, zone in info.zones.items()],
        "lines": [{"name": name, "points": points} for name, points in info.lines.items()],
    }
