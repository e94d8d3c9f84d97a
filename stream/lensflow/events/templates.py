"""The user's own topics and payloads, with an event's fields in place of `{name}`.

A template is split before any value is put in, so no value can change its structure.
"""

from __future__ import annotations

import difflib
import json
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Annotated, Any

from pydantic import AfterValidator

from lensflow.core.records import Record, json_safe
from lensflow.system.names import fits_a_topic, topic_level

# Such as {label}, {box.0}, {data.helmet} or {score:.0%}.
_PLACEHOLDER = re.compile(r"\{([^\W\d][\w-]*(?:\.[\w -]+)*)(?::([^{}\s\"']+))?\}")
_JINJA = re.compile(r"\{\{\s*([\w.]+)[^{}]*\}\}")
_LOOKS_LIKE_JSON = re.compile(r'\s*(\[\s*)?\{\s*"')
_WHOLE = "event"
_FIELDS = (
    *(_WHOLE, "schema", "id", "type", "camera", "time", "media_time", "source_time", "frame"),
    *("object_id", "label", "score", "box", "track", "stationary", "top_labels", "data", "zone"),
    *("dwell", "line", "direction", "speed", "duration", "reason", "path", "alert", "message"),
    *("description", "snapshot", "snapshot_url", "clip", "clip_url", "count", "name", "plate"),
    *("classifications", "delay", "fault", "cause", "gesture", "handedness", "person", "amends"),
    *("colour", "state", "previous", "initial", "snapshot_box"),
)


def fill_topic(template: str, event: Record) -> str:
    """Each value stays within its level. One that is missing becomes `_`."""
    return _fill(template, event, topic_level)


def fill_payload(template: Any, event: Record) -> str:
    """Text for a template that is text, and otherwise JSON."""
    if isinstance(template, str):
        return _fill(template, event).encode(errors="replace").decode()
    return json.dumps(_fill_values(template, event))


def _fill_values(template: Any, event: Record) -> Any:
    if isinstance(template, dict):
        return {key: _fill_values(value, event) for key, value in template.items()}
    if isinstance(template, list):
        return [_fill_values(value, event) for value in template]
    if not isinstance(template, str):
        return template
    if (alone := _PLACEHOLDER.fullmatch(template)) and not alone[2]:  # which keeps its type
        return _value_at(alone[1], event)
    return _fill(template, event)


def _fill(template: str, event: Record, escape: Callable[[str], str] = str) -> str:
    return _PLACEHOLDER.sub(lambda m: escape(_as_text(_value_at(m[1], event), m[2])), template)


def _value_at(path: str, event: Record) -> Any:
    value: Any = event | {_WHOLE: event}
    for part in path.split("."):
        if isinstance(value, list):
            value = {str(place): each for place, each in enumerate(value)}
        value = value.get(part) if isinstance(value, dict) else None
    return value


def _as_text(value: Any, form: str | None) -> str:
    if form and isinstance(value, str | int | float):
        with suppress(ValueError, OverflowError):  # it is for another type
            return format(value, form)
    return "" if value is None else value if isinstance(value, str) else json.dumps(value)


def _check_text(text: str) -> None:
    if found := _JINJA.search(text):
        raise ValueError(f"a field has single braces and no spaces. Write {{{found[1]}}}")
    for path, form in _PLACEHOLDER.findall(text):
        # A step may add any field, so only a near miss is refused.
        name = path.partition(".")[0]
        nearest = difflib.get_close_matches(name.lower(), _FIELDS, n=1, cutoff=0.8)
        if nearest and name not in _FIELDS:
            raise ValueError(f"no event has the field '{name}'. Write {{{nearest[0]}}}")
        if form and not any(_formats(sample, form) for sample in (1, 1.0, "a")):
            raise ValueError(f"'{form}' is no format. Write it as in {{{path}:.2f}}")


def _formats(value: object, form: str) -> bool:
    with suppress(ValueError):
        return bool(format(value, form))
    return False


def _texts_in(template: Any) -> Iterator[str]:
    if isinstance(template, str):
        yield template
    elif isinstance(template, dict):
        if list(template.values()) == [None] and (name := next(iter(template))) in _FIELDS:
            raise ValueError(f'YAML reads a bare {{{name}}} as a mapping. Write "{{{name}}}"')
        if any(_PLACEHOLDER.search(key) for key in template):
            raise ValueError("a field cannot be a key. Make it a value")
        yield from _texts_in(list(template.values()))
    elif isinstance(template, list):
        for each in template:
            yield from _texts_in(each)


def _checked_payload(template: Any) -> Any:
    if isinstance(template, bool):
        raise ValueError('YAML reads words such as ON as true or false. Quote it, as in "ON"')
    if isinstance(template, str) and _LOOKS_LIKE_JSON.match(template):
        try:  # filled in as text, a quote in a value would break it
            template = json.loads(template)
        except ValueError:
            remedy = 'Quote each field, as in {"n": "{score}"}: a number stays a number'
            raise ValueError(f"it is not valid JSON. {remedy}") from None
    template = json_safe(template)
    for text in _texts_in(template):
        _check_text(text)
    return template


def _checked_topic(template: str) -> str:
    _check_text(template)
    bare = _PLACEHOLDER.sub("_", template)
    if not (bare and fits_a_topic(bare)) or set("+#{}") & set(bare):
        raise ValueError("write it as 'plant/{camera}/stop', with no + or #")
    return template


Topic = Annotated[str, AfterValidator(_checked_topic)]
Payload = Annotated[Any, AfterValidator(_checked_payload)]
