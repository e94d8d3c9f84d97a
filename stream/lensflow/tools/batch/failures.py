"""`failed.log`: a line for each picture that failed, with its path, a tab, and the reason."""

from __future__ import annotations

import json
from contextlib import suppress
from itertools import starmap
from pathlib import Path

from lensflow.system.files import read_text, write_atomically, writing

_HEADING = b"# lensflow failures, version 1\n"


class FailureLog:
    """The pictures that failed, and why.

    The file follows each change, so that a killed run leaves it true. Empty, it is removed.
    """

    def __init__(self, folder: Path) -> None:
        self.path = folder / "failed.log"
        self.reasons = _read(self.path)
        self._ours = False  # the file is as we write it, and can be added to

    def add(self, name: str, reason: str) -> None:
        new, self.reasons[name] = name not in self.reasons, reason
        if new and self._ours:
            with writing(self.path), self.path.open("ab") as file:
                file.write(_line(name, reason))
        else:
            self._save()

    def forget(self, names: set[str]) -> None:
        if names & self.reasons.keys():
            self.reasons = {name: why for name, why in self.reasons.items() if name not in names}
            self._save()

    def _save(self) -> None:
        self._ours = bool(self.reasons)
        if not self.reasons:
            with writing(self.path):
                self.path.unlink(missing_ok=True)
            return
        write_atomically(self.path, b"".join([_HEADING, *starmap(_line, self.reasons.items())]))


def _line(name: str, reason: str) -> bytes:
    shown = name if name.isprintable() and name[0] not in '"#' else json.dumps(name)
    return f"{shown}\t{reason}\n".encode(errors="backslashreplace")


def _read(path: Path) -> dict[str, str]:
    reasons = {}
    for line in read_text(path).splitlines() if path.exists() else ():
        name, _, reason = line.partition("\t")
        if name.strip() and not name.startswith("#"):
            with suppress(ValueError):
                name = json.loads(name) if name.startswith('"') else name
            reasons[name] = reason
    return reasons
