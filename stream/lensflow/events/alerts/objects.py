"""Alerts about one object: for each visit, entry or crossing, and never while it is parked."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from typing import NamedTuple

from lensflow.core.detection import Detection
from lensflow.core.events import Details
from lensflow.core.frame import Frame
from lensflow.core.parked import is_parked
from lensflow.core.records import rounded
from lensflow.core.result import Result
from lensflow.core.step import StepContext
from lensflow.events.alerts.arming import is_armed, take_turn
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
    def __init__(self, rules: AlertRules, named_labels: Collection[str] = ()) -> None:
        """Objects with the `named_labels` may be recognised, so an alert can wait for that."""
        self._rules, self._named_labels = rules, named_labels
        self._visits = {name: Visits(rule.dwell) for name, rule in rules.items()}

    def due(
        self, state: ObjectState, found: Detection, result: Result, context: StepContext
    ) -> Iterator[Details]:
        """The details of each alert that this sighting of an announced object raises."""
        frame, now = result.frame, result.frame.media_time
        state.note_sighting(now)
        if state.parked:
            state.origin = state.last.box
            if now - state.moving_at > tunables().parked_break:  # its leaving is news again
                state.alerted.clear()
        else:
            state.moving_at = now
        at_rest = state.parked or _may_be_parked(state)
        for name, rule in self._rules.items():
            if self._is_excepted(name, state):
                continue
            fits = not at_rest and rule.fits(found, result.classifications)
            matches = _occasions(rule, state, now) if fits else ()
            fresh = [
                each for each in matches if state.alerted.get((name, *each.place)) != each.number
            ]
            if not (fresh or name in state.delayed):
                continue
            if not is_armed(rule, context, frame.time):
                state.delayed.pop(name, None)
                if rule.lines:  # a crossing is over, whereas a stay may outlast the pause
                    state.alerted |= {(name, *each.place): each.number for each in fresh}
                continue
            for occasion in fresh:
                state.alerted[name, *occasion.place] = occasion.number
                # Its events have its mean score, which may be below the one that matched.
                score = {"score": rounded(found.score, 3)} if rule.min_score else {}
                self._note(name, {**occasion.details, **score}, state, frame)
                yield from self._raise(name, state, frame, context)
            yield from self._raise(name, state, frame, context)

    def overdue(
        self, state: ObjectState, frame: Frame | None, context: StepContext, *, ended: bool
    ) -> Iterator[Details]:
        """The alerts that have waited in vain for the name of an object which is out of sight."""
        for name, rule in self._rules.items():
            waits = rule.except_names and not self._is_excepted(name, state)
            if frame and waits and is_armed(rule, context, frame.time):
                yield from self._raise(name, state, frame, context, ended=ended)

    def _is_excepted(self, name: str, state: ObjectState) -> bool:
        """Whether its name silences the rule. Once it has lost that name, it is a new visitor."""
        if self._rules[name].excepts(state.last):
            state.excepted_by.add(name)
            if state.delayed.pop(name, None):
                self._visits[name].remove(state)  # so that a next track is not taken to be told of
            state.alerted |= {(name, *way): at for way, at in state.crossed_at.items()}
            return True
        if name in state.excepted_by:
            state.excepted_by.remove(name)
            stays = [(name,), *((name, zone) for zone in state.zones)]
            state.alerted = {key: at for key, at in state.alerted.items() if key not in stays}
        return False

    def _note(self, name: str, details: Details, state: ObjectState, frame: Frame) -> None:
        """Make an alert wait for its turn, unless its visitor has had it under another track."""
        visits, zone = self._visits[name], details.get("zone")
        earlier = None if "line" in details else visits.predecessor(state, frame, zone)
        if earlier is None:
            state.delayed[name] = frame.media_time, details
            if self._rules[name].except_names:  # so that one alert waits, if its track breaks
                visits.add(state, frame)
        elif name in earlier.delayed:
            state.delayed[name] = earlier.delayed.pop(name)

    def _raise(
        self, name: str, state: ObjectState, frame: Frame, context: StepContext, ended: bool = False
    ) -> Iterator[Details]:
        now, rule, found = frame.media_time, self._rules[name], state.last
        if name not in state.delayed:
            return
        may_be_named = rule.except_names and not found.name and found.label in self._named_labels
        if may_be_named and not ended and now - state.delayed[name][0] < rule.name_wait:
            return
        if take_turn(name, rule, context, now):
            since, details = state.delayed.pop(name)
            if state.seen_at == now:  # or else its box holds only the background
                self._visits[name].add(state, frame)
            late = {"delay": round(now - since, 2)} if now > since else {}
            yield {"alert": name, **details, **late, "message": _message(rule, state, details)}


def _may_be_parked(state: ObjectState) -> bool:
    """Whether it has not moved since it was found: knowing it as parked takes some seconds."""
    could_park = is_parked(state.last.label, stationary=True) and state.last.label != "motion"
    return could_park and overlap(state.origin, state.last.box) > _UNMOVED


def _occasions(rule: AlertRule, state: ObjectState, now: float) -> list[_Occasion]:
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


def _message(rule: AlertRule, state: ObjectState, details: Details) -> str:
    subject = state.last.name or plain_label(state.last.label).capitalize()
    if answers := rule.answers_in(state.last.classifications):
        subject += f" ({', '.join(map(plain_label, answers.values()))})"
    if "line" in details:
        return f"{subject} crossed {details['line']}, going {details['direction']}"
    if zone := details.get("zone"):
        return f"{subject} in {zone}" if state.zones[zone].inside else f"{subject} was in {zone}"
    return f"{subject} in view"
