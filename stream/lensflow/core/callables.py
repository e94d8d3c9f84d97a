"""Users' own functions, as steps and sinks."""

from __future__ import annotations

import asyncio
import inspect
from collections.abc import Awaitable, Callable
from typing import TypeAlias

from lensflow.core.errors import LensflowError, describe
from lensflow.core.result import Result
from lensflow.core.stages import BlockingSink, Step

StepFunction: TypeAlias = Callable[[Result], Result | Awaitable[Result]]
SinkFunction: TypeAlias = Callable[[Result], object]


def _name_of(function: object) -> str:
    return str(getattr(function, "__name__", type(function).__name__))


async def _awaited(value: object) -> object:
    return await value if inspect.isawaitable(value) else value


class FunctionStep(Step):
    """Nothing says whether the function keeps state, so it is treated as if it did."""

    stateful = True

    def __init__(self, function: StepFunction, name: str | None = None) -> None:
        self.name = name or _name_of(function)
        self._function = function

    async def process(self, result: Result) -> Result:
        returned = await _awaited(await asyncio.to_thread(self._function, result))
        if not isinstance(returned, Result):
            found = type(returned).__name__
            raise LensflowError(f"The step '{self.name}' returned {found}. Return a Result.")
        return returned


class FunctionSink(BlockingSink):
    """An async function's body runs on the event loop, and a plain one's on the sink's thread."""

    def __init__(self, function: SinkFunction, name: str | None = None) -> None:
        self.name = name or _name_of(function)
        self._function = function

    def write(self, result: Result) -> object:
        return self._function(result)

    async def send(self, result: Result) -> None:
        await _awaited(await self._call(lambda: self.write(result)))


class PluginStep(FunctionStep):
    """Made by a factory for one camera, so nobody else is there to close it."""

    async def close(self) -> None:
        try:
            if close := getattr(self._function, "close", None):
                await _awaited(await asyncio.to_thread(close))
        except Exception as error:
            raise LensflowError(
                f"The step '{self.name}' failed to close: {describe(error)}. Check what it wrote."
            ) from error


class PluginSink(FunctionSink):
    """Made by a factory for one run, so nobody else is there to close it."""

    async def close(self) -> None:
        try:
            if close := getattr(self._function, "close", None):
                await _awaited(await asyncio.shield(self._call(close)))
        finally:
            await super().close()
