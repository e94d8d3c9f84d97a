"""Takes the comments out of a YAML text, and puts each back at what it is about."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from lensflow.schema.yaml_layout import Entry, Keys, Layout, Splice, spliced

_COMMENTED_OUT = re.compile(r"\s*#\s*[a-z]\w*:( +([\[{].*|\S+))?\s*$")


@dataclass(frozen=True, slots=True)
class Comment:
    about: Keys
    place: Literal["above", "beside", "after"]  # its first line, or `after` its last
    text: str  # whole lines if it is above, and else with the space before it
    column: int = 0  # of what it stood above


def detached(layout: Layout) -> tuple[str, list[Comment]]:
    """The text with only the comments that are about no one entry, and the others."""
    lines, text = _Lines(layout), layout.text
    comments, cuts = [], list[Splice]()
    for start, end in layout.comments:
        line = layout.line_start(start)
        if (code := text[line:start].rstrip()) and (owner := lines.owner(line)):
            place: Literal["beside", "after"] = "beside" if owner.start >= line else "after"
            comments.append(Comment(owner.keys, place, text[line + len(code) : end]))
            cuts.append((line + len(code), end, ""))
    for line, (entry, *_) in lines.beginning.items():
        if layout.begins_its_line(entry) and (top := _top_of_comment(layout, entry)) < line:
            comments.append(Comment(entry.keys, "above", text[top:line], layout.column(entry)))
            cuts.append((top, line, ""))
    return spliced(text, cuts), comments


def attached(text: str, comments: Sequence[Comment]) -> str:
    """Lines are broken where a comment would otherwise seem to be about something else."""
    while comments:
        layout = Layout(text)
        lines = _Lines(layout)
        placed = [(each, layout.entries[each.about]) for each in comments]
        crowded = {e.keys: e for pair in placed for e in lines.in_the_way(*pair)}.values()
        if not crowded:
            return spliced(text, (_insertion(layout, *pair) for pair in placed))
        text = spliced(text, (_break_before(layout, entry) for entry in crowded))
    return text


class _Lines:
    """The entries that begin and end on each line, outermost first. A line goes by its start."""

    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        self.beginning, self._ending = defaultdict[int, list[Entry]](list), dict[int, Entry]()
        for entry in (each for each in layout.entries.values() if each.keys):
            self.beginning[layout.line_start(entry.start)].append(entry)
            if entry.in_braces or not entry.entries:
                self._ending.setdefault(layout.line_start(entry.end), entry)

    def owner(self, line: int) -> Entry | None:
        """What a comment at the end of that line is about: the last whole thing on it."""
        begun = self.beginning.get(line, [])
        whole = filter(self._layout.is_on_one_line, begun)
        last = max(whole, key=lambda entry: entry.end, default=None)
        return last or (begun[-1] if begun else self._ending.get(line))

    def in_the_way(self, comment: Comment, entry: Entry) -> Iterator[Entry]:
        """What has to move to a line of its own first."""
        layout, line = self._layout, self._layout.line_start(entry.start)
        if comment.place == "above":
            yield from () if layout.begins_its_line(entry) else [entry]
        elif comment.place == "beside" and self.owner(line) is not entry:
            after = entry.end if layout.is_on_one_line(entry) else entry.start + 1
            later = (each for each in self.beginning[line] if each.start >= after)
            if not layout.begins_its_line(moving := next(later, entry)):
                yield moving


def _top_of_comment(layout: Layout, entry: Entry) -> int:
    """In a block of keys, a gap, another indentation or a key that is commented out ends it."""
    parent = layout.entries[entry.keys[:-1]]
    takes_all = parent.is_list or parent.in_braces
    top = line = layout.line_start(entry.start)
    while line and not layout.bare[(above := layout.line_start(line - 1)) : line].strip():
        written, line = layout.text[above:line], above
        is_aligned = written.startswith(" " * layout.column(entry) + "#")
        if not (takes_all or (is_aligned and not _COMMENTED_OUT.match(written))):
            break
        top = line if written.strip() else top
    return top or layout.line_start(entry.start)  # the file's heading is about all of it


def _break_before(layout: Layout, entry: Entry) -> Splice:
    column = layout.column(next(iter(layout.entries[entry.keys[:-1]].entries.values())))
    return len(layout.text[: entry.start].rstrip(" ")), entry.start, layout.newline + " " * column


def _insertion(layout: Layout, comment: Comment, entry: Entry) -> Splice:
    if comment.place == "above":
        at, indent = layout.line_start(entry.start), " " * layout.column(entry)
        return at, at, re.sub(rf"(?m)^ {{{comment.column}}}(?=#)", indent, comment.text)
    end = layout.next_line(entry.start if comment.place == "beside" else entry.end)
    at = len(layout.text[:end].rstrip("\r\n"))
    return at, at, comment.text
