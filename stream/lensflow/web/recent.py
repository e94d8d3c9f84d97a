"""The latest events, kept across restarts as JSON Lines."""

from __future__ import annotations

import json
from collections import deque
from contextlib import suppress
from pathlib import Path

from lensflow.core.events import Record
from lensflow.core.files import write_atomically, writing

MOST_EVENTS = 1000


class RecentEvents:
    """`add` belongs to one thread. Any may read."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._events: deque[Record] = deque(maxlen=MOST_EVENTS)
        self._appended = MOST_EVENTS  # so the first event writes afresh, over any line cut short

    def load(self) -> None:
        with suppress(OSError):
            for line in self._path.read_bytes().splitlines():
                with suppress(ValueError):
                    if isinstance(record := json.loads(line), dict) and "id" in record:
                        self._events.append(record)

    def add(self, record: Record) -> None:
        self._events.append(record)
        if self._appended < MOST_EVENTS:
            with writing(self._path), self._path.open("ab") as file:
                file.write(_line(record))
            self._appended += 1
        else:
            write_atomically(self._path, b"".join(map(_line, self._events)))
            self._appended = 0

    def newest_first(self) -> list[Record]:
        return list(self._events.copy())[::-1]


def _line(record: Record) -> bytes:
    return json.dumps(record).encode() + b"\n"
