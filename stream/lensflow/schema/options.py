"""A step's or a sink's options, read from its signature."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from functools import cache
from typing import Any, get_type_hints

from pydantic import create_model

from lensflow.schema.validation import Section

Factory = Callable[..., Any]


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
