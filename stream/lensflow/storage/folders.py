"""Whose each folder of recordings, clips or snapshots is.

A camera's folder has a file `.owner`, which names its site and its camera. Where another site has
the camera's name already, the folder is `CAMERA+SITE`. No name of a camera has a `+`.
"""

from __future__ import annotations

import json
import logging
import re
from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, fields
from itertools import chain, count
from pathlib import Path
from typing import Literal, TypeAlias

from lensflow.system.files import write_atomically, writing

log = logging.getLogger("lensflow")

Kind: TypeAlias = Literal["recording", "clip", "snapshot"]
EVENT_FILES: dict[Kind, str] = {"snapshot": ".jpg", "clip": ".mp4"}  # and their endings
Cameras: TypeAlias = Mapping[str, str]  # for each name, a digest of its source

_VERSION = 1
_MARK = ".owner"


@dataclass(frozen=True, slots=True, kw_only=True)
class Owner:
    """A site, as its folders know it. Those from before there were marks go by the last four."""

    id: str
    name: str
    is_named: bool = False  # by its user
    clock: str  # the name of its RetentionClock's file
    inherited: Collection[str] = ()  # the cameras that its store had then
    left_to_others: Collection[str] = ()  # those that other sites' stores had
    inherits: bool = True  # it may take others too
    adopts: bool = True  # or else it takes one only to write in it


@dataclass(frozen=True, slots=True)
class _Mark:
    id: str
    site: str
    camera: str
    source: str = ""


def renames(before: Cameras, now: Cameras) -> dict[str, str]:
    """The new name of each camera whose source just one new camera has taken over."""
    gone = {name: source for name, source in before.items() if now.get(name) != source}
    come = {name: source for name, source in now.items() if name not in before}
    both = Counter([*gone.values(), *come.values()])
    heirs = {source: name for name, source in come.items() if source and both[source] == 2}
    return {name: heirs[source] for name, source in gone.items() if source in heirs}


def camera_of(folder: str) -> str:
    """The camera after which a folder was named."""
    return folder.partition("+")[0]


def is_event_file(name: str, kind: Kind) -> bool:
    return bool(re.fullmatch(rf"[0-9a-f]{{32}}\{EVENT_FILES[kind]}", name))


def find_event_file(root: Path, kind: Kind, camera: str, name: str) -> Path | None:
    """Whatever the names are, it is a clip or a snapshot, inside `root`.

    Any site's will do: a name cannot be guessed, and two sites may once have shared a folder.
    """
    if is_event_file(name, kind):
        for folder in _folders_in(root):
            real = (folder / name).resolve() if camera_of(folder.name) == camera else None
            if real and real.is_relative_to(folder.resolve()) and real.is_file():
                return real
    return None


class CameraFolders:
    """One site's folders under one root. It keeps nothing in memory, so any thread may call."""

    def __init__(self, root: Path, owner: Owner, cameras: Cameras) -> None:
        self.root, self._owner, self._cameras = root, owner, cameras

    def own(self) -> dict[Path, str]:
        """Each folder, with the name that its camera has now. It writes nothing."""
        return {folder: mark.camera for folder, mark in self._marks().items()}

    def of(self, camera: str) -> list[Path]:
        """A camera that was renamed still answers to its old name, until another has that."""
        own = self.own()
        named = [folder for folder, name in own.items() if name == camera]
        was = [folder for folder in own if camera_of(folder.name) == camera]
        return named if named or camera in self._cameras else was

    def left_at(self) -> float | None:
        """If it finds its folders under an id that it has lost, when they were last written."""
        lost = (f for f, mark in self._marks().items() if (_mark_in(f) or mark).id != mark.id)
        with suppress(OSError):
            return max(
                (each.stat().st_mtime for f in lost for each in (f, *_folders_in(f))), default=None
            )
        return None

    @staticmethod
    def is_marked(folder: Path) -> bool:
        return (folder / _MARK).exists()

    def write_marks(self) -> None:
        """Make what `own` gives last. Raises OutputError."""
        if any(_mark_in(folder) != mark for folder, mark in self._marks().items()):
            with self._claiming():
                for folder, mark in self._marks().items():
                    _write_mark(folder, mark)

    def intended_for(self, camera: str) -> Path:
        """Where the camera's new files belong."""
        own, name = self.own(), f"{camera}+{self._owner.name}"
        names = chain([camera, name], (f"{name}+{number}" for number in count(2)))
        return next(
            folder
            for folder in (self.root / each for each in names)
            if own.get(folder) == camera
            or not folder.exists()
            or (_mark_in(folder) is None and self._may_inherit(folder.name))
        )

    def claim(self, camera: str) -> Path:
        """Make that folder, if it is not there yet. Raises OutputError."""
        self.write_marks()  # a new name with a folder of its own would no longer look like one
        mark = self._mark_for(camera)
        if _mark_in(folder := self.intended_for(camera)) == mark:
            return folder
        with self._claiming():
            folder = self.intended_for(camera)
            other = _mark_in(self.root / camera)
            if other and other.id != mark.id and not folder.exists():
                message = "The site '%s' has a camera %s too, so '%s' keeps its own in %s."
                log.info(message, other.site, camera, mark.site, folder)
            folder.mkdir(exist_ok=True)
            _write_mark(folder, mark)
        return folder

    def _marks(self) -> dict[Path, _Mark]:
        """As they are to be."""
        marks = {
            folder: mark
            for folder in _folders_in(self.root)
            if (mark := _mark_in(folder) or self._guessed_mark(folder.name))
        }
        ids = {self._owner.id, *(mark.id for mark in marks.values() if self._was_its_own(mark))}
        found = {folder: mark for folder, mark in marks.items() if mark.id in ids}
        new_names = renames({mark.camera: mark.source for mark in found.values()}, self._cameras)
        return {
            folder: self._mark_for(new_names.get(mark.camera, mark.camera), mark.source)
            for folder, mark in found.items()
        }

    def _was_its_own(self, mark: _Mark) -> bool:
        """A site whose state folder was lost has a new id, and the name and cameras that it had."""
        by_name = self._owner.is_named and mark.camera in self._cameras
        return mark.site == self._owner.name and (by_name or mark.source in self._cameras.values())

    def _guessed_mark(self, folder: str) -> _Mark | None:
        owner, (camera, _, site) = self._owner, folder.partition("+")
        if site:  # its mark was lost
            is_own = site == owner.name
        else:
            is_known = camera in owner.inherited or (owner.adopts and camera in self._cameras)
            is_own = is_known and self._may_inherit(camera)
        return _Mark(owner.id, owner.name, camera) if is_own else None

    def _may_inherit(self, folder: str) -> bool:
        owner = self._owner
        is_free = owner.inherits and folder not in owner.left_to_others and "+" not in folder
        return is_free or folder in owner.inherited

    def _mark_for(self, camera: str, source: str = "") -> _Mark:
        return _Mark(self._owner.id, self._owner.name, camera, self._cameras.get(camera, source))

    @contextmanager
    def _claiming(self) -> Iterator[None]:
        """Two sites that start together must not both take one folder."""
        import filelock  # which takes a while

        with writing(self.root):
            self.root.mkdir(parents=True, exist_ok=True)
            with filelock.FileLock(self.root / ".lock"):
                yield


def _folders_in(root: Path) -> list[Path]:
    with suppress(OSError):
        return sorted(path for path in root.iterdir() if path.is_dir())
    return []


def _mark_in(folder: Path) -> _Mark | None:
    """One that cannot be read at the moment, or that a later release wrote, is nobody's here."""
    try:
        saved = json.loads((folder / _MARK).read_bytes())
        if saved["version"] == _VERSION:
            return _Mark(*(str(saved[each.name]) for each in fields(_Mark)))
    except (FileNotFoundError, ValueError, LookupError, TypeError):
        return None
    except OSError:
        pass
    return _Mark("unknown", "", "")


def _write_mark(folder: Path, mark: _Mark) -> None:
    if _mark_in(folder) != mark:
        content = json.dumps({"version": _VERSION, **asdict(mark)})
        write_atomically(folder / _MARK, f"{content}\n".encode(), durable=True)
