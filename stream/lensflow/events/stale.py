"""Folds the events that have waited too long for a phone into one summary."""

from __future__ import annotations

import json
import math
import time
from collections import Counter
from collections.abc import Callable
from datetime import datetime, tzinfo

from lensflow.core.records import SCHEMA, Record, time_of, timestamp
from lensflow.storage.store import SiteStore

_EVENTS_AT_ONCE = 500
_KINDS_NAMED = 8


class StaleEvents:
    """The oldest of a consumer's waiting events. They stay in the store until the summary is sent.

    Only an event that was held up can be stale, since a video's events may be dated in any year.
    """

    def __init__(
        self, store: SiteStore, consumer: str, seconds: float, zone: Callable[[], tzinfo]
    ) -> None:
        self._store, self._consumer, self._seconds, self._zone = store, consumer, seconds, zone
        self.note_hold_up()
        self.clear()

    def note_hold_up(self) -> None:
        self._held_through = self._store.last_sequence

    def clear(self) -> None:
        self.through = 0  # the sequence number of the last one
        self._kinds = Counter[str]()
        self._first, self._last, self._latest = math.inf, -math.inf, ""

    async def gather(self) -> None:
        while page := await self._store.waiting(self._consumer, _EVENTS_AT_ONCE, self.through):
            for sequence, text in page:
                moment = time_of(event := json.loads(text))
                if sequence > self._held_through or time.time() - moment < self._seconds:
                    return
                self.through = sequence
                if "amends" not in event or not self._kinds:  # a description is no further alert
                    self._kinds[_kind_of(event)] += 1
                    self._first, self._last = min(self._first, moment), max(self._last, moment)
                    self._latest = text

    def summary(self) -> str:
        """An event of the type `summary`, as JSON. A single stale event stands for itself."""
        if (count := self._kinds.total()) == 1:
            return self._latest
        first, last = (datetime.fromtimestamp(t, self._zone()) for t in (self._first, self._last))
        until = f"{last:%H:%M}" if last.date() == first.date() else f"{last:%Y-%m-%d %H:%M}"
        lines = [f"{count} notifications were held up, from {first:%Y-%m-%d %H:%M} to {until}:"]
        lines += (f"{kind} ({n})" for kind, n in self._kinds.most_common(_KINDS_NAMED))
        lines += ["and others"] * (len(self._kinds) > _KINDS_NAMED)
        name = f"summary-{json.loads(self._latest)['id']}"
        summary = {"schema": SCHEMA, "id": name, "type": "summary", "camera": "lensflow"}
        summary |= {"time": timestamp(time.time()), "object_id": name, "label": "summary"}
        summary |= {"first": timestamp(self._first), "last": timestamp(self._last)}
        return json.dumps(summary | {"count": count, "message": "\n".join(lines)})


def _kind_of(event: Record) -> str:
    about = event.get("alert") or " ".join(dict.fromkeys([event["label"], event["type"]]))
    return f"{event['camera']}: {about}"
