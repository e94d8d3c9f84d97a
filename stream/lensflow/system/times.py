"""Times and time zones, as people write them."""

from __future__ import annotations

import math
import re
from collections.abc import Mapping
from datetime import UTC, datetime, tzinfo
from zoneinfo import ZoneInfo, available_timezones

from lensflow.core.errors import ConfigError, suggest

# A query string turns the + of an offset into a space.
_LOST_PLUS = re.compile(r"(?<=[T ])(\d\d:\d\d[\d:.]*) (\d\d(?::?\d\d)?)$")


def parse_time(text: str) -> datetime:
    """ISO 8601, with or without an offset. Raises ValueError, with an example."""
    try:
        moment = datetime.fromisoformat(_LOST_PLUS.sub(r"\1+\2", text.strip().upper()))
    except ValueError:
        moment = None
    if moment is None or not 1971 <= moment.year < 3000:
        raise ValueError(
            "write the time as 2026-01-02T15:04, with Z or an offset unless it is local"
        )
    return moment


def in_zone(moment: datetime, zone: tzinfo) -> datetime:
    """The time, given that zone if it has no offset of its own."""
    return moment if moment.tzinfo else moment.replace(tzinfo=zone)


def span_in(
    given: Mapping[str, str | None], keys: tuple[str, str], zone: tzinfo
) -> tuple[float, float]:
    """The Unix times under those keys; infinite for one that is not given. Raises ConfigError."""
    span = [-math.inf, math.inf]
    for index, key in enumerate(keys):
        try:
            if text := given.get(key):
                span[index] = in_zone(parse_time(text), zone).timestamp()
        except ValueError as error:
            raise ConfigError(f"'{key}' cannot be read: {error}.") from None
    if span[0] > span[1]:
        raise ConfigError(f"'{keys[0]}' is later than '{keys[1]}'. Swap them.")
    return span[0], span[1]


def checked_zone_name(name: str) -> str:
    """A time zone's name in its usual spelling. Raises ValueError with the nearest."""
    known = {each.lower(): each for each in available_timezones()}
    if (found := known.get(name.strip().lower().replace(" ", "_"))) is None:
        hint = suggest(name, known)
        nearest = hint if hint.startswith("Did") else "Give one such as Europe/Berlin."
        raise ValueError(f"there is no time zone '{name}'. {nearest.removesuffix('.')}")
    return found


def zone_named(name: str | None) -> tzinfo:
    """The time zone of that name, or with None this machine's."""
    if name:
        return ZoneInfo(name)
    from tzlocal import get_localzone

    try:
        return get_localzone()
    except (LookupError, ValueError):  # TZ is a rule such as CET-1CEST, which only C can read
        return datetime.now().astimezone().tzinfo or UTC
