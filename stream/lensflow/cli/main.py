"""The `lensflow` command's entry: turns whatever happens into a line and an exit status."""

from __future__ import annotations

import io
import logging
import os
import signal
import sys
import threading
import warnings
from contextlib import suppress
from typing import NoReturn

from lensflow.cli import logs
from lensflow.core.errors import ConfigError, LensflowError, describe
from lensflow.system.allocator import tune_process

log = logging.getLogger("lensflow")

_RUN_UNTIL_STOPPED = ("run", "demo")
_INTERRUPTED = 128 + signal.SIGINT  # what typer returns for a KeyboardInterrupt
_terminated = threading.Event()


def _terminate(*_: object) -> NoReturn:
    """SIGTERM unwinds a command as Ctrl-C does."""
    _terminated.set()
    raise KeyboardInterrupt


def main() -> NoReturn:
    signal.signal(signal.SIGTERM, _terminate)
    if hasattr(signal, "SIGHUP") and any(word.startswith("--config") for word in sys.argv):
        signal.signal(signal.SIGHUP, signal.SIG_IGN)  # a reload that comes too early must not kill
    tune_process()
    # Our own limit is checked on every picture, and stray metadata is nothing to tell users of.
    warnings.filterwarnings("ignore", module=r"PIL\.")
    if isinstance(sys.stdout, io.TextIOWrapper):  # a camera's name need not fit the locale
        sys.stdout.reconfigure(errors="backslashreplace")
    logs.set_up(verbose="--verbose" in sys.argv)
    status = _exit_status()
    for stream in (sys.stdout, sys.stderr):
        with suppress(OSError):
            stream.flush()
    # Every output is closed by now. A thread may still be inside FFmpeg, waiting for a silent
    # camera, or stuck in a sink; an ordinary exit would wait for it or crash under it.
    os._exit(status)


def _exit_status() -> int:
    try:
        from lensflow.cli.root import cli

        status = cli(sys.argv[1:] or ["--help"], prog_name="lensflow", standalone_mode=False) or 0
    except KeyboardInterrupt:  # before typer has begun
        status = _INTERRUPTED
    except SystemExit as ending:
        if isinstance(ending.__context__, BrokenPipeError):  # typer takes `| head` for a failure
            return 0
        raise
    except Exception as error:
        return _report(error)
    if status != _INTERRUPTED:
        return status
    words = (word for word in sys.argv[1:] if not word.startswith("-"))
    if next(words, None) in _RUN_UNTIL_STOPPED:
        return 0
    log.error("Stopped before it was done.")
    return 128 + signal.SIGTERM if _terminated.is_set() else status


def _report(error: Exception) -> int:
    import typer

    trace = error if logs.is_verbose() else None
    if isinstance(error, LensflowError):
        faults = map(ConfigError, error.args) if isinstance(error, ConfigError) else [error]
        for fault in faults:
            log.error("%s", describe(fault), exc_info=trace)
            trace = None
        return error.exit_status
    if isinstance(error, typer.TyperException):
        command = getattr(getattr(error, "ctx", None), "command_path", "lensflow")
        log.error("%s See '%s --help'.", error.format_message(), command)
        return error.exit_code
    if isinstance(error, typer.Abort) and isinstance(error.__cause__, EOFError):
        error = error.__cause__  # typer takes any for the end of a prompt's input
    hint = "" if trace else " Run again with --verbose to see where."
    log.error("Unexpected %s.%s", describe(error).rstrip("."), hint, exc_info=trace)
    return 1
