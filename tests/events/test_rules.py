"""Rules on counts, scores, answers, events and the camera's view."""

from types import SimpleNamespace

import numpy as np
import pytest
import yaml

import lensflow
from lensflow.core.control import Controls
from lensflow.core.events import Event
from lensflow.core.step import StepContext
from lensflow.events.alerts.lasting import Moment
from lensflow.events.alerts.on_events import EventAlerts
from lensflow.events.alerts.picture_steps import ViewAlerts
from lensflow.events.alerts.rules import AlertRule
from lensflow.events.filters import EventFilter
from lensflow.events.step import EventStep
from lensflow.site.watchdog import _Watch
from lensflow.steps.options import Zone
from lensflow.steps.tracking.track import TrackObjects
from lensflow.system.monitor import CameraState
from support.media import write_video
from support.networks import colour_namer, fixed_detector
from support.scenes import YARD, over_time, play, thing

PORCH = {"porch": Zone(points=[[0.5, 0], [1, 0], [1, 1], [0.5, 1]])}


def alerts(moments, controls=Controls, **rule):
    step = EventStep(zones=PORCH, alerts={"rule": AlertRule(cooldown=0, **rule)})
    step.context = StepContext(controls=controls)
    return [each for each in play([TrackObjects(), step], moments)[1] if each["type"] == "alert"]


def queue(t):
    """Two are in the porch from 5 to 12 s and from 20 s on, and nobody until 2 s."""
    stays = ((100, 0, 30), (400, 2, 30), (500, 5, 12), (580, 20, 30))
    return [thing(x + 8 * np.sin(t)) for x, came, went in stays if came <= t < went]


@pytest.mark.parametrize(
    ("rule", "found"),
    [
        ({"zones": "porch", "min_count": 2}, [(5, 2), (20, 2)]),
        ({"zones": "porch", "min_count": 2, "dwell": 6}, [(11, 2)]),
        ({"zones": "porch", "min_count": 3}, []),
        ({"min_count": 3, "labels": "person"}, [(5, 3), (20, 3)]),
        ({"min_count": 1, "labels": "car"}, []),
        ({"zones": "porch", "max_count": 0, "dwell": 1}, [(1, 0)]),
        ({"zones": "porch", "max_count": 0}, []),
    ],
)
def test_a_count_raises_one_alert_each_time_that_it_has_held(rule, found):
    raised = alerts(over_time(25, queue), **rule)
    assert [(int(each["media_time"]), each["count"]) for each in raised] == found


def test_a_reload_can_tell_a_dwell_of_0_from_the_default():
    assert AlertRule(faults="offline", dwell=0) != AlertRule(faults="offline", dwell=None)


def test_a_score_counts_from_the_first_sure_sighting():
    nearing = over_time(6, lambda t: [thing(100 + 30 * t, score=0.6 if t < 4 else 0.9)])
    [alert] = alerts(nearing, min_score=0.8)
    assert (alert["media_time"], alert["score"]) == (4, 0.9)


@pytest.mark.parametrize(
    ("before", "rule"), [(Controls(alerts=False), {}), (Controls(mode="home"), {"modes": "away"})]
)
def test_someone_who_is_there_raises_an_alert_only_once_the_rule_is_armed(before, rule):
    now = [before]

    def moments():
        for moment in over_time(6, lambda t: [thing(100 + 30 * t)]):
            now[0] = before if moment[0] < 3 else Controls(mode="away")
            yield moment

    assert [each["media_time"] for each in alerts(moments(), lambda: now[0], **rule)] == [3]


def event(kind, at, who=None, **details):
    subject = thing(100) if who else None
    return Event(
        type=kind,
        camera="c",
        time=at,
        media_time=at,
        object_id=who,
        subject=subject,
        details=details,
    )


def raised_on(events, **rule):
    rules, found = EventAlerts({"rule": AlertRule(**rule)}, StepContext()), []
    for each in events:
        found += [*rules.overdue(each.media_time, each.time), *rules.with_alerts([each])]
    return [(e.media_time, e.object_id, e.details["message"]) for e in found if e.type == "alert"]


def test_an_event_in_a_cooldown_raises_its_alert_later_if_its_object_is_still_there():
    fallen = [event("fallen", at, who) for at, who in enumerate("abc")]
    later = [event("end", 5, "b"), event("update", 31, "a"), event("update", 70, "a")]
    assert raised_on(fallen + later, types="fallen") == [
        (0, "a", "Person: fallen"),
        (31, "c", "Person: fallen"),
    ]


def test_an_event_is_in_the_zones_that_its_object_is_in():
    story = ["fallen", "zone_enter", "fallen", "zone_leave", "fallen"]
    where = {kind: {"zone": "porch"} for kind in story if "zone" in kind}
    events = [event(kind, at, "a", **where.get(kind, {})) for at, kind in enumerate(story)]
    assert [at for at, *_ in raised_on(events, types="fallen", zones="porch", cooldown=0)] == [2]


def test_a_bell_rung_twice_is_one_alert_and_does_not_swallow_another_trigger():
    events = [event("trigger", at, label=x) for at, x in enumerate(["bell", "bell", "door", "x"])]
    raised = raised_on(events, types="trigger", labels="bell, door")
    assert [message for *_, message in raised] == ["Bell", "Door"]


def test_a_fault_that_has_been_told_does_not_hide_the_next():
    rules = {"trouble": AlertRule(faults="offline, not_recording", dwell=2, cooldown=0)}
    spec = SimpleNamespace(alert_rules=rules, settings=SimpleNamespace(is_live=True))
    watch, state, told = _Watch(spec, StepContext()), CameraState(), []
    state.set_controls(Controls(record=True))
    for t in range(12):
        state.status, state.cause = ("online", None) if t < 5 else ("offline", "gone")
        told += [(t, kind, each["fault"]) for kind, each in watch.due(state, Moment(t, t))]
    assert told == [(2, "alert", "not_recording"), (7, "alert", "offline")]


def test_a_filter_on_rules_keeps_out_another_rules_recovery():
    wanted = EventFilter(types="all", alerts="slow")
    events = [{"type": "recovered", "alert": name} for name in ("slow", "other")]
    assert [wanted.wants(each) for each in (*events, {"type": "new"})] == [True, False, True]


VIEWS = {
    "covered": np.full_like(YARD, 70),
    "turned": YARD[::-1, ::-1],
    "dim": YARD // 4,
    "infrared": 255 - YARD,
    "half hidden": np.hstack([YARD[:, :320], np.full_like(YARD[:, 320:], 70)]),
}


@pytest.mark.parametrize("view", VIEWS)
@pytest.mark.parametrize("seconds", [3, 8])
def test_a_view_that_is_lost_for_long_enough_raises_an_alert_and_then_recovers(view, seconds):
    moments = [(t, VIEWS[view] if 2 <= t < 2 + seconds else YARD, []) for t in range(16)]
    step = ViewAlerts({"rule": AlertRule(faults="covered, turned", dwell=5)})
    found = [(e["type"], e["media_time"], e["fault"]) for e in play([step], moments)[1]]
    is_lost = view in ("covered", "turned") and seconds == 8
    assert found == [("alert", 7, view), ("recovered", 13, view)] * is_lost


def run(folder, video, steps, **settings):
    (folder / "recipe.yaml").write_text(yaml.safe_dump({"steps": steps}))
    events = []
    lensflow.run(video, pipeline=str(folder / "recipe.yaml"), on_event=events.append, **settings)
    return events


@pytest.fixture
def asking(tmp_path):
    """A red car, and the steps that find it and ask its colour twice, and a bus's never."""
    picture = np.full((64, 64, 3), (200, 0, 0), np.uint8)
    picture[16:48, 4:36] = (0, 0, 220)
    namer = {"model": str(colour_namer(tmp_path)), "top": 1}
    steps = [
        {"detect": {"model": str(fixed_detector(tmp_path, "person, bus")), "min_area": 0.1}},
        "track",
        {"classify": namer | {"name": "coat", "labels": ["person"]}},
        {"classify": namer | {"name": "paint", "labels": ["bus"]}},
        {"classify": namer | {"objects": True}},
        {"classify": namer | {"name": "sky"}},
    ]
    return write_video(tmp_path / "v.mp4", [picture] * 10, rate=5), steps


def test_each_classifier_keeps_its_answer_and_rules_ask_for_them_by_name(tmp_path, asking):
    rules = {
        "red": {"answers": {"coat": "Red", "sky": "blue"}},
        "green": {"answers": {"coat": "green"}},
        "no bus": {"answers": {"paint": "red"}},
        "fine": {"answers": {"sky": "blue"}, "dwell": 1},
        "sure": {"answers": {"sky": "blue"}, "min_answer_score": 1},
        "left": {"types": "end", "answers": {"coat": "red", "sky": "blue"}},
        "left at night": {"types": "end", "answers": {"sky": "red"}},
    }
    events = run(tmp_path, asking[0], [*asking[1], "events"], alerts=rules)
    answers = events[0]["classifications"]
    assert {name: top[0]["label"] for name, top in answers.items()} == {
        "coat": "red",
        "namer": "red",
    }
    raised = {each["alert"]: each["message"] for each in events if each["type"] == "alert"}
    assert raised == {"red": "Person in view", "fine": "sky: blue", "left": "Person: end"}


@pytest.mark.parametrize(
    ("rule", "fault"),
    [
        ({"answers": {"cot": "red"}}, "none of this camera's classifiers. Did you mean 'coat'"),
        ({"answers": {"coat": "rde"}}, "waits for 'rde'.*Did you mean 'red'"),
        ({"answers": {"namer": "red"}}, "Put 'events' after that 'classify'"),
        ({"types": "triger"}, "does not raise. Did you mean 'trigger'"),
        ({"types": "end", "labels": "persn"}, "Did you mean 'person'"),
        ({"types": "new", "zones": "porch"}, "Write 'zone_enter'"),
        ({"types": "alert"}, "cannot raise another"),
        ({"modes": "awya"}, "no existing mode: 'awya'"),
        ({"faults": "broken"}, "Choose from offline"),
        ({"faults": "offline", "labels": "person"}, "does not go with 'labels'"),
        ({"faults": "not_recording"}, "record: true"),
        ({"min_count": 3, "max_count": 2}, "above 'max_count'"),
    ],
)
def test_a_rule_that_could_never_hold_is_refused(tmp_path, asking, rule, fault):
    video, steps = asking
    with pytest.raises(lensflow.ConfigError, match=fault):
        run(tmp_path, video, [*steps[:3], "events", steps[4]], alerts={"rule": rule})


STEPS = """
from __future__ import annotations
from dataclasses import dataclass
from lensflow.plugins import BlockingStep, with_event

@dataclass
class Memory:
    told: bool = False

class Notice(BlockingStep):
    def __init__(self, *, kind: str):
        self.kind, self.memory = kind, Memory()

    def apply(self, result):
        if result.objects and not self.memory.told:
            self.memory.told = True
            return with_event(result, self.kind, result.objects[0])
        return result

def track(result, *, at: int = 0):
    return with_event(result, "tick", box=False) if result.frame.index == at else result
"""


@pytest.mark.parametrize("place", [1, 2, 3])
def test_a_step_beside_its_recipe_names_its_object_wherever_it_stands(tmp_path, asking, place):
    (tmp_path / "mine.py").write_text(STEPS)
    steps = [asking[1][0], "track", "events", {"mine.py:track": {"at": 7}}]
    steps.insert(place, {"mine.py:Notice": {"kind": "noticed"}})
    rules = {"rule": {"types": ["noticed"], "labels": ["person"]}}
    events = run(tmp_path, asking[0], steps, alerts=rules)
    assert [each["type"] for each in events] == ["new", "noticed", "alert", "tick", "end"]
    assert len({(e["object_id"], e["track"]) for e in events if e["type"] != "tick"}) == 1


@pytest.mark.parametrize(
    ("name", "fault"),
    [
        ("mine.py:Notic", "Did you mean 'Notice'"),
        ("mine.py", "as in 'mine.py:MyStep'"),
        ("other.py:Notice", "cannot read .*other.py"),
        ("bad.py:Notice", "bad.py failed to load: SyntaxError.*line 1"),
    ],
)
def test_a_step_that_its_file_does_not_give_is_refused(tmp_path, clip, name, fault):
    (tmp_path / "mine.py").write_text(STEPS)
    (tmp_path / "bad.py").write_text("def (")
    with pytest.raises(lensflow.ConfigError, match=fault):
        run(tmp_path, clip, [name])
