"""Rules that want or except names."""

from dataclasses import replace

import pytest

from lensflow.core.info import PipelineInfo
from lensflow.core.step import Step, StepContext
from lensflow.events.alerts.on_events import EventAlerts
from lensflow.events.alerts.rules import AlertRule
from lensflow.events.step import EventStep
from lensflow.steps.tracking.track import TrackObjects
from support.scenes import over_time, play, thing


class Naming(Step):
    def __init__(self, name_at):
        self._name_at = name_at

    async def process(self, result):
        name = self._name_at(result.frame.media_time)
        tracks = [replace(t, detection=replace(t.detection, name=name)) for t in result.tracks]
        return replace(result, tracks=tuple(tracks))


def events_of(name_at, seen=lambda t: t < 8, label="person", **rule):
    step = EventStep(alerts={"visitor": AlertRule(cooldown=0, **rule)})
    step.connect(PipelineInfo(named_labels=("person",)))
    moments = over_time(12, lambda t: [thing(100 + 40 * t, label=label)] if seen(t) else [])
    return play([TrackObjects(patience=1), Naming(name_at), step], moments)[1]


def alerts(*given, **rule):
    raised = (each for each in events_of(*given, **rule) if each["type"] == "alert")
    return [(round(each["media_time"]), each["message"]) for each in raised]


def from_second(first, name, until=99):
    return lambda t: name if first <= t < until else None


@pytest.mark.parametrize(
    ("name_at", "rule", "expected"),
    [
        (from_second(2, "Zoë"), {"except_names": "ZOE\u0308"}, []),
        (from_second(2, "Zoë"), {"except_names": "all"}, []),
        (from_second(2, "Ben"), {"except_names": "Zoë"}, [(2, "Ben in view")]),
        (from_second(0, None), {"except_names": "all"}, [(4, "Person in view")]),
        (from_second(0, None), {"except_names": "all", "name_wait": 0}, [(0, "Person in view")]),
        (from_second(6, "Zoë"), {"except_names": "all"}, [(4, "Person in view")]),
        (from_second(1, "Zoë", until=3), {"except_names": "all"}, [(7, "Person in view")]),
        (from_second(3, "Zoë"), {"names": "zoë"}, [(3, "Zoë in view")]),
        (from_second(3, "Ben"), {"names": "zoë"}, []),
        (from_second(0, None), {"names": "all"}, []),
        (from_second(1, "Zoë"), {"except_names": "all", "min_count": 1, "dwell": 3}, []),
    ],
)
def test_a_rule_goes_by_the_name(name_at, rule, expected):
    assert alerts(name_at, **rule) == expected


def test_a_stranger_who_leaves_before_the_wait_is_over_raises_an_alert_all_the_same():
    events = events_of(from_second(0, None), lambda t: t < 1.5, except_names="all")
    assert [each["type"] for each in events] == ["new", "alert", "end"]


def test_what_cannot_be_named_is_not_waited_for():
    [(when, _)] = alerts(from_second(0, None), lambda t: t < 8, "dog", except_names="all")
    assert when <= 1


def test_a_broken_track_raises_one_alert_and_hands_on_no_name():
    def seen(t):
        return t < 1.5 or 3.2 < t < 11

    assert len(alerts(from_second(0, None), seen, except_names="all")) == 1
    [(when, _)] = alerts(from_second(1, "Zoë", until=3), seen, except_names="all")
    assert when >= 7


def test_a_name_is_told_as_soon_as_it_is_known():
    events = events_of(from_second(2, "Zoë"), names="Ben")
    told = [(e["type"], e.get("name")) for e in events]
    assert told == [("new", None), ("update", "Zoë"), ("end", "Zoë")]
    assert events[1]["media_time"] == 2


@pytest.mark.parametrize(
    ("name_at", "seconds", "expected"),
    [
        (from_second(2, "Zoë"), 8, []),
        (from_second(0, None), 8, [4]),
        (from_second(0, None), 1, [2]),
    ],
)
def test_a_rule_on_events_waits_for_the_name_too(name_at, seconds, expected):
    moments = over_time(10, lambda t: [thing(100 + 40 * t)] if t < seconds else [])
    results, _ = play([TrackObjects(patience=1), Naming(name_at), EventStep()], moments)
    rules = EventAlerts({"visitor": AlertRule(types="new", except_names="all")}, StepContext())
    events = []
    for result in results:
        events += rules.with_alerts(result.events)
        events += rules.overdue(result.frame.media_time, result.frame.time)
    assert [round(each.media_time) for each in events if each.type == "alert"] == expected
