"""Reading and writing files, with errors that name the remedy and with nothing lost."""

from __future__ import annotations

import errno
import logging
import os
import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import chain, count
from pathlib import Path

import platformdirs

from lensflow.core.errors import ConfigError, OutputError, describe

log = logging.getLogger("lensflow")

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
    """A key that is equal for every name of one file, whether or not it exists yet."""
    try:
        status = path.stat()
    except OSError:
        return os.path.realpath(path)
    return status.st_dev, status.st_ino


def read_text(path: Path) -> str:
    """A file's text, in UTF-8, or as Notepad and PowerShell save it. Raises ConfigError."""
    try:
        content = path.read_bytes()
    except OSError as error:
        raise ConfigError(f"Cannot read {path}: {describe(error)}. Check the path.") from error
    wide = content.startswith((b"\xff\xfe", b"\xfe\xff"))
    try:
        return content.decode("utf-16" if wide else "utf-8-sig")
    except UnicodeDecodeError:
        raise not_utf8(path) from None


def not_utf8(path: Path) -> ConfigError:
    return ConfigError(f"{path} is not UTF-8 text. Save it again as UTF-8.")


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


def check_writable(path: Path) -> None:
    """Raise OutputError if the file or folder could not be written, and make nothing."""
    nearest = next(p for p in (path, *path.absolute().parents) if os.access(p, os.F_OK))
    if not os.access(nearest, os.W_OK) or (nearest != path and not nearest.is_dir()):
        raise OutputError(f"Cannot write {path}. Check {nearest} and its permissions.")


def dated(path: Path, moment: float) -> Path:
    """An unused name beside this one, such as `events.20260102-030405.jsonl`, in local time."""
    stem = f"{path.stem}.{time.strftime('%Y%m%d-%H%M%S', time.localtime(moment))}"
    stems = chain([stem], (f"{stem}-{number}" for number in count(2)))
    return next(free for each in stems if not (free := path.with_stem(each)).exists())


def is_device(path: Path) -> bool:
    """Whether it is a pipe or a device, such as /dev/stdout even when that leads to a file."""
    if path.exists() and not (path.is_file() or path.is_dir()):
        return True
    return path.absolute().parent in (Path("/dev"), Path("/dev/fd"), Path("/proc/self/fd"))


def set_aside(path: Path) -> None:
    """If the file holds anything, rename it after the time at which it was last written."""
    with writing(path):
        if path.is_file() and not is_device(path) and (status := path.stat()).st_size:
            real = path.resolve() if path.is_symlink() else path
            log.info(
                "The earlier %s is kept as %s.", path, real.rename(dated(real, status.st_mtime))
            )


@contextmanager
def replacing(path: Path, *, durable: bool = False, aside: Path | None = None) -> Iterator[Path]:
    """Gives a path to write, which takes this one's place if all goes well, and is removed if not.

    With `durable`, that holds across a power cut too. It lies beside this one, or in `aside`.
    """
    with writing(path):
        if path.is_symlink() or (path.exists() and not path.is_file()):
            yield path  # a rename would replace the link, or /dev/stdout, itself
            return
        partial = (aside or path.parent) / PARTIAL_FILES.replace("*", os.urandom(8).hex())
        try:
            partial.touch()
            _copy_permissions(path, partial)
            yield partial
            if durable:
                with partial.open("r+b") as file:
                    os.fsync(file.fileno())
            partial.replace(path)
        except BaseException:
            with suppress(OSError):
                partial.unlink()
            raise


def write_atomically(path: Path, content: bytes | memoryview, *, durable: bool = False) -> None:
    """Write a whole file or none of it."""
    with replacing(path, durable=durable) as partial:
        partial.write_bytes(content)


def _copy_permissions(old: Path, new: Path) -> None:
    """Copy the mode and the owner, as far as this process and the file system allow."""
    with suppress(OSError):
        shutil.copymode(old, new)
        if hasattr(os, "chown"):
            os.chown(new, old.stat().st_uid, old.stat().st_gid)


def default_state_folder() -> Path:
    return platformdirs.user_data_path("lensflow", False)
