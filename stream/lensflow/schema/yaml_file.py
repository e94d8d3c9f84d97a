"""Reads YAML as people type it, and remembers the line of every key.

Every scalar stays text, and the schema converts it. YAML's own guesses would turn the password
`0123` into 83 and a camera named `no` into False.
"""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, TypeAlias

import yaml

from lensflow.core.errors import ConfigError
from lensflow.system.files import not_utf8

MAX_BYTES = 1 << 20
MAX_VALUES = 200_000  # with every alias expanded
MAX_DEPTH = 32

Location: TypeAlias = tuple[str | int, ...]
Expansion: TypeAlias = Literal["all", "those set", "none"]  # of variables

_VARIABLE = re.compile(r"\$(\$?)\{([A-Za-z_]\w*)(?::-([^}]*))?\}")
_QUOTE = "Put the value in single quotes."


class LocatedFault(str):
    """A fault's whole message, which still knows its key, so that a form can show it there."""

    location: Location = ()
    text = ""  # without the file and the line


@dataclass(slots=True)
class Document:
    """Nested dicts, lists and strings. Without a path, they came from flags or arguments."""

    data: Any = None
    path: Path | None = None
    lines: dict[Location, int] = field(default_factory=dict)

    def line_of(self, location: Location) -> int:
        """The line of this key, or of the nearest key above it."""
        while location and location not in self.lines:
            location = location[:-1]
        return self.lines.get(location, 1)

    def error(self, location: Location, message: str) -> ConfigError:
        fault = LocatedFault(self.error_at(self.line_of(location), message))
        fault.location, fault.text = location, message
        return ConfigError(fault)

    def error_at(self, line: int, message: str) -> ConfigError:
        return ConfigError(f"{self.path}, line {line}: {message}" if self.path else message)


def read_yaml(path: Path, *, expand: Expansion = "all") -> Document:
    """Read a YAML file. A variable that is not to be expanded stays as it is written."""
    return parse_yaml(read_content(path), path, expand=expand)


def escape_variables(text: str) -> str:
    """Escape each `${NAME}`, so that the text is read back as it is."""
    return _VARIABLE.sub(r"$\g<0>", text)


def variables_in(text: str) -> set[str]:
    """The `${NAME}` references in a text, as they are written."""
    return {match[0] for match in _VARIABLE.finditer(text) if not match[1]}


def read_content(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            return file.read(MAX_BYTES + 1)
    except OSError as error:
        raise ConfigError(f"Cannot read {path}: {error.strerror}. Check the path.") from None


def parse_yaml(content: bytes, path: Path, *, expand: Expansion = "all") -> Document:
    if len(content) > MAX_BYTES:
        raise ConfigError(f"{path} is over the limit of 1 MB. Is it the right file?")
    document = Document(path=path)
    try:
        events = yaml.parse(content, getattr(yaml, "CSafeLoader", yaml.SafeLoader))
        document.data = _Builder(document, events, expand).build()
    # The parser's own text quotes the line, which may hold a password.
    except yaml.MarkedYAMLError as error:
        raise _syntax_error(document, content, error) from None
    except yaml.YAMLError:
        raise not_utf8(path) from None
    return document


def _syntax_error(document: Document, content: bytes, error: yaml.MarkedYAMLError) -> ConfigError:
    # A missing colon or quote is only noticed further down; the context is where it began.
    unfinished = "simple key" in (error.context or "") or "quoted" in (error.context or "")
    mark = error.context_mark if unfinished else error.problem_mark
    line = mark.line if mark else 0
    if re.match(rb" *\t", b"".join(content.splitlines()[line : line + 1])):
        return document.error_at(line + 1, "YAML allows no tabs for indenting. Use spaces.")
    if "\u00a0".encode() in b"".join(content.splitlines()[max(line - 1, 0) : line + 1]):
        fault = "a no-break space, here or just above, is no space to YAML. Type a plain one."
        return document.error_at(line + 1, fault)
    remedy = "Check the indentation, and put values that have punctuation in single quotes."
    return document.error_at(line + 1, f"not valid YAML ({error.problem}). {remedy}")


class _Builder:
    """Builds from the parser's events, so that the limits hold before anything large exists."""

    def __init__(self, document: Document, events: Iterator[Any], expand: Expansion) -> None:
        self._document, self._expand = document, expand
        self._events = events
        self._anchors: dict[str, tuple[Any, int]] = {}
        self._values = 0
        self._unset: dict[str, str] = {}  # a fault for each variable

    def build(self) -> Any:
        roots = []
        for event in self._events:
            if isinstance(event, yaml.NodeEvent) and (root := self._value(event, ())) is not None:
                roots.append(root)
                if len(roots) > 1:
                    raise self._error(event, "a second document begins here. Remove the '---'.")
        if self._unset:
            raise ConfigError(*self._unset.values())
        return roots[0] if roots else {}

    def _value(self, event: Any, location: Location) -> Any:
        if len(location) > MAX_DEPTH:
            raise self._error(event, f"nested deeper than the limit of {MAX_DEPTH} levels.")
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self._anchors:
                raise self._error(event, f"'*' begins an alias, and there is none such. {_QUOTE}")
            value, size = self._anchors[event.anchor]
            self._count(event, size)
            return value
        if event.tag not in (None, "tag:yaml.org,2002:str"):
            raise self._error(event, f"'!' begins a YAML tag. {_QUOTE}")
        before = self._values
        self._count(event, 1)
        if isinstance(event, yaml.ScalarEvent):
            value = self._text(event)
        elif isinstance(event, yaml.SequenceStartEvent):
            value = self._list(location)
        else:
            value = self._mapping(location)
        if event.anchor:
            self._anchors[event.anchor] = value, self._values - before
        return value

    def _count(self, event: Any, values: int) -> None:
        self._values += values
        if self._values > MAX_VALUES:
            raise self._error(event, f"over the limit of {MAX_VALUES:,} values, aliases expanded.")

    def _text(self, event: yaml.ScalarEvent) -> str | None:
        def expand(match: re.Match[str]) -> str:
            escaped, name, default = match.groups()
            if escaped:
                return match[0][1:]
            value = os.environ.get(name)
            if value is None and default is None:
                if self._expand == "those set":
                    return match[0]
                remedy = f"Export it, or give a default: ${{{name}:-value}}."
                self._unset.setdefault(
                    name, str(self._error(event, f"the variable {name} is not set. {remedy}"))
                )
            return value or default or ""

        if not event.style and event.value in ("", "~", "null", "Null", "NULL"):
            return None
        return str(event.value) if self._expand == "none" else _VARIABLE.sub(expand, event.value)

    def _list(self, location: Location) -> list[Any]:
        items: list[Any] = []
        while not isinstance(event := next(self._events), yaml.SequenceEndEvent):
            self._document.lines[*location, len(items)] = event.start_mark.line + 1
            items.append(self._value(event, (*location, len(items))))
        return items

    def _mapping(self, location: Location) -> dict[str, Any]:
        own: dict[str, Any] = {}
        while not isinstance(event := next(self._events), yaml.MappingEndEvent):
            if not isinstance(event, yaml.ScalarEvent):
                raise self._error(event, f"a key must be plain text. {_QUOTE}")
            key = event.value
            if key in own:
                first = self._document.lines[*location, key]
                raise self._error(event, f"duplicate key '{key}', first on line {first}. Keep one.")
            self._document.lines[*location, key] = self._line(event)
            own[key] = self._value(next(self._events), (*location, key))
        parents = own.pop("<<", [])
        for parent in parents if isinstance(parents, list) else [parents]:
            if not isinstance(parent, dict):
                raise self._document.error((*location, "<<"), "'<<' takes an alias of a mapping.")
            own = parent | own
        return own

    def _error(self, event: Any, message: str) -> ConfigError:
        return self._document.error_at(self._line(event), message)

    @staticmethod
    def _line(event: Any) -> int:
        return int(event.start_mark.line) + 1
