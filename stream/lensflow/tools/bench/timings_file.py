"""The CSV file that `bench` appends to."""

from __future__ import annotations

import csv
import io
from collections.abc import Mapping, Sequence
from pathlib import Path

from lensflow.core.errors import ConfigError
from lensflow.system.files import prepare_file, writing


class TimingsFile:
    """Appends rows of timings to a CSV file.

    Rows follow the columns and the separator that the file has, which a spreadsheet may have
    changed. A file that is some other table is refused before anything is measured.
    """

    def __init__(self, path: Path, columns: Sequence[str]) -> None:
        prepare_file(path)
        self._path, self._columns, self._separator = path, list(columns), ","
        with writing(path):
            content = path.read_bytes() if path.is_file() else b""
        text = content.decode("utf-8-sig", "replace")
        self._lead = "\r\n" if text and not text.endswith(("\n", "\r")) else ""
        self._headed = bool(text.strip())
        if self._headed:
            heading = text.strip().splitlines()[0].replace("\0", "")
            self._separator = max(",;\t", key=heading.count)
            self._columns = next(csv.reader([heading], delimiter=self._separator))
            if not {"device", "warm_ms"} <= set(self._columns):
                raise ConfigError(f"{path} is not a table of timings. Give --csv another file.")

    def append(self, row: Mapping[str, object]) -> None:
        lines = io.StringIO()
        table = csv.DictWriter(
            lines, self._columns, extrasaction="ignore", delimiter=self._separator
        )
        if not self._headed:
            table.writeheader()
        table.writerow({column: _escape_formula(value) for column, value in row.items()})
        with writing(self._path), self._path.open("ab") as file:
            file.write((self._lead + lines.getvalue()).encode(errors="backslashreplace"))
        self._headed, self._lead = True, ""


def _escape_formula(value: object) -> object:
    """Escape text that begins like a formula, which a spreadsheet would run."""
    risky = isinstance(value, str) and value.startswith(("=", "+", "-", "@", "\t", "\r"))
    return f"'{value}" if risky else value
