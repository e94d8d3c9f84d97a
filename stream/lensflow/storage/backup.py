"""Copies a site's store while it is in use, and puts a copy back."""

from __future__ import annotations

import sqlite3
from contextlib import closing
from pathlib import Path

from lensflow.core.errors import ConfigError, OutputError
from lensflow.storage.database import MIGRATIONS, check_pages, connect, move_aside
from lensflow.system.files import replacing

_BUSY_SECONDS = 10


def back_up(store: Path, output: Path) -> None:
    """The copy is of one moment, is checked, and is for its owner alone: it has the links' key."""
    with replacing(output, durable=True) as partial:
        partial.chmod(0o600)
        _copy(store, partial)


def restore(backup: Path, store: Path) -> Path | None:
    """Nobody may have the store open. Returns the name under which it is kept, if there was one."""
    if not backup.is_file():
        raise ConfigError(f"There is no file {backup}. Give one that 'history backup' wrote.")
    with replacing(store, durable=True) as partial:
        _copy(backup, partial)
        return move_aside(store, "replaced") if store.exists() else None


def _copy(source: Path, target: Path) -> None:
    try:
        with (
            closing(connect(source, timeout=_BUSY_SECONDS)) as old,
            closing(connect(target)) as new,
        ):
            [version] = old.execute("PRAGMA user_version").fetchone()
            tables = {name for (name,) in old.execute("SELECT name FROM sqlite_master")}
            if not (0 < version <= len(MIGRATIONS) and tables >= {"events", "pending", "state"}):
                raise ConfigError(f"{source} is no store that this lensflow reads. Check the path.")
            old.backup(new)
            new.execute("PRAGMA journal_mode = DELETE")  # so that it is one file
            check_pages(new)
    except sqlite3.Error as error:
        raise OutputError(
            f"Cannot copy {source}: {error}. Check that it is a store, and that the disk has room."
        ) from None
