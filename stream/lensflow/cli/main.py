"""The `lensflow` command's entry: turns whatever happens into a line and an exit status."""

from __future__ import annotations

import io
import logging
import os
import signal
import sys
import warnings
from contextlib import suppress
from typing import NoReturn

from lensflow.cli import logs
from lensflow.core.errors import ConfigError, LensflowError, describe
from lensflow.system.allocator import tune_process

log = logging.getLogger("lensflow")

_RUN_UNTIL_STOPPED = ("run", "demo")


class Terminated(KeyboardInterrupt):
    """SIGTERM, which unwinds a command as Ctrl-C does."""


def _terminate(*_: object) -> NoReturn:
    raise Terminated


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
        import typer

        from lensflow.cli.root import cli

        command = typer.main.get_command(cli)
        with command.make_context("lensflow", sys.argv[1:] or ["--help"]) as context:
            command.invoke(context)
    except KeyboardInterrupt as interruption:
        words = (word for word in sys.argv[1:] if not word.startswith("-"))
        if next(words, None) in _RUN_UNTIL_STOPPED:
            return 0
        log.error("Stopped before it was done.")
        return 128 + (signal.SIGTERM if isinstance(interruption, Terminated) else signal.SIGINT)
    except BrokenPipeError:
        return 0
    except Exception as error:
        return _report(error)
    return 0


def _report(error: Exception) -> int:
    trace = error if logs.is_verbose() else None
    if isinstance(error, LensflowError):
        faults = map(ConfigError, error.args) if isinstance(error, ConfigError) else [error]
        for fault in faults:
            log.error("%s", describe(fault), exc_info=trace)
            trace = None
        return error.exit_status
    # Typer's own exceptions, whose classes have moved between its releases.
    if hasattr(error, "exit_code"):
        if type(error).__name__ == "NoArgsIsHelpError":
            print(error)
        elif hasattr(error, "format_message"):
            command = getattr(getattr(error, "ctx", None), "command_path", "lensflow")
            log.error("%s See '%s --help'.", error.format_message(), command)
        return int(error.exit_code)
    hint = "" if trace else " Run again with --verbose to see where."
    log.error("Unexpected %s.%s", describe(error).rstrip("."), hint, exc_info=trace)
    return 1
