"""Calling functions that may be async, and waiting for them."""

from __future__ import annotations

import asyncio
import inspect
from collections.abc import Awaitable
from contextlib import suppress
from typing import TypeVar

T = TypeVar("T")


def name_of(function: object) -> str:
    return str(getattr(function, "__name__", type(function).__name__))


async def awaited(value: object) -> object:
    """The value itself, or its result if it is awaitable."""
    return await value if inspect.isawaitable(value) else value


async def within(seconds: float | None, work: Awaitable[T]) -> T | None:
    """The result of `work`, or None if it takes longer than that and is cancelled."""
    with suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            return await work
    return None
