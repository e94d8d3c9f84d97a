"""The age and size of each of a site's files. The folders are the truth, and rebuild it."""

from __future__ import annotations

import math
import os
import sqlite3
import time
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import NamedTuple, TypeAlias

from lensflow.storage.folders import Kind, is_event_file
from lensflow.storage.segments import Importance, day_folders, segment_in

Group: TypeAlias = tuple[Kind, Importance]

_VERSION = 1
_AT_ONCE = 500
_SETTLING_SECONDS = 3  # within which a folder may change again and keep its time
_SCHEMA = f"""
    BEGIN;
    -- `changed` is the folder's time of modification, as of which its files are all here.
    CREATE TABLE IF NOT EXISTS folders (
        folder INTEGER PRIMARY KEY, kind TEXT NOT NULL, path BLOB NOT NULL UNIQUE, changed INTEGER
    );
    CREATE TABLE IF NOT EXISTS files (
        folder INTEGER NOT NULL, name TEXT NOT NULL, kind TEXT NOT NULL, importance TEXT NOT NULL,
        stamp REAL NOT NULL, size INTEGER NOT NULL, UNIQUE (folder, name)
    );
    CREATE INDEX IF NOT EXISTS files_by_age ON files (kind, importance, stamp);
    CREATE TABLE IF NOT EXISTS totals (
        kind TEXT, importance TEXT, size INTEGER NOT NULL, PRIMARY KEY (kind, importance)
    );
    -- For the disk of each kind, when other programs had last used up what they may be given.
    CREATE TABLE IF NOT EXISTS given (kind TEXT PRIMARY KEY, until REAL NOT NULL);
    CREATE TRIGGER IF NOT EXISTS added AFTER INSERT ON files BEGIN
        INSERT INTO totals VALUES (new.kind, new.importance, new.size)
        ON CONFLICT DO UPDATE SET size = size + new.size;
    END;
    CREATE TRIGGER IF NOT EXISTS removed AFTER DELETE ON files BEGIN
        UPDATE totals SET size = size - old.size
        WHERE kind = old.kind AND importance = old.importance;
    END;
    PRAGMA user_version = {_VERSION};
    COMMIT;
"""
_OF_A_FILE = "folder = (SELECT folder FROM folders WHERE path = ?) AND name = ?"


class Entry(NamedTuple):
    path: Path
    kind: Kind
    importance: Importance  # a clip or a snapshot is an `event`'s, or an `alert`'s
    stamp: float  # by the site's RetentionClock
    size: int


class MediaIndex:
    """The SQLite index of a site's files, for one thread. Its processes share the file."""

    def __init__(self, path: Path | None) -> None:
        """Without a path it is in memory. Raises sqlite3.Error."""
        self._db = db = sqlite3.connect(path or ":memory:", timeout=5)
        try:
            db.execute("PRAGMA journal_mode = WAL")
            db.execute("PRAGMA synchronous = NORMAL")  # what a power cut loses is found again
            [version] = db.execute("PRAGMA user_version").fetchone()
            if version == 0:
                db.executescript(_SCHEMA)
            elif version != _VERSION:
                raise sqlite3.DatabaseError(f"it has format {version}")
        except sqlite3.Error:
            db.close()
            raise

    def close(self) -> None:
        self._db.close()

    def add(self, entry: Entry, replaces: Path | None = None) -> int:
        """Index a file, and return the bytes that it adds. An alert's file stays an alert's."""
        with self._db as db:
            keys = [_key_of(path) for path in {entry.path, replaces or entry.path}]
            taken = f"DELETE FROM files WHERE {_OF_A_FILE} RETURNING importance, size"
            old = [row for key in keys for row in db.execute(taken, key).fetchall()]
            if not replaces and any(importance == "alert" for importance, _ in old):
                entry = entry._replace(importance="alert")
            self._insert(self._number_of(entry.path.parent, entry.kind), [entry])
        return int(entry.size - sum(size for _, size in old))

    def remove(self, paths: Collection[Path]) -> None:
        with self._db as db:
            db.executemany(f"DELETE FROM files WHERE {_OF_A_FILE}", map(_key_of, paths))
            folders = {(os.fsencode(path.parent),) for path in paths}
            db.executemany("UPDATE folders SET changed = NULL WHERE path = ?", folders)

    def totals(self) -> dict[Group, int]:
        """Bytes."""
        rows = self._db.execute("SELECT kind, importance, size FROM totals WHERE size > 0")
        return {(kind, importance): size for kind, importance, size in rows}

    def given_until(self, kind: Kind) -> float:
        rows = self._db.execute("SELECT until FROM given WHERE kind = ?", [kind])
        return max((until for (until,) in rows), default=-math.inf)

    def set_given_until(self, kind: Kind, stamp: float) -> None:
        with self._db as db:
            db.execute("REPLACE INTO given VALUES (?, ?)", (kind, stamp))

    def latest_stamp(self) -> float | None:
        newest = "SELECT max(stamp) FROM files WHERE kind = ? AND importance = ?"
        return max((self._db.execute(newest, g).fetchone()[0] for g in self.totals()), default=None)

    def oldest(
        self, group: Group, *, since: float = -math.inf, until: float = math.inf
    ) -> Iterator[Entry]:
        """Oldest first. The index may be changed meanwhile."""
        query = """
            SELECT stamp, files.rowid, path, name, size FROM files JOIN folders USING (folder)
            WHERE files.kind = ? AND importance = ? AND (stamp, files.rowid) > (?, ?)
                AND stamp < ?
            ORDER BY stamp, files.rowid LIMIT ?
        """
        after, most = (since, 0), 1
        while rows := self._db.execute(query, (*group, *after, until, most)).fetchall():
            after, most = rows[-1][:2], min(4 * most, _AT_ONCE)
            for stamp, _, folder, name, size in rows:
                yield Entry(Path(os.fsdecode(folder), name), *group, stamp, size)

    def refresh(
        self, kind: Kind, cameras: Iterable[Path], stamp_of: Callable[[float], float]
    ) -> Iterator[None]:
        """Make it agree with these cameras' folders, with a pause after each few hundred files."""
        folders: dict[Path, float | None] = dict.fromkeys(cameras)
        if kind == "recording":
            folders = {day: midnight for each in folders for day, midnight in day_folders(each)}
        rows = self._db.execute("SELECT path, folder, changed FROM folders WHERE kind = ?", [kind])
        known = {Path(os.fsdecode(path)): (number, changed) for path, number, changed in rows}
        for gone in known.keys() - folders.keys():
            with self._db as db:
                for table in ("files", "folders"):
                    db.execute(f"DELETE FROM {table} WHERE folder = ?", known[gone][:1])
        for folder, midnight in folders.items():
            with suppress(OSError):  # it has just been removed
                status = folder.stat()
                if known.get(folder, (0, None))[1] != status.st_mtime_ns:
                    yield from self._read(folder, kind, midnight, stamp_of)
                    if abs(time.time() - status.st_mtime) > _SETTLING_SECONDS:
                        with self._db as db:
                            now = status.st_mtime_ns, os.fsencode(folder)
                            db.execute("UPDATE folders SET changed = ? WHERE path = ?", now)
                if midnight is not None and midnight < time.time() - 2 * 86_400:
                    folder.rmdir()  # which fails unless it is empty

    def _read(
        self, folder: Path, kind: Kind, midnight: float | None, stamp_of: Callable[[float], float]
    ) -> Iterator[None]:
        with self._db as db:
            number, found = self._number_of(folder, kind), 0
        with os.scandir(folder) as listing:
            while batch := {each.name: each for each in islice(listing, _AT_ONCE)}:
                listed = f"folder = ? AND name IN ({','.join('?' * len(batch))})"
                names = [name if name.isascii() else "" for name in batch]
                known = db.execute(f"SELECT name FROM files WHERE {listed}", [number, *names])
                unknown = batch.keys() - {name for (name,) in known}
                new = [e for n in unknown if (e := _entry_of(batch[n], kind, midnight, stamp_of))]
                with db:
                    self._insert(number, new)
                found += len(batch) - len(unknown) + len(new)
                yield
        [count] = db.execute("SELECT count(*) FROM files WHERE folder = ?", [number]).fetchone()
        following, after = "SELECT name FROM files WHERE folder = ? AND name > ? ORDER BY 1", ""
        while count != found and (
            rows := db.execute(f"{following} LIMIT {_AT_ONCE}", (number, after)).fetchall()
        ):
            self.remove([folder / name for (name,) in rows if not (folder / name).exists()])
            [after] = rows[-1]
            yield

    def _number_of(self, folder: Path, kind: Kind) -> int:
        path = os.fsencode(folder)
        self._db.execute("INSERT OR IGNORE INTO folders VALUES (NULL, ?, ?, NULL)", (kind, path))
        return int(
            self._db.execute("SELECT folder FROM folders WHERE path = ?", [path]).fetchone()[0]
        )

    def _insert(self, folder: int, entries: Sequence[Entry]) -> None:
        rows = ((folder, each.path.name, *each[1:]) for each in entries)
        self._db.executemany(
            "INSERT INTO files VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT DO NOTHING", rows
        )


def open_index(path: Path) -> MediaIndex:
    """One that is damaged is begun again. Where the disk takes none, it is in memory."""
    with suppress(OSError, sqlite3.Error):
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            return MediaIndex(path)
        except sqlite3.DatabaseError as error:
            if isinstance(error, sqlite3.OperationalError):
                raise
        discard_index(path)
        return MediaIndex(path)
    return MediaIndex(None)


def discard_index(path: Path) -> None:
    for ending in ("", "-wal", "-shm"):
        with suppress(OSError):
            Path(f"{path}{ending}").unlink()


def _key_of(path: Path) -> tuple[bytes, str]:
    return os.fsencode(path.parent), path.name


def _entry_of(
    file: os.DirEntry[str], kind: Kind, midnight: float | None, stamp_of: Callable[[float], float]
) -> Entry | None:
    """A file's entry, or None for a file that is not ours, which is left alone."""
    with suppress(OSError):  # it has just been renamed or removed
        if midnight is None and is_event_file(file.name, kind):
            status = file.stat()
            return Entry(Path(file), kind, "event", stamp_of(status.st_mtime), status.st_size)
        if midnight is not None and (segment := segment_in(file, "", midnight)):
            importance = "alert" if segment.importance == "open" else segment.importance
            return Entry(Path(file), kind, importance, stamp_of(segment.end), file.stat().st_size)
    return None
