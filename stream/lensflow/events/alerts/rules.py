"""A camera's `alerts`, as they are written."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator, Mapping
from datetime import datetime
from typing import Annotated, Any, Literal, Self, TypeAlias, get_args

from pydantic import AfterValidator, Field, model_validator

from lensflow.core.detection import Classifications, Detection
from lensflow.core.errors import suggest
from lensflow.core.info import PipelineInfo
from lensflow.core.known import EVERYBODY
from lensflow.schema.validation import Lower, Names, Section
from lensflow.steps.options import Name, Seconds
from lensflow.system.names import plain_label, plain_name

Fault: TypeAlias = Literal["offline", "covered", "turned", "not_recording"]
_Score: TypeAlias = Annotated[float, Field(ge=0, le=1)]

_USUAL_DWELL = 30.0  # of what holds for a moment at every start
_OF_AN_OBJECT = ("labels", "zones", "lines", "min_score", "answers", "names", "except_names")
_COUNTS = ("min_count", "max_count")
_CLASHES = {
    "faults": (*_OF_AN_OBJECT, *_COUNTS, "types"),
    "types": (*_COUNTS, "dwell"),
    "lines": _COUNTS,
}
_DAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_CLOCK = r"([01]?\d|2[0-3]|24(?=:00|\s|$))(?::([0-5]\d))?"
_SPAN = re.compile(rf"{_CLOCK}\s*(?:-|\u2013|to)\s*{_CLOCK}")


def _minutes_of(span: str) -> tuple[int, int]:
    if (match := _SPAN.fullmatch(span.strip())) is None:
        raise ValueError("write the hours as 22:00-06:00, on a 24-hour clock")
    start, end = (60 * int(match[n]) + int(match[n + 1] or 0) for n in (1, 3))
    if start == end:
        raise ValueError("it begins when it ends. Leave out 'hours' for the whole day")
    return start, end


def _checked_hours(spans: tuple[str, ...]) -> tuple[str, ...]:
    for span in spans:
        _minutes_of(span)
    return spans


def _checked_days(days: tuple[str, ...]) -> tuple[str, ...]:
    def whole(day: str) -> str:
        for each in _DAYS:
            if len(day) >= 2 and each.startswith(day.lower()):
                return each
        raise ValueError(f"'{day}' is no day. List each one, as in [sat, sun]")

    return tuple(map(whole, days))


def _checked_faults(names: tuple[str, ...]) -> tuple[str, ...]:
    for name in set(names) - {*get_args(Fault)}:
        raise ValueError(f"'{name}' is no fault. Choose from {', '.join(get_args(Fault))}")
    return names


class AlertRule(Section):
    """Each list that is given has to have a match."""

    labels: Names = ()
    """Only objects or triggers with these labels. The `motion` pipeline has only `motion`."""
    zones: Names = ()
    """The object is in one of these zones."""
    lines: Names = ()
    """The object has crossed one of these lines in the last 30 s plus `dwell`."""
    direction: Annotated[Literal["in", "out"], Lower] | None = None
    """The direction of that crossing."""
    min_score: _Score = 0
    """The detector is at least this sure of the object."""
    names: Names = ()
    """The object has been recognised as one of these, or with `all` as anyone who is known."""
    except_names: Names = ()
    """It has not been recognised as one of these, or with `all` as anyone who is known."""
    name_wait: Seconds = 4
    """With `except_names`, seconds for which an alert waits for the object to be recognised."""
    answers: dict[str, Names] = Field(default_factory=dict)
    """For a classifier's `name`, the labels of which it has to rank one first."""
    min_answer_score: _Score = 0
    """The classifier is at least this sure of that answer."""
    min_count: Annotated[int, Field(ge=1)] | None = None
    """At least so many objects are in one of the zones, or else in view."""
    max_count: Annotated[int, Field(ge=0)] | None = None
    """At most so many are. With 0, the place is empty."""
    types: Names = ()
    """There is an event of one of these types, such as `trigger`, `eyes_closed` or a plug-in's."""
    faults: Annotated[Names, AfterValidator(_checked_faults)] = ()
    """The camera is `offline`, `covered`, `turned` or `not_recording`."""
    modes: Names = ()
    """The site is in one of these modes."""
    hours: Annotated[Names, AfterValidator(_checked_hours)] = ()
    """Periods such as `22:00-06:00`, in `time_zone`."""
    days: Annotated[Names, AfterValidator(_checked_days)] = ()
    """Such as `[sat, sun]`. Hours past midnight belong to the day on which they begin."""
    dwell: Seconds = 0
    """Seconds that the object has been in the zone or in view, or that a count or a fault has
    lasted. With `faults` or `max_count`, the default is 30."""
    cooldown: Seconds = 30
    """Seconds after an alert in which the rule raises no other on this camera. Whoever
    came meanwhile, and is still in view, raises one then."""

    @model_validator(mode="before")
    @classmethod
    def _with_the_usual_dwell(cls, given: Any) -> Any:
        if not isinstance(given, dict) or given.get("dwell") is not None:
            return given
        is_slow = given.get("faults") or given.get("max_count") is not None
        return given | {"dwell": _USUAL_DWELL} if is_slow else given

    @model_validator(mode="after")
    def _can_hold(self) -> Self:
        given = {key for key, value in self if value or (key in _COUNTS and value is not None)}
        for key in (each for each in _CLASHES if each in given):
            for other in (each for each in _CLASHES[key] if each in given):
                raise ValueError(f"'{key}' does not go with '{other}'. Make two rules of it")
        if "alert" in self.types:
            raise ValueError("an alert cannot raise another. Name the type of its cause")
        for kind, instead in ("new", "zone_enter"), ("end", "zone_leave"):
            if self.zones and kind in self.types:
                raise ValueError(f"an object is in no zone at its '{kind}'. Write '{instead}'")
        if "new" in self.types and self.names:
            raise ValueError("an object has no name yet at its 'new'. Leave out 'types'")
        if self.max_count is not None and (self.min_count or 0) > self.max_count:
            raise ValueError("'min_count' is above 'max_count'. For both limits, make two rules")
        if not all(self.answers.values()):
            raise ValueError("a classifier under 'answers' has no label. Name at least one")
        return self

    @property
    def is_a_count(self) -> bool:
        return self.min_count is not None or self.max_count is not None

    @property
    def has_only_answers(self) -> bool:
        others = self.labels, self.zones, self.lines, self.min_score, self.types, self.is_a_count
        return bool(self.answers) and not (any(others) or self.names or self.except_names)

    @property
    def needs_objects(self) -> bool:
        """Whether it is certain to need the step `events`."""
        return not (self.types or self.faults or self.has_only_answers)

    def is_about_the_frame(self, info: PipelineInfo) -> bool:
        """Whether it asks only for answers, and none of those is about an object."""
        asked = (info.classifiers[name] for name in self.answers if name in info.classifiers)
        return self.has_only_answers and not any(each.of_objects for each in asked)

    def has_label(self, label: str) -> bool:
        return not self.labels or plain_label(label) in map(plain_label, self.labels)

    def excepts(self, found: Detection) -> bool:
        return _is_among(found.name, self.except_names)

    def fits(self, found: Detection, of_the_frame: Classifications) -> bool:
        """Whether an object has the label, the score, the name and the answers."""
        if not (self.has_label(found.label) and found.score >= self.min_score):
            return False
        if self.excepts(found) or (self.names and not _is_among(found.name, self.names)):
            return False
        return not self.answers or bool(self.answers_in({**of_the_frame, **found.classifications}))

    def answers_in(self, given: Classifications) -> dict[str, str] | None:
        """Each classifier's answer, if all of them are among those asked for."""
        answers = {}
        for name, wanted in self.answers.items():
            label, score = next(iter(given.get(name, ())), ("", -1))
            if score < self.min_answer_score or plain_label(label) not in map(plain_label, wanted):
                return None
            answers[name] = label
        return answers

    def is_armed(self, local: datetime) -> bool:
        """Hours that run past midnight belong to the day on which they begin."""
        minute = 60 * local.hour + local.minute
        for start, end in map(_minutes_of, self.hours or ("0-24",)):
            since_today = start <= minute and (minute < end or end < start)
            if since_today or minute < end < start:
                day = _DAYS[local.weekday() - (0 if since_today else 1)]
                if not self.days or day in self.days:
                    return True
        return False


def _is_among(name: str | None, names: Collection[str]) -> bool:
    return bool(name and {EVERYBODY, plain_name(name)}.intersection(map(plain_name, names)))


AlertRules = dict[Name, AlertRule]


def unknown_places(options: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    """Each rule among a step's options that names a zone or a line which it lacks, with why."""
    rules = options.get("alerts")
    for name, rule in rules.items() if isinstance(rules, dict) else ():
        if not isinstance(rule, AlertRule):  # another package's option of that name
            continue
        for kind, wanted in (("zone", rule.zones), ("line", rule.lines)):
            known = options.get(f"{kind}s") or {}
            for place in wanted:
                if place not in known:
                    remedy = suggest(place, known) if known else f"Add it under '{kind}s'."
                    yield name, f"the alert '{name}' names no existing {kind}: '{place}'. {remedy}"
        if rule.direction and not rule.lines:
            yield name, f"the alert '{name}' has a 'direction' and no 'lines'. Name a line."
