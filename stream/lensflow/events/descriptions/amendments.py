"""Brings a visit's description and its alerts together, whichever comes first."""

from __future__ import annotations

import time
from collections import OrderedDict
from dataclasses import dataclass, field, replace

from lensflow.core.detection import Detection
from lensflow.core.events import Event, unique_id
from lensflow.core.records import timestamp

_MOST_VISITS, _MOST_ALERTS = 200, 5
_RECOGNISED = ("name", "plate", "colour", "signature")


@dataclass(slots=True)
class _Visit:
    description: str | None = None
    alerts: list[Event] = field(default_factory=list)  # that went out without one
    latest: Detection | None = None  # which may have been recognised since its picture was taken


class Amendments:
    def __init__(self) -> None:
        self._visits: OrderedDict[tuple[str, str], _Visit] = OrderedDict()

    def completed(self, event: Event) -> Event:
        """An alert with its description, if that is known. Otherwise it is kept until then."""
        if waiting := self._visits.get((event.camera, event.visit_id)):
            waiting.latest = event.subject
        if event.type != "alert":
            return event
        if (visit := self._visit_of(event)).description:
            return replace(event, details={**event.details, "description": visit.description})
        visit.alerts = [*visit.alerts, event][-_MOST_ALERTS:]
        return event

    def expect(self, event: Event) -> None:
        """Follow its visit from here on, since it is to be described."""
        self._visit_of(event)

    def updates_for(self, described: Event, description: str) -> list[Event]:
        """An `update` that `amends` each of the visit's alerts, or else a plain one."""
        visit = self._visit_of(described)
        alerts, visit.alerts = visit.alerts, []
        if described.type != "alert":  # or else the next alert gets one of its own
            visit.description = description
        if described.subject and visit.latest:  # or the update would take these back
            known = {key: getattr(visit.latest, key) for key in _RECOGNISED}
            described = replace(described, subject=replace(described.subject, **known))
        update = replace(
            described,
            type="update",
            id=unique_id(),
            time=time.time(),
            object_id=described.visit_id,
            details={"label": described.label, "description": description},
        )
        return [_amending(alert, update) for alert in alerts] or [update]

    def forget(self, camera: str) -> None:
        for key in [key for key in self._visits if key[0] == camera]:
            del self._visits[key]

    def _visit_of(self, event: Event) -> _Visit:
        key = event.camera, event.visit_id
        visit = self._visits[key] = self._visits.pop(key, _Visit())
        if len(self._visits) > _MOST_VISITS:
            self._visits.popitem(last=False)
        return visit


def _amending(alert: Event, update: Event) -> Event:
    amends = {"id": alert.id, "time": timestamp(alert.time)}
    amends |= {key: alert.details.get(key, "") for key in ("alert", "message")}
    details = {**update.details, "amends": amends}
    return replace(
        update, id=unique_id(), details=details, snapshot=alert.snapshot, files=alert.files
    )
