"""A site's name and its store, among those that share a state folder.

A site is known by its `name`. One that has not been given any is known by its configuration file,
or else by its sources, and gets a name at its first start.
"""

from __future__ import annotations

import hashlib
import json
import logging
import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import asdict, dataclass, field, replace
from itertools import chain, count
from pathlib import Path
from typing import TYPE_CHECKING

from lensflow.core.errors import ConfigError, OutputError
from lensflow.core.events import unique_id
from lensflow.storage.folders import Cameras, Owner
from lensflow.system.files import prepare_folder, write_atomically, writing

if TYPE_CHECKING:
    from filelock import BaseFileLock

log = logging.getLogger("lensflow")

SHARED_NAME = "command-line"  # of all runs on files that have neither a store nor a configuration

_VERSION = 2
_SQL_FOR_WAITING = "SELECT count(*) FROM pending WHERE consumer LIKE 'mqtt%'"


@dataclass(frozen=True, slots=True, kw_only=True)
class SiteIdentity:
    """What a run says of its site."""

    launch: str  # its configuration file, or else its sources; it may hold a password
    whole_site: bool  # or else the sources are on the command line
    name: str | None = None
    suggested_name: str = "site"
    cameras: Cameras = field(default_factory=dict)
    broker: str | None = None  # host, port and prefix
    prefix: str = "lensflow"
    port: int | None = None  # of its page
    keeps_video: bool = False  # it has recordings or clips

    def keys(self) -> dict[str, str | None]:
        """Digests by their kind, the surest first."""
        start = "file" if self.whole_site else "sources"
        parts = {
            "broker": self.broker,
            f"{start} and port": self.port and (self.launch, self.port),
            "port": None if self.broker else self.port,
            f"{start} and prefix": (self.launch, self.prefix),
            # Unlike its sources, these outlast a change of password.
            "cameras": None
            if self.whole_site or not self.keeps_video
            else (self.cameras, self.prefix),
        }
        return {kind: digest(part) if part else None for kind, part in parts.items()}


@dataclass(frozen=True, slots=True, kw_only=True)
class SiteRecord:
    """What `sites/N.json` holds. Version 1 had only the keys."""

    keys: Mapping[str, str | None] = field(default_factory=dict)
    name: str = ""
    is_named: bool = False  # by its user
    id: str = ""  # by which its folders know it, since another machine may have the name
    keeps_video: bool = False
    cameras: Cameras = field(default_factory=dict)
    is_upgraded: bool = False  # from version 1
    inherited: Sequence[str] = ()  # the cameras that its store had then


def digest(value: object) -> str:
    """Stands for a value that may hold a password."""
    return hashlib.sha256(ascii(value).encode()).hexdigest()[:24]


@dataclass(frozen=True, slots=True)
class Claim:
    """A site, whose store no other process can have until the lock is released."""

    path: Path
    owner: Owner
    lock: BaseFileLock | None  # None if another copy of this site has it


def claim_site(state_dir: Path, identity: SiteIdentity, *, established: bool = False) -> Claim:
    """Find the site, or begin a new one, and lock its store.

    An `established` site is known to have run beside the others, so only its surest key counts.
    """
    import filelock  # which takes a while

    folder = state_dir / "sites"
    prepare_folder(folder)
    with writing(folder), filelock.FileLock(folder / "choosing.lock"):
        known = _known_sites(folder)
        running = {path for path in known if _is_locked(path)}
        _refuse_a_clash(identity, {path: known[path] for path in running})
        found = _matches(known, identity, surest_only=established)
        unused = (folder / f"{number}.sqlite" for number in count(1))
        fresh = next(path for path in unused if path not in known and not path.exists())
        for path in running & {*found[:1]}:
            if known[path].cameras == identity.cameras and _keys_agree(known[path], identity):
                return Claim(path, _owner(path, known, identity), None)
        path = next(path for path in (*found, fresh) if path not in running)
        lock = filelock.FileLock(path.with_suffix(".lock"), thread_local=False)
        lock.acquire()
        if path not in known:
            _point_out_namesakes(identity, known)
        before, known[path] = known.get(path), _renewed(path, known, identity)
        _remember(path, before, known[path])
        return Claim(path, _owner(path, known, identity), lock)


def owner_of(state_dir: Path, identity: SiteIdentity | None) -> Owner:
    """For a run that has files and no store."""
    if identity:
        with suppress(OutputError):  # which those who write the files will report
            claim = claim_site(state_dir, identity)
            if claim.lock:
                claim.lock.release()
            return claim.owner
    return new_owner(state_dir, identity)


@contextmanager
def running_alone(state_dir: Path, identity: SiteIdentity) -> Iterator[Path]:
    """Gives the site's store, and keeps the site from starting. Raises OutputError if it runs."""
    import filelock

    if not (sites := find_sites(state_dir, identity)):
        raise ConfigError("That site has not run here yet. Start and stop it once, and try again.")
    if _is_locked(store := next(iter(sites))):
        raise OutputError("The site is running. Stop it, and try again.")
    with filelock.FileLock(store.with_suffix(".lock")):
        yield store


def find_sites(state_dir: Path, identity: SiteIdentity | None) -> dict[Path, Owner]:
    """Without taking any: the stores of that site, the likeliest first, or else all there are."""
    known = _known_sites(state_dir / "sites")
    if identity is None:
        return {path: _owner(path, known) for path in known}
    return {path: _owner(path, known, identity) for path in _matches(known, identity)}


def new_owner(state_dir: Path, identity: SiteIdentity | None) -> Owner:
    """Of a site that has not run yet, or without an identity of runs that leave no record."""
    known, path = _known_sites(state_dir / "sites"), Path(SHARED_NAME)
    if identity is None:
        return _owner(path, known | {path: SiteRecord(name=SHARED_NAME, id=SHARED_NAME)})
    return _owner(path, known, identity)


def _matches(
    known: Mapping[Path, SiteRecord], identity: SiteIdentity, *, surest_only: bool = False
) -> list[Path]:
    """The sites that a run may be of, the likeliest first."""
    if named := [path for path, each in known.items() if each.name == identity.name]:
        _refuse_a_namesake(identity, known[named[0]])
        return named
    wanted = [(kind, key) for kind, key in identity.keys().items() if key]
    candidates = sorted(known, key=lambda path: known[path].cameras != identity.cameras)
    found = (
        path
        for kind, key in (wanted[:1] if surest_only else wanted)
        for path in candidates
        if known[path].keys.get(kind) == key and _may_be(known[path], identity, kind)
    )
    return list(dict.fromkeys(found))


def _may_be(site: SiteRecord, identity: SiteIdentity, shared: str) -> bool:
    """Whether a run that has this one key in common with a site is that site."""
    # Without a port to keep them apart, a run with MQTT and one without may overlap.
    may_overlap = site.keys.get("broker") and not identity.broker and "port" not in shared
    if may_overlap or (site.is_named and identity.name):
        return False
    has_a_file = "file and prefix" in site.keys
    if _starts_alike(site, identity) or not (has_a_file or site.keeps_video):
        return True
    # Its file may have moved. But a trial of other cameras must not get its history and its video.
    known = site.cameras.items()  # whose sources version 1 did not note
    has_its_cameras = all(
        n in identity.cameras and s in ("", identity.cameras[n]) for n, s in known
    )
    is_known = bool(site.cameras or not identity.cameras)
    return has_its_cameras and is_known and identity.whole_site >= has_a_file and not site.is_named


def _starts_alike(site: SiteRecord, identity: SiteIdentity) -> bool:
    """From the same file, or on the same sources."""
    own = {kind: key for kind, key in identity.keys().items() if kind not in ("broker", "port")}
    return any(key and site.keys.get(kind) == key for kind, key in own.items())


def _keys_agree(site: SiteRecord, identity: SiteIdentity) -> bool:
    return all(site.keys.get(kind) == key for kind, key in identity.keys().items() if key)


def _refuse_a_clash(identity: SiteIdentity, running: Mapping[Path, SiteRecord]) -> None:
    for path, site in running.items():
        if site.name == identity.name:
            raise OutputError(
                f"The site '{site.name}' is running already. "
                "Stop it, or give this one another 'name'."
            )
        if identity.broker and site.keys.get("broker") == identity.keys()["broker"]:
            raise OutputError(
                f"The store {path} is in use by another lensflow. Stop that one, or give this "
                "one its own mqtt.prefix."
            )


def _refuse_a_namesake(identity: SiteIdentity, site: SiteRecord) -> None:
    """A copy of a file that is changed for a trial may still have the real site's name."""
    ours, theirs = ({*each, *each.values()} for each in (identity.cameras, site.cameras))
    if ours and theirs and not ours & theirs and not _starts_alike(site, identity):
        raise ConfigError(
            f"The site '{site.name}' has another file and other cameras "
            f"({', '.join(site.cameras)}). Give this one a 'name' of its own."
        )


def _point_out_namesakes(identity: SiteIdentity, known: Mapping[Path, SiteRecord]) -> None:
    for site in known.values():
        if identity.whole_site and site.name and site.cameras.items() & identity.cameras.items():
            message = "This is a new site. To go on with the history of '%s', add 'name: %s'."
            log.warning(message, site.name, site.name)


def _renewed(path: Path, known: Mapping[Path, SiteRecord], identity: SiteIdentity) -> SiteRecord:
    """A site's record, as this run leaves it."""
    before, keys = known.get(path, SiteRecord()), identity.keys()
    name = identity.name or before.name or _free_name(identity, known)
    keys["broker"] = keys["broker"] or before.keys.get("broker")  # its events may wait here
    return replace(
        before,
        keys=keys,
        name=name,
        is_named=bool(identity.name),
        id=before.id or unique_id(),
        keeps_video=before.keeps_video or identity.keeps_video,
        cameras=dict(identity.cameras),
    )


def _free_name(identity: SiteIdentity, known: Mapping[Path, SiteRecord]) -> str:
    taken = {SHARED_NAME, *(site.name for site in known.values())}
    names = chain([identity.suggested_name], (f"{identity.suggested_name}-{n}" for n in count(2)))
    return next(name for name in names if name not in taken)


def _owner(
    path: Path, known: Mapping[Path, SiteRecord], identity: SiteIdentity | None = None
) -> Owner:
    site = _renewed(path, known, identity) if identity else known[path]
    others = [each for other, each in known.items() if other != path]
    return Owner(
        id=site.id,
        name=site.name,
        is_named=site.is_named,
        clock=f"{path.stem}.clock",
        inherited=site.inherited,
        left_to_others={name for each in others for name in each.inherited},
        # A site that has not run since the upgrade may have cameras that its store does not know.
        inherits=site.is_upgraded or all(each.name for each in others),
        adopts=bool(identity and identity.whole_site),
    )


def _is_locked(store: Path) -> bool:
    import filelock

    with suppress(filelock.Timeout), filelock.FileLock(store.with_suffix(".lock"), blocking=False):
        return False
    return True


def warn_of_orphans(own: Path) -> None:
    """Point out the stores of other sites that are not running, if events wait in them."""
    import filelock

    for other in sorted(set(own.parent.glob("*.sqlite")) - {own}):
        with (
            suppress(OSError, sqlite3.Error),
            filelock.FileLock(own.with_name("choosing.lock")),
            filelock.FileLock(other.with_suffix(".lock"), blocking=False),
            closing(sqlite3.connect(other, timeout=0)) as database,
        ):
            if waiting := database.execute(_SQL_FOR_WAITING).fetchone()[0]:
                warn_of_waiting(other, waiting)


def warn_of_waiting(store: Path, events: int) -> None:
    log.warning("%s holds %d events for another broker or prefix. They wait for it.", store, events)


def _known_sites(folder: Path) -> dict[Path, SiteRecord]:
    """By the paths of their stores."""
    known = {}
    for file in sorted(folder.glob("*.json"), key=lambda path: (len(path.name), path.name)):
        store = file.with_suffix(".sqlite")
        try:
            saved = json.loads(file.read_bytes())
            if (version := saved.pop("version")) > _VERSION:
                raise ConfigError(f"{file} is from a later lensflow. Upgrade this one.")
            if version == 1:
                cameras = sorted(_cameras_in(store))
                saved |= {
                    "inherited": cameras,
                    "cameras": dict.fromkeys(cameras, ""),
                    "is_upgraded": True,
                }
            known[store] = SiteRecord(
                **saved | {key: dict(saved[key]) for key in ("keys", "cameras")}
            )
        except (OSError, ValueError, LookupError, TypeError, AttributeError):
            log.warning("%s cannot be read, so the store beside it is not used.", file)
    return known


def _cameras_in(store: Path) -> Iterator[str]:
    if store.is_file():
        with suppress(sqlite3.Error), closing(sqlite3.connect(store, timeout=1)) as database:
            yield from (name for (name,) in database.execute("SELECT DISTINCT camera FROM kinds"))


def _remember(path: Path, before: SiteRecord | None, site: SiteRecord) -> None:
    if site != before:
        content = json.dumps({"version": _VERSION, **asdict(site)}, indent=2)
        try:
            write_atomically(path.with_suffix(".json"), f"{content}\n".encode(), durable=True)
        except OutputError:
            if not before:  # or else the old record will do, until the disk has room
                raise
