"""Decides when an object deserves an alert: once a visit, and never while it is parked."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime

from lensflow.core.errors import ConfigError, suggest
from lensflow.core.events import Details
from lensflow.core.frame import Frame
from lensflow.core.info import PipelineInfo
from lensflow.core.parked import is_parked
from lensflow.core.step import StepContext
from lensflow.core.transform import Floats
from lensflow.events.alert_rules import AlertRule, AlertRules
from lensflow.events.object_state import ObjectState
from lensflow.steps.tracking.stationary import overlap
from lensflow.steps.tracking.tracker import appearance_of
from lensflow.system.names import plain_label
from lensflow.system.tunables import tunables

_HIDDEN_SECONDS = 15  # after which someone who comes back is on another visit
_ALIKE = 0.75  # the cosine between two sightings' colours
_HAND_OVER_SECONDS = 0.5  # for which a lost track and its successor may both be seen
_CROSSING_SECONDS = 30  # for which a crossing counts, beyond a rule's dwell
_UNMOVED, _SAME_PLACE = 0.5, 0.3  # intersections over union


@dataclass(frozen=True, slots=True)
class _Visit:
    state: ObjectState
    appearance: Floats


class Alerts:
    def __init__(self, rules: AlertRules) -> None:
        self._rules = rules
        self._visits: dict[str, list[_Visit]] = {name: [] for name in rules}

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
        if state.parked:
            state.origin = state.last.box
            if now - state.moving_at > tunables().parked_break:  # its leaving is news again
                state.alerted.clear()
            return
        state.moving_at = now
        if _may_be_parked(state):
            return
        for name, rule in self._rules.items():
            if name in state.alerted or (details := _match(rule, state, now)) is None:
                continue
            if not rule.is_armed(datetime.fromtimestamp(frame.time, context.time_zone)):
                continue
            state.alerted.add(name)
            is_new = self._is_a_new_visit(name, state, frame)
            if is_new and now - context.alerted_at.get(name, -math.inf) >= rule.cooldown:
                context.alerted_at[name] = now
                yield {"alert": name, **details, "message": _message(state, details)}

    def _is_a_new_visit(self, rule: str, state: ObjectState, frame: Frame) -> bool:
        visit = _Visit(state, appearance_of(frame.bgr, state.last.box))
        horizon = frame.media_time - tunables().parked_break - self._rules[rule].dwell
        recent = [each for each in self._visits[rule] if each.state.seen_at > horizon]
        earlier = next((each for each in recent if _goes_on(each, visit, frame)), None)
        self._visits[rule] = [*(each for each in recent if each is not earlier), visit]
        return earlier is None


def _may_be_parked(state: ObjectState) -> bool:
    """Whether it has not moved since it was found: knowing it as parked takes some seconds."""
    could_park = is_parked(state.last.label, stationary=True) and state.last.label != "motion"
    return could_park and overlap(state.origin, state.last.box) > _UNMOVED


def _match(rule: AlertRule, state: ObjectState, now: float) -> dict[str, str | float] | None:
    if rule.labels and plain_label(state.last.label) not in map(plain_label, rule.labels):
        return None
    details: dict[str, str | float] = {}
    if rule.zones:
        stays = ((name, state.zones[name]) for name in rule.zones)
        inside = [name for name, stay in stays if stay.inside and stay.seconds >= rule.dwell]
        if not inside:
            return None
        details = {"zone": inside[0], "dwell": round(state.zones[inside[0]].seconds, 2)}
    elif now - state.began_at < rule.dwell:
        return None
    for (line, direction), moment in state.crossed_at.items():
        is_recent = now - moment < rule.dwell + _CROSSING_SECONDS
        if line in rule.lines and rule.direction in (None, direction) and is_recent:
            return {**details, "line": line, "direction": direction}
    return None if rule.lines else details


def _goes_on(earlier: _Visit, later: _Visit, frame: Frame) -> bool:
    """Whether the one was lost shortly before the other was found, and is the same visitor."""
    lost, found = earlier.state, later.state
    gap = found.began_at - lost.seen_at
    is_unseen = lost.seen_at < frame.media_time and -_HAND_OVER_SECONDS < gap < _HIDDEN_SECONDS
    if lost.last.label != found.last.label or not is_unseen:
        return False
    left, _, right, _ = lost.last.box
    right_there = overlap(lost.last.box, found.origin) > _SAME_PLACE
    alike = float(earlier.appearance @ later.appearance) > _ALIKE
    has_walked_out = min(left, frame.width - right) < (right - left) / 2
    return right_there and alike if has_walked_out else right_there or alike


def _message(state: ObjectState, details: Details) -> str:
    subject = plain_label(state.last.label).capitalize()
    if "line" in details:
        return f"{subject} crossed {details['line']}, going {details['direction']}"
    return f"{subject} in {details['zone']}" if "zone" in details else f"{subject} in view"
