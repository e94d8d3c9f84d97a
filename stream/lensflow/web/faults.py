"""Answers a refused change with its faults, each beside the key that it is about."""

from __future__ import annotations

import json
from collections.abc import Iterator
from contextlib import contextmanager

from aiohttp import web

from lensflow.config.file_editor import ConflictError
from lensflow.core.errors import ConfigError, LensflowError, OutputError, describe
from lensflow.core.records import Record
from lensflow.schema.yaml_file import LocatedFault, Location


@contextmanager
def reporting_faults(request: web.Request, within: Location = ()) -> Iterator[None]:
    """Faults' keys are given from `within` the configuration, where they lie there."""
    try:
        yield
    except LensflowError as error:
        refusal: type[web.HTTPError] = web.HTTPUnprocessableEntity
        if isinstance(error, ConflictError):
            conditional = request.if_match or request.if_none_match
            refusal = web.HTTPPreconditionFailed if conditional else web.HTTPConflict
        elif isinstance(error, OutputError):
            refusal = web.HTTPInternalServerError
        messages = error.args if isinstance(error, ConfigError) else [str(error)]
        faults = [_fault(message, within) for message in messages]
        raise refusal(
            text=json.dumps({"faults": faults}), content_type="application/json"
        ) from None


def _fault(message: str, within: Location) -> Record:
    key: Location = ()
    if isinstance(message, LocatedFault):
        is_within, in_file = message.location[: len(within)] == within, message != message.text
        if is_within or not in_file:
            key = message.location[len(within) :] if in_file else message.location
            path = ".".join(map(str, message.location))
            text = message.text.removeprefix(f"{path}: ")
            message = text.replace(f"{path} ", "It ", 1) if text.startswith(path) else text
    message = describe(ConfigError(message))
    return {"key": list(key), "message": message[:1].upper() + message[1:] if key else message}
