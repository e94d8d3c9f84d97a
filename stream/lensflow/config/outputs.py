"""Reads the value of `--output`, and of a camera's `outputs`."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Annotated, Any

from pydantic import BeforeValidator, PlainValidator, ValidationInfo

from lensflow.schema.options import Factory, options_of
from lensflow.schema.validation import beside_the_file
from lensflow.sinks.function import NamedSink
from lensflow.sinks.output import OutputTarget
from lensflow.system.address import is_address, resembles_address
from lensflow.system.registry import SINKS


def sink_factory(name: str) -> Factory:
    """Find a sink that is asked for by name. Raises ValueError."""
    factory: Factory = SINKS.load(name)
    if _is_a_target(factory):
        raise ValueError(f"'{name}' is chosen by a path or an address. Give that as an output.")
    return factory


def refuse_address(path: object, remedy: str) -> None:
    """Raise for what is more likely a mistyped address: it would make a folder with a password."""
    if resembles_address(str(path)):
        raise ValueError(f"{remedy}. If it is a path, begin it with ./")


def _is_a_target(factory: object) -> bool:
    return isinstance(factory, type) and issubclass(factory, OutputTarget)


def _target(value: Any, info: ValidationInfo) -> OutputTarget:
    if isinstance(value, dict) and len(value) == 1:
        [(name, options)] = value.items()
        factory = sink_factory(name)
        parsed = options_of(factory).model_validate(options, context=info.context)
        return NamedSink(name, factory, dict(parsed))
    if not isinstance(value, str | os.PathLike) or not str(value).strip():
        raise ValueError("give a path, an rtsp:// address, or 'NAME: {option: value}'")
    text = str(value)
    kinds: list[type[OutputTarget]] = list(filter(_is_a_target, SINKS.built_in().values()))
    forms = [form for kind in kinds for form in kind.forms]
    for kind in kinds:
        if target := kind.from_address(text.strip()):
            return target
    if is_address(text.strip()):
        schemes = ", ".join(form for form in forms if form.endswith("://"))
        raise ValueError(f"the address must begin with {schemes}")
    refuse_address(text, "write an address as rtsp://user:password@host:8554/path")
    path = beside_the_file(Path(text), info)
    is_folder = text.endswith(("/", "\\")) or not path.suffix or os.path.isdir(path)  # noqa: PTH112
    for kind in kinds:
        if target := kind.from_path(path, is_folder=is_folder):
            return target
    endings = " ".join(form for form in forms if form.startswith("."))
    raise ValueError(
        f"cannot write a '{path.suffix.lower()}' file. Use one of {endings}, or end a folder in /"
    )


Outputs = Annotated[
    tuple[Annotated[OutputTarget, PlainValidator(_target)], ...],
    BeforeValidator(lambda value: value if isinstance(value, list | tuple) else [value]),
]
