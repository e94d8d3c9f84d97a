"""Finds a folder's pictures and videos, and the name of each one's enlargement."""

from __future__ import annotations

import os
import shutil
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from lensflow.core.errors import ConfigError, SourceError
from lensflow.media.picture_writer import SUFFIXES
from lensflow.media.video_formats import CONTAINERS, Encoding
from lensflow.sources.files.picture_file import is_picture, read_header, unreadable
from lensflow.system.files import PARTIAL_FILES, identity

_OTHER_VIDEOS = ".avi .mpg .mpeg .vob .m2ts .mts .wmv .flv .3gp .ogv .dv .mxf"
_DISCS = (".vob", ".m2ts")  # whose subtitles are pictures
_VIDEO_SUFFIXES = {*CONTAINERS, *_OTHER_VIDEOS.split()}


@dataclass(frozen=True, slots=True)
class Item:
    """One picture or video to upscale, and where its result goes."""

    name: str  # its path within the folder, with forward slashes
    source: Path
    target: Path

    @property
    def is_video(self) -> bool:
        return _is_video(self.source)


@dataclass(slots=True)
class FolderScan:
    """What a scan of a folder found."""

    items: list[Item] = field(default_factory=list)
    unreadable: dict[str, str] = field(default_factory=dict)  # subfolders, and why
    others: int = 0  # files that are neither pictures nor videos


def picture_name(source: Path) -> str:
    """The output's name. `a.heic` gives `a.heic.png`, as does a GIF that stands still."""
    with suppress(SourceError):
        if source.suffix.lower() == ".gif" and read_header(source).frames > 1:
            return source.name
    return source.name if source.suffix.lower() in SUFFIXES else f"{source.name}.png"


def video_name(source: Path, encoding: Encoding) -> str:
    """The output's name. `a.avi` gives `a.avi.mp4`, or `.mkv` where MP4 would not do."""
    names = [source.name, f"{source.name}.mp4", f"{source.name}.mkv"]
    if source.suffix.lower() in _DISCS:
        del names[1]
    return next(name for name in names if encoding.suits(Path(name)))


def _is_video(path: Path) -> bool:
    return path.suffix.lower() in _VIDEO_SUFFIXES


def survey(folder: Path, output: Path, encoding: Encoding) -> FolderScan:
    """Scan a folder tree for pictures and videos, in name order.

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
        visible = [here / name for name in sorted(files) if not name.startswith(".")]
        wanted = [path for path in visible if is_picture(path) or _is_video(path)]
        found.others += len(visible) - len(wanted)
        within = here.relative_to(folder)
        for path, written in zip(wanted, _distinct_names(wanted, encoding), strict=True):
            found.items.append(
                Item((within / path.name).as_posix(), path, output / within / written)
            )
    sources = {identity(item.source) for item in found.items}
    for item in found.items:
        if identity(item.target) in sources:
            raise ConfigError(f"--output would overwrite {item.target}. Choose another folder.")
    return found


def _distinct_names(paths: list[Path], encoding: Encoding) -> Iterator[str]:
    taken = {path.name.casefold() for path in paths}
    for path in paths:
        written = video_name(path, encoding) if _is_video(path) else picture_name(path)
        while written != path.name and written.casefold() in taken:
            written += Path(written).suffix
        taken.add(written.casefold())
        yield written


def remove_partial_files(items: list[Item]) -> None:
    """Delete the half-written files that a killed run left."""
    for folder in {item.target.parent for item in items}:
        with suppress(OSError):
            for path in folder.glob(PARTIAL_FILES):
                (shutil.rmtree if path.is_dir() else os.unlink)(path)
