"""Results as JSON Lines."""

from __future__ import annotations

import json
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any, BinaryIO

from lensflow.core.errors import OutputClosedError
from lensflow.core.result import Result
from lensflow.core.sink import BlockingSink
from lensflow.system.files import is_device, set_aside, writing

STANDARD_OUTPUT = Path("-")

_TAIL_BYTES = 1 << 16  # far more than an event takes


def last_event_id(path: Path) -> str | None:
    """The `id` in the file's last whole line, if there is one."""
    if path == STANDARD_OUTPUT or is_device(path):
        return None
    with suppress(OSError, ValueError, LookupError, TypeError), path.open("rb") as file:
        file.seek(max(path.stat().st_size - _TAIL_BYTES, 0))
        return str(json.loads(file.read().split(b"\n")[-2])["id"])
    return None


class JsonLines:
    """Each line reaches the system as it is written, and a line that does not fit is taken back."""

    def __init__(self, path: Path, *, keep_earlier: bool = False) -> None:
        self._path = path
        self._file: BinaryIO | None = None
        self._whole = 0
        if path != STANDARD_OUTPUT:
            if keep_earlier:
                set_aside(path)
            with writing(path):
                path.parent.mkdir(parents=True, exist_ok=True)
                self._file = path.open("wb", buffering=0)

    def write(self, record: dict[str, Any]) -> None:
        line = json.dumps(record) + "\n"
        with writing(self._path):
            try:
                if self._file:
                    self._append(self._file, line.encode())
                else:
                    sys.stdout.write(line)
                    sys.stdout.flush()
            except BrokenPipeError:
                raise OutputClosedError from None

    def close(self) -> None:
        if self._file:
            self._file.close()

    def _append(self, file: BinaryIO, line: bytes) -> None:
        try:
            written = 0
            while written < len(line):
                written += file.write(line[written:])
        except OSError:
            with suppress(OSError):  # a pipe or a device cannot be cut
                file.truncate(self._whole)
                file.seek(self._whole)
            raise
        self._whole += len(line)


class JsonLinesSink(BlockingSink):
    name = "results"
    _lines: JsonLines | None = None

    def __init__(self, path: Path, *, keep_earlier: bool = False) -> None:
        self._path = path
        self._keep_earlier = keep_earlier

    def start(self) -> None:
        self._lines = JsonLines(self._path, keep_earlier=self._keep_earlier)

    def write(self, result: Result) -> None:
        assert self._lines
        self._lines.write(result.to_dict())

    def finish(self) -> None:
        if self._lines:
            self._lines.close()
