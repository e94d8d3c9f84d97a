"""The command's log, on standard error."""

from __future__ import annotations

import json
import logging
import sys
import time
import traceback

from lensflow.core.errors import without_secrets


class Handler(logging.Handler):
    """Writes the log as text or JSON, and takes the passwords out of every library's lines."""

    def __init__(self, *, as_json: bool) -> None:
        super().__init__()
        self.as_json = as_json

    def emit(self, record: logging.LogRecord) -> None:
        message = without_secrets(record.getMessage())
        error = record.exc_info[1] if record.exc_info else None
        trace = without_secrets("".join(traceback.format_exception(error))) if error else ""
        level = record.levelname.lower()
        try:
            if self.as_json:
                moment = time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(record.created))
                entry = {"time": f"{moment}.{int(record.msecs):03}Z", "level": level}
                entry |= {"message": message} | ({"traceback": trace} if trace else {})
                sys.stderr.write(json.dumps(entry) + "\n")
            else:
                lead = f"{level}: " if record.levelno >= logging.WARNING else ""
                # A file's name could hold a line break, or a terminal's escape code.
                text = "".join(c if c.isprintable() else repr(c)[1:-1] for c in message)
                self._write(f"{trace}{lead}{text}", record.levelno)
        except OSError:
            pass  # a full disk or a closed terminal is no reason to stop the cameras

    def _write(self, text: str, level: int) -> None:
        if not sys.stderr.isatty():
            sys.stderr.write(text + "\n")
            return
        from lensflow.system.terminal import console

        style = {logging.WARNING: "yellow", logging.ERROR: "red"}.get(level)
        console.print(text, style=style, soft_wrap=True)


def set_up(*, verbose: bool = False, as_json: bool = False) -> None:
    logging.basicConfig(handlers=[Handler(as_json=as_json)], level=logging.WARNING, force=True)
    logging.captureWarnings(True)
    logging.getLogger("lensflow").setLevel(logging.DEBUG if verbose else logging.INFO)


def is_verbose() -> bool:
    return logging.getLogger("lensflow").isEnabledFor(logging.DEBUG)
