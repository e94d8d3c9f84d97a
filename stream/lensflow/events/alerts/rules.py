"""A camera's `alerts`, as they are written."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from datetime import datetime
from typing import Annotated, Any, Literal

from pydantic import AfterValidator

from lensflow.core.errors import suggest
from lensflow.schema.validation import Lower, Names, Section
from lensflow.steps.options import Name, Seconds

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


class AlertRule(Section):
    """Each list that is given has to have a match."""

    labels: Names = ()
    """Only objects with these labels. The `motion` pipeline has only `motion`."""
    zones: Names = ()
    """The object is in one of these zones."""
    lines: Names = ()
    """The object has crossed one of these lines in the last 30 s plus `dwell`."""
    direction: Annotated[Literal["in", "out"], Lower] | None = None
    """The direction of that crossing."""
    hours: Annotated[Names, AfterValidator(_checked_hours)] = ()
    """Periods such as `22:00-06:00`, in `time_zone`."""
    days: Annotated[Names, AfterValidator(_checked_days)] = ()
    """Such as `[sat, sun]`. Hours past midnight belong to the day on which they begin."""
    dwell: Seconds = 0
    """Seconds that the object has been in the zone, or else in view."""
    cooldown: Seconds = 30
    """Seconds after an alert in which the rule raises no other on this camera. Whoever
    came meanwhile, and is still in view, raises one then."""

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
