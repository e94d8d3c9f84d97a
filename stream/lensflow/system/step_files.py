"""Steps that a recipe names as `FILE.py:NAME`, which need no package."""

from __future__ import annotations

import hashlib
import inspect
import sys
from collections.abc import Callable
from functools import cache, partial, wraps
from pathlib import Path
from types import ModuleType
from typing import Any

from lensflow.core.errors import describe, suggest

_PREFIX = "lensflow_step_file_"


def names_a_step_file(name: str) -> bool:
    return name.rpartition(":")[0].endswith(".py") or name.endswith(".py")


def load_step(name: str, folder: Path) -> Any:
    """Raises ValueError, for the caller to place in the recipe."""
    file, _, attribute = name.rpartition(":")
    if not file.endswith(".py"):
        raise ValueError(f"name the step in that file too, as in '{name}:MyStep'.")
    module = _module(folder / Path(file).expanduser())
    if not callable(step := getattr(module, attribute, None)):
        own = [k for k, v in vars(module).items() if module_of(v) is module]
        raise ValueError(f"{file} has no step '{attribute}'. {suggest(attribute, own)}")
    is_plain = inspect.isfunction(step) and step.__code__.co_argcount == 1
    return _factory_of(step) if is_plain else step


@cache
def _factory_of(function: Callable[..., Any]) -> Callable[..., Any]:
    """For a function of the result, whose keyword-only parameters are the step's options."""
    return wraps(function)(lambda **options: partial(function, **options))


def module_of(step: object) -> ModuleType | None:
    """The module of a step from a file. None for any other."""
    name = str(getattr(step, "__module__", ""))
    return sys.modules.get(name) if name.startswith(_PREFIX) else None


def _module(path: Path) -> ModuleType:
    """A file is run once for each content, so a reload restarts a camera only after an edit."""
    try:
        source = path.read_bytes()
    except OSError as error:
        raise ValueError(
            f"cannot read {path}: {describe(error)}. Put it beside the recipe."
        ) from None
    name = _PREFIX + hashlib.sha256(bytes(path.absolute()) + source).hexdigest()[:16]
    if name not in sys.modules:
        module = sys.modules[name] = ModuleType(name)  # where dataclasses and pydantic look for it
        module.__file__ = str(path.absolute())
        try:
            exec(compile(source, module.__file__, "exec", dont_inherit=True), vars(module))
        except (Exception, SystemExit) as error:
            del sys.modules[name]
            raise ValueError(f"{path} failed to load: {describe(error)}. Mend it.") from error
    return sys.modules[name]
