"""Writing a file so that it is whole or absent."""

from __future__ import annotations

import errno
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from lensflow.core.errors import ConfigError, OutputError, describe

PARTIAL_FILES = ".lensflow-*.partial"


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Turn the system's errors into one that names the output and the remedy."""
    try:
        yield
    except OSError as error:
        full = error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
        remedy = "Free some space" if full else "Check the path and its permissions"
        raise OutputError(f"Cannot write {path}: {describe(error)}. {remedy}.") from error


def identity(path: Path) -> object:
    """The same for every name of one file, whether or not it exists yet."""
    try:
        status = path.stat()
    except OSError:
        return os.path.realpath(path)
    return status.st_dev, status.st_ino


def read_text(path: Path) -> str:
    """In UTF-8, or as Notepad and PowerShell save it."""
    try:
        content = path.read_bytes()
    except OSError as error:
        raise ConfigError(f"Cannot read {path}: {describe(error)}. Check the path.") from error
    wide = content.startswith((b"\xff\xfe", b"\xfe\xff"))
    return content.decode("utf-16" if wide else "utf-8-sig", "replace")


def prepare_folder(folder: Path) -> None:
    """Create the folder, and find out now if nothing can be written in it."""
    with writing(folder):
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()


def prepare_file(path: Path) -> None:
    """Find out now if the file cannot be written. What it holds is left alone."""
    if path.is_dir():
        raise OutputError(f"Cannot write {path}: it is a folder. Give a file's name.")
    if not path.exists():
        prepare_folder(path.parent)
    elif not os.access(path, os.W_OK):
        raise OutputError(f"Cannot write {path}: Permission denied. Check its permissions.")


def write_atomically(path: Path, content: bytes | memoryview) -> None:
    with writing(path):
        if path.is_symlink() or (path.exists() and not path.is_file()):
            path.write_bytes(content)  # a rename would replace the link, or /dev/stdout, itself
            return
        partial = path.with_name(PARTIAL_FILES.replace("*", os.urandom(8).hex()))
        try:
            partial.write_bytes(content)
            partial.replace(path)
        except OSError:
            with suppress(OSError):
                partial.unlink()
            raise
