"""What all JSON records share: their version, their times, and values that JSON can hold."""

from __future__ import annotations

import math
import time
from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any, TypeAlias

SCHEMA = 1

Record: TypeAlias = dict[str, Any]


def timestamp(unix_time: float) -> str:
    moment = datetime.fromtimestamp(unix_time, UTC)
    return moment.isoformat(timespec="milliseconds").replace("+00:00", "Z")


def time_of(record: Record) -> float:
    """Its Unix time. One that has none which can be read is taken to be of this moment."""
    try:
        return datetime.fromisoformat(record["time"]).timestamp()
    except (KeyError, TypeError, ValueError):
        return time.time()


def source_time_field(seconds: float | None) -> Record:
    return {} if seconds is None else {"source_time": round(seconds, 6)}


def rounded(value: float, digits: int | None = None) -> float | None:
    """Round for a record. NaN and infinity become None, since JSON has neither."""
    return round(float(value), digits) if math.isfinite(value) else None


def json_safe(value: Any) -> Any:
    """A copy made of JSON's own types. Whatever has no such form becomes its text."""
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else None
    if isinstance(value, Mapping):
        return {str(key): json_safe(inner) for key, inner in value.items()}
    if isinstance(value, list | tuple | set | frozenset):
        return [json_safe(inner) for inner in value]
    if hasattr(value, "tolist"):  # NumPy's arrays and numbers
        return json_safe(value.tolist())
    return str(value)


def data_field(data: Mapping[str, Any]) -> Record:
    """A record's `data`, without the keys that begin with an underscore; or nothing."""
    shown = {key: value for key, value in data.items() if not str(key).startswith("_")}
    return {"data": json_safe(shown)} if shown else {}
