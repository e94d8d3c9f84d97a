"""Events that a destination refused, which are kept until they are sent again or expire."""

from __future__ import annotations

import json
import logging
import time
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from lensflow.core.records import Record, timestamp
from lensflow.storage.ledger import Ledger
from lensflow.storage.sections import SET_ASIDE, WEBHOOK
from lensflow.system.files import writing
from lensflow.system.throttled_log import ThrottledLog

MOST_SET_ASIDE = 1000  # for each consumer


class SetAside:
    """Belongs to the store's thread, except that any may call `of`.

    An entry has its `consumer`, the event's `sequence` and JSON `text`, the `error`, the Unix time
    `at` which it was refused, and whether it is to be sent `again`.
    """

    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self._evictions = ThrottledLog("outbox", logging.WARNING)

    def of(self, consumer: str | None = None) -> dict[str, Record]:
        """The entries of one consumer or of all, by key, in the order of their events."""
        entries = self._ledger.section(SET_ASIDE).items()
        own = (each for each in entries if consumer in (None, each[1]["consumer"]))
        return dict(sorted(own, key=lambda each: each[1]["sequence"]))

    def add(self, consumer: str, sequence: int, text: str, error: str) -> None:
        entry = {"consumer": consumer, "sequence": sequence, "text": text, "error": error}
        key = _key(consumer, text)
        excess = [each for each in self.of(consumer) if each != key][: 1 - MOST_SET_ASIDE]
        if excess:
            self._evictions.add(f"{MOST_SET_ASIDE} events are set aside, so the oldest is deleted.")
        entry |= {"at": time.time(), "again": False}
        self._ledger.set(SET_ASIDE, {**dict.fromkeys(excess), key: entry})

    def remove(self, consumer: str, text: str) -> None:
        self._ledger.set(SET_ASIDE, {_key(consumer, text): None})

    def resend(self, consumer: str) -> int:
        """Mark them to be sent again. Returns how many there are."""
        entries = self.of(consumer)
        self._ledger.set(SET_ASIDE, {key: each | {"again": True} for key, each in entries.items()})
        return len(entries)

    def due(self, consumer: str, most: int) -> list[tuple[int, str]]:
        """Those that are to be sent again, as JSON, with their sequence numbers."""
        marked = [each for each in self.of(consumer).values() if each["again"]][:most]
        return [sent for e in marked for sent in self._ledger.as_sent({e["sequence"]: e["text"]})]

    def expire(self, before: float) -> None:
        if due := [key for key, entry in self.of().items() if entry["at"] < before]:
            self._ledger.set(SET_ASIDE, dict.fromkeys(due))


def listed(entries: Mapping[str, Record]) -> Iterator[Record]:
    """The entries as users see them, the latest first."""
    for entry in sorted(entries.values(), key=lambda each: -each["at"]):
        yield {
            "destination": destination_of(entry["consumer"]),
            "error": entry["error"],
            "time": timestamp(entry["at"]),
            "event": json.loads(entry["text"]),
        }


def destination_of(consumer: str) -> str:
    """A consumer's name in the statistics, which leaves out a broker's digest."""
    return consumer if consumer.startswith(WEBHOOK) else consumer.rpartition(" ")[0]


def request_resend(store: Path) -> None:
    """From another process. The site obeys within seconds, or else once it runs."""
    with writing(request := store.with_suffix(".resend")):
        request.touch()


def take_request(store: Path) -> bool:
    with suppress(OSError):
        store.with_suffix(".resend").unlink()
        return True
    return False


def _key(consumer: str, text: str) -> str:
    return f"{consumer} {json.loads(text)['id']}"
