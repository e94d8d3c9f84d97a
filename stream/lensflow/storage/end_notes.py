"""Who has had an object's `end`, noted where a store cannot be written at all."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from urllib.parse import quote, unquote

from lensflow.core.records import Record


class EndNotes:
    """Notes of delivered ends, as names of empty files, which even a full disk takes."""

    def __init__(self, store: Path | None) -> None:
        self._prefix = store and store.with_suffix(".ended.")
        self._unwritten: list[str] = []
        self._written = [*store.parent.glob(f"{store.stem}.ended.*")] if store else []

    def applied_to(self, objects: Mapping[str, Record]) -> dict[str, Record]:
        """The open objects' entries, with what an earlier run has noted."""
        entries = dict(objects)
        for path in self._written:
            subject, _, consumer = map(unquote, path.name.split(".", 2)[2].partition("+"))
            if entry := entries.get(subject):
                entries[subject] = {**entry, "ended_for": [*entry.get("ended_for", ()), consumer]}
        return entries

    def add(self, object_id: str, consumer: str) -> None:
        parts = (quote(each, safe="", errors="replace") for each in (object_id, consumer))
        self._unwritten.append("+".join(parts))

    def write(self) -> None:
        """The store has refused what these say."""
        while self._prefix and self._unwritten:
            path = Path(f"{self._prefix}{self._unwritten.pop()}")
            with suppress(OSError):
                path.touch()
                self._written.append(path)

    def clear(self) -> None:
        """The store has taken what these say."""
        self._unwritten.clear()
        while self._written:
            with suppress(OSError):
                self._written.pop().unlink()
