"""The settings of the whole site that the API can change: retention, time zone, modes and links."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from typing import Any

from lensflow.config.camera_json import as_text, escaped, typed
from lensflow.config.file_editor import Draft, mapping
from lensflow.config.resolve import sound_part_of
from lensflow.config.settings import ConfigFile
from lensflow.config.web import WebSettings
from lensflow.core.errors import suggest
from lensflow.schema.validation import Faults, parse
from lensflow.schema.yaml_file import Document, parse_yaml, variables_in

_PUBLIC_URL = "public_url"  # which lies under `web`
# No folder is among them, since the token gives no access to the machine's files.
_TOP_KEYS = (
    *("time_zone", "modes", "record_days", "record_event_days", "record_alert_days"),
    *("record_megabytes", "clip_days", "clip_megabytes", "snapshot_megabytes", "event_days"),
)
SITE_KEYS = (*_TOP_KEYS, _PUBLIC_URL)


def shown(draft: Draft) -> dict[str, Any]:
    """Those that the file has, as it has them."""
    file = draft.written
    found = {key: file.get(key) for key in _TOP_KEYS}
    found[_PUBLIC_URL] = mapping(file.get("web")).get(_PUBLIC_URL)
    return {key: typed(value) for key, value in found.items() if value is not None}


def in_effect(settings: ConfigFile) -> dict[str, Any]:
    values = {key: getattr(settings, key) for key in _TOP_KEYS}
    return values | {_PUBLIC_URL: settings.web and settings.web.public_url}


def waiting_for_a_restart(draft: Draft, running: ConfigFile, flagged: Collection[str]) -> list[str]:
    """The keys that the file has otherwise than the site."""
    document = parse_yaml(draft.content, draft.path)
    saved, used = in_effect(sound_part_of(document, Faults())), in_effect(running)
    return [key for key in SITE_KEYS if saved[key] != used[key] and key not in flagged]


def change(draft: Draft, given: Mapping[str, Any], flagged: Collection[str]) -> None:
    """Set the keys that are given, and remove those that are None. Raises ConfigError."""
    faults, before = Faults(), shown(draft)
    for key, value in given.items():
        try:
            if key not in SITE_KEYS:
                raise ValueError(f"'{key}' cannot be changed here. {suggest(key, SITE_KEYS)}")
            if as_text(value) == as_text(before.get(key)):
                continue
            if key in flagged:
                raise ValueError(f"the program that runs lensflow sets {key}. Change it there.")
            text = escaped(as_text(value), set())
            if key == _PUBLIC_URL:
                _set_public_url(draft, text)
            else:
                draft.set((key,), text)
        except ValueError as error:
            place = ("web", key) if key == _PUBLIC_URL else (key,)
            faults.add(Document().error(place, str(error)))
    faults.raise_any()


def _set_public_url(draft: Draft, url: Any) -> None:
    web = draft.written.get("web")
    if isinstance(web, str):  # the short form, such as 0.0.0.0:8080
        if variables_in(web):
            raise ValueError("'web' is one ${VARIABLE} in the file, so add 'public_url' there.")
        web = as_text(parse(WebSettings, Document(), ("web",), web).model_dump(exclude_unset=True))
    section = {k: v for k, v in (mapping(web) | {_PUBLIC_URL: url}).items() if v is not None}
    draft.set(("web",), section or None)
