"""Where in the picture objects have gone, summed for each quarter of an hour."""

from __future__ import annotations

import sqlite3
import zlib
from contextlib import suppress

import cv2
import numpy as np
from numpy.typing import NDArray

from lensflow.core.records import Record, time_of
from lensflow.storage.counts import quarters_of
from lensflow.storage.search import Query, storable
from lensflow.storage.watching import QUARTER

_COLUMNS, _ROWS = 64, 36
_CELL = np.dtype("<u2")


def add(db: sqlite3.Connection, event: Record, video: str = "") -> None:
    """An object adds one to each cell of its path, when it ends."""
    if event["type"] != "end" or not event.get("path"):
        return
    quarter = int(time_of(event) // QUARTER)
    key = storable(event["camera"]), quarter, storable(event["label"]), video
    where = "camera = ? AND quarter = ? AND label = ? AND video = ?"
    with suppress(TypeError, ValueError):  # a step's own `path`
        cells = _cells_along(np.array(event["path"], float).reshape(-1, 2))
        for (blob,) in db.execute(f"SELECT cells FROM heat WHERE {where}", key).fetchall():
            cells = cells + _unpacked(blob)
        packed = zlib.compress(cells.clip(max=np.iinfo(_CELL).max).astype(_CELL).tobytes(), 1)
        db.execute("REPLACE INTO heat VALUES (?, ?, ?, ?, ?)", (*key, packed))


def total(db: sqlite3.Connection, query: Query) -> NDArray[np.int64]:
    """(rows, columns) over the frame. The query names a camera, and perhaps a label."""
    wanted, values = query.condition(("camera", "label"))
    sql = f"SELECT cells FROM heat WHERE {wanted} AND quarter >= ? AND quarter < ?"
    cells = np.zeros((_ROWS, _COLUMNS), np.int64)
    for (blob,) in db.execute(sql, (*values, *quarters_of(query))):
        cells += _unpacked(blob)
    return cells


def expire(db: sqlite3.Connection) -> None:
    """Remove what is older than every event."""
    [oldest] = db.execute("SELECT min(time) FROM events").fetchone()
    db.execute("DELETE FROM heat WHERE quarter < ?", [(oldest or 1e12) // QUARTER])


def _cells_along(path: NDArray[np.float64]) -> NDArray[np.int64]:
    points = (path * (_COLUMNS, _ROWS)).clip(0, (_COLUMNS - 1, _ROWS - 1)).astype(np.int32)
    cells = np.zeros((_ROWS, _COLUMNS), np.uint8)
    cv2.polylines(cells, [np.concatenate([points, points[-1:]])], False, (1,))
    return cells.astype(np.int64)


def _unpacked(blob: bytes) -> NDArray[np.int64]:
    with suppress(zlib.error, ValueError, TypeError):
        return np.frombuffer(zlib.decompress(blob), _CELL).reshape(_ROWS, _COLUMNS).astype(np.int64)
    return np.zeros((_ROWS, _COLUMNS), np.int64)
