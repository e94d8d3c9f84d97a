"""A camera's settings as the API gives and takes them: no secret out, and no file or plug-in in."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

from lensflow.config.settings import CameraSettings, pipeline_names
from lensflow.config.shorthands import shorthands
from lensflow.core.errors import suggest
from lensflow.schema.validation import Faults
from lensflow.schema.yaml_file import MAX_DEPTH, Document, escape_variables, variables_in
from lensflow.sources.network.typed_address import source_from
from lensflow.sources.webcam.devices import webcam_name
from lensflow.system.bundled import names_a_file

HIDDEN = "***"

_ADDRESSES = ("source", "clip_source")
_DOCUMENTS = ("pipeline", "model", "detector")
_TEXT_KEYS = (*_ADDRESSES, *_DOCUMENTS, "username", "password")
# The others name files, outputs, devices or other packages' steps.
EDITABLE_KEYS = (
    *_TEXT_KEYS,
    *("timeout", "transport", "rotate", "size", "capture_fps", "live", "loop", "fps", "commercial"),
    *("clips", "clip_before", "clip_after", "clip_hevc", "record", "mute"),
    *("privacy", "clip_privacy"),
    *(key for key, each in shorthands().items() if each.option and each.option.editable),
)

_CAMERA_ADDRESS = re.compile(r"(?i)(rtsps?|rtmps?|https?|onvifs?)://")
_SERVER = re.compile(r"(?s)(?:[^/]*://(?:.*@)?[^/?]*)?")  # with the scheme and the login
_LOGIN = re.compile(r"(?s)(?<=://).*@")
_HARMLESS = r"(?:channel|subtype|stream|streamtype|profile|resolution|fps)=\w{1,10}"
_HARMLESS_QUERY = rf"(?:(?:{_HARMLESS}|video_source=[\w.%~-]{{1,200}})(?:&|$))+$"
_SECRET_TAIL = re.compile(rf"(?is)(\?(?!{_HARMLESS_QUERY})|(?:pass|pwd|token|key)\w*=).+")
_OTHER_VARIABLE = re.compile(r"(?s)(\$\{\w+:-).*")


def shown(written: Mapping[str, Any]) -> dict[str, Any]:
    """The editable keys of a camera as it is written, with numbers as such and secrets hidden."""
    own = {k: v for k, v in written.items() if k in EDITABLE_KEYS and v is not None}
    settings = {key: value if key in _TEXT_KEYS else typed(value) for key, value in own.items()}
    for key in settings.keys() & _ADDRESSES:
        settings[key] = "".join(_hidden_parts(str(settings[key])))
    return settings | ({"password": HIDDEN} if settings.get("password") else {})


def locked_keys(written: Mapping[str, Any]) -> list[str]:
    return [key for key in written if key not in EDITABLE_KEYS]


def to_write(given: Mapping[str, Any], written: Mapping[str, Any]) -> dict[str, Any]:
    """What takes the place of the `written` camera. Raises ConfigError, with located faults.

    Locked keys stay, and so does whatever was given just as it was shown.
    """
    faults, before = Faults(), shown(written)
    new = {key: written[key] for key in locked_keys(written)}
    for key, value in given.items():
        try:
            if key in before and as_text(value) == as_text(before[key]):
                new[key] = written[key]
            elif value is not None:
                new[key] = _changed(key, as_text(value), written.get(key))
        except ValueError as error:
            faults.add(Document().error((key,), str(error)))
    faults.raise_any()
    return new


def _changed(key: str, value: Any, old: Any) -> Any:
    if key in CameraSettings.model_fields and key not in EDITABLE_KEYS:
        raise ValueError(f"'{key}' can be changed only in the file. Leave it out, and it is kept.")
    if key not in EDITABLE_KEYS:
        raise ValueError(f"unknown key '{key}'. {suggest(key, EDITABLE_KEYS)}")
    texts = pipeline_names(value) if key == "pipeline" else [value]
    if key in _TEXT_KEYS and not all(isinstance(text, str) for text in texts):
        raise ValueError(f"'{key}' should be text.")
    if key in _DOCUMENTS and any(map(names_a_file, texts)):
        raise ValueError(f"a {key} of your own can be named only in the file. Give a built-in one.")
    if key == "password" and value == HIDDEN:
        raise ValueError("no password is stored for this camera. Type it.")
    if key in _ADDRESSES:
        return _address(source_from(value), str(old or ""))
    return escaped(value, set() if key in _TEXT_KEYS else set(_texts_in(old)))


def _address(new: str, old: str) -> str:
    """The old login goes on with the old server, and the old query only with the old path too."""
    if not (_CAMERA_ADDRESS.match(new) or (webcam_name(new) and ".." not in new)):
        raise ValueError(
            "give a webcam's number, or an address that begins with rtsp://, onvif://, http:// or "
            "rtmp://. Files and other sources can be named only in the file."
        )
    server, rest = _parts(new)
    keeps_server = server == _hidden_parts(old)[0]
    if HIDDEN in (rest if keeps_server else new):
        raise ValueError(f"the address has changed, so type what {HIDDEN} stood for again.")
    known = variables_in(_hidden_parts(old)[1]) if keeps_server else set()
    if variables_in(rest if keeps_server else new) - known:
        raise ValueError("a ${VARIABLE} can be put into an address only in the file.")
    return _parts(old)[0] + rest if keeps_server else new


def _parts(address: str) -> tuple[str, str]:
    server = _SERVER.match(address)
    assert server
    return server[0], address[server.end() :]


def _hidden_parts(address: str) -> tuple[str, str]:
    server, rest = _parts(address)
    if "?" in server:  # so the last @ may lie in a query, and all after it be secret too
        return f"{server.partition('://')[0]}://{HIDDEN}", ""
    rest = _OTHER_VARIABLE.sub(rf"\1{HIDDEN}}}", _SECRET_TAIL.sub(rf"\1{HIDDEN}", rest))
    return _LOGIN.sub(f"{HIDDEN}@", server), rest


def typed(value: Any) -> Any:
    """The value with numbers and switches parsed, where they are written back as the same text."""
    if isinstance(value, dict):
        return {key: typed(each) for key, each in value.items()}
    if isinstance(value, list):
        return list(map(typed, value))
    with suppress(ValueError, TypeError, RecursionError):
        read = json.loads(value)
        if isinstance(read, int | float) and json.dumps(read, allow_nan=False) == value:
            return read
    return value


def as_text(value: Any, depth: int = 0) -> Any:
    if depth > MAX_DEPTH // 2:
        raise ValueError("it is nested too deeply.")
    if isinstance(value, dict):
        return {key: as_text(each, depth + 1) for key, each in value.items()}
    if isinstance(value, list):
        return [as_text(each, depth + 1) for each in value]
    return value if value is None or isinstance(value, str) else json.dumps(value)


def _texts_in(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for each in value.values() if isinstance(value, dict) else value:
            yield from _texts_in(each)


def escaped(value: Any, kept: set[str]) -> Any:
    """The value with new `${…}` escaped: only the file's own author may name a variable."""
    if isinstance(value, dict):
        if "<<" in value:
            raise ValueError("'<<' cannot be a name. Choose another.")
        return {key: escaped(each, kept) for key, each in value.items()}
    if isinstance(value, list):
        return [escaped(each, kept) for each in value]
    return value if value is None or value in kept else escape_variables(value)


def check_passwords(new: CameraSettings, stored: list[CameraSettings], given: object) -> None:
    """Raises ConfigError if a password that was not just `given` would go to another server."""
    known = {login for camera in stored for login in camera.logins}
    for _, password in new.logins - known:
        if password != given and password == new.password_text:
            fault = "a stored password is not sent to a new address. Type it, or give an empty one."
            raise Document().error(("password",), fault)
