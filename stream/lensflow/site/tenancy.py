"""What a site's settings mean for its recordings, clips and snapshots."""

from __future__ import annotations

from collections.abc import Collection, Mapping

from lensflow.config.settings import ConfigFile
from lensflow.config.spec import CameraSpec
from lensflow.recording.index import Group
from lensflow.recording.retention import DAY, FOR_EVER, Limits
from lensflow.storage.folders import Kind


def limits_of(settings: ConfigFile, event_days: float | None) -> Limits:
    """Snapshots live as long as the store's events. Without a store, only room limits them."""
    event = max(settings.record_days, settings.record_event_days)
    days: dict[Group, float] = {
        ("recording", "quiet"): settings.record_days,
        ("recording", "event"): event,
        ("recording", "alert"): max(event, settings.record_alert_days),
    }
    for importance in ("event", "alert"):
        days["clip", importance] = settings.clip_days
        days["snapshot", importance] = event_days or FOR_EVER / DAY
    megabytes: dict[Kind, float | None] = {
        "recording": settings.record_megabytes,
        "clip": settings.clip_megabytes,
        "snapshot": settings.snapshot_megabytes,
    }
    return Limits(
        lives={group: min(each * DAY, FOR_EVER) for group, each in days.items()},
        sizes={kind: 1e6 * each for kind, each in megabytes.items() if each},
    )


def writers_of(
    cameras: Mapping[str, CameraSpec], *, snapshots: bool
) -> dict[Kind, Collection[str]]:
    """The cameras that may write each kind of file."""
    own = {name: camera.settings for name, camera in cameras.items()}
    return {
        "recording": [name for name, each in own.items() if each.record],
        "clip": [name for name, each in own.items() if each.wants_clips],
        "snapshot": list(own) if snapshots else [],
    }
