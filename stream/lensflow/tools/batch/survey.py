"""Finds a folder's pictures, and the name of each one's enlargement."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from lensflow.core.errors import ConfigError
from lensflow.core.files import PARTIAL_FILES, identity
from lensflow.media.picture_writer import SUFFIXES
from lensflow.sources.picture_file import is_picture, unreadable


@dataclass(frozen=True, slots=True)
class Item:
    """One picture to upscale, and where its result goes."""

    name: str  # its path within the folder, with forward slashes
    source: Path
    target: Path


@dataclass(slots=True)
class FolderScan:
    """What a scan of a folder found."""

    items: list[Item] = field(default_factory=list)
    unreadable: dict[str, str] = field(default_factory=dict)  # subfolders, and why
    others: int = 0  # files that are not pictures


def writable_name(name: str) -> str:
    """The output's name. HEIC and GIF are not written, so `a.heic` gives `a.heic.png`."""
    return name if Path(name).suffix.lower() in SUFFIXES else f"{name}.png"


def survey(folder: Path, output: Path) -> FolderScan:
    """Scan a folder tree for pictures, in name order.

    Hidden files and folders are left out, as is the output itself.
    """
    if identity(folder) == identity(output):
        raise ConfigError(f"--output would overwrite its input, {folder}. Choose another folder.")
    found, seen = FolderScan(), {identity(folder), identity(output)}

    def note(error: OSError) -> None:
        path = Path(error.filename)
        if path == folder:
            raise unreadable(path, error)
        found.unreadable[path.relative_to(folder).as_posix()] = str(unreadable(path, error))

    def unseen(path: Path) -> bool:  # links may lead in a circle
        new = identity(path) not in seen
        seen.add(identity(path))
        return new

    for parent, folders, files in os.walk(folder, onerror=note, followlinks=True):
        here = Path(parent)
        # A real folder goes before any link to it.
        folders.sort(key=lambda name: ((here / name).is_symlink(), name))
        folders[:] = [name for name in folders if name[0] != "." and unseen(here / name)]
        pictures = sorted(name for name in files if is_picture(Path(name)))
        visible = [name for name in files if not name.startswith(".")]
        found.others += len(visible) - len(pictures)
        within = here.relative_to(folder)
        for name, written in zip(pictures, _distinct_names(pictures), strict=True):
            found.items.append(
                Item((within / name).as_posix(), here / name, output / within / written)
            )
    sources = {identity(item.source) for item in found.items}
    for item in found.items:
        if identity(item.target) in sources:
            raise ConfigError(f"--output would overwrite {item.target}. Choose another folder.")
    return found


def _distinct_names(names: list[str]) -> Iterator[str]:
    taken = {name.casefold() for name in names}
    for name in names:
        written = writable_name(name)
        while written != name and written.casefold() in taken:
            written += ".png"
        taken.add(written.casefold())
        yield written


def remove_partial_files(items: list[Item]) -> None:
    """Delete the half-written files that a killed run left."""
    for folder in {item.target.parent for item in items}:
        with suppress(OSError):
            for path in folder.glob(PARTIAL_FILES):
                path.unlink()
