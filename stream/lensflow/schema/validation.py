"""Checks a Document against a pydantic model, and words each fault for the user."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    ValidationError,
    ValidationInfo,
    ValidatorFunctionWrapHandler,
    model_validator,
)
from pydantic_core import ErrorDetails, InitErrorDetails, PydanticCustomError

from lensflow.core.errors import ConfigError, suggest
from lensflow.schema.yaml_file import Document, Location
from lensflow.system.bundled import names_a_file

M = TypeVar("M", bound=BaseModel)

MOST_FAULTS = 50
_PASSWORD_KEYS = ("password", "token", "view_token", "secret")
_SECRET_KEYS = (*_PASSWORD_KEYS, "key", "source", "clip_source", "url", "output")


def key_fault(key: str, message: str) -> PydanticCustomError:
    """For a validator to raise: a fault that is reported at the line of one of its keys."""
    return PydanticCustomError("key", "{fault}", {"fault": message, "key": key})


class Section(BaseModel):
    """A mapping in a user's file. An unknown key is an error; one with no value is left unset."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False, defer_build=True)

    @model_validator(mode="wrap")
    @classmethod
    def _known_keys(cls, data: Any, handler: ValidatorFunctionWrapHandler) -> Any:
        """Report the keys' faults together with the values'."""
        data = {} if data is None else data
        if not isinstance(data, dict):
            return handler(data)
        faults = dict(_key_faults(data, cls.model_fields))
        given = {key: value for key, value in data.items() if value is not None}
        if not faults:
            return handler(given)
        errors = [_line_error(key_fault(key, fault), ()) for key, fault in faults.items()]
        try:
            handler(given)
        except ValidationError as error:
            # What is missing, or is wrong with the whole, may only be the key that was misspelt.
            errors += [
                _line_error(_copy_of(each), each["loc"])
                for each in error.errors(include_input=False)
                if len(each["loc"]) > (each["type"] == "missing")
            ]
        raise ValidationError.from_exception_data(cls.__name__, errors)


def _key_faults(data: dict[str, Any], known: Collection[str]) -> Iterator[tuple[str, str]]:
    cut_short = False
    for previous, (key, value) in zip([None, *data], data.items(), strict=False):
        if key not in known and value is None and (cut_short or previous in _SECRET_KEYS):
            if not cut_short:  # the keys that follow are more of the secret
                yield key, f"a comma has cut '{previous}' short. Put its value in single quotes."
            cut_short = True
        elif key not in known:
            shown = re.split(r"[:=]", str(key))[0]  # `password:secret`, with no space, is all key
            if not cut_short:
                yield key, f"unknown key '{shown}'. {suggest(shown, known)}"
        elif key in (*_PASSWORD_KEYS, "colour") and value is None:
            yield key, f"'{key}' is empty. If it begins with # or &, put it in single quotes."


def _line_error(error: PydanticCustomError, location: Location) -> InitErrorDetails:
    return InitErrorDetails(type=error, loc=location, input=None)


def _copy_of(error: ErrorDetails) -> PydanticCustomError:
    context = {"fault": error["msg"], "key": error.get("ctx", {}).get("key")}
    return PydanticCustomError(error["type"], "{fault}", context)


@dataclass(frozen=True, slots=True)
class Fault:
    location: Location
    message: str  # with the file and the line


def validate(
    model: type[M], document: Document, at: Location = (), data: Any = None
) -> M | list[Fault]:
    """Check the document, or the `data` that stands `at` a place in it. Gives every fault."""
    folder = document.path.parent if document.path else None
    try:
        return model.model_validate(data if at else document.data, context=folder)
    except ValidationError as error:
        faults = [_worded(each, at) for each in error.errors(include_input=False)]
    faults.sort(key=lambda fault: document.line_of(fault[0]))
    return [Fault(where, document.error(where, message).args[0]) for where, message in faults]


def parse(model: type[M], document: Document, at: Location = (), data: Any = None) -> M:
    """As `validate`, but the faults are raised, in one ConfigError."""
    parsed = validate(model, document, at, data)
    if isinstance(parsed, list):
        raise ConfigError(*dict.fromkeys(fault.message for fault in parsed[:MOST_FAULTS]))
    return parsed


class Faults:
    """Gathers the faults of several attempts, so that the user gets them together."""

    def __init__(self) -> None:
        self._messages: dict[str, None] = {}

    @property
    def messages(self) -> list[str]:
        return list(self._messages)[:MOST_FAULTS]

    def add(self, *faults: object) -> None:
        for fault in faults:
            for each in fault.args if isinstance(fault, ConfigError) else [fault]:
                self._messages[each if isinstance(each, str) else str(each)] = None

    @contextmanager
    def collecting(self) -> Iterator[None]:
        try:
            yield
        except ConfigError as error:
            self.add(*error.args)

    def raise_any(self) -> None:
        if self._messages:
            raise ConfigError(*self.messages)


def _worded(fault: ErrorDetails, at: Location) -> tuple[Location, str]:
    location = (*at, *(part for part in fault["loc"] if part != "[key]"))
    name = ".".join(map(str, location)) or "the file"
    message = fault["msg"].removeprefix("Value error, ").rstrip(".")
    if fault["type"] == "key":
        return (*location, fault["ctx"]["key"]), fault["msg"]
    if fault["type"] == "missing":
        return location, f"'{name}' is missing. Add it."
    if fault["type"] in ("model_type", "dict_type"):
        return location, f"{name} should be 'key: value' lines."
    if message.startswith("Input should"):
        return location, f"{name}{message.removeprefix('Input')}."
    return location, f"{name}: {message}{'' if message.endswith('?') else '.'}"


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
Listed = BeforeValidator(lambda value: _names([value] if isinstance(value, int | Path) else value))
Names = Annotated[tuple[str, ...], BeforeValidator(_names)]  # a list, or `a, b`
Version = Annotated[int, AfterValidator(_supported)]
PictureSize = Annotated[tuple[int, int], BeforeValidator(_size), AfterValidator(_sensible_size)]
