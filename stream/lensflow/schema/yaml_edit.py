"""Changes values in a YAML file's text, and leaves every other character as it is.

A round-trip library would write the whole file again, with its own indentation and line ends.
"""

from __future__ import annotations

import codecs
import json
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from difflib import SequenceMatcher
from itertools import pairwise
from pathlib import Path
from typing import Any, TypeAlias

import yaml

from lensflow.core.errors import ConfigError
from lensflow.schema.yaml_comments import attached, detached
from lensflow.schema.yaml_file import parse_yaml
from lensflow.schema.yaml_layout import Entry, Keys, Layout, Splice, spliced

# For the keys of an entry, those that it had before, or None if it is new.
Origins: TypeAlias = Mapping[Keys, Keys | None]

_INDENT = 2
_PLAIN = re.compile(r"(?!(null|Null|NULL)$)-?[A-Za-z0-9_][\w./-]*(://[\w./:@%-]*[\w/])?")
_MARKS = {
    codecs.BOM_UTF8: "utf-8",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
}


def with_value(
    content: bytes, path: Path, keys: Keys, value: Any, origins: Origins | None = None
) -> bytes:
    """The file with `value` under those keys, or with None, without the last of them.

    The value is dicts, lists and strings, with variables as they are to be written. Comments go
    where `origins` say that their entries have gone.
    Raises ConfigError if that cannot be done without changing anything else.
    """
    before = parse_yaml(content, path, expand="none").data
    wanted = _replaced(before, keys, value)
    mark = next((mark for mark in _MARKS if content.startswith(mark)), b"")
    encoding = _MARKS.get(mark, "utf-8")
    text = content.removeprefix(mark).decode(encoding)
    with suppress(ConfigError, yaml.YAMLError, LookupError):
        changed = mark + _edited(text, before, wanted, origins or {}).encode(encoding)
        if _same(parse_yaml(changed, path, expand="none").data, wanted):
            return changed
    raise ConfigError(
        f"{'.'.join(keys)} cannot be changed without changing other parts of {path.name}, as "
        "where an anchor (&) shares it. Change it in the file."
    )


def as_yaml(key: str, value: Any, column: int = 0) -> str:
    """`key: value`, whose first line begins at that column and has no indentation."""
    if isinstance(value, dict) and value:
        inner = " " * (column + _INDENT)
        lines = (f"{inner}{as_yaml(k, v, column + _INDENT)}" for k, v in value.items())
        return "\n".join([f"{_in_line(key)}:", *lines])
    return f"{_in_line(key)}: {_in_line(value)}"


def _in_line(value: Any) -> str:
    if isinstance(value, dict):
        return f"{{{', '.join(f'{_in_line(k)}: {_in_line(v)}' for k, v in value.items())}}}"
    if isinstance(value, list):
        return f"[{', '.join(map(_in_line, value))}]"
    if value is None or not _PLAIN.fullmatch(value):
        quoted = json.dumps(value, ensure_ascii=False)  # which YAML reads too
        return "".join(c if c.isprintable() else f"\\U{ord(c):08x}" for c in quoted)
    return str(value)


def _replaced(data: Any, keys: Keys, value: Any) -> Any:
    if not keys:
        return value
    own = dict(data) if isinstance(data, dict) else {}
    own[keys[0]] = _replaced(own.get(keys[0]), keys[1:], value)
    if own[keys[0]] is None:
        del own[keys[0]]
    return own


def _same(first: Any, second: Any) -> bool:
    """A key with no value is as good as none."""
    if isinstance(first, dict) and isinstance(second, dict):
        return all(_same(first.get(key), second.get(key)) for key in {*first, *second})
    return bool(first == second)


def _edited(text: str, old: Any, new: Any, said: Origins) -> str:
    lacking = "" if text.endswith("\n") or not text else "\r\n" if "\r\n" in text else "\n"
    plain, comments = detached(Layout(text + lacking))
    origins = _all_origins(old, new, said)
    plain = _Editor(Layout(plain), origins).edited(old, new)
    present = Layout(plain).entries if comments else {}
    heirs = {was: keys for keys, was in origins.items() if keys in present}
    kept = [replace(each, about=heirs[each.about]) for each in comments if each.about in heirs]
    return attached(plain, kept).removesuffix(lacking)


def _entries(value: Any) -> dict[str, Any]:
    if isinstance(value, list):
        return {str(index): each for index, each in enumerate(value)}
    return value if isinstance(value, dict) else {}


def _all_origins(before: Any, after: Any, said: Origins) -> dict[Keys, Keys]:
    """The old keys of everything that had any."""
    taken = {*said.values()}

    def within(new: Any, keys: Keys, was: Keys | None) -> Iterator[tuple[Keys, Keys]]:
        old = None if was is None else before
        for key in was or ():
            old = _entries(old).get(key)
        usual = {key: (*(was or ()), own) for key, own in _counterparts(old, new).items()}
        for key, value in _entries(new).items():
            origin = said.get((*keys, key), None if usual.get(key) in taken else usual.get(key))
            if origin is not None:
                yield (*keys, key), origin
            yield from within(value, (*keys, key), origin)

    return dict(within(after, (), ()))


def _counterparts(old: Any, new: Any) -> dict[str, str]:
    """An entry is the one of its name or number, unless it has moved without any other change."""
    if isinstance(old, list) and isinstance(new, list) and len(old) != len(new):
        matcher = SequenceMatcher(None, [*map(repr, new)], [*map(repr, old)], autojunk=False)
        runs = (
            zip(range(a, b), range(c, d), strict=False) for _, a, b, c, d in matcher.get_opcodes()
        )
        return {str(now): str(then) for run in runs for now, then in run}
    before, after = (_entries(each) if type(old) is type(new) else {} for each in (old, new))
    gone = {repr(v): key for key, v in before.items() if key not in after and _entries(v)}
    moved = {k: gone.pop(repr(v)) for k, v in after.items() if k not in before and repr(v) in gone}
    return {key: key for key in before} | moved


class _Editor:
    """Gathers the splices for a text whose comments have been taken out."""

    def __init__(self, layout: Layout, origins: Mapping[Keys, Keys]) -> None:
        self._layout, self._origins = layout, origins
        self._splices: list[Splice] = []

    def edited(self, old: Any, new: Any) -> str:
        root, text = self._layout.root, self._layout.text
        if root and root.is_mapping:
            self._update_mapping(root, (), old, new)
        else:  # the file has only comments
            self._add_lines(len(text), [as_yaml(key, each) for key, each in new.items()])
        return spliced(text, self._splices)

    def _update(self, entry: Entry, keys: Keys, old: Any, new: Any) -> None:
        if old == new:
            return
        is_in_line = (
            entry.in_braces and "\n" not in self._layout.text[entry.value_start : entry.end]
        )
        if not (entry.entries and type(old) is type(new) and new):
            self._replace(entry, new)
        elif entry.is_mapping:
            self._update_mapping(entry, keys, old, new)
        elif is_in_line and len(old) != len(new):
            self._replace(entry, new)
        else:
            self._update_list(entry, keys, old, new)

    def _heirs(self, entry: Entry, keys: Keys, new: Any) -> dict[str, str]:
        """The new key of each of its entries that has one."""
        origins = {self._origins.get((*keys, key)): key for key in _entries(new)}
        return {key: origins[own.keys] for key, own in entry.entries.items() if own.keys in origins}

    def _update_mapping(self, entry: Entry, keys: Keys, old: Any, new: Any) -> None:
        heirs = self._heirs(entry, keys, new)
        heirs = {k: k for k in entry.entries if k in new and k not in heirs.values()} | heirs
        for was, key in heirs.items():
            if key != was:
                self._splice(entry.entries[was].start, entry.entries[was].key_end, _in_line(key))
            self._update(entry.entries[was], (*keys, key), old[was], new[key])
        merged = {key: value for key, value in old.items() if key not in entry.entries}
        added = {
            key: value
            for key, value in new.items()
            if key not in heirs.values() and (key, value) not in merged.items()
        }
        if "<<" in entry.entries:  # which would supply them again
            added |= {key: None for key in old if key not in new}
        self._keep(entry, [key for key in entry.entries if key in heirs or key == "<<"], added)

    def _update_list(self, entry: Entry, keys: Keys, old: list[Any], new: list[Any]) -> None:
        """The items that stay take the new values in turn, since their comments follow anyway."""
        kept = [*(self._heirs(entry, keys, new) or entry.entries)][: len(new)]
        for index, key in enumerate(kept):
            self._update(entry.entries[key], (*keys, str(index)), old[int(key)], new[index])
        self._keep(entry, kept, _entries(new[len(kept) :]))

    def _keep(self, entry: Entry, kept: list[str], added: Mapping[str, Any]) -> None:
        """Remove its other entries, and add some at the end."""
        layout, items = self._layout, list(entry.entries.values())
        if not kept and (entry.in_braces or not layout.begins_its_line(items[0])):
            self._splice(entry.value_start, entry.end, _in_line(added))
        elif entry.in_braces:
            final, last = entry.entries[kept[-1]], items[-1]
            for item, following in pairwise(items):
                if item.keys[-1] not in kept and item.start < final.start:
                    self._splice(item.start, following.start, "")
            gap = f",\n{' ' * layout.column(last)}" if layout.begins_its_line(last) else ", "
            texts = (_in_line([v] if entry.is_list else {k: v})[1:-1] for k, v in added.items())
            self._splice(final.end, last.end, "".join(gap + each for each in texts))
        else:
            column, gone = layout.column(items[0]), [e for e in items if e.keys[-1] not in kept]
            if gone and not layout.begins_its_line(gone[0]):  # the first of `- - a`
                self._splice(gone[0].start, entry.entries[kept[0]].start, "")
                gone = [item for item in gone if item.start > entry.entries[kept[0]].start]
            for item in gone:
                self._splice(layout.line_start(item.start), layout.next_line(item.end), "")
            texts = (
                f"- {_in_line(v)}" if entry.is_list else as_yaml(k, v, column)
                for k, v in added.items()
            )
            self._add_lines(entry.end, [" " * column + each for each in texts])

    def _replace(self, entry: Entry, value: Any) -> None:
        layout, parent = self._layout, self._layout.entries[entry.keys[:-1]]
        mark = (
            layout.bare.find("-" if parent.is_list else ":", entry.key_end, entry.value_start) + 1
        )
        if parent.is_list and parent.in_braces:
            self._splice(entry.start, entry.end, _in_line(value))
        elif not mark:  # `{key}`
            self._splice(entry.key_end, entry.key_end, f": {_in_line(value)}")
        elif isinstance(value, dict) and value and not (parent.in_braces or parent.is_list):
            self._splice(mark, entry.end, "")
            self._add_lines(entry.end, as_yaml("", value, layout.column(entry)).split("\n")[1:])
        elif entry.end > entry.value_start and "\n" not in layout.text[mark : entry.value_start]:
            self._splice(entry.value_start, entry.end, _in_line(value))
        else:  # it had none, or stood on lines of its own
            self._splice(mark, entry.end, f" {_in_line(value)}")

    def _add_lines(self, after: int, lines: list[str]) -> None:
        at = self._layout.next_line(after)
        self._splice(at, at, "".join(f"{line}\n" for line in lines))

    def _splice(self, start: int, end: int, text: str) -> None:
        self._splices.append((start, end, text.replace("\n", self._layout.newline)))
