"""`lensflow known`."""

from __future__ import annotations

import logging
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path

from lensflow.cli.commands.history import _read_without_secrets
from lensflow.config.known_editing import KnownFolder, read_photograph
from lensflow.config.known_folder import Note, example_name, list_known
from lensflow.config.settings import ConfigFile
from lensflow.core.errors import ConfigError, OutputError, suggest
from lensflow.core.known import Example, ExampleKind, Known
from lensflow.schema.validation import Faults
from lensflow.site.identity import identity_of, source_digest
from lensflow.site.learning import Learner, check_example
from lensflow.storage.erasing import Forgotten, erase_at_rest, request_erasure
from lensflow.storage.identity import find_sites

log = logging.getLogger("lensflow")

_WAIT_SECONDS = 120  # for a running site to erase a name
_NOUNS = {"faces": "person", "objects": "object", "plates": "plate", "states": "state"}


class KnownCommands:
    """They work on the folder, whose changes a running site notices by itself."""

    def __init__(self, config: Path | None, folder: Path | None) -> None:
        self._config = config
        self._site = _read_without_secrets(config) if config else ConfigFile()
        if not (root := folder or self._site.known_folder(config)):
            raise ConfigError("Give the site's --config, or the folder of examples as --known.")
        self._folder = KnownFolder(root, check_example, config)

    def list(self) -> None:
        known = Learner().learn(list_known(self._folder.root))
        for line in _lines_of(known):
            print(line)
        for fault in dict.fromkeys(known.faults.values()):
            log.warning("%s", fault)
        if not known.examples:
            log.info("Nothing is known in %s.", self._folder.root)

    def add(
        self, name: str, kind: ExampleKind, pictures: Sequence[Path], plates: Sequence[str]
    ) -> None:
        def add_picture(path: Path) -> Example:
            pixels = read_photograph(path.expanduser(), str(path))
            return self._folder.add_picture(kind, name, pixels, title=str(path))

        _add_each(
            *(partial(add_picture, path) for path in pictures),
            *(partial(self._folder.add_plate, name, plate) for plate in plates),
        )

    def add_state(
        self, state: str, pictures: Sequence[Path], camera: str, sensor: str, area: str | None
    ) -> None:
        cameras = self._site.cameras
        if cameras and camera not in cameras:
            raise ConfigError(f"There is no camera '{camera}'. {suggest(camera, cameras)}")
        rotate = self._site.defaults.overridden_by(cameras[camera]).rotate if cameras else 0
        note = Note(camera=camera if cameras else example_name(camera), rotate=rotate)

        def add_picture(path: Path) -> Example:
            pixels = read_photograph(path.expanduser(), str(path))
            return self._folder.add_state(sensor, state, pixels, note, area, str(path))

        added = _add_each(*(partial(add_picture, path) for path in pictures))
        if fault := self._folder.listed().faults.get(added[-1].path):
            log.warning("%s", fault)

    def forget(self, name: str) -> None:
        names, known = self._folder.listed().names(), self._folder.forget(name)
        if known:
            print(f"Deleted the examples of {known[0].name}.")
        else:
            hint = suggest(name, names) if names else "Nobody is known."
            if not self._config:
                raise ConfigError(f"No example has the name '{name}'. {hint}")
            log.warning("No example has the name '%s'. %s", name, hint)
        if not self._config:
            log.warning("Stored events keep the name. To erase it there, give the site's --config.")
            return
        site = self._site
        cameras = {
            n: source_digest(site.defaults.overridden_by(c)) for n, c in site.cameras.items()
        }
        stores = find_sites(site.state_folder, identity_of(self._config, site, cameras))
        for store in filter(Path.is_file, stores):
            for who in known or [Forgotten(name=example_name(name.strip()))]:
                _erase(store, who)
            print(f"No event in {store} has the name now.")


def _erase(store: Path, who: Forgotten) -> None:
    """A running site has events in memory too, so it is asked to do it."""
    import filelock

    request, until = None, time.monotonic() + _WAIT_SECONDS
    while request is None or request.exists():
        try:
            with filelock.FileLock(store.with_suffix(".lock"), blocking=False):
                erase_at_rest(store, who, request)
                return
        except filelock.Timeout:
            request = request or request_erasure(store, who)
        if time.monotonic() > until:
            raise OutputError(
                f"The running site has yet to erase the name. It has once {request} is gone. "
                "See its log."
            )
        time.sleep(0.2)


def _add_each(*additions: Callable[[], Example]) -> list[Example]:
    """One that is refused does not keep the others out."""
    added, faults = [], Faults()
    for add in additions:
        with faults.collecting():
            added.append(add())
            print(f"Added {added[-1].plate or added[-1].path} to {added[-1].name}.")
    faults.raise_any()
    return added


def _lines_of(known: Known) -> Iterator[str]:
    groups = defaultdict[tuple[str, str], list[Example]](list)
    for each in known.examples:
        title = "/".join(filter(None, (each.camera, each.sensor, each.name)))
        groups[_NOUNS.get(each.kind, each.kind), title].append(each)
    for (noun, title), own in groups.items():
        plates = ", ".join(each.plate for each in own if each.plate)
        yield f"{noun:8}{title}: {plates or f'{len(own)} picture' + 's' * (len(own) > 1)}"
