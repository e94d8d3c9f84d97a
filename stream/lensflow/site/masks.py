"""Remembers the view that each privacy mask was drawn for, and since when it is in effect."""

from __future__ import annotations

import json
import logging
import os
import shlex
import time
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from lensflow.config.settings import CameraSettings
from lensflow.config.spec import SiteSpec
from lensflow.core.errors import ConfigError, OutputError
from lensflow.schema.yaml_file import Document
from lensflow.site.identity import source_digest
from lensflow.storage.folders import EVENT_FILES, CameraFolders, Kind, is_event_file, renames
from lensflow.storage.identity import digest
from lensflow.storage.segments import segments_between
from lensflow.system.files import prepare_folder, write_atomically
from lensflow.vision.areas import Polygons, lie_within, outlines, turned

log = logging.getLogger("lensflow")


class _Mask(BaseModel, frozen=True, defer_build=True):
    source: str  # its digest
    rotate: int
    privacy: Polygons
    clip_privacy: Polygons
    since: float  # the Unix time before which pictures may show some of it

    def covers(self, camera: CameraSettings) -> bool:
        """Whether it has every area of the camera's."""
        turn = camera.rotate - self.rotate
        pairs = (camera.privacy, self.privacy), (camera.clip_privacy, self.clip_privacy)
        return all(lie_within(new, turned(old, turn)) for new, old in pairs)

    def faults_in(self, name: str, camera: CameraSettings) -> Iterator[ConfigError]:
        """Why the camera's areas would miss what this mask has hidden."""
        turn = camera.rotate - self.rotate
        for key in ("privacy", "clip_privacy"):
            now = outlines(getattr(camera, key))
            left = [a for a in (*self.privacy, *self.clip_privacy) if outlines([a]) <= now]
            if left := [area for area in left if not outlines([area], turn) <= now]:
                fault = (
                    f"{name}'s mask was drawn for 'rotate: {self.rotate}', and would miss its "
                    f"area. Draw it again, or replace {json.dumps(left)} by "
                    f"{json.dumps(turned(left, turn))}."
                )
                yield Document().error((key,), fault)
        has_grown = not outlines(camera.privacy) <= outlines(self.privacy, turn)
        if (
            has_grown
            and outlines(camera.clip_privacy) == outlines(self.clip_privacy, turn) != set()
        ):
            fault = f"{name} has a new area. Add it to 'clip_privacy' too, in the same change."
            yield Document().error(("privacy",), fault)


class _File(BaseModel, defer_build=True):
    version: Literal[1] = 1
    config: str = ""  # the path of the file that these ran with
    cameras: dict[str, _Mask] = {}


class MaskMemory:
    """The masks with which a configuration file last ran. Every call blocks."""

    def __init__(self, state_dir: Path, config: Path) -> None:
        self._config = config.absolute()
        self._path = state_dir / "privacy" / f"{digest(str(config.resolve()))}.json"
        self._masks: dict[str, _Mask] | None = None

    def check(self, spec: SiteSpec) -> None:
        """Raise ConfigError if a mask has been left behind by a change to its camera."""
        for key, (name, camera) in _cameras_of(spec).items():
            if not camera.privacy:
                continue
            masks, source = self._read(), source_digest(camera)
            known = [mask for mask in masks.values() if mask.source == source]
            if spec.whole_site and key in masks:
                known = [masks[key]]
            elif not (spec.whole_site or known):  # it may be any camera's second stream
                known = list(masks.values())
            if not any(mask.rotate == camera.rotate and mask.covers(camera) for mask in known):
                for fault in (fault for mask in known for fault in mask.faults_in(name, camera)):
                    raise fault

    def note(self, spec: SiteSpec, folders: Mapping[Kind, CameraFolders]) -> None:
        """The masks are in effect from now. Offers to erase what the new ones came too late for."""
        cameras = _cameras_of(spec)
        if not (
            any(camera.privacy for _, camera in cameras.values()) or os.path.lexists(self._path)
        ):
            return
        before, sources = self._read(), {k: source_digest(c) for k, (_, c) in cameras.items()}
        moved = renames({key: mask.source for key, mask in before.items()}, sources)
        if spec.whole_site:
            before = {moved.get(key, key): mask for key, mask in before.items()}
        self._masks = masks = before.copy()
        for key, (name, camera) in cameras.items():
            if not camera.privacy:
                masks.pop(key, None)
                continue
            masks[key] = _Mask(
                source=source_digest(camera),
                rotate=camera.rotate,
                privacy=camera.privacy,
                clip_privacy=camera.clip_privacy,
                since=(since := self.since(key, camera)),
            )
            is_new = key not in before or before[key].since != since
            if is_new and spec.whole_site and any(files_before(since, name, folders)):
                command = ["lensflow", "history", "erase", name, "--config", str(self._config)]
                message = "What %s stored before now may show what its mask hides. To erase it: %s"
                log.warning(message, name, shlex.join(command))
        if masks != before or moved or not self._path.exists():
            try:
                prepare_folder(self._path.parent)
                content = _File(config=str(self._config), cameras=masks).model_dump_json().encode()
                write_atomically(self._path, content, durable=True)
            except OutputError as error:
                log.warning("%s Until then, check the masks after any change to 'rotate'.", error)

    def since(self, name: str, camera: CameraSettings) -> float:
        """The Unix time from which the camera has had all its areas. Now, if it has yet to."""
        mask = self._read().get(name)
        return mask.since if mask and mask.covers(camera) else time.time()

    def _read(self) -> dict[str, _Mask]:
        if self._masks is None:
            try:
                self._masks = _File.model_validate_json(self._path.read_bytes()).cameras
            except (FileNotFoundError, NotADirectoryError):
                self._masks = dict(self._of_moved_files())
            except (OSError, ValueError):
                raise ConfigError(
                    f"Cannot read {self._path}, which says what view each privacy mask was drawn "
                    "for. Check that the masks fit their cameras' 'rotate', and delete it."
                ) from None
        return self._masks

    def _of_moved_files(self) -> Iterator[tuple[str, _Mask]]:
        """The masks of configuration files that have gone, since this may be one, renamed."""
        for path in sorted(self._path.parent.glob("*.json"), key=os.path.getmtime):
            with suppress(OSError, ValueError):
                other = _File.model_validate_json(path.read_bytes())
                yield from () if os.path.lexists(other.config) else other.cameras.items()


def files_before(
    moment: float, camera: str, folders: Mapping[Kind, CameraFolders]
) -> Iterator[Path]:
    """The camera's recordings, clips and snapshots from before that Unix time."""
    for kind, own in folders.items():
        if kind not in EVENT_FILES:
            yield from (s.path_in(own.root) for s in segments_between(own.of(camera), 0, moment))
            continue
        for path in (path for folder in own.of(camera) for path in folder.glob("*")):
            with suppress(FileNotFoundError):  # it has just expired
                if is_event_file(path.name, kind) and path.stat().st_mtime <= moment:
                    yield path


def _cameras_of(spec: SiteSpec) -> dict[str, tuple[str, CameraSettings]]:
    """Those whose masks are the file's. One from the command line has no lasting name."""
    if "privacy" in spec.flagged_keys:
        return {}
    return {
        name if spec.whole_site else f"+{source_digest(each.settings)}": (name, each.settings)
        for name, each in spec.cameras.items()
    }
