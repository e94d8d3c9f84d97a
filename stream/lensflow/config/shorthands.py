"""The steps' options that are also a camera's keys, and flags."""

from __future__ import annotations

from functools import cache
from typing import Any

from pydantic import create_model

from lensflow.schema.options import Parameter, parameters_of
from lensflow.schema.validation import Section
from lensflow.system.registry import STEPS


@cache
def shorthands() -> dict[str, Parameter]:
    """The options that are also camera keys, each as its first built-in step declares it."""
    found: dict[str, Parameter] = {}
    for step in STEPS.built_in().values():
        for name, parameter in parameters_of(step).items():
            if parameter.option and parameter.option.shorthand:
                found.setdefault(name, parameter)
    return found


def shorthand_section() -> type[Section]:
    fields: dict[str, Any] = {name: (each.annotation, None) for name, each in shorthands().items()}
    return create_model("Shorthands", __base__=Section, **fields)


def flag_names(name: str) -> tuple[str, ...]:
    """The flags for that key, if it has any. A switch's is `--name/--no-name`."""
    parameter, flag = shorthands()[name], name.replace("_", "-")
    if parameter.is_switch:
        return (f"--{flag}/--no-{flag}",)
    option = parameter.option
    return (f"--{flag}", *option.flag_aliases) if option and option.metavar else ()
