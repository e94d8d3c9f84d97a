"""All that the page asks for every second."""

from __future__ import annotations

import time
from collections.abc import Iterator
from dataclasses import asdict
from functools import partial

from aiohttp import web

from lensflow.config.settings import ConfigFile
from lensflow.config.spec import SiteSpec
from lensflow.core.control import SiteControl
from lensflow.core.errors import OutputError
from lensflow.core.info import CameraInfo
from lensflow.core.records import Record, timestamp
from lensflow.storage.search import Query
from lensflow.storage.store import SiteStore
from lensflow.storage.visits import count_unseen
from lensflow.system.monitor import SiteMonitor
from lensflow.system.statistics import storage_report
from lensflow.vision.annotate import legend
from lensflow.web.authentication import ROLE
from lensflow.web.rate_history import RateHistory

_EXPIRY_SECONDS = 60  # within which visits that have expired leave the unseen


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
            "editable": spec.editable,
            "has_token": bool(settings.web and settings.web.secret_token()),
        }
        self._stored = 0  # the newest event by its time need not be the last to be stored
        self._counted: tuple[object, Record | None] = None, None
        store.subscribe(self._note_events)

    def _note_events(self) -> None:
        self._stored += 1

    async def serve(self, request: web.Request) -> web.Response:
        now: Record = {"latest_event": self._stored, "seen_changes": self._store.changes}
        now["unseen"] = await self._unseen()
        known, reports = self._monitor.cameras, self._history.report()["cameras"]
        effects, settings = self._control.effects(), self._control.settings()
        cameras = [
            {"name": name, "history": list(self._history.points.get(name, ())), **report}
            | {"since": known[name].state.since, "has_effect": name in effects}
            | {"switches": known[name].switches, "recording": known[name].state.is_recording}
            | {"clip_source_fault": known[name].state.clip_source_fault}
            | {"alert_destinations": _alert_destinations(settings, name, known[name].info)}
            | _layout(known[name].info)
            for name, report in reports.items()
            if name in known
        ]
        now |= {"cameras": cameras, "time": time.time()}
        now["time_zone"] = getattr(settings.zone, "key", None)
        now |= {"mode": self._monitor.mode, "modes": self._monitor.modes}
        now["storage"] = storage_report(self._monitor)
        now["delivery_faults"] = list(_delivery_faults(self._monitor))
        return web.json_response(self._constants | now | {"role": request[ROLE]})

    async def _unseen(self) -> Record | None:
        """None while the database cannot be read, which must not stop the live view."""
        version = self._stored, self._store.changes, time.time() // _EXPIRY_SECONDS
        if version != self._counted[0]:
            try:
                count = await self._store.read(partial(count_unseen, query=Query()))
            except OutputError:
                return None
            self._counted = version, count
        return self._counted[1]


def _alert_destinations(settings: ConfigFile, name: str, camera: CameraInfo | None) -> list[str]:
    """Those that are sent alerts of this camera, whatever their labels and zones."""
    rules = set(camera.pipeline.alerts if camera else ())
    webhooks = [
        title
        for title, each in settings.webhooks.items()
        if {"all", "alert"}.intersection(each.types)
        and (not each.cameras or name in each.cameras)
        and (not each.alerts or rules.intersection(each.alerts))
    ]
    return [*webhooks, *(["MQTT"] if settings.mqtt else [])]


def _delivery_faults(monitor: SiteMonitor) -> Iterator[str]:
    for name, each in monitor.destinations.items():
        if each.failing and (backlog := each.backlog()):
            wait = "event waits" if backlog == 1 else "events wait"
            yield f"{backlog} {wait} for {name}: {each.last_error}"
        if refused := each.set_aside():
            yield f"{name} refused {refused} event{'s' * (refused > 1)}."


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
