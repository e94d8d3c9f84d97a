"""A site's library of files, and files to put in it."""

import os
import time

from lensflow.config.settings import ConfigFile
from lensflow.core.events import unique_id
from lensflow.recording.library import MediaLibrary, Tenancy
from lensflow.site.tenancy import limits_of
from lensflow.storage.folders import EVENT_FILES, Owner
from lensflow.storage.segments import Segment
from lensflow.system.monitor import SiteMonitor

DAY = 86_400


def library_in(folder, name="home", cameras=None, *, monitor=None, owner=(), **settings):
    """It is running. Its cameras write every kind of file."""
    settings, cameras = ConfigFile(state_dir=folder, **settings), cameras or {"door": name}
    library = MediaLibrary(folder, settings.media_folders, monitor or SiteMonitor())
    library.move_in(
        Tenancy(
            owner=Owner(**{"id": name, "name": name, "clock": f"{name}.clock", **dict(owner)}),
            limits=limits_of(settings, 30),
            cameras=cameras,
            writers=dict.fromkeys(library.roots, cameras),
        )
    )
    return library


def plant(folder, kind, importance, moment, size=1000):
    """A sparse file in a camera's folder, as if it had been finished at that Unix time."""
    if kind == "recording":
        facts = {"start": moment - 20, "seconds": 20, "codec": "h264", "importance": importance}
        path = Segment(folder=folder.name, **facts).path_in(folder.parent)
    else:
        path = folder / f"{unique_id()}{EVENT_FILES[kind]}"
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("wb") as file:
        file.truncate(size)
    os.utime(path, (moment, moment))
    return path


def days_ago(days):
    return time.time() - days * DAY
