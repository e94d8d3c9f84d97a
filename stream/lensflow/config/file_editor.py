"""Changes a running site's file, so that the file and the site change together or not at all."""

from __future__ import annotations

import hashlib
import json
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from lensflow.config.resolve import config_content
from lensflow.core.control import SiteControl
from lensflow.core.errors import LensflowError
from lensflow.schema.yaml_edit import Origins, with_value
from lensflow.schema.yaml_file import parse_yaml
from lensflow.schema.yaml_layout import Keys
from lensflow.system.files import write_atomically

Written = Mapping[str, Any]  # keys as the file has them: as text, and with their variables


class ConflictError(LensflowError):
    """Somebody else has changed what was to be replaced."""


def version_of(shown: object) -> str:
    """The ETag of what the API shows. It is not of what is stored, which may hold a password."""
    return hashlib.sha256(json.dumps(shown, sort_keys=True).encode()).hexdigest()[:20]


def check_version(what: str, found: str, expected: str | None) -> None:
    if expected and expected != found:
        raise ConflictError(f"{what} has been changed meanwhile. Read it again, and retry.")


def mapping(value: Any) -> dict[str, Any]:
    """A section of the file, which may be absent or empty."""
    return value if isinstance(value, dict) else {}


@dataclass(slots=True)
class Draft:
    """The file's content, with the changes so far."""

    path: Path
    content: bytes

    @property
    def written(self) -> dict[str, Any]:
        return mapping(parse_yaml(self.content, self.path, expand="none").data)

    def set(self, keys: Keys, value: Any, origins: Origins | None = None) -> None:
        """The value is dicts, lists and strings. None removes the key."""
        self.content = with_value(self.content, self.path, keys, value, origins)

    def get(self, keys: Keys) -> Any:
        value: Any = self.written
        for key in keys:
            value = mapping(value).get(key)
        return value

    def rename(self, keys: Keys, name: str) -> None:
        """Give the last of those keys a name that is free. It keeps its place and its comments."""
        section, old = keys[:-1], keys[-1]
        renamed = {name if key == old else key: each for key, each in self.get(section).items()}
        self.set(section, renamed, {(*section, name): keys})


class FileEditor:
    """A site has one. Any thread may call, and calls block."""

    def __init__(self, path: Path, control: SiteControl) -> None:
        self.path, self.control = path, control
        self._lock = threading.Lock()

    def read(self) -> Draft:
        return Draft(self.path, config_content(self.path, may_be_absent=True))

    @contextmanager
    def changing(self) -> Iterator[Draft]:
        """The file as it is now. When the block ends, it is checked, saved and put into effect."""
        with self._lock:
            draft = self.read()
            before = draft.content
            yield draft
            self.control.reconfigure(draft.content, partial(self._write, before, draft.content))

    def _write(self, before: bytes, after: bytes) -> None:
        """Loading a model has taken a while, in which an editor may have saved the file."""
        if self.read().content != before:
            raise ConflictError(f"{self.path.name} was edited just now. Save again.")
        real = self.path.resolve()
        if not real.exists():  # it is going to hold passwords
            real.touch(0o600)
        write_atomically(real, after, durable=True)
