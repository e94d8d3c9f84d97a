"""Takes a name out of a site's store, down to the bytes of its files."""

from __future__ import annotations

import json
import logging
import math
import os
import re
import sqlite3
import threading
import time
from collections.abc import Callable
from contextlib import closing, suppress
from functools import partial
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel

from lensflow.core.errors import OutputError
from lensflow.core.events import unique_id
from lensflow.core.records import Record
from lensflow.storage import likeness, words
from lensflow.storage.database import Database
from lensflow.storage.ledger import Ledger
from lensflow.storage.sections import SET_ASIDE
from lensflow.system.files import write_atomically
from lensflow.system.metrics import OutputMetrics
from lensflow.system.names import plain_label

log = logging.getLogger("lensflow")

_BUSY_SECONDS = 20
_NOTICE_SECONDS = 20  # by which a site has seen that the name's examples are gone
_RETRY_SECONDS = 600


class Forgotten(BaseModel, frozen=True, defer_build=True):
    """Whom to forget."""

    version: Literal[1] = 1
    name: str
    plates: tuple[str, ...] = ()

    def taken_from(self, event: Record) -> Record:
        """The event as if they had been a stranger. Another's is returned as it is."""
        if event.get("name", self.name) != self.name:
            return event
        amends = event.get("amends")
        message = str((amends if isinstance(amends, dict) else event).get("message"))
        is_theirs = "name" in event or event.get("plate") in self.plates
        if not (is_theirs or message.startswith(f"{self.name} ")):
            return event
        told = "|".join(re.escape(str(each)) for each in (self.name, event.get("plate")) if each)
        label = plain_label(str(event.get("label"))).capitalize()

        def bare(record: Record) -> Record:
            kept = {key: value for key, value in record.items() if key not in ("name", "plate")}
            for key in kept.keys() & {"message", "description"}:
                kept[key] = re.sub(rf"(?i)(?<!\w)(?:{told})(?!\w)", lambda _: label, str(kept[key]))
            return kept

        return bare(event) | ({"amends": bare(amends)} if isinstance(amends, dict) else {})


def request_erasure(store: Path, who: Forgotten) -> Path:
    """The file is there until the erasure is complete, so that one which is cut short goes on."""
    request = store.with_suffix(f".{unique_id()}.forget")
    write_atomically(request, who.model_dump_json().encode(), durable=True)
    return request


def erase_at_rest(store: Path, who: Forgotten, request: Path | None = None) -> int:
    """As `Eraser.erase`, in a store that nobody has open."""
    with closing(Ledger(Database(store), (), OutputMetrics("outbox"))) as ledger:
        return Eraser(ledger, store, lambda work: work()).erase(who, request)


class Eraser:
    """Erases names from a store that is in use.

    The file is written anew, since SQLite leaves copies of rows in its free space. Meanwhile the
    ledger keeps new events in memory and delivers them from there, so no camera waits.
    """

    def __init__(
        self,
        ledger: Ledger,
        path: Path | None,
        in_turn: Callable[[Callable[[], Any]], Any],
        is_known: Callable[[str], bool] = lambda _: False,
    ) -> None:
        """`in_turn` does work on the ledger's thread, and waits for its outcome."""
        self._ledger, self._path, self._in_turn, self._is_known = ledger, path, in_turn, is_known
        self._forgotten: dict[str, Forgotten] = {}
        self._erasing, self._writing = threading.Lock(), threading.Lock()
        self._db: sqlite3.Connection | None = None
        self._closed, self._retry_at = False, -math.inf

    def cleaned(self, event: Record) -> Record:
        """A new event, without a forgotten name that its camera still had for the object."""
        for who in self._forgotten.values():
            if (bare := who.taken_from(event)) is not event and not self._is_known(who.name):
                return bare
        return event

    def erase(self, who: Forgotten, request: Path | None = None) -> int:
        """Block until it is done. Returns the number of events that were changed."""
        with self._erasing:
            return self._erase(who, request or (self._path and request_erasure(self._path, who)))

    def obey_requests(self) -> None:
        """Begin on those of other processes and earlier runs. It returns at once."""
        if self._requests() and not self._erasing.locked() and time.monotonic() > self._retry_at:
            threading.Thread(target=self._obey, name="lensflow-erase", daemon=True).start()

    def close(self) -> None:
        """On the ledger's thread, before that closes. A next run does what is left."""
        self._closed = True
        while not self._writing.acquire(timeout=0.05):
            with suppress(sqlite3.Error):
                if db := self._db:
                    db.interrupt()
        self._writing.release()
        self._ledger.paused = False

    def _requests(self) -> list[Path]:
        return sorted(self._path.parent.glob(f"{self._path.stem}.*.forget")) if self._path else []

    def _obey(self) -> None:
        with self._erasing:
            for request in self._requests():
                try:
                    who = Forgotten.model_validate_json(request.read_bytes())
                    is_recent = 0 <= time.time() - request.stat().st_mtime < _NOTICE_SECONDS
                    if not (is_recent and self._is_known(who.name)):
                        log.info("A name is erased from %d events.", self._erase(who, request))
                except (OSError, ValueError, OutputError) as error:
                    self._retry_at = time.monotonic() + _RETRY_SECONDS
                    if not self._closed:
                        log.error("%s is not yet done. %s", request, error)

    def _erase(self, who: Forgotten, request: Path | None) -> int:
        try:
            self._in_turn(partial(self._begin, who))
            try:
                if self._path is None:
                    return int(self._in_turn(lambda: self._ledger.read(partial(_rewrite, who))))
                changed = self._erase_in_file(self._path, who)
            finally:
                self._in_turn(self._resume)
        except (sqlite3.Error, OSError, RuntimeError) as error:  # the last, once it has closed
            self._retry_at = time.monotonic() + _RETRY_SECONDS
            raise OutputError(
                f"Cannot erase the name from {self._path}: {error}. The site tries again by "
                "itself. It needs free space of twice that file's size."
            ) from None
        if request:
            request.unlink(missing_ok=True)
        return changed

    def _begin(self, who: Forgotten) -> None:
        ledger = self._ledger
        self._forgotten[who.name] = Forgotten(name=who.name)  # their plates are now a stranger's
        ledger.rewrite(who.taken_from)
        refused = {
            key: entry | {"text": json.dumps(who.taken_from(json.loads(entry["text"])))}
            for key, entry in ledger.section(SET_ASIDE).items()
        }
        ledger.set(SET_ASIDE, refused)
        ledger.save(now=True)
        if not ledger.is_saved:
            raise sqlite3.OperationalError("it cannot be written")
        ledger.paused = self._path is not None

    def _resume(self) -> None:
        self._ledger.paused = False
        self._ledger.save(now=True)
        self._ledger.tend()  # which gives the file its reserve again

    def _erase_in_file(self, path: Path, who: Forgotten) -> int:
        with self._writing, closing(sqlite3.connect(path, timeout=_BUSY_SECONDS)) as self._db:
            db = self._db
            if self._closed or db.execute("PRAGMA journal_mode").fetchone() != ("wal",):
                raise sqlite3.OperationalError("it is closing, or its disk is full")
            db.text_factory = partial(bytes.decode, errors="replace")
            db.execute("PRAGMA secure_delete = ON")  # for a disk with no room for the rest
            changed = _rewrite(who, db)
            db.execute("VACUUM")
            if db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]:
                raise sqlite3.OperationalError("another program is reading it")
            with suppress(FileNotFoundError), Path(f"{path}-journal").open("r+b") as journal:
                size = journal.seek(0, os.SEEK_END)  # it is unused beside a log, and has old pages
                journal.seek(0)
                journal.write(bytes(size))
        return changed


def _rewrite(who: Forgotten, db: sqlite3.Connection) -> int:
    """Rows are found by their text, since the index has no word for a name such as an emoji."""
    texts = [json.dumps(each) for each in (who.name, *who.plates)]
    texts.append(json.dumps(f"{who.name} ")[:-1])  # as a message begins
    has = " OR ".join(["instr({0}, ?)"] * len(texts))
    of_them = f"SELECT sequence, object_id, record FROM events WHERE ({has.format('record')})"
    changed, subjects = 0, set[str]()
    with db:
        for sequence, subject, text in db.execute(f"{of_them} AND json_valid(record)", texts):
            if (bare := who.taken_from(event := json.loads(text))) != event:
                row = json.dumps(bare), sequence
                db.execute("UPDATE events SET record = ? WHERE sequence = ?", row)
                subjects.add(subject)
                changed += 1
        # A visit keeps its name when the events that told it have expired.
        named = db.execute("SELECT object_id FROM visits WHERE name = ?", [who.name])
        subjects.update(subject for (subject,) in named)
        for subject in subjects:
            words.renew(db, subject)
        likeness.forget(db, subjects)
        db.execute(f"DELETE FROM set_aside WHERE {has.format('content')}", texts)
        db.execute("INSERT INTO words (words) VALUES ('optimize')")  # or deleted words would stay
    return changed
