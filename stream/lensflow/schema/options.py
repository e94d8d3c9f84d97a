"""Steps and sinks by name: built in, or from another package's entry points."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Mapping
from functools import cache
from typing import Any, Literal, get_type_hints

from pydantic import create_model

from lensflow.core.errors import describe, suggest
from lensflow.schema.validation import Section

Factory = Callable[..., Any]


def find_factory(
    kind: Literal["step", "sink"], name: str, built_in: Mapping[str, Factory]
) -> Factory:
    """Raises ValueError, for the caller to place in the user's file."""
    if name in built_in:
        return built_in[name]
    from importlib.metadata import entry_points

    offered = entry_points(group=f"lensflow.{kind}s")
    if name not in offered.names:
        names = {*built_in, *offered.names}
        remedy = suggest(name, names) if names else "Install the package that provides it."
        raise ValueError(f"unknown {kind} '{name}'. {remedy}")
    try:
        factory: Factory = offered[name].load()
    except Exception as error:
        cause = describe(error)
        raise ValueError(f"the {kind} '{name}' failed to load: {cause}. Reinstall it.") from error
    return factory


@cache
def options_of(factory: Factory) -> type[Section]:
    """A schema of the factory's keyword-only parameters."""
    function = factory.__init__ if inspect.isclass(factory) else factory
    hints = get_type_hints(function, include_extras=True)
    fields: dict[str, Any] = {
        name: (hints.get(name, Any), ... if each.default is each.empty else each.default)
        for name, each in inspect.signature(factory).parameters.items()
        if each.kind is each.KEYWORD_ONLY
    }
    return create_model("Options", __base__=Section, **fields)
