"""Alerts on how many objects are in a zone, or in view."""

from __future__ import annotations

import math
from collections.abc import Collection, Iterator

from lensflow.core.events import Details
from lensflow.core.result import Result
from lensflow.core.step import StepContext
from lensflow.events.alerts.lasting import LastingAlert, Moment
from lensflow.events.alerts.rules import AlertRule, AlertRules
from lensflow.events.object_state import ObjectState


class CountAlerts:
    """Each of a rule's zones is counted by itself."""

    def __init__(self, rules: AlertRules) -> None:
        self._alerts = [
            (zone, LastingAlert(name, rule))
            for name, rule in rules.items()
            for zone in rule.zones or [None]
        ]

    def due(
        self, states: Collection[ObjectState], result: Result, context: StepContext
    ) -> Iterator[tuple[str, Details]]:
        now = Moment(result.frame.media_time, result.frame.time)
        for zone, alert in self._alerts:
            tracked = [
                state
                for state in states
                if state.announced and (zone is None or state.zones[zone].inside)
                if alert.rule.fits(state.last, result.classifications)
            ]
            seen = sum(state.seen_at == now.seconds for state in tracked)
            yield from alert.update(_found(alert.rule, zone, seen, len(tracked)), now, context)

    def interrupt(self) -> None:
        for _, alert in self._alerts:
            alert.interrupt()


def _found(rule: AlertRule, zone: str | None, seen: int, tracked: int) -> Details | None:
    """A track that is lost for now makes no crowd, and leaves no place empty."""
    most = math.inf if rule.max_count is None else rule.max_count
    if seen < (rule.min_count or 0) or tracked > most:
        return None
    count, label = seen if rule.min_count else tracked, " or ".join(rule.labels) or "object"
    message = f"{label.capitalize()} count in {zone or 'view'}: {count}"
    return {"label": label, **({"zone": zone} if zone else {}), "count": count, "message": message}
