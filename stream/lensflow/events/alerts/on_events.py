"""Alerts on events of any type, whichever step or command has raised them."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from lensflow.core.detection import Classifications
from lensflow.core.events import Event, unique_id
from lensflow.core.result import Result
from lensflow.core.step import StepContext
from lensflow.events.alerts.arming import is_armed, take_turn
from lensflow.events.alerts.rules import AlertRule, AlertRules
from lensflow.system.names import plain_label


class EventAlerts:
    """One camera's rules that have `types`. It is shown all of that camera's events, in order."""

    def __init__(self, rules: AlertRules, context: StepContext) -> None:
        self._rules = {name: rule for name, rule in rules.items() if rule.types}
        self._context = context
        self._zones: defaultdict[str | None, set[str]] = defaultdict(set)  # of each open object
        self._delayed: dict[tuple[str, str], Event] = {}  # by rule and object
        self._of_the_frame: Classifications = {}
        self._of_tracks: dict[int | None, Classifications] = {}

    def note_answers(self, result: Result) -> None:
        """Keep a finished frame's answers, for events that come before the classifier's step."""
        self._of_the_frame = result.classifications
        self._of_tracks = {each.track: each.classifications for each in result.objects}

    def with_alerts(self, events: Sequence[Event]) -> Sequence[Event]:
        """The events, each followed by its alerts."""
        if not self._rules:
            return events
        return [each for event in events for each in (event, *self._alerts_on(event))]

    def overdue(self, media_time: float, unix_time: float) -> list[Event]:
        """The alerts that have waited for a cooldown or a name, of objects still there."""
        due = []
        for (name, subject), event in list(self._delayed.items()):
            if not is_armed(self._rules[name], self._context, unix_time):
                del self._delayed[name, subject]
            elif media_time - event.media_time >= _wait_for(self._rules[name], event):
                due += self._late(name, subject, media_time, unix_time)
        return due

    def _late(self, name: str, subject: str, media_time: float, unix_time: float) -> list[Event]:
        if not take_turn(name, self._rules[name], self._context, media_time):
            return []
        event = self._delayed.pop((name, subject))
        late = {**event.details, "delay": round(media_time - event.media_time, 2)}
        return [_alert(name, replace(event, time=unix_time, media_time=media_time, details=late))]

    def _alerts_on(self, event: Event) -> Iterator[Event]:
        if event.type == "zone_enter":
            self._zones[event.object_id].add(event.details["zone"])
        for name, rule in self._rules.items():
            if waiting := self._delayed.get(key := (name, event.visit_id)):
                if event.subject and rule.excepts(event.subject):
                    del self._delayed[key]
                elif event.type == "end" and _wait_for(rule, waiting):  # a stranger has gone
                    yield from self._late(*key, event.media_time, event.time)
            if not (self._matches(rule, event) and is_armed(rule, self._context, event.time)):
                continue
            # A doorbell's cooldown must not swallow a door contact, which cannot wait its turn.
            turn = name if event.object_id else f"{name}/{event.type}/{event.label}"
            if _wait_for(rule, event):
                self._delayed.setdefault(key, event)
            elif take_turn(turn, rule, self._context, event.media_time):
                self._delayed.pop((name, event.visit_id), None)
                yield _alert(name, event)
            elif event.object_id:
                self._delayed[name, event.object_id] = event
        if event.type == "zone_leave":
            self._zones[event.object_id].discard(event.details["zone"])
        elif event.type == "end":
            self._zones.pop(event.object_id, None)
            self._delayed = {k: v for k, v in self._delayed.items() if k[1] != event.object_id}

    def _matches(self, rule: AlertRule, event: Event) -> bool:
        details = event.details
        zones = {details["zone"]} if "zone" in details else self._zones.get(event.object_id, set())
        if event.subject:
            earlier = self._of_tracks.get(event.subject.track, {})
            fits = rule.fits(event.subject, {**self._of_the_frame, **earlier})
        else:
            # A sensor's event comes before its frame is finished.
            own = {event.label: ((details["state"], 1.0),)} if "state" in details else {}
            is_answered = rule.answers_in({**self._of_the_frame, **own}) is not None
            needs_an_object = rule.min_score or rule.names
            fits = rule.has_label(event.label) and is_answered and not needs_an_object
        return (
            event.type in rule.types
            and fits
            and not details.get("initial")
            and (not rule.zones or not zones.isdisjoint(rule.zones))
            and (not rule.lines or details.get("line") in rule.lines)
            and rule.direction in (None, details.get("direction"))
        )


def _wait_for(rule: AlertRule, event: Event) -> float:
    """Seconds for which the event's object may yet get a name that the rule excepts."""
    is_unnamed = event.object_id and event.subject and not event.subject.name
    return rule.name_wait if rule.except_names and is_unnamed and event.type != "end" else 0


def _alert(name: str, event: Event) -> Event:
    """It belongs to the event's visit, and so shares its clip."""
    what = [(event.subject and event.subject.name) or plain_label(event.label).capitalize()]
    if event.type not in ("trigger", event.label):
        what.append(plain_label(event.type))
    details = {"message": ": ".join(what), **event.details, "alert": name, "cause": event.type}
    if event.subject is None:
        details["label"] = event.label
    return replace(event, type="alert", id=unique_id(), object_id=event.visit_id, details=details)
