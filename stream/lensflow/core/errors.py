"""Errors whose message is meant for the user: the cause, then the remedy."""

from __future__ import annotations

import difflib
import re
from collections.abc import Callable, Iterable
from typing import TypeVar

_LOGIN = re.compile(r"(?<=://)[^\n]*@|[^\s/:'\"]+:[^\s/]\S*@")
_QUERY = re.compile(r"(://[^\s?]*\?)\S+")

T = TypeVar("T")


class LensflowError(Exception):
    """An input, a model or an output failed."""

    exit_status = 1


class ConfigError(LensflowError):
    """The call, the configuration, a recipe or a manifest is wrong. Each argument is one fault."""

    exit_status = 2

    def __str__(self) -> str:
        return "\n".join(map(str, self.args))


class SourceError(LensflowError):
    """A camera or file cannot be read."""


class LoginError(SourceError):
    """A camera has refused the username or the password."""


class SuspectedLoginError(LoginError):
    """A camera has failed in the way that some refuse a login, without saying so."""


class CertificateError(LensflowError):
    """A server's TLS certificate is not trusted."""


class DownloadError(LensflowError):
    """A file is not on this machine and cannot be fetched."""


class InferenceError(LensflowError):
    """A model failed on one input."""


class OutputError(LensflowError):
    """An output cannot be written."""


class OutputClosedError(OutputError):
    """Whoever was reading the output has left, so the run is over."""


def without_secrets(text: str) -> str:
    """Blank the login and the query of any address in the text, mistyped ones included."""
    return _QUERY.sub(r"\1***", _LOGIN.sub("***@", text))


def describe(error: BaseException) -> str:
    """One line about any exception, safe to log or publish."""
    if isinstance(error, LensflowError):
        text = str(error)
    elif reason := getattr(error, "strerror", None):
        text = str(reason)  # the full text of an FFmpeg error has the address, password and all
    else:
        text = f"{type(error).__name__}: {error}"
    return without_secrets(" ".join(text.split()))


def suggest(wrong: str, choices: Iterable[str]) -> str:
    """A sentence that offers the nearest choice, or all of them."""
    names = sorted(choices)
    if nearest := difflib.get_close_matches(wrong.lower(), names, n=1):
        return f"Did you mean '{nearest[0]}'?"
    return f"Choose from: {', '.join(names)}." if names else "None is allowed here."


def contained(function: Callable[[], T]) -> T:
    """Call a user's function on a thread, raising only what an event loop's future can carry."""
    try:
        return function()
    except (StopIteration, SystemExit, KeyboardInterrupt) as error:
        raise RuntimeError(f"it raised {type(error).__name__}") from error
