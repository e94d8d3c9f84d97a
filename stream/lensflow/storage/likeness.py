"""Finds the visits that are like one: by its name, its plate, and the signature of its colours."""

from __future__ import annotations

import sqlite3
from collections.abc import Iterable, Mapping

import numpy as np

from lensflow.core.picture import Pixels
from lensflow.core.transform import Floats
from lensflow.storage.phrases import VEHICLES, storable
from lensflow.storage.search import Query

_MOST_COMPARED = 40_000  # the latest of its kind, on the camera and in the time that are asked for
_MOST_RANKED = 1000
_UNSURE = 0.99  # the most that looks alone can give
_LONG_VISIT = 3600  # seconds, by which it may be recognised outside the time that is asked for
_KNOWN = "(name IS NOT NULL) + 2 * (plate IS NOT NULL)"  # as bits


def keep(db: sqlite3.Connection, signatures: Mapping[int, bytes]) -> None:
    """Keep the signatures of indexed events, by their sequence numbers, as their visits'."""
    sql = f"""
        REPLACE INTO signatures (object_id, kind, time, known, signature)
        SELECT object_id, events.kind, events.time, {_KNOWN}, ?2
        FROM events JOIN visits USING (object_id) WHERE sequence = ?1
    """
    db.executemany(sql, signatures.items())


def forget(db: sqlite3.Connection, subjects: Iterable[str]) -> None:
    db.executemany("DELETE FROM signatures WHERE object_id = ?", ([each] for each in subjects))


def ranked(db: sqlite3.Connection, subject: str, query: Query) -> dict[str, float]:
    """Other visits' likeness by their ids, the most alike first. Some may fail the query.

    The same name or plate gives 1, and another rules a visit out.
    """
    subject = storable(subject)
    sql = f"SELECT name, plate, {_KNOWN} FROM visits WHERE object_id = ?"
    name, plate, known = next(db.execute(sql, [subject]), (None, None, 0))
    same = [*_with(db, "name", name, query), *_with(db, "plate", plate, query)]
    found = {other: 1.0 for _, other in sorted(same, reverse=True)}
    for other, likeness in _by_looks(db, subject, known, query):
        found.setdefault(other, likeness)
    found.pop(subject, None)
    return found


def likeness_of(signature: bytes, others: Pixels) -> Floats:
    """The cosine of its angle with each row of bytes."""
    own, rows = np.frombuffer(signature, np.uint8).astype(np.float32), others.astype(np.float32)
    lengths = np.sqrt(np.einsum("ij,ij->i", rows, rows) * (own @ own))
    return np.asarray(np.einsum("ij,j->i", rows, own) / np.maximum(lengths, 1))


def _with(db: sqlite3.Connection, key: str, value: object, query: Query) -> list[tuple[float, str]]:
    of_kind, values = query.condition(["camera"])
    sql = f"""
        SELECT time, object_id FROM visits WHERE {key} = ? AND time BETWEEN ? AND ?
            AND +kind IN (SELECT kind FROM kinds WHERE {of_kind})
        ORDER BY time DESC LIMIT {_MOST_RANKED}
    """
    span = query.after - _LONG_VISIT, query.before + _LONG_VISIT
    return db.execute(sql, (value, *span, *values)).fetchall()


def _by_looks(
    db: sqlite3.Connection, subject: str, known: int, query: Query
) -> list[tuple[str, float]]:
    sql = "SELECT label, signature FROM signatures JOIN kinds USING (kind) WHERE object_id = ?"
    label, own = next(db.execute(sql, [subject]), ("", None))
    if not (own and isinstance(own, bytes)):
        return []
    labels = VEHICLES if label in VEHICLES else (label,)
    of_kind, values = query.condition(["camera"])
    sql = f"""
        SELECT object_id, signature FROM signatures
        WHERE time >= ? AND time < ? AND NOT known & ? AND length(signature) = ? AND kind IN (
            SELECT kind FROM kinds WHERE {of_kind} AND label IN ({",".join("?" * len(labels))})
        ) ORDER BY rowid DESC LIMIT {_MOST_COMPARED}
    """
    span = query.after, query.before + _LONG_VISIT
    rows = db.execute(sql, (*span, known, len(own), *values, *labels)).fetchall()
    others = np.frombuffer(b"".join([row[1] for row in rows]), np.uint8).reshape(-1, len(own))
    scores = likeness_of(own, others)
    best = np.argsort(-scores, kind="stable")[:_MOST_RANKED]
    return [(rows[place][0], min(round(float(scores[place]), 3), _UNSURE)) for place in best]
