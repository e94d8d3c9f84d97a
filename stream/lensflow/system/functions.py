"""Calling users' own functions, which may be plain or async."""

from __future__ import annotations

import inspect


def name_of(function: object) -> str:
    return str(getattr(function, "__name__", type(function).__name__))


async def awaited(value: object) -> object:
    """What a call returned, or else what that comes to."""
    return await value if inspect.isawaitable(value) else value
