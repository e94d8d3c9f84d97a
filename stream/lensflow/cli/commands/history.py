"""`lensflow history`."""

from __future__ import annotations

import json
import logging
import sqlite3
import sys
import time
from collections.abc import Mapping
from contextlib import AbstractContextManager, suppress
from dataclasses import replace
from datetime import datetime
from itertools import chain
from pathlib import Path
from typing import Any

from lensflow.config.resolve import sound_part_of
from lensflow.config.settings import CameraSettings, ConfigFile
from lensflow.core.errors import ConfigError, SourceError, suggest
from lensflow.core.frame import still_frame
from lensflow.core.records import Record, time_of
from lensflow.media.picture_writer import write_picture
from lensflow.recording.disks import Disks
from lensflow.recording.export import Export, export_name, nothing_recorded, recorded_span
from lensflow.schema.validation import Faults, parse
from lensflow.schema.yaml_file import read_yaml
from lensflow.site.identity import identity_of, source_digest
from lensflow.site.masks import MaskMemory, files_before
from lensflow.storage import backup, counts, heat, visits
from lensflow.storage.folders import CameraFolders, Owner
from lensflow.storage.identity import find_sites, new_owner, running_alone
from lensflow.storage.reading import (
    events_set_aside,
    history_in_file,
    masked_areas,
    ongoing_stays,
    stored_history,
)
from lensflow.storage.search import EVENT_FILTERS, Query, search
from lensflow.storage.segments import read_segment, segments_between
from lensflow.storage.set_aside import request_resend
from lensflow.storage.tables import as_csv, as_json
from lensflow.system.files import dated, prepare_file, replacing, writing
from lensflow.vision.heat_map import paint_heat

log = logging.getLogger("lensflow")

_NEEDED = ("name", "state_dir", "record_dir", "time_zone", "events", "known")
_DETAILS = (
    "likeness",
    "name",
    "plate",
    "colour",
    "state",
    "alert",
    "zone",
    "line",
    "direction",
    "reason",
    "description",
)


class SiteHistory:
    """A site's history, whether or not the site is running."""

    def __init__(self, config: Path | None, events: Path | None) -> None:
        self._config, self._events = (path and path.expanduser() for path in (config, events))
        self._site = _read_without_secrets(self._config) if self._config else ConfigFile()
        site, self._identity = self._site, None
        self._zone = site.zone
        self._cameras = {
            n: source_digest(site.defaults.overridden_by(c)) for n, c in site.cameras.items()
        }
        if self._config:
            self._identity = identity_of(self._config, site, self._cameras)

    def list_events(self, given: Mapping[str, Any], limit: int, *, whole: bool) -> None:
        with self._open() as db:
            query = self._query(db, given, EVENT_FILTERS)
            if subject := given.get("like"):
                alike = visits.like(db, subject, query, limit)
                events = [each["events"][0] | {"likeness": each["likeness"]} for each in alike]
            else:
                events = search(db, query, limit)
        for event in events:
            print(json.dumps(event) if whole else self._one_line(event))
        if not events and subject and self._events:
            log.info("No visit has the same name or plate. Only a site's store has their looks.")
        elif not events:
            log.info("No event matches.")

    def list_set_aside(self, *, whole: bool) -> None:
        with stored_history(self._store()) as db:
            entries = events_set_aside(db)
        for each in entries:
            line = f"{self._one_line(each['event'])}\n    {each['destination']}: {each['error']}"
            print(json.dumps(each) if whole else line)
        if not entries:
            log.info("No event is set aside.")

    def resend(self) -> None:
        with stored_history(store := self._store()) as db:
            if waiting := len(events_set_aside(db)):
                request_resend(store)
        when = "within seconds if the site is running, and otherwise when it starts"
        print(f"{waiting} events will be sent again, {when}." if waiting else "None is set aside.")

    def count(self, given: Mapping[str, Any], by: counts.Period, output: Path | None) -> None:
        with self._open() as db:
            query = self._query(db, given, counts.COUNT_FILTERS)
            rows = counts.rows(db, query, by, self._zone, ongoing_stays(db))
            if (first := next(rows, None)) is None:
                log.info(
                    "Nothing was counted. Check the filters, and the camera's 'lines' or 'zones'."
                )
            rows = chain([first] if first else [], rows)
            if output is None:
                sys.stdout.writelines(piece.decode("utf-8-sig") for piece in as_csv(rows))
                return
            prepare_file(output := output.expanduser())
            with replacing(output) as partial, partial.open("wb") as file:
                file.writelines((as_json if output.suffix.lower() == ".json" else as_csv)(rows))

    def paint_heat_map(self, given: Mapping[str, Any], output: Path) -> None:
        if output.suffix.lower() not in (".jpg", ".jpeg", ".png", ".webp"):
            raise ConfigError(f"{output} is no picture's name. End it with .jpg or .png.")
        with self._open() as db:
            query = self._query(db, given, ("camera", "label"))
            cells, latest = heat.total(db, query), search(db, query, 200)
            hidden = [*self._settings(given["camera"]).privacy, *masked_areas(db, given["camera"])]
        background = []
        for path in list(dict.fromkeys(e["snapshot"] for e in latest if "snapshot" in e))[:25]:
            with suppress(OSError):  # old ones are removed
                background.append(Path(path).read_bytes())
        prepare_file(output := output.expanduser())
        write_picture(output, still_frame(paint_heat(cells, background, hidden)))

    def export(self, camera: str, given: Mapping[str, Any], output: Path) -> None:
        start, end = recorded_span(given, self._zone)
        folder, output = self._site.media_folders["recording"], output.expanduser()
        if output.suffix.lower() != ".mp4":
            if output.suffix and not output.is_dir():
                raise ConfigError(f"An export is an MP4. Name it {output.with_suffix('.mp4')}.")
            output /= export_name(camera, start, self._zone)
            output = dated(output, end) if output.exists() else output
        segments = segments_between(self._folders_of(camera), start, end)
        prepare_file(output)
        with replacing(output) as partial:
            export = Export(partial, segments, start, end, self._zone)
            for segment in segments:
                if content := read_segment(folder, segment):
                    export.add(segment, content)
            export.close()
            if not export.has_video:
                Disks(self._site.state_folder).of(folder, remember=False)  # which may be why
                elsewhere = (
                    " On a cluster, use the web server's route." if self._site.cluster else ""
                )
                raise SourceError(nothing_recorded(camera) + elsewhere)
        for splice in export.splices:
            log.warning("%s.", splice.text(self._zone))
        print(output)

    def erase(self, camera: str, *, confirmed: bool) -> None:
        """Delete the camera's files from before its privacy mask, or only count them."""
        assert self._config
        if camera not in self._cameras:
            raise ConfigError(f"There is no camera '{camera}'. {suggest(camera, self._cameras)}")
        if not (settings := self._settings(camera)).privacy:
            raise ConfigError(f"{camera} has no privacy mask, so nothing is erased. Draw it first.")
        state_dir, roots = self._site.state_folder, self._site.media_folders
        owner = next(iter(self._sites().values()), None) or new_owner(state_dir, self._identity)
        folders = {kind: CameraFolders(root, owner, self._cameras) for kind, root in roots.items()}
        since = MaskMemory(state_dir, self._config).since(camera, settings)
        files = list(files_before(since, camera, folders))
        moment = f"{datetime.fromtimestamp(since, self._zone):%Y-%m-%d %H:%M:%S}"
        what = f"{len(files)} recordings, clips and snapshots of {camera} from before {moment}"
        for path in files if confirmed else ():
            with writing(path):
                path.unlink(missing_ok=True)
        print(f"Erased {what}." if confirmed else f"There are {what}. Add --yes to erase them.")
        if self._site.cluster:
            log.warning("Other machines keep their own files. Delete those there.")

    def back_up(self, output: Path) -> None:
        store, output = self._store(), output.expanduser()
        if output.is_dir() or not output.suffix:
            output = dated(output / f"{self._sites()[store].name or 'site'}.sqlite", time.time())
        if output.resolve().parent == store.resolve().parent:
            raise ConfigError(f"{output} is among the sites' own files. Choose another folder.")
        prepare_file(output)
        backup.back_up(store, output)
        print(output)

    def restore(self, copy: Path) -> None:
        assert self._identity
        with running_alone(self._site.state_folder, self._identity) as store:
            if kept := backup.restore(copy.expanduser(), store):
                log.info("The history that was there is kept as %s.", kept)

    def _settings(self, camera: str) -> CameraSettings:
        return self._site.defaults.overridden_by(self._site.cameras.get(camera, CameraSettings()))

    def _sites(self) -> dict[Path, Owner]:
        return find_sites(self._site.state_folder, self._identity)

    def _folders_of(self, camera: str) -> list[Path]:
        """A camera's recording folders. Without a configuration, of whichever site has it."""
        state_dir, root = self._site.state_folder, self._site.media_folders["recording"]
        owners = [*self._sites().values(), new_owner(state_dir, self._identity)]
        cameras = {camera: ""} if not self._config else self._cameras
        found = {
            tuple(CameraFolders(root, replace(owner, adopts=True), cameras).of(camera))
            for owner in (owners[:1] if self._config else owners)
        } - {()}
        if len(found) > 1:
            raise ConfigError(
                f"{len(found)} sites have a camera {camera}. Choose one with --config."
            )
        return [folder for folders in found for folder in folders]

    def _open(self) -> AbstractContextManager[sqlite3.Connection]:
        if self._events:
            return history_in_file(self._events)
        site = self._site
        written = site.events if site.events and site.events.is_file() else None
        if written and not _has_a_store(site):  # any that there is, is from a trial with --web
            return history_in_file(written)
        return stored_history(self._store())

    def _store(self) -> Path:
        folder, stores = self._site.state_folder, [path for path in self._sites() if path.is_file()]
        if not stores:
            raise ConfigError(
                f"{folder} has no history of that site. Give the --config that it runs with, or "
                "for a video the file that its --events wrote."
            )
        if len(stores) > 1 and not self._config:
            raise ConfigError(f"{folder} has {len(stores)} sites. Choose one with --config.")
        return stores[0]

    def _query(
        self, db: sqlite3.Connection, given: Mapping[str, Any], filters: tuple[str, ...]
    ) -> Query:
        known = {*self._site.cameras, *(name for (name,) in db.execute("SELECT camera FROM kinds"))}
        if known and (camera := given.get("camera")) and camera not in known:
            raise ConfigError(f"There is no camera '{camera}'. {suggest(camera, known)}")
        for key, table in (("zone", "kinds"), ("line", "counts"), ("label", "kinds")):
            if name := given.get(key):
                rows = db.execute(f"SELECT DISTINCT {key} FROM {table}")
                seen = {each for (each,) in rows} - {""}
                if seen and name not in seen:
                    log.warning("No event has had the %s '%s'. %s", key, name, suggest(name, seen))
        return Query.read(given, filters, self._zone)

    def _one_line(self, event: Record) -> str:
        moment = datetime.fromtimestamp(time_of(event), self._zone)
        words = [f"{moment:%Y-%m-%d %H:%M:%S}", event["camera"], event["label"], event["type"]]
        words += (" ".join(str(event[key]).split()) for key in _DETAILS if event.get(key))
        files = [event[key] for key in ("clip", "snapshot") if key in event][:1]
        return "".join(filter(str.isprintable, "  ".join(map(str, words + files))))


def _read_without_secrets(config: Path) -> ConfigFile:
    """Read a configuration even where its passwords' variables are not set."""
    document = read_yaml(config, expand="those set")
    if isinstance(document.data, dict):
        needed = {key: document.data[key] for key in _NEEDED if key in document.data}
        if "${" in str(needed):
            read_yaml(config)  # which names the variable
        parse(ConfigFile, replace(document, data=needed))
    return sound_part_of(document, Faults())


def _has_a_store(site: ConfigFile) -> bool:
    cameras = [site.defaults.overridden_by(each) for each in site.cameras.values()]
    on_videos = cameras and not any(each.is_live or "${" in each.source_text for each in cameras)
    return bool(site.web or site.mqtt or site.webhooks or not on_videos)
