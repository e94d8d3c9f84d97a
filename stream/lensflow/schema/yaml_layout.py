"""Where each key, item and comment stands in a YAML text."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, TypeAlias

import yaml

Keys: TypeAlias = tuple[str, ...]  # a list's items are numbered from "0"
Splice: TypeAlias = tuple[int, int, str]  # the text that takes the place of a range

_COMMENT = re.compile(r"(?<!\S)#[^\r\n]*")


@dataclass(slots=True)
class Entry:
    """A key with its value, or an item, which in a block begins at its dash."""

    keys: Keys
    start: int
    key_end: int
    value_start: int
    end: int
    entries: dict[str, Entry] = field(default_factory=dict)
    is_list: bool = False
    is_mapping: bool = False
    in_braces: bool = False  # its value is written in [] or {}


class Layout:
    def __init__(self, text: str) -> None:
        """The text ends with a line end. Raises YAMLError."""
        self.text, self.newline = text, "\r\n" if "\r\n" in text else "\n"
        events: list[Any] = list(yaml.parse(text, yaml.SafeLoader))  # the one in C counts otherwise
        scalars = (_span(each) for each in events if isinstance(each, yaml.ScalarEvent))
        unquoted = spliced(text, ((a, b, "x" * (b - a)) for a, b in scalars))
        self.comments = [match.span() for match in _COMMENT.finditer(unquoted)]
        self.bare = spliced(text, ((a, b, " " * (b - a)) for a, b in self.comments))
        self.entries: dict[Keys, Entry] = {}  # in the order of the text
        rest = iter(events)
        first = next((each for each in rest if isinstance(each, yaml.NodeEvent)), None)
        self.root = self._entry((), 0, 0, first, rest) if first else None

    def line_start(self, index: int) -> int:
        return self.text.rfind("\n", 0, index) + 1

    def next_line(self, index: int) -> int:
        return self.text.find("\n", index) + 1 or len(self.text)

    def column(self, entry: Entry) -> int:
        return entry.start - self.line_start(entry.start)

    def begins_its_line(self, entry: Entry) -> bool:
        return not self.text[self.line_start(entry.start) : entry.start].strip()

    def is_on_one_line(self, entry: Entry) -> bool:
        return "\n" not in self.text[entry.start : entry.end]

    def _entry(
        self, keys: Keys, start: int, key_end: int, event: Any, events: Iterator[Any]
    ) -> Entry:
        """A block's own end mark lies past the comments after it, so its last value's is used."""
        entry = self.entries[keys] = Entry(keys, start, key_end, *_span(event))
        if not isinstance(event, yaml.CollectionStartEvent):
            return entry
        entry.is_list = isinstance(event, yaml.SequenceStartEvent)
        entry.is_mapping, entry.in_braces = not entry.is_list, bool(event.flow_style)
        while not isinstance(inner := next(events), yaml.CollectionEndEvent):
            start, key_end = _span(inner)
            if entry.is_mapping:
                key, inner = inner.value, next(events)
            else:
                key = str(len(entry.entries))
                start = key_end = start if entry.in_braces else self.bare.rindex("-", 0, start)
            entry.entries[key] = self._entry((*keys, key), start, key_end, inner, events)
            entry.end = entry.entries[key].end
        if entry.in_braces:
            entry.end = _span(inner)[1]
        return entry


def spliced(text: str, splices: Iterable[Splice]) -> str:
    """Insertions at one place keep their order."""
    parts, done = list[str](), 0
    for start, end, new in sorted(splices, key=lambda each: each[:2]):
        parts += text[done:start], new
        done = max(done, end)
    return "".join([*parts, text[done:]])


def _span(event: Any) -> tuple[int, int]:
    start, end = event.start_mark.index, event.end_mark.index
    if getattr(event, "style", None) in ("|", ">"):
        end = start + len(event.end_mark.buffer[start:end].rstrip())
    return start, end
