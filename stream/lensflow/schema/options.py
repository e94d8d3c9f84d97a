"""A step's or a sink's options, read from its signature."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any, Literal, get_type_hints

from pydantic import create_model

from lensflow.schema.validation import Section

Factory = Callable[..., Any]


@dataclass(frozen=True, slots=True)
class Option:
    """Goes into a parameter's `Annotated`. Flags, keys and the docs' reference follow from it."""

    help: str
    # With one, it is a camera's key too, for every step that has it or only for the last.
    shorthand: Literal["every", "last"] | None = None
    metavar: str | None = None  # with one, or as a switch, such a key is a flag too
    flag_aliases: tuple[str, ...] = ()
    editable: bool = False  # the page may write that key. None that names a file may be
    vital: bool = False  # a pipeline that cannot obey that key is refused, and not just warned of
    live: bool = False  # an effect's option, which can be changed while its camera runs


@dataclass(frozen=True, slots=True)
class Parameter:
    """One option of one step or sink."""

    annotation: Any
    default: Any  # `...` where there is none
    option: Option | None

    @property
    def is_switch(self) -> bool:
        return isinstance(self.default, bool)


@cache
def parameters_of(factory: Factory) -> dict[str, Parameter]:
    """The factory's keyword-only parameters."""
    function = factory.__init__ if inspect.isclass(factory) else factory
    hints, found = get_type_hints(function, include_extras=True), {}
    for name, each in inspect.signature(factory).parameters.items():
        if each.kind is each.KEYWORD_ONLY:
            hint = hints.get(name, Any)
            declared = (x for x in getattr(hint, "__metadata__", ()) if isinstance(x, Option))
            default = ... if each.default is each.empty else each.default
            found[name] = Parameter(hint, default, next(declared, None))
    return found


@cache
def options_of(factory: Factory, *, optional: bool = False) -> type[Section]:
    """A schema of those parameters. With `optional`, any of them may be left out."""
    fields: dict[str, Any] = {
        name: (each.annotation, None if optional else each.default)
        for name, each in parameters_of(factory).items()
    }
    return create_model("Options", __base__=Section, **fields)
