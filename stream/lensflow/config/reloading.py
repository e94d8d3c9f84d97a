"""Which of a site's own keys take effect while it runs."""

from __future__ import annotations

from lensflow.config.settings import ConfigFile

_ALWAYS = (
    *("time_zone", "modes", "event_days", "clip_days", "clip_megabytes"),
    *("record_days", "record_event_days", "record_alert_days", "record_megabytes"),
)


def reloaded(running: ConfigFile, read: ConfigFile, *, delivers: bool = False) -> ConfigFile:
    """The running settings, with those of the `read` ones that need no restart.

    A site that `delivers` has a store, from which a new destination can be given events.
    """
    keys = [*_ALWAYS, *(["webhooks"] if delivers else ())]
    if running.keeps_snapshots == read.keeps_snapshots:
        keys.append("snapshot_megabytes")
    changes = {key: getattr(read, key) for key in keys}
    if delivers:  # cameras hand their results to a broker only if they were started so
        results = bool(running.mqtt and running.mqtt.results and read.mqtt and read.mqtt.results)
        changes["mqtt"] = read.mqtt and read.mqtt.model_copy(update={"results": results})
    if running.web and read.web:
        links = {key: getattr(read.web, key) for key in ("public_url", "link_hours")}
        changes["web"] = running.web.model_copy(update=links)
    return running.model_copy(update=changes)
