"""Reads an ONVIF device's clock, since it refuses a login that is dated by another."""

from __future__ import annotations

import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from email.utils import parsedate_to_datetime
from typing import Any

_POSIX_ZONE = re.compile(r"(?:<[^>]*>|[A-Za-z ]+)([+-]?)(\d{1,2})(?::(\d\d))?[:\d]*([A-Za-z<]?)")
_QUARTER_HOUR, _WIDEST_ZONE, _SLACK = 900, 14 * 3600, 3  # seconds


def clock_error(answer: Any, http_date: str, now: datetime) -> timedelta:
    """How far ahead of `now` the device believes UTC to be.

    `answer` is that to GetSystemDateAndTime, or None, and `http_date` its Date header, or empty.
    """
    if utc := _time_in(getattr(answer, "UTCDateTime", None)):
        return utc - now
    local, header = _time_in(getattr(answer, "LocalDateTime", None)), None
    with suppress(ValueError):
        header = parsedate_to_datetime(http_date).replace(tzinfo=UTC)
    if local and header and _zones_apart(local, header):
        return header - now
    if local and (zone := _POSIX_ZONE.match(getattr(answer.TimeZone, "TZ", None) or "")):
        sign, hours, minutes, summer_name = zone.groups()
        west = timedelta(hours=int(hours), minutes=int(minutes or 0)) * (-1 if sign == "-" else 1)
        error = local + west - now
        # DaylightSavings may mean only that the rule is switched on.
        is_summer = summer_name and answer.DaylightSavings and error > timedelta(minutes=30)
        return error - timedelta(hours=1 if is_summer else 0)
    shown = local or header or now  # some write their local time into the header too
    return timedelta() if _zones_apart(shown, now) else shown - now


def _time_in(value: Any) -> datetime | None:
    try:
        day, time = value.Date, value.Time
        return datetime(day.Year, day.Month, day.Day, time.Hour, time.Minute, time.Second, 0, UTC)
    except (AttributeError, TypeError, ValueError):
        return None


def _zones_apart(one: datetime, other: datetime) -> bool:
    """Whether they look like the same moment in two different time zones."""
    seconds = abs((one - other).total_seconds()) + _SLACK
    return _QUARTER_HOUR <= seconds <= _WIDEST_ZONE + 60 and seconds % _QUARTER_HOUR <= 2 * _SLACK
