"""A webhook or the broker as the API gives and takes it: no secret out, and none to a new place."""

from __future__ import annotations

import json
import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Generic, NamedTuple, TypeVar

from lensflow.config.camera_json import HIDDEN, as_text, escaped, typed
from lensflow.config.file_editor import Draft, Written, mapping, version_of
from lensflow.core.errors import suggest
from lensflow.core.records import Record
from lensflow.events.filters import EventFilter
from lensflow.events.webhooks.settings import WebhookSettings
from lensflow.schema.validation import Faults, parse
from lensflow.schema.yaml_file import Document, parse_yaml, variables_in
from lensflow.sinks.mqtt.settings import MqttSettings
from lensflow.system.names import checked_name

S = TypeVar("S", WebhookSettings, MqttSettings)

WEBHOOK_KEYS = ("url", "format", "token", "secret", *EventFilter.model_fields)
BROKER_KEYS = ("url", "username", "password", "prefix", "discovery")
ABSENT = "none"  # the version of a destination that is not there

_SECRETS = ("token", "secret", "password")
_TEXTS = ("url", "format", "username", "prefix", *_SECRETS)
_TEMPLATES = ("payload", "messages")  # into which some services want their key written
_SENT = ("username", "prefix", "discovery_prefix", *_TEMPLATES)
_URL = re.compile(r"(\w+://)([^/?#]*@)?((?:[\w.:\[\]-]|\$\{\w+\})+)([/?][^@]*)?")


class _Url(NamedTuple):
    """As it is written. All but the scheme and the server is secret, as an ntfy topic is."""

    scheme: str
    login: str
    server: str
    path: str

    @classmethod
    def of(cls, text: str) -> _Url:
        """One whose parts cannot be told apart for certain is all path."""
        parts = _URL.fullmatch(text.strip())
        return cls(*parts.groups("")) if parts else cls("", "", "", text)

    def hidden(self) -> _Url:
        path = self.path if self.path in ("", "/") else f"/{HIDDEN}" if self.server else HIDDEN
        return self._replace(login=self.login and f"{HIDDEN}@", path=path)

    def is_at(self, other: _Url) -> bool:
        return bool(self.server) and (self.scheme, self.server) == (other.scheme, other.server)


@dataclass(frozen=True, slots=True)
class Entry(Generic[S]):
    """One destination's place in the file, which may be empty."""

    keys: tuple[str, ...]
    model: type[S]
    editable: Collection[str]

    def written(self, draft: Draft) -> Written:
        found: Any = draft.written
        for key in self.keys:
            found = mapping(found).get(key)
        return {"url": found} if isinstance(found, str) else mapping(found)

    def stored(self, draft: Draft) -> Record | None:
        """What is shown of it, the keys that only the file can change, and its version."""
        if not (written := self.written(draft)):
            return None
        settings, locked = self._shown(written), [k for k in written if k not in self.editable]
        return {"settings": settings, "locked": locked, "version": version_of(settings)}

    def version(self, draft: Draft) -> str:
        return stored["version"] if (stored := self.stored(draft)) else ABSENT

    def put(self, draft: Draft, given: Mapping[str, Any]) -> S:
        """Add or replace it. Locked keys stay, and so does what is given just as it was shown."""
        written, faults = self.written(draft), Faults()
        before = self._shown(written)
        new = {key: value for key, value in written.items() if key not in self.editable}
        kept = set(new)
        for key, value in given.items():
            try:
                if key in before and as_text(value) == as_text(before[key]):
                    new[key] = written[key]
                    kept.add(key)
                elif value not in (None, "", []):
                    new[key] = self._changed(key, as_text(value), written)
            except ValueError as error:
                faults.add(Document().error((key,), str(error)))
        if "url" not in new and not faults.messages:
            faults.add(Document().error(("url",), "give its address."))
        faults.raise_any()
        for key, fault in _misdirected(written, new, kept):
            faults.add(Document().error((key,), fault))
        faults.raise_any()
        draft.set(self.keys, new)
        return self.settings(draft)

    def settings(self, draft: Draft) -> S:
        """With its variables filled in. Raises ConfigError."""
        document = parse_yaml(draft.content, draft.path)
        data = document.data
        for key in self.keys:
            data = data[key]
        return parse(self.model, document, self.keys, data)

    def _shown(self, written: Written) -> dict[str, Any]:
        own = {k: v for k, v in written.items() if k in self.editable and v is not None}
        shown = {key: value if key in _TEXTS else typed(value) for key, value in own.items()}
        if "url" in own:
            shown["url"] = "".join(_Url.of(str(own["url"])).hidden())
        return shown | {key: HIDDEN for key in _SECRETS if own.get(key)}

    def _changed(self, key: str, value: Any, written: Written) -> Any:
        if key in self.model.model_fields and key not in self.editable:
            raise ValueError(f"'{key}' is for the file alone. Leave it out, and it is kept.")
        if key not in self.editable:
            raise ValueError(f"unknown key '{key}'. {suggest(key, self.editable)}")
        if key in _TEXTS and not isinstance(value, str):
            raise ValueError(f"'{key}' should be text.")
        if key in _SECRETS and value == HIDDEN:
            raise ValueError(f"no {key} is stored here. Type it.")
        if key == "url":
            return _changed_url(_Url.of(value), _Url.of(str(written.get("url") or "")))
        return escaped(value, set())


BROKER = Entry(("mqtt",), MqttSettings, BROKER_KEYS)


def webhook(name: str) -> Entry[WebhookSettings]:
    return Entry(("webhooks", name), WebhookSettings, WEBHOOK_KEYS)


def check_name(name: str) -> None:
    try:
        checked_name(name)
    except ValueError as error:
        raise Document().error(("name",), f"{error}.") from None


def _changed_url(new: _Url, old: _Url) -> str:
    """The old path goes on with the old server, and the old login only with the old path too."""
    shown, typed_anew = old.hidden(), new
    if new.is_at(old):
        typed_anew = new._replace(server="")
        if new.path == shown.path:
            new, typed_anew = new._replace(path=old.path), typed_anew._replace(path="")
    if HIDDEN in "".join(typed_anew):
        raise ValueError(f"the address has changed, so type what {HIDDEN} stood for again.")
    if variables_in("".join(typed_anew)):
        raise ValueError("a ${VARIABLE} can be put into an address only in the file.")
    return "".join(new)


def _misdirected(old: Written, new: Written, kept: set[str]) -> Iterator[tuple[str, str]]:
    """Each key that would take something stored to a new address, with the remedy."""
    before, after = (_Url.of(str(each.get("url") or "")) for each in (old, new))
    formats = {str(each.get("format") or "json").lower() for each in (old, new)}
    stays = "url" in kept or (after.is_at(before) and after.path == before.path)
    if stays and len(formats) == 1:  # or it could move in two steps, by way of ntfy
        return
    is_ntfy = formats == {"ntfy"}  # on other servers, another path may be another customer's
    for key in sorted(kept):
        has_variable = key in _SENT and variables_in(json.dumps(new[key]))
        if key in _TEMPLATES and (has_variable or not is_ntfy):
            yield "url", f"its '{key}' may hold a secret, so change its address in the file."
        elif key in _SECRETS and not (is_ntfy and after.is_at(before)):
            yield key, f"a stored {key} is not sent to a new address. Type it again, or clear it."
        elif has_variable:
            yield key, f"a ${{VARIABLE}} is not sent to a new address. Change '{key}' too."
