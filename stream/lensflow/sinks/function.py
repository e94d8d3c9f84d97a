"""A user's function, as a sink."""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, TypeAlias

from lensflow.core.result import Result
from lensflow.core.sink import BlockingSink, Sink
from lensflow.sinks.output import OutputContext, OutputTarget
from lensflow.system.functions import awaited, name_of

SinkFunction: TypeAlias = Callable[[Result], object]


class FunctionSink(BlockingSink):
    """Calls a plain function on the sink's thread, and an async one's body on the event loop."""

    def __init__(self, function: SinkFunction, name: str | None = None) -> None:
        self.name = name or name_of(function)
        self._function = function

    def write(self, result: Result) -> object:
        return self._function(result)

    async def send(self, result: Result) -> None:
        await awaited(await self._call(lambda: self.write(result)))


class PluginSink(FunctionSink):
    """A function that a factory made for one run, so that nobody else is there to close it."""

    async def close(self) -> None:
        try:
            if close := getattr(self._function, "close", None):
                await awaited(await asyncio.shield(self._call(close)))
        finally:
            await super().close()


@dataclass(frozen=True)
class NamedSink(OutputTarget):
    """A sink that the configuration asks for by its name, with its options."""

    name: str
    factory: Callable[..., SinkFunction]
    options: Mapping[str, Any] = field(repr=False)

    is_program = True

    def make(self) -> Sink:
        return PluginSink(self.factory(**self.options), self.name)

    def sink(self, context: OutputContext) -> Sink:
        return self.make()
