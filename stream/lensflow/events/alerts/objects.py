"""Alerts about one object: for each visit, entry or crossing, and never while it is parked."""

from __future__ import annotations

import math
from collections.abc import Iterator
from datetime import datetime
from typing import NamedTuple

from lensflow.core.errors import ConfigError, suggest
from lensflow.core.events import Details
from lensflow.core.frame import Frame
from lensflow.core.info import PipelineInfo
from lensflow.core.parked import is_parked
from lensflow.core.step import StepContext
from lensflow.events.alerts.rules import AlertRule, AlertRules
from lensflow.events.alerts.visits import Visits
from lensflow.events.object_state import ObjectState
from lensflow.steps.tracking.stationary import overlap
from lensflow.system.names import plain_label
from lensflow.system.tunables import tunables

_CROSSING_SECONDS = 30  # for which a crossing counts, beyond a rule's dwell
_UNMOVED = 0.5  # intersection over union


class _Occasion(NamedTuple):
    """A visit, an entry or a crossing that a rule matches."""

    place: tuple[str, ...]  # nothing, a zone, or a line with its direction
    number: float  # tells it from the earlier ones at that place
    details: Details


class ObjectAlerts:
    def __init__(self, rules: AlertRules) -> None:
        self._rules = rules
        self._visits = {name: Visits(rule.dwell) for name, rule in rules.items()}

    def check_labels(self, upstream: PipelineInfo) -> None:
        """Raise ConfigError for a rule that waits for a label which cannot come."""
        known = {*upstream.labels}
        if upstream.more_labels:
            if not upstream.detectors:
                return
            known.update(*(detector.labels for detector in upstream.detectors))
        for name, rule in self._rules.items():
            for label in rule.labels:
                if plain_label(label) not in map(plain_label, known):
                    raise ConfigError(
                        f"The alert '{name}' waits for '{label}', which this camera does not "
                        f"look for. {suggest(label, known)}"
                    )

    def due(self, state: ObjectState, frame: Frame, context: StepContext) -> Iterator[Details]:
        """The details of each alert that this sighting of an announced object raises."""
        now = frame.media_time
        state.note_sighting(now)
        if state.parked:
            state.origin = state.last.box
            if now - state.moving_at > tunables().parked_break:  # its leaving is news again
                state.alerted.clear()
        else:
            state.moving_at = now
        at_rest = state.parked or _may_be_parked(state)
        for name, rule in self._rules.items():
            matches = () if at_rest else _occasions(rule, state, now)
            fresh = [
                each for each in matches if state.alerted.get((name, *each.place)) != each.number
            ]
            if not (fresh or name in state.delayed):
                continue
            if not rule.is_armed(datetime.fromtimestamp(frame.time, context.time_zone)):
                state.delayed.pop(name, None)
                if rule.lines:  # a crossing is over, whereas a stay may outlast the pause
                    state.alerted |= {(name, *each.place): each.number for each in fresh}
                continue
            for occasion in fresh:
                state.alerted[name, *occasion.place] = occasion.number
                self._note(name, occasion.details, state, frame)
                yield from self._raise(name, state, frame, context)
            yield from self._raise(name, state, frame, context)

    def _note(self, name: str, details: Details, state: ObjectState, frame: Frame) -> None:
        """Make an alert wait for its turn, unless its visitor has had it under another track."""
        visits, zone = self._visits[name], details.get("zone")
        earlier = None if "line" in details else visits.predecessor(state, frame, zone)
        if earlier is None:
            state.delayed[name] = frame.media_time, details
        elif name in earlier.delayed:
            state.delayed[name] = earlier.delayed.pop(name)

    def _raise(
        self, name: str, state: ObjectState, frame: Frame, context: StepContext
    ) -> Iterator[Details]:
        now, cooldown = frame.media_time, self._rules[name].cooldown
        if name in state.delayed and now - context.alerted_at.get(name, -math.inf) >= cooldown:
            context.alerted_at[name] = now
            since, details = state.delayed.pop(name)
            self._visits[name].add(state, frame)
            late = {"delay": round(now - since, 2)} if now > since else {}
            yield {"alert": name, **details, **late, "message": _message(state, details)}


def _may_be_parked(state: ObjectState) -> bool:
    """Whether it has not moved since it was found: knowing it as parked takes some seconds."""
    could_park = is_parked(state.last.label, stationary=True) and state.last.label != "motion"
    return could_park and overlap(state.origin, state.last.box) > _UNMOVED


def _occasions(rule: AlertRule, state: ObjectState, now: float) -> list[_Occasion]:
    if rule.labels and plain_label(state.last.label) not in map(plain_label, rule.labels):
        return []
    stays = [
        _Occasion((zone,), stay.entries, {"zone": zone, "dwell": round(stay.seconds, 2)})
        for zone in rule.zones
        if (stay := state.zones[zone]).inside and stay.seconds >= rule.dwell
    ]
    if not rule.zones and now - state.began_at >= rule.dwell:
        stays = [_Occasion((), 0, {})]
    if not (rule.lines and stays):
        return stays
    return [
        _Occasion((line, way), moment, {**stays[0].details, "line": line, "direction": way})
        for (line, way), moment in state.crossed_at.items()
        if line in rule.lines and rule.direction in (None, way)
        if now - moment < rule.dwell + _CROSSING_SECONDS
    ]


def _message(state: ObjectState, details: Details) -> str:
    subject = plain_label(state.last.label).capitalize()
    if "line" in details:
        return f"{subject} crossed {details['line']}, going {details['direction']}"
    if zone := details.get("zone"):
        return f"{subject} in {zone}" if state.zones[zone].inside else f"{subject} was in {zone}"
    return f"{subject} in view"
