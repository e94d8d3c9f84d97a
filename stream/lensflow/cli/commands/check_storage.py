"""The part of `lensflow check` that says for how many days the disks will keep a site's files."""

from __future__ import annotations

import sqlite3
import threading
import time
from collections.abc import Collection, Mapping
from contextlib import closing, suppress

from lensflow.config.spec import CameraSpec, SiteSpec
from lensflow.media.packets import AnyPacket, PacketStream
from lensflow.recording.disks import Disks
from lensflow.recording.index import MediaIndex
from lensflow.recording.library import index_path
from lensflow.recording.outlook import outlooks
from lensflow.site.identity import identity_of_run
from lensflow.site.readers import reader_for, record_reader_for
from lensflow.site.tenancy import limits_of
from lensflow.sources.packet_tap import PacketTap
from lensflow.storage.folders import CameraFolders, Kind
from lensflow.storage.identity import find_sites, new_owner
from lensflow.storage.store import USUAL_DAYS
from lensflow.system.files import check_writable
from lensflow.system.metrics import CameraMetrics

_LEAST_SECONDS, _MOST_SECONDS = 2, 10  # of a stream, from which its bit rate is taken


def bytes_a_second(camera: CameraSpec) -> float:
    """The recorded stream's data rate, over whole groups of pictures unless those are long."""
    reader = record_reader_for(camera) if camera.settings.record_source else reader_for(camera)
    packets, seen = PacketStream(), list[AnyPacket]()
    packets.subscribe(seen.append)
    reader.tap = PacketTap(packets, lambda: 0)
    for _ in reader.read(threading.Event(), CameraMetrics()):
        later = (n for n, each in enumerate(seen) if each.dts - seen[0].dts >= _LEAST_SECONDS)
        keys = [n for n in later if seen[n].key]
        if keys or (seen and seen[-1].dts - seen[0].dts >= _MOST_SECONDS):
            del seen[keys[0] + 1 if keys else len(seen) :]
            break
    seconds = seen[-1].dts - seen[0].dts if seen else 0
    return sum(len(each.data) for each in seen[:-1]) / seconds if seconds else 0


def storage_outlook(
    spec: SiteSpec, writers: Mapping[Kind, Collection[str]], video_rate: float
) -> str:
    """Raises OutputError for a disk that is not mounted, or cannot be written."""
    settings, identity = spec.settings, identity_of_run(spec)
    state_dir, roots = settings.state_folder, settings.media_folders
    assert identity
    sites = find_sites(state_dir, identity).values()
    owner = next(iter(sites), None) or new_owner(state_dir, identity)
    disks = {
        kind: Disks(state_dir).of(roots[kind], remember=False) for kind in roots if writers[kind]
    }
    for kind in disks:
        check_writable(roots[kind])
    index, now = None, time.time()
    if (path := index_path(state_dir, owner)).exists():
        with suppress(sqlite3.Error):
            index = MediaIndex(path)
            now = index.latest_stamp() or now
    if index is None:
        index = MediaIndex(None)
        for kind in disks:
            own = CameraFolders(roots[kind], owner, identity.cameras).own()
            list(index.refresh(kind, own, lambda wall: wall))
    with closing(index):
        limits = limits_of(settings, settings.event_days or USUAL_DAYS)
        found = outlooks(index, limits, disks, roots, now, video_rate)
        return " ".join([f"the site is '{owner.name}'.", *found])
