"""Checks a Document against a pydantic model, and words the first fault for the user."""

from __future__ import annotations

import re
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    ValidationError,
    ValidationInfo,
    model_validator,
)
from pydantic_core import PydanticCustomError

from lensflow.core.bundled import names_a_file
from lensflow.core.errors import suggest
from lensflow.schema.yaml_file import Document, Location

M = TypeVar("M", bound=BaseModel)

_SECRET_KEYS = ("password", "source", "clip_source", "url", "output", "token", "key")


def key_fault(key: str, message: str) -> PydanticCustomError:
    """For a validator to raise: a fault that is reported at the line of one of its keys."""
    return PydanticCustomError("key", "{fault}", {"fault": message, "key": key})


class Section(BaseModel):
    """A mapping in a user's file. An unknown key is an error; one with no value is left unset."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, data: Any) -> Any:
        if data is None:
            return {}
        if not isinstance(data, dict):
            return data
        for previous, (key, value) in zip([None, *data], data.items(), strict=False):
            if key not in cls.model_fields and value is None and previous in _SECRET_KEYS:
                fault = f"a comma has cut '{previous}' short. Put its value in single quotes."
                raise key_fault(key, fault)
            if key not in cls.model_fields:
                # `password:secret`, typed without its space, is all key.
                shown = re.split(r"[:=]", key)[0]
                fault = f"unknown key '{shown}'. {suggest(shown, cls.model_fields)}"
                raise key_fault(key, fault)
            if key in ("password", "token", "colour") and value is None:
                fault = f"'{key}' is empty. If it begins with # or &, put it in single quotes."
                raise key_fault(key, fault)
        return {key: value for key, value in data.items() if value is not None}


def parse(model: type[M], document: Document, at: Location = (), data: Any = None) -> M:
    """Validate the document, or the `data` that stands `at` a place in it."""
    folder = document.path.parent if document.path else None
    try:
        return model.model_validate(data if at else document.data, context=folder)
    except ValidationError as error:
        fault = error.errors(include_input=False)[0]
    location = (*at, *(part for part in fault["loc"] if part != "[key]"))
    name = ".".join(map(str, location)) or "the file"
    message = fault["msg"].removeprefix("Value error, ").rstrip(".")
    if fault["type"] == "key":
        raise document.error((*location, fault["ctx"]["key"]), fault["msg"])
    if fault["type"] == "missing":
        raise document.error(location, f"'{name}' is missing. Add it.")
    if fault["type"] in ("model_type", "dict_type"):
        raise document.error(location, f"{name} should be 'key: value' lines.")
    if message.startswith("Input should"):
        raise document.error(location, f"{name}{message.removeprefix('Input')}.")
    raise document.error(location, f"{name}: {message}{'' if message.endswith('?') else '.'}")


def beside_the_file(path: Path, info: ValidationInfo) -> Path:
    """Expand `~`, and start a relative path from the folder of the file that names it."""
    try:
        path = path.expanduser()
    except RuntimeError:  # no such user, so the name really begins with a tilde
        path = Path(path)
    return Path(info.context, path) if info.context and str(path) != "-" else path


def _name_or_file(name: str, info: ValidationInfo) -> str:
    return str(beside_the_file(Path(name), info)) if names_a_file(name) else name


def _supported(version: int) -> int:
    if version != 1:
        raise ValueError(f"this lensflow reads version 1, not {version}. Upgrade lensflow")
    return version


def _size(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    if not (match := re.fullmatch(r"\s*(\d+)\s*[xX\u00d7]\s*(\d+)\s*", value)):
        raise ValueError("write it as WIDTHxHEIGHT, such as 1280x720")
    return match.groups()


def _sensible_size(size: tuple[int, int]) -> tuple[int, int]:
    if not all(1 <= side <= 8192 for side in size):
        raise ValueError("each side must be between 1 and 8192")
    return size


def also_spelt(spellings: dict[str, str]) -> BeforeValidator:
    def respell(value: Any) -> str:
        text = str(value).strip().lower()
        return spellings.get(text, text)

    return BeforeValidator(respell)


def _names(value: Any) -> Any:
    names = value.split(",") if isinstance(value, str) else value
    return [str(name).strip() for name in names] if isinstance(names, list | tuple) else names


def _text(change: Callable[[str], str]) -> BeforeValidator:
    return BeforeValidator(lambda value: change(value.strip()) if isinstance(value, str) else value)


Lower, Upper = _text(str.lower), _text(str.upper)
FromPath = BeforeValidator(lambda value: str(value) if isinstance(value, Path | int) else value)

UserPath = Annotated[Path, AfterValidator(beside_the_file)]
NameOrFile = Annotated[str, FromPath, AfterValidator(_name_or_file)]
Names = Annotated[tuple[str, ...], BeforeValidator(_names)]  # a list, or `a, b`
Version = Annotated[int, AfterValidator(_supported)]
PictureSize = Annotated[tuple[int, int], BeforeValidator(_size), AfterValidator(_sensible_size)]
